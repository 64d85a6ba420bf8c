"""The SDK's client, on one pool of connections for all providers."""

import ssl
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2
import openai

from twintrack.chat.per_loop import PerLoop

_LOOPBACK = ("all://127.0.0.1", "all://localhost", "all://[::1]")


class _Sdk(openai.AsyncOpenAI):
    """Holds no key and no address: each request brings its own, so one client serves every provider and caller."""

    @property
    def auth_headers(self) -> dict[str, str]:
        return {}

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        # The SDK's own would send OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS to any server.
        return {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": self.user_agent}


@cache
def _certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def _connect() -> openai.AsyncOpenAI:
    pool = httpx2.AsyncClient(
        verify=_certificates(),
        follow_redirects=False,
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=32),
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),  # One caller's cookie must not reach another.
        mounts=dict.fromkeys(_LOOPBACK),  # Never through a proxy.
    )
    # Retries and time limits belong to the caller, which knows the deadline.
    return _Sdk(api_key="unused", base_url="http://unused.invalid", http_client=pool, max_retries=0, timeout=None)


sdk = PerLoop(_connect, lambda client: client.close())
