"""Who may call: the holder of a token, a user of the app's own login, or else only this machine."""

import hmac
import re
from collections.abc import Callable
from typing import Annotated, Any
from uuid import UUID

from fastapi import Depends, Request
from starlette.datastructures import Headers
from starlette.types import Scope

from twintrack.errors import InputError
from twintrack.presets import is_loopback
from twintrack.settings import Settings
from twintrack.store.records import DEFAULT_OWNER
from twintrack.web.replies import RefusedError

_OPEN_PATHS = ("/", "/api/health", "/api/ready", "/docs", "/openapi.json")
_TEST_HOSTS = ("testserver", "test")
_REMEDY = "To serve others, set TWINTRACK_TOKENS, or pass your login as create_app(user=...)."
_FORWARDED_FOR = re.compile(r'for="?([^";,]+)', re.IGNORECASE)


class Access:
    def __init__(self, settings: Settings, has_login: bool) -> None:
        self._tokens = [token.get_secret_value().encode() for token in settings.tokens]
        self._origins, self._has_login = settings.origins(), has_login

    def check(self, scope: Scope, path: str, headers: Headers) -> None:
        """Raise unless the request may go on to its route, where any login is checked."""
        is_open = scope["method"] in ("GET", "HEAD") and (path in _OPEN_PATHS or path.startswith("/static/"))
        if self._tokens:
            if not is_open:
                self._check_token(headers)
            return
        if not self._has_login:
            _check_local(scope, headers)
        # A browser sends its cookies, and reaches loopback, for a page of any site.
        origin = headers.get("origin")
        if origin and origin.partition("://")[2] != headers.get("host") and self._origins.isdisjoint({origin, "*"}):
            raise RefusedError(403, "origin_not_allowed", "This origin is not in TWINTRACK_CORS_ORIGINS.")

    def _check_token(self, headers: Headers) -> None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        matches = [hmac.compare_digest(given.strip().encode("latin-1"), token) for token in self._tokens]
        if scheme.lower() != "bearer" or not any(matches):
            raise RefusedError(401, "unauthorized", "Send a valid token, as Authorization: Bearer <token>.")


def _check_local(scope: Scope, headers: Headers) -> None:
    caller, server = ((scope.get(end) or ("",))[0] for end in ("client", "server"))
    host = _without_port(headers.get("host", ""))
    # A real server gives its own IP address here, so no request from a network can pass for a test's.
    is_test = server in _TEST_HOSTS
    if not (is_loopback(caller) or caller == "testclient") or not all(map(is_loopback, _behind_proxies(headers))):
        raise RefusedError(403, "caller_not_allowed", f"Only callers on this machine are served. {_REMEDY}")
    if not (is_loopback(host) or (is_test and host in _TEST_HOSTS)):  # Else DNS rebinding would get a page in.
        raise RefusedError(403, "host_not_allowed", f"Only a loopback Host is served. {_REMEDY}")


def _behind_proxies(headers: Headers) -> list[str]:
    """The callers that a proxy on this machine says it stands in for."""
    listed = ",".join([*headers.getlist("x-forwarded-for"), *headers.getlist("x-real-ip")]).split(",")
    named = _FORWARDED_FOR.findall(",".join(headers.getlist("forwarded")))
    return [_without_port(each.strip()) for each in (*listed, *named) if each.strip()]


def _without_port(host: str) -> str:
    return host.rpartition(":")[0] if host.count(":") == 1 or "]:" in host else host


def logged_in(user: Callable[..., Any]) -> Any:
    """A dependency that makes the caller whom `user` names the request's owner."""

    async def note_owner(request: Request, id: Annotated[Any, Depends(user)]) -> None:
        if id is None or id == "":
            raise RefusedError(401, "unauthorized", "Log in first.")
        if isinstance(id, bool) or not isinstance(id, str | int | UUID):
            raise TypeError(
                f"`user` must return the caller's id, as a str, int or UUID, and not a {type(id).__name__}."
            )
        request.scope["twintrack.owner"] = str(id)

    return Depends(note_owner)


def owner_of(request: Request) -> str:
    """The user who is logged in. Without a login, X-User-Id, which only a token's holder or this machine can send."""
    if "twintrack.owner" in request.scope:
        return str(request.scope["twintrack.owner"])
    given = set(request.headers.getlist("x-user-id")) or {""}
    if len(given) > 1:
        raise InputError("The request has two different X-User-Id headers.")
    try:
        # Starlette reads a header as Latin-1, and the command line's --owner is UTF-8.
        return given.pop().encode("latin-1").strip().decode() or DEFAULT_OWNER
    except UnicodeDecodeError:
        raise InputError("X-User-Id is not UTF-8; send it in that encoding, or percent-encode every id.") from None
