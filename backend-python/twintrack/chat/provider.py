"""A model on an OpenAI-compatible server."""

import asyncio
import errno
import json
import ssl
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from typing import Any

import httpx2
from agno.models.message import Message
from agno.models.openai.like import OpenAILike
from agno.models.response import ModelResponse

from twintrack.chat.connections import pools
from twintrack.chat.dialect import Dialect
from twintrack.chat.error_body import LONGEST_BODY
from twintrack.chat.faults import Diagnosis
from twintrack.chat.finish_reasons import REFUSAL, check_finish
from twintrack.chat.model import ChatModel, ModelState
from twintrack.chat.request import Body, ChatRequest, Chunk
from twintrack.chat.throttle import Throttle
from twintrack.errors import ConfigError, InputError, ProviderError, TwintrackError
from twintrack.parsing.endings import UNTOLD
from twintrack.parsing.limits import MAX_BYTES
from twintrack.presets import Endpoint, Preset
from twintrack.usage import Usage

_SECONDS_TO_DRAIN = 0.2
_LONGEST_COMPLETION = 4 * MAX_BYTES  # As JSON, with its escapes.


def state_for(preset: Preset, throttle: Throttle) -> ModelState:
    return ModelState(Dialect(preset.schema_mode, preset.thinking_off), throttle)


class ProviderChat(ChatModel):
    def __init__(self, endpoint: Endpoint, state: ModelState) -> None:
        super().__init__(endpoint.model, state)
        self.endpoint, self.provider = endpoint, endpoint.provider or "openai_compatibility"
        self.address = endpoint.base_url

    async def load(self) -> None:
        await pools.get()  # The first time, this reads the certificates.

    async def stream(self, request: ChatRequest, body: Body) -> AsyncGenerator[Chunk, None]:
        parameters = dict(body)
        messages = [Message(**message) for message in parameters.pop("messages")]
        model = _CompatibleModel(id=self.name, request_params=parameters, endpoint=self.endpoint, request=request)
        async with aclosing(model.ainvoke_stream(messages)) as deltas:
            async for delta in deltas:
                yield Chunk(delta.content or "", delta.reasoning_content or "", **delta.provider_data or {})


@dataclass(repr=False, kw_only=True)
class _CompatibleModel(OpenAILike):
    """Agno's model for one request, which reads the provider's stream itself.

    Agno's own drops the finish reason and an error's body, which decide whether a value can be trusted and a request
    repeated. The openai SDK under it would send the environment's OPENAI_ settings to any server, and spends most of
    its time building a typed object for each chunk.
    """

    endpoint: Endpoint
    request: ChatRequest
    finish: str | None = field(default=None, init=False)

    def __repr__(self) -> str:
        return f"<request to {self.id}>"

    async def ainvoke_stream(self, messages: list[Message], *_: Any, **__: Any) -> AsyncGenerator[ModelResponse, None]:
        async with (await pools.get()).client(use_proxy=not self.endpoint.is_loopback) as http:
            request = self._http_request(http, messages)
            try:
                response = await http.send(request, stream=True)
            except Exception as error:  # noqa: BLE001 - httpx lets the errors of SOCKS and TLS libraries through.
                raise self._unreachable(error, "could not be reached") from None
            try:
                async with aclosing(response), aclosing(self._deltas(response)) as deltas:
                    async for delta in deltas:
                        yield delta
            except (httpx2.HTTPError, httpx2.StreamError, OSError) as error:
                raise self._unreachable(error, "broke off its reply") from None

    def _http_request(self, http: httpx2.AsyncClient, messages: list[Message]) -> httpx2.Request:
        said = [{"role": message.role, "content": message.content} for message in messages]
        key, options = self.endpoint.api_key, self.request.options
        headers = httpx2.Headers({"Authorization": f"Bearer {key}"} if key else {})
        headers.update(options.extra_headers)
        try:
            return http.build_request(
                "POST",
                f"{self.endpoint.base_url}/chat/completions",
                json={"model": self.id, "messages": said, **self.get_request_params(), **options.extra_body},
                headers=headers,
            )
        except (ValueError, TypeError) as error:
            raise InputError(f"The request cannot be sent as JSON: {type(error).__name__}.") from None

    async def _deltas(self, response: httpx2.Response) -> AsyncGenerator[ModelResponse, None]:
        if not response.is_success:
            raise self._diagnosis.of(response.status_code, await _text_of(response, LONGEST_BODY), response.headers)
        kind = response.headers.get("content-type", "")
        if "json" in kind or "html" in kind:  # A server that does not stream, or one that is no provider.
            yield self._read(await _text_of(response, _LONGEST_COMPLETION), in_stream=False)
            return
        response.headers["content-type"] = "text/event-stream"  # Some servers label their streams as plain text.
        events, count, answered = aiter(httpx2.EventSource(response, _LONGEST_COMPLETION)), 0, False
        async for event in events:
            count += 1
            if event.data.startswith("[DONE]"):
                await _drain(events)
                if answered:
                    yield ModelResponse(content="", provider_data={"finish_reason": self.finish or UNTOLD})
                break
            if event.data:
                delta = self._read(event.data, in_stream=True)
                answered = answered or bool(delta.content or delta.reasoning_content or self.finish)
                yield delta
        if not answered:
            raise self._diagnosis.of(200, None, in_stream=count > 0)

    def _read(self, data: str, in_stream: bool) -> ModelResponse:
        """A chunk, or a whole completion. Tool calls are left out, since no tool was offered."""
        try:
            body = json.loads(data)
            if body.get("error") or not (body.get("choices") or (in_stream and _is_no_error(body))):
                raise self._diagnosis.of(200, body, in_stream=in_stream)
            choice = (body.get("choices") or [{}])[0]
            said = choice.get("delta") or choice.get("message") or {}
            if said.get("refusal") or (choice.get("finish_reason") and self.finish != REFUSAL):
                self.finish = REFUSAL if said.get("refusal") else check_finish(self.id, str(choice["finish_reason"]))
            return ModelResponse(
                content=_text(said.get("content") or said.get("refusal")),
                reasoning_content=_text(said.get("reasoning_content") or said.get("reasoning")),
                provider_data={"finish_reason": self.finish, "usage": _usage(body.get("usage"))},
            )
        except (ValueError, AttributeError, TypeError, LookupError, OverflowError, RecursionError):
            raise self._diagnosis.of(200, None, in_stream=in_stream) from None

    @property
    def _diagnosis(self) -> Diagnosis:
        return Diagnosis(self.id, self.request, self.endpoint.api_key)

    def _unreachable(self, error: BaseException, happened: str) -> TwintrackError:
        provider, name = f"The provider of {self.id} at {self.endpoint.base_url}", type(error).__name__
        while cause := error.__cause__ or error.__context__:
            if isinstance(error := cause, ssl.SSLCertVerificationError):
                return ProviderError(f"{provider} has a certificate that is not trusted.", code="bad_setup")
            if _is_out_of_files(error):
                return ConfigError("This process has too many open files to reach a provider; raise its `ulimit -n`.")
        return ProviderError(f"{provider} {happened} ({name}).")


def _is_out_of_files(error: BaseException) -> bool:
    attempts = error.exceptions if isinstance(error, BaseExceptionGroup) else [error]
    return any(isinstance(each, OSError) and each.errno in (errno.EMFILE, errno.ENFILE) for each in attempts)


def _is_no_error(chunk: dict[str, Any]) -> bool:
    """Whether a chunk without choices is harmless, like the usage chunk. MiniMax and DashScope put errors in these."""
    return not (chunk.get("message") or (chunk.get("base_resp") or {}).get("status_code"))


def _usage(counts: Any) -> Usage | None:
    return Usage(int(counts.get("prompt_tokens") or 0), int(counts.get("completion_tokens") or 0)) if counts else None


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content if isinstance(content, str) else ""


async def _text_of(response: httpx2.Response, most_bytes: int) -> str:
    data = bytearray()
    async for piece in response.aiter_bytes():
        data += piece
        if len(data) > most_bytes:
            break
    return data.decode(errors="replace")


async def _drain(events: AsyncIterator[Any]) -> None:
    """Read a finished stream to its end, so that its connection can serve again."""
    with suppress(TimeoutError, httpx2.HTTPError):
        async with asyncio.timeout(_SECONDS_TO_DRAIN):
            async for _ in events:
                pass
