"""The one way to a provider: an Agno model's own `ainvoke_stream`, or `ainvoke`. A preset only builds that model.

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
from agno.models.openai.like import OpenAILike
from agno.models.response import ModelResponse

from twintrack.chat.agno_errors import provider_error
from twintrack.chat.agno_families import Family, OpenAIChatFamily, family_of
from twintrack.chat.capabilities import Capabilities
from twintrack.chat.completions import current_watch
from twintrack.chat.connections import pools
from twintrack.chat.cut_prompt import was_cut
from twintrack.chat.faults import Diagnosis
from twintrack.chat.model import ChatModel
from twintrack.chat.request import Body, ChatRequest, Chunk
from twintrack.chat.watch import Watch
from twintrack.errors import ProviderError, TwintrackError
from twintrack.presets import Endpoint

AgnoModel = Model

# Agno logs providers' errors to standard output, with any key that they echo. Here they are raised instead.
quiet = ContextVar("quiet", default=False)
for _name in ("agno", "agno-team"):
    logging.getLogger(_name).addFilter(lambda record: not quiet.get())


class AgnoChat(ChatModel):
    def __init__(self, source: Model | Endpoint) -> None:
        """A caller's model is copied and never changed, and its own parameters win over a task's."""
        if isinstance(source, Endpoint):
            model: Model = OpenAILike(id=source.model, base_url=source.base_url, client_params={"timeout": None})
            self._family: Family = OpenAIChatFamily(model, source)
            self.endpoint = source
            self.provider = source.provider or "openai_compatibility"
            self.capabilities = Capabilities(source.preset.schema_mode, source.thinking_off)
        else:
            model, self._family = source, family_of(source)
            self.provider = str(model.provider or type(model).__name__).lower()
            self.capabilities = Capabilities(self._family.schema_mode, self._family.thinking_off, self._family.can_hold)
        super().__init__(model.id)
        self.address = str(getattr(model, "base_url", None) or "").rstrip("/") or self.address

    async def load(self) -> None:
        await pools.get()  # The first time, this reads the certificates.

    async def stream(self, request: ChatRequest, body: Body) -> AsyncGenerator[Chunk, None]:
        watch, usage = self._family.watch(Diagnosis(self.name, request, self._family.key)), None
        async with watch, aclosing(self._deltas(request, body, watch)) as deltas:
            while delta := await self._next(deltas, watch):
                usage = self._family.usage(delta.response_usage) if delta.response_usage else usage
                yield watch.chunk(delta.content or "", delta.reasoning_content or "", usage)
            yield watch.last_chunk()
        if request.output_schema is not None and (usage := watch.usage or usage):
            is_ollama = "ollama" in f"{self.provider} {watch.origin.get('system_fingerprint')}"
            if was_cut(request.text(), usage.input_tokens, is_ollama):
                cut = f"{self.name} read only {usage.input_tokens:,} tokens of the prompt; give it a longer context."
                raise ProviderError(cut, code="too_long")

    async def _deltas(self, request: ChatRequest, body: Body, watch: Watch) -> AsyncGenerator[ModelResponse, None]:
        model, family = copy.copy(self._family.model), self._family
        await family.attach(model, watch)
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

    async def _next(self, deltas: AsyncGenerator[ModelResponse, None], watch: Watch) -> ModelResponse | None:
        was_quiet, was_watched = quiet.set(True), current_watch.set(watch)
        try:
            return await anext(deltas, None)
        except TwintrackError:
            raise
        except Exception as error:  # noqa: BLE001 - Each SDK has its own errors, and Agno lets some of them through.
            failure = provider_error(error, Diagnosis(self.name, watch.diagnosis.request, self._family.key))
        finally:
            quiet.reset(was_quiet)
            current_watch.reset(was_watched)
        raise failure  # Out here it is not chained to the SDK's error, which may echo the key.
