"""Any Agno `Model` as a chat model.

The model is driven directly. An Agno `Agent` around it would add nothing that is used here, and would rewrite `$$x$$`
in the user's text, turn errors into content, and report telemetry that an environment variable can force on.
"""

import copy
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing
from contextvars import ContextVar
from typing import Any

from agno.models.base import Model
from agno.models.message import Message
from agno.models.response import ModelResponse

from twintrack.chat.agno_errors import provider_error
from twintrack.chat.agno_families import family_of
from twintrack.chat.dialect import Dialect
from twintrack.chat.faults import Diagnosis
from twintrack.chat.model import ChatModel, ModelState
from twintrack.chat.per_loop import PerLoop
from twintrack.chat.request import Body, ChatRequest, Chunk
from twintrack.chat.sdk_watch import SdkWatch
from twintrack.chat.throttle import Throttle
from twintrack.errors import TwintrackError
from twintrack.usage import Usage

AgnoModel = Model

# Agno logs providers' errors to standard output, with any key that they echo. Here they are raised instead.
quiet = ContextVar("quiet", default=False)
for _name in ("agno", "agno-team"):
    logging.getLogger(_name).addFilter(lambda record: not quiet.get())


class AgnoChat(ChatModel):
    """The caller's own model, whose own parameters win over a task's. It is copied, never changed."""

    def __init__(self, model: Model, throttle: Throttle) -> None:
        self._family = family_of(model)
        dialect = Dialect(self._family.schema_mode, can_hold=self._family.can_hold)
        super().__init__(model.id, ModelState(dialect, throttle))
        self.provider = str(model.provider or type(model).__name__).lower()
        self.address = str(getattr(model, "base_url", None) or "").rstrip("/") or self.address
        self._clients = PerLoop(self._family.connect, self._family.disconnect)

    async def stream(self, request: ChatRequest, body: Body) -> AsyncGenerator[Chunk, None]:
        watch = SdkWatch()
        async with watch, aclosing(self._deltas(request, body, watch)) as deltas:
            while delta := await self._next(deltas, request):
                text, reasoning, used = delta.content or "", delta.reasoning_content or "", delta.response_usage
                usage = Usage(used.input_tokens or 0, used.output_tokens or 0) if used else None
                # OpenAIResponses, when given `reasoning`, repeats each piece of the answer as a thought.
                yield Chunk(text, "" if reasoning == text else reasoning, usage=usage)
            yield watch.last_chunk(Diagnosis(self.name, request, self._family.key))

    async def _deltas(self, request: ChatRequest, body: Body, watch: SdkWatch) -> AsyncGenerator[ModelResponse, None]:
        model, family = copy.copy(self._family.model), self._family
        if (client := await self._clients.get()) is not None:
            setattr(model, family.client_getter, lambda: watch.around(client))
        arguments: dict[str, Any] = {
            "messages": [family.message(message) for message in body["messages"]],
            "assistant_message": Message(role="assistant"),
            "response_format": family.prepare(model, request, body),
        }
        # Call `ainvoke` and not `aresponse`, which has retries of its own and would answer a stray tool call.
        if not body.get("stream"):
            yield await model.ainvoke(**arguments)
            return
        deltas: Any = model.ainvoke_stream(**arguments)
        async with aclosing(deltas):
            async for delta in deltas:
                yield delta

    async def _next(self, deltas: AsyncGenerator[ModelResponse, None], request: ChatRequest) -> ModelResponse | None:
        token = quiet.set(True)
        try:
            return await anext(deltas, None)
        except TwintrackError:
            raise
        except Exception as error:  # noqa: BLE001 - Each SDK has its own errors, and Agno lets some of them through.
            failure = provider_error(error, Diagnosis(self.name, request, self._family.key))
        finally:
            quiet.reset(token)
        raise failure  # Out here it is not chained to the SDK's error, which may echo the key.
