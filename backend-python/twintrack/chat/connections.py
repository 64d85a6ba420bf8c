"""HTTP connections to providers, kept open between requests."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2

from twintrack.chat.per_loop import PerLoop
from twintrack.errors import ConfigError

_MOST_IDLE = 64


class Pool:
    """Lends each request a client of its own.

    httpx's pool looks through all its connections for every request, which is most of a call's CPU once a thousand are
    open. Here each client has one connection to a server, and the last one returned is the next one lent.
    """

    def __init__(self) -> None:
        self._idle: dict[bool, list[httpx2.AsyncClient]] = {True: [], False: []}
        self._is_closed = False
        _certificates()

    @asynccontextmanager
    async def client(self, *, use_proxy: bool) -> AsyncIterator[httpx2.AsyncClient]:
        idle = self._idle[use_proxy]
        client = idle.pop() if idle else _new_client(use_proxy)
        try:
            yield client
        finally:
            if len(idle) < _MOST_IDLE and not self._is_closed:
                idle.append(client)
            else:
                await client.aclose()

    async def close(self) -> None:
        self._is_closed = True
        for client in (*self._idle[True], *self._idle[False]):
            await client.aclose()


@cache
def _certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def _new_client(use_proxy: bool) -> httpx2.AsyncClient:
    try:
        return httpx2.AsyncClient(
            verify=_certificates(),
            trust_env=use_proxy,
            follow_redirects=False,  # A redirect would lead past any list of allowed URLs.
            timeout=None,  # The caller knows the deadline.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),  # One caller's cookie must not reach another.
            headers={"User-Agent": "twintrack", "Accept": "application/json"},
        )
    except (ValueError, httpx2.InvalidURL):
        raise ConfigError(
            "HTTP_PROXY, HTTPS_PROXY or ALL_PROXY is not a URL that begins with http://, https:// or socks5://."
        ) from None


pools = PerLoop(Pool, Pool.close)
