"""Who may call, and how much: tokens, other sites' pages, and the bytes and calls in flight."""

import hmac
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from twintrack.presets import is_loopback
from twintrack.settings import Settings
from twintrack.web.capacity import Memory, Share, most_calls
from twintrack.web.reading import with_body_read
from twintrack.web.replies import RefusedError, error_reply

_OPEN_PATHS = ("/", "/api/health", "/api/ready", "/docs", "/openapi.json")


def route_path(scope: Scope) -> str:
    """The path within this app, wherever it is mounted."""
    return str(scope["path"].removeprefix(scope.get("root_path", "")) or "/")


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._tokens = [token.get_secret_value().encode() for token in settings.tokens]
        self._origins = settings.origins()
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
            self._admit(scope, path, headers)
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

    def _admit(self, scope: Scope, path: str, headers: Headers) -> None:
        if not self._tokens:
            self._check_site(scope, headers)
        elif not (scope["method"] in ("GET", "HEAD") and (path in _OPEN_PATHS or path.startswith("/static/"))):
            scheme, _, given = headers.get("authorization", "").partition(" ")
            matches = [hmac.compare_digest(given.strip().encode("latin-1"), token) for token in self._tokens]
            if scheme.lower() != "bearer" or not any(matches):
                raise RefusedError(401, "unauthorized", "Send a valid token, as Authorization: Bearer <token>.")

    def _check_site(self, scope: Scope, headers: Headers) -> None:
        """Without tokens, a page of any site could drive a service on loopback, directly or by DNS rebinding."""
        host, origin = headers.get("host", ""), headers.get("origin")
        # A mounted app answers to whatever names the app around it does.
        on_loopback = "app_root_path" not in scope and is_loopback((scope.get("server") or ("",))[0])
        name = host if host.endswith("]") or ":" not in host else host.rpartition(":")[0]
        if on_loopback and not is_loopback(name):
            raise RefusedError(403, "host_not_allowed", "Without TWINTRACK_TOKENS, only a loopback Host is served.")
        if origin and origin.partition("://")[2] != host and self._origins.isdisjoint({origin, "*"}):
            raise RefusedError(403, "origin_not_allowed", "This origin is not in TWINTRACK_CORS_ORIGINS.")

    @contextmanager
    def _slot(self, counts: bool) -> Iterator[None]:
        if counts and self._in_flight >= self._most_in_flight:
            raise RefusedError(503, "busy", "Too many calls are in flight; try again in a moment.")
        self._in_flight += counts
        try:
            yield
        finally:
            self._in_flight -= counts
