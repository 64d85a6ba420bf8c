"""A request's body, read within limits of size, of time, and of what it will take to parse."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import Message, Receive

from twintrack.web.capacity import Share
from twintrack.web.replies import RefusedError

MAX_BODY = 10 * 1024 * 1024
MAX_VALUES = 500_000
SECONDS_OF_SILENCE, SECONDS_FOR_A_BODY = 10, 60

_SECONDS_TO_DISCARD = 2
_COPIES = 6  # As bytes, as text, as strings, in a prompt, and in the request to the provider.
_BYTES_A_VALUE = 150  # Parsed, the two bytes of {} take more than a hundred.


async def with_body_read(receive: Receive, headers: Headers, share: Share) -> Receive:
    """Read the body up to its limit, whatever length it declares, and hand it on."""
    chunks = Request({"type": "http"}, receive).stream()
    try:
        body = await _read(chunks, headers.get("content-length", ""), share)
    except TimeoutError:
        raise RefusedError(408, "too_slow", "The request's body did not arrive in time.") from None
    except RefusedError:
        if not headers.get("expect"):
            await _discard(chunks)
        raise
    if (values := _count_values(body)) > MAX_VALUES:
        raise RefusedError(413, "too_large", f"The body holds more than the limit of {MAX_VALUES:,} JSON values.")
    share.take(_BYTES_A_VALUE * values)
    pending = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return pending.pop() if pending else await receive()

    return replay


async def _read(chunks: AsyncIterator[bytes], declared: str, share: Share) -> bytes:
    loop, body = asyncio.get_running_loop(), bytearray()
    end = loop.time() + SECONDS_FOR_A_BODY
    size = int(declared[:20]) if declared.isdecimal() else 0
    # Taken before it comes, or many large bodies would each get a part, and none enough.
    share.take(_COPIES * size if size <= MAX_BODY else 0)
    async with asyncio.timeout(SECONDS_OF_SILENCE) as limit:
        while max(size, len(body)) <= MAX_BODY:
            if not (chunk := await anext(chunks, b"")):
                return bytes(body)
            share.take(0 if size else _COPIES * len(chunk))
            body += chunk
            limit.reschedule(min(end, loop.time() + SECONDS_OF_SILENCE))
    raise RefusedError(413, "too_large", f"The body is larger than the limit of {MAX_BODY >> 20} MB.")


def _count_values(body: bytes) -> int:
    """About how many JSON values it holds, without building them."""
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    if (strings := unescaped.count(b'"') // 2) > 2 * MAX_VALUES:
        return strings
    outside_strings = b"".join(unescaped.split(b'"')[::2])
    return sum(outside_strings.count(sign) for sign in (b",", b"[", b"{"))


async def _discard(chunks: AsyncIterator[bytes]) -> None:
    """For a moment, since a client that is cut off while it sends never sees the reply."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS_TO_DISCARD):
            async for _ in chunks:
                pass
