"""The HTTP client that Agno's OpenAI-compatible models are handed, and what it reads from their responses.

Agno drops the finish reason and an error's body, which decide whether a value can be trusted and a request repeated.
So this client reads each event first, and hands the SDK one in the standard form, whatever form the provider sent.
"""

import asyncio
import errno
import json
import re
import ssl
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any

import httpx2
from openai import DefaultAsyncHttpxClient

from twintrack.chat.connections import pools
from twintrack.chat.error_body import LONGEST_BODY
from twintrack.chat.faults import Diagnosis
from twintrack.chat.finish_reasons import REFUSAL, check_finish
from twintrack.chat.repeats import Repeats
from twintrack.chat.watch import Watch
from twintrack.errors import ConfigError, ProviderError, TwintrackError
from twintrack.parsing.endings import UNTOLD
from twintrack.parsing.limits import MAX_BYTES
from twintrack.presets import is_loopback
from twintrack.usage import Usage

_SECONDS_TO_DRAIN = 0.2
_MAX_COMPLETION = 4 * MAX_BYTES  # As JSON, with its escapes.
_MAX_BATCH = 200
_MAY_END_A_VALUE = re.compile(r"[}\]`\n]")

# The SDK is built on httpx2 from its version 3, and on httpx before.
_sdk_http: Any = sys.modules[DefaultAsyncHttpxClient.__mro__[1].__module__.partition(".")[0]]
current_watch: ContextVar[Any] = ContextVar("current_watch", default=None)


class _Relay(DefaultAsyncHttpxClient):
    """It holds no connection, so one serves every model and every event loop."""

    async def send(self, request: Any, *, stream: bool = False, **_: Any) -> Any:
        return await current_watch.get().send(request, stream)


@cache
def relay() -> Any:
    return _Relay(transport=_sdk_http.AsyncBaseTransport(), trust_env=False)


class CompletionWatch(Watch):
    def __init__(self, diagnosis: Diagnosis, http: Any = None, headers: Mapping[str, str] | None = None) -> None:
        """`http` is the caller's own client, if any. `headers` replace the SDK's, which hold OPENAI_ settings."""
        super().__init__(diagnosis)
        self._http, self._headers, self._repeats = http, headers, Repeats()
        self._has_deltas = self._has_answered = False
        self._finish_told: str | None = None
        self._batch, self._batches = "", not diagnosis.request.is_watched

    async def send(self, request: Any, stream: bool) -> Any:
        url, address = str(request.url), str(request.url.copy_with(userinfo=b"", query=None))
        self._where = f"The provider of {self.diagnosis.model} at {address.removesuffix('/chat/completions')}"
        lent = None if self._http else (await pools.get()).client(use_proxy=not is_loopback(request.url.host))
        http = await self.enter_async_context(lent) if lent else self._http
        headers = request.headers.raw if self._headers is None else self._headers
        own = http.build_request("POST", url, content=request.content, headers=headers, extensions=request.extensions)
        try:
            response = await http.send(own, stream=True, follow_redirects=False)
        except Exception as error:  # noqa: BLE001 - httpx lets the errors of SOCKS and TLS libraries through.
            raise self._unreachable(error, "could not be reached") from None
        self.push_async_callback(response.aclose)
        deltas = await self.enter_async_context(aclosing(self._deltas(response)))
        if not stream:
            parts = [each async for each in deltas]
            said = {key: "".join(each.get(key, "") for each in parts) for key in ("content", "reasoning_content")}
            completion = {"choices": [{"message": {"role": "assistant", **said}}]}
            headers = {"content-type": "application/json"}
            return _sdk_http.Response(200, headers=headers, content=json.dumps(completion), request=request)
        events = (b'data: {"choices":[{"delta":%b}]}\n\n' % json.dumps(each).encode() async for each in deltas)
        return _sdk_http.Response(200, content=await self.enter_async_context(aclosing(events)), request=request)

    async def _deltas(self, response: Any) -> AsyncGenerator[dict[str, str], None]:
        try:
            kind = response.headers.get("content-type", "")
            if not response.is_success:
                raise self.diagnosis.of(response.status_code, await _text_of(response, LONGEST_BODY), response.headers)
            if "json" in kind or "html" in kind:  # A server that does not stream, or one that is no provider.
                yield self._read(await _text_of(response, _MAX_COMPLETION), in_stream=False)
                self.finish = self.finish or UNTOLD
                return
            events, count = aiter(_events_of(response)), 0
            async for event in events:
                count += 1
                if event.data.startswith("[DONE]"):
                    self.finish = self.finish or UNTOLD
                    await _drain(events)
                    break
                if event.data and (delta := self._batched(self._read(event.data, in_stream=True), count == 1)):
                    yield delta
        except (httpx2.HTTPError, httpx2.StreamError, _sdk_http.HTTPError, OSError) as error:
            raise self._unreachable(error, "broke off its reply") from None
        if not self._has_answered:
            raise self.diagnosis.of(200, None, in_stream=count > 0)
        if held := self._batch + self._repeats.end():
            yield {"content": held}

    def _batched(self, delta: dict[str, str], is_first: bool) -> dict[str, str] | None:
        """Each delta costs the SDK an object. Where nobody watches, text is joined until a value may have ended."""
        self._batch += delta["content"]
        self._batches = self._batches and not _MAY_END_A_VALUE.search(delta["content"])
        is_news, self._finish_told = is_first or self.finish != self._finish_told, self.finish
        if self._batches and not (is_news or len(self._batch) > _MAX_BATCH or len(delta) > 1):
            return None
        delta["content"], self._batch = self._batch, ""
        return delta if is_news or any(delta.values()) else None

    def _read(self, data: str, in_stream: bool) -> dict[str, str]:
        """A chunk, or a whole completion. Tool calls are left out, since no tool was offered."""
        try:
            body = json.loads(data)
            if body.get("error") or not (body.get("choices") or (in_stream and _is_no_error(body))):
                raise self.diagnosis.of(200, body, in_stream=in_stream)
            self.usage = _usage(body.get("usage")) or self.usage
            self.origin = self.origin or {key: body.get(key) for key in ("id", "model", "system_fingerprint")}
            return self._read_choice((body.get("choices") or [{}])[0])
        except (ValueError, AttributeError, TypeError, LookupError, OverflowError, RecursionError):
            raise self.diagnosis.of(200, None, in_stream=in_stream) from None

    def _read_choice(self, choice: dict[str, Any]) -> dict[str, str]:
        delta, message = choice.get("delta") or {}, choice.get("message") or {}
        said = delta if any(map(delta.get, ("content", "refusal", "reasoning_content", "reasoning"))) else message
        is_whole = said is message and self._has_deltas  # Some servers stream pieces under `message` alone.
        self._has_deltas |= said is delta
        if native := choice.get("native_finish_reason"):  # OpenRouter may call a failure a stop.
            check_finish(self.diagnosis.model, str(native))
        if reason := REFUSAL if said.get("refusal") else choice.get("finish_reason"):
            self.finished(str(reason))
        content = said.get("content") or said.get("refusal")
        text = _text(content)
        reasoning = _text(said.get("reasoning_content") or said.get("reasoning")) + _thinking(content)
        self._has_answered |= bool(text or reasoning or reason)
        if is_whole:
            return {"content": text and self._repeats.rest_of(text)}
        return {"content": self._repeats.new_in(text)} | ({"reasoning_content": reasoning} if reasoning else {})

    def _unreachable(self, error: BaseException, happened: str) -> TwintrackError:
        name = type(error).__name__
        while cause := error.__cause__ or error.__context__:
            if isinstance(error := cause, ssl.SSLCertVerificationError):
                return ProviderError(f"{self._where} has a certificate that is not trusted.", code="bad_setup")
            if _is_out_of_files(error):
                return ConfigError("This process has too many open files to reach a provider; raise its `ulimit -n`.")
        return ProviderError(f"{self._where} {happened} ({name}).")


def _events_of(response: Any) -> httpx2.EventSource:
    """Some servers label a stream as plain text, and some begin it with a byte-order mark."""
    response.headers["content-type"] = "text/event-stream; charset=utf-8-sig"
    return httpx2.EventSource(response, _MAX_COMPLETION)


def _is_out_of_files(error: BaseException) -> bool:
    attempts = error.exceptions if isinstance(error, BaseExceptionGroup) else [error]
    return any(isinstance(each, OSError) and each.errno in (errno.EMFILE, errno.ENFILE) for each in attempts)


def _is_no_error(chunk: dict[str, Any]) -> bool:
    """Whether a chunk without choices is harmless, like the usage chunk. MiniMax and DashScope put errors in these."""
    return not (chunk.get("message") or (chunk.get("base_resp") or {}).get("status_code"))


def _usage(counts: Any) -> Usage | None:
    if not counts:
        return None
    read, written, total = (int(counts.get(f"{name}_tokens") or 0) for name in ("prompt", "completion", "total"))
    cached = (counts.get("prompt_tokens_details") or {}).get("cached_tokens") or counts.get("prompt_cache_hit_tokens")
    reasoning = (counts.get("completion_tokens_details") or {}).get("reasoning_tokens")
    # xAI and Gemini count reasoning in the total alone.
    usage = Usage(read, max(written, total - read), int(cached or 0), int(reasoning or 0))
    return usage if usage.total_tokens else None


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content if isinstance(content, str) else ""


def _thinking(content: Any) -> str:
    """Mistral's reasoning is a part of the content."""
    parts = content if isinstance(content, list) else ()
    return "".join(_text(part.get("thinking")) for part in parts if part.get("type") == "thinking")


async def _text_of(response: Any, max_bytes: int) -> str:
    data = bytearray()
    async for piece in response.aiter_bytes():
        data += piece
        if len(data) > max_bytes:
            break
    return data.decode("utf-8-sig", errors="replace")


async def _drain(events: AsyncIterator[Any]) -> None:
    """Read a finished stream to its end, so that its connection can serve again."""
    with suppress(TimeoutError, httpx2.HTTPError, _sdk_http.HTTPError):
        async with asyncio.timeout(_SECONDS_TO_DRAIN):
            async for _ in events:
                pass
