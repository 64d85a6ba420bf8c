"""A model on an OpenAI-compatible server."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any, cast

import httpx2
import openai
from agno.models.message import Message
from agno.models.openai.like import OpenAILike
from agno.models.response import ModelResponse

from twintrack.chat.agno_chat import agno_messages
from twintrack.chat.connections import sdk
from twintrack.chat.dialect import Dialect
from twintrack.chat.faults import fault
from twintrack.chat.model import ChatModel, ChatRequest, Chunk
from twintrack.errors import InputError, ProviderError
from twintrack.providers import Endpoint
from twintrack.result import Usage
from twintrack.task import Task

_SECONDS_TO_DRAIN = 0.2
_FAILED = ("error", "network_error", "insufficient_system_resource", "abort")


class ProviderChat(ChatModel):
    def __init__(self, endpoint: Endpoint, dialect: Dialect | None = None) -> None:
        self.name = endpoint.model
        self.endpoint = endpoint
        self._dialect = dialect or Dialect(endpoint.preset)

    @property
    def schema_mode(self) -> str:
        return self._dialect.schema_mode

    async def load(self, task: Task[Any] | None = None) -> None:
        await sdk.get()  # The first time, this reads the certificates.

    async def stream(self, request: ChatRequest) -> AsyncGenerator[Chunk, None]:
        rungs = self._dialect.start()
        while True:
            exchange = _Exchange.of(self.endpoint, self._dialect.parameters(request, rungs))
            try:
                deltas = cast(AsyncGenerator[ModelResponse, None], exchange.aresponse_stream(agno_messages(request)))
                async with aclosing(deltas):
                    async for delta in deltas:
                        if delta.content is not None:
                            yield Chunk(delta.content, delta.reasoning_content or "", exchange.finish, exchange.usage)
            except ProviderError as error:
                error.__context__ = None  # The SDK's error may echo the key.
                # Only the provider's own words may name a parameter.
                complaint = str(error).partition(f"(HTTP {error.status})")[2]
                if error.code != "request_rejected" or not self._dialect.step_down(request, rungs, complaint):
                    raise
            else:
                return
            finally:
                # Agno leaves its inner generators, and so the connection, to the garbage collector.
                if exchange.opened is not None:
                    self._dialect.remember(rungs)
                    await exchange.opened.aclose()
            yield Chunk(asked_again=True)


@dataclass(repr=False)
class _Exchange(OpenAILike):
    """Agno's model for one request. It keeps what Agno's own drops: the finish reason, and an error's status."""

    opened: httpx2.Response | None = None
    finish: str | None = None
    usage: Usage | None = None

    @classmethod
    def of(cls, endpoint: Endpoint, parameters: dict[str, Any]) -> "_Exchange":
        return cls(id=endpoint.model, base_url=endpoint.base_url, api_key=endpoint.api_key, request_params=parameters)

    def __repr__(self) -> str:
        return f"<request to {self.id}>"

    async def ainvoke_stream(self, messages: list[Message], *_: Any, **__: Any) -> AsyncIterator[ModelResponse]:
        try:
            self.opened = await self._send([self._format_message(message) for message in messages])
            kind = self.opened.headers.get("content-type", "")
            if "json" in kind or "html" in kind:
                # A server that does not stream, or one that is no provider.
                yield self._read((await self.opened.aread()).decode(errors="replace"), whole=True)
            else:
                async for delta in self._read_events(self.opened):
                    yield delta
        except (ValueError, TypeError) as error:
            raise InputError(f"The request cannot be sent as JSON: {type(error).__name__}.") from None
        except openai.APIStatusError as error:
            raise fault(self.id, error.status_code, error.body, error.response.headers, self.api_key) from None
        except (openai.APIConnectionError, httpx2.HTTPError, httpx2.StreamError) as error:
            happened = "broke off its reply" if self.opened else "could not be reached"
            cause = type(error.__cause__ or error).__name__
            raise ProviderError(f"The provider of {self.id} at {self.base_url} {happened} ({cause}).") from None

    async def _send(self, messages: list[dict[str, Any]]) -> httpx2.Response:
        # The SDK's typed `create` walks the request and builds a model for each chunk, which is half its cost.
        stream = await (await sdk.get()).post(
            f"{self.base_url}/chat/completions",
            body={"model": self.id, "messages": messages, "stream": True, **(self.request_params or {})},
            options={"headers": {"Authorization": f"Bearer {self.api_key}" if self.api_key else openai.omit}},
            cast_to=object,
            stream=True,
            stream_cls=openai.AsyncStream[object],
        )
        return stream.response

    async def _read_events(self, response: httpx2.Response) -> AsyncIterator[ModelResponse]:
        response.headers["content-type"] = "text/event-stream"  # Some servers label their streams as plain text.
        events, answered = aiter(httpx2.EventSource(response)), False
        async for event in events:
            if event.data.startswith("[DONE]"):
                self.finish = self.finish or "unknown"
                await _drain(events)
                break
            if event.data:
                delta = self._read(event.data)
                answered = answered or bool(delta.content or delta.reasoning_content or self.finish)
                yield delta
        if not answered:
            raise self._no_completion(None)
        yield ModelResponse(content="")

    def _read(self, data: str, whole: bool = False) -> ModelResponse:
        """A chunk, or a whole completion. Tool calls are left out: none was offered, and Agno would loop on them."""
        body = None
        try:
            body = json.loads(data)
            if body.get("error") or (whole and not body.get("choices")):
                raise self._no_completion(body)
            if usage := body.get("usage"):
                self.usage = Usage(int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0))
            choice = (body.get("choices") or [{}])[0]
            self.finish = str(choice["finish_reason"]) if choice.get("finish_reason") else self.finish
            if self.finish in _FAILED:
                raise ProviderError(f"The provider of {self.id} gave up in the middle of its reply ({self.finish}).")
            said = choice.get("delta") or choice.get("message") or {}
            reasoning = said.get("reasoning_content") or said.get("reasoning") or ""
            return ModelResponse(content=_text(said.get("content")), reasoning_content=_text(reasoning))
        except (ValueError, AttributeError, TypeError, LookupError, OverflowError, RecursionError):
            raise self._no_completion(body) from None

    def _no_completion(self, body: Any) -> ProviderError:
        return fault(self.id, 200, body, {}, self.api_key)


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content if isinstance(content, str) else ""


async def _drain(events: AsyncIterator[Any]) -> None:
    """Read a finished stream to its end, so that its connection can serve again."""
    with suppress(TimeoutError, httpx2.HTTPError):
        async with asyncio.timeout(_SECONDS_TO_DRAIN):
            async for _ in events:
                pass
