"""What every request passes first: access, and the limits on the bytes and calls in flight."""

from collections.abc import Iterator
from contextlib import contextmanager

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from twintrack.settings import Settings
from twintrack.web.access import Access
from twintrack.web.capacity import Memory, Share, most_calls
from twintrack.web.reading import with_body_read
from twintrack.web.replies import RefusedError, error_reply


def route_path(scope: Scope) -> str:
    """The path within this app, wherever it is mounted."""
    return str(scope["path"].removeprefix(scope.get("root_path", "")) or "/")


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings, has_login: bool) -> None:
        self._app, self._access = app, Access(settings, has_login)
        self._in_flight, self._most_in_flight = 0, most_calls(settings.max_in_flight)
        self._memory = Memory()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        path, headers, started = route_path(scope), Headers(scope=scope), False

        async def send_noting_start(message: Message) -> None:
            nonlocal started
            started = True
            await send(message)

        try:
            self._access.check(scope, path, headers)
            with Share(self._memory) as share:
                # The body comes first, so that a slow sender holds no slot.
                replay, scope["twintrack.share"] = await with_body_read(receive, headers, share), share
                with self._slot(scope["method"] == "POST" and not path.startswith("/api/spaces")):
                    await self._app(scope, replay, send_noting_start)
        except Exception as error:
            # Here and not in a handler of Starlette's, so that every error gets the CORS headers.
            if started:
                raise
            await error_reply(path, error)(scope, receive, send)

    @contextmanager
    def _slot(self, counts: bool) -> Iterator[None]:
        if counts and self._in_flight >= self._most_in_flight:
            raise RefusedError(503, "busy", "Too many calls are in flight; try again in a moment.")
        self._in_flight += counts
        try:
            yield
        finally:
            self._in_flight -= counts
