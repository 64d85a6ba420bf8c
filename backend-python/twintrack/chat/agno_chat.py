"""Any Agno `Model` as a chat model.

The model is driven directly. An Agno `Agent` around it would add nothing that is used here, and would rewrite `$$x$$`
in the user's text, turn errors into content, and report telemetry that an environment variable can force on.
"""

import copy
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing
from contextvars import ContextVar
from typing import Any, cast

from agno.exceptions import AgnoError
from agno.models.base import Model
from agno.models.message import Message
from agno.models.response import ModelResponse

from twintrack.chat.dialect import json_schema_format
from twintrack.chat.faults import fault
from twintrack.chat.model import ChatModel, ChatRequest, Chunk
from twintrack.chat.per_loop import PerLoop
from twintrack.errors import ProviderError
from twintrack.parsing.fitting.schemas import compiled
from twintrack.result import Usage

AgnoModel = Model

# Agno logs providers' errors to standard output, with any key that they echo. Here they are raised instead.
quiet = ContextVar("quiet", default=False)
logging.getLogger("agno").addFilter(lambda record: not quiet.get())


def agno_messages(request: ChatRequest) -> list[Message]:
    return [Message(role=message["role"], content=message["content"]) for message in request.messages]


def _with_parameters(model: Model, request: ChatRequest) -> Model | None:
    """A copy with the request's parameters, where the model has such fields and has left them unset."""
    stop = list(request.stop) or None
    wanted = {
        "temperature": request.temperature,
        "max_tokens": request.max_tokens,
        "stop": stop,
        "stop_sequences": stop,
    }
    unset = {name: value for name, value in wanted.items() if value is not None and getattr(model, name, 0) is None}
    if not unset:
        return None
    if hasattr(model, "get_async_client"):
        model.get_async_client()  # Made now, so that every copy shares it.
    tuned = copy.copy(model)
    vars(tuned).update(unset)
    return tuned


class AgnoChat(ChatModel):
    """The caller's own model, whose own parameters come first. It is copied, never changed."""

    def __init__(self, model: Model) -> None:
        self.name = model.id
        self._model = model
        self._takes_parameters = True
        self._copies = PerLoop(self._copy, self._close)

    @property
    def schema_mode(self) -> str:
        model = self._model
        takes_schema = model.supports_native_structured_outputs or model.supports_json_schema_outputs
        return "json_schema" if takes_schema else "json_object"

    def _copy(self) -> Model:
        model = copy.copy(self._model)
        model.retries = 0  # Agno's retries would glue two attempts into one text.
        if getattr(model, "max_retries", 0) is None:
            model.max_retries = 0  # type: ignore[attr-defined]
        return model

    async def _close(self, model: Model) -> None:
        client = getattr(model, "async_client", None)
        if client is not getattr(self._model, "async_client", None) and hasattr(client, "close"):
            await cast(Any, client).close()

    async def stream(self, request: ChatRequest) -> AsyncGenerator[Chunk, None]:
        model = await self._copies.get()
        if tuned := self._takes_parameters and _with_parameters(model, request):
            try:
                async with aclosing(self._stream(tuned, request)) as chunks:
                    async for chunk in chunks:
                        yield chunk
                return
            except ProviderError as error:
                if error.code != "request_rejected":
                    raise
            yield Chunk(asked_again=True)
        async with aclosing(self._stream(model, request)) as chunks:
            async for chunk in chunks:
                self._takes_parameters = self._takes_parameters and not tuned
                yield chunk

    async def _stream(self, model: Model, request: ChatRequest) -> AsyncGenerator[Chunk, None]:
        # Below `aresponse_stream`, which would answer a stray tool call and ask again without end.
        deltas = model.ainvoke_stream(
            messages=agno_messages(request),
            assistant_message=Message(role="assistant"),
            response_format=self._response_format(request),
        )
        async with aclosing(cast(AsyncGenerator[ModelResponse, None], deltas)):
            while delta := await self._next(deltas):
                used = delta.response_usage
                usage = Usage(used.input_tokens, used.output_tokens) if used else None
                yield Chunk(delta.content or "", delta.reasoning_content or "", usage=usage)
        yield Chunk(finish_reason="stop")  # Agno tells no other, so a cut shows only in the text.

    def _response_format(self, request: ChatRequest) -> Any:
        schema = request.output_schema
        if schema is None or self.schema_mode == "json_object":
            return {"type": "json_object"} if schema is not None or request.json_mode else None
        is_native = isinstance(schema, type) and self._model.supports_native_structured_outputs
        return schema if is_native else json_schema_format(compiled(schema))

    async def _next(self, deltas: Any) -> ModelResponse | None:
        token = quiet.set(True)
        try:
            return cast(ModelResponse | None, await anext(deltas, None))
        except AgnoError as error:
            headers = getattr(getattr(error.__cause__, "response", None), "headers", {})
            body = getattr(error.__cause__, "body", None) or error.message
            key = getattr(await self._copies.get(), "api_key", None)
            raise fault(self.name, error.status_code, body, headers, key if isinstance(key, str) else None) from None
        finally:
            quiet.reset(token)
