"""The embedded models as one chat model, reached through the same layer as any provider."""

import asyncio
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import httpx2

from twintrack.chat.model import ChatModel, ChatRequest, Chunk
from twintrack.chat.provider import ProviderChat
from twintrack.errors import ConfigError, ProviderError
from twintrack.local import adapt, server, weights
from twintrack.providers import Endpoint
from twintrack.task import BuiltInTask, Task
from twintrack.tasks.common import Inputs
from twintrack.tasks.records import Record

if TYPE_CHECKING:
    from twintrack.local.similarity import Similarity

logger = logging.getLogger("twintrack")

_LONGEST_REPLY = 1024  # Tokens. A small model may never stop by itself.
_TEMPERATURE = 0.3  # At llama.cpp's own 0.8, a small model strays from any form.
_EXTRA = ("xllamacpp", "gguf", "huggingface_hub", "filelock")


class EmbeddedChat(ChatModel):
    def __init__(self, cache_dir: Path, gguf: Path | None) -> None:
        self._cache, self._gguf = cache_dir.expanduser(), gguf and gguf.expanduser()
        self.name = gguf.stem if gguf else "granite-4.0-350m"

    @property
    def schema_mode(self) -> str:
        return "json_schema"

    async def load(self, task: Task[Any] | None = None) -> None:
        _announce(self.name)
        if not (isinstance(task, BuiltInTask) and task.inputs):
            await self._provider()
            return
        await self._choose(task.name, task.inputs)  # The first time, this encodes every space.
        if task.name != "agent" and self._gguf:
            await self._provider()
        elif task.name != "agent" and adapt.is_able(task):
            await self._read_examples(adapt.with_examples(task))

    async def _read_examples(self, task: Task[Any]) -> None:
        """The server keeps a prompt's start. Reading it takes seconds, and is as much loading as the weights are."""
        provider, start = await self._provider(), task.messages[:-1]
        if (seen := (provider, repr(start))) not in _prompts_read:
            request = ChatRequest(messages=[*start, {"role": "user", "content": "."}], max_tokens=1)
            async for _ in provider.stream(request):
                pass
            if len(_prompts_read) < 100:
                _prompts_read.add(seen)

    async def adapt(self, task: Task[Any]) -> Task[Any]:
        if not (isinstance(task, BuiltInTask) and task.inputs):
            return task
        space, agent = await self._choose(task.name, task.inputs)
        if task.name == "agent":
            return adapt.with_agent(task, agent)
        # A file of the user's own may hold any model, so it gets the prompts that any provider gets.
        asked = adapt.title_only(task) if self._gguf else adapt.with_examples(task)
        return adapt.with_space(task, asked, space, agent)

    async def _choose(self, name: str, inputs: Inputs) -> tuple[Record | None, Record | None]:
        if not inputs.spaces or inputs.conversation is None:
            return None, None
        similarity = await asyncio.to_thread(self._similarity)
        text = inputs.conversation.latest if name == "agent" else inputs.conversation.opening

        async def closest(records: tuple[Record, ...]) -> Record | None:
            index = await similarity.closest(text, [(record.name, record.description) for record in records])
            return None if index is None else records[index]

        try:
            space = inputs.spaces[0] if name == "agent" else await closest(inputs.spaces)
            return space, await closest(space.agents) if space else None
        except httpx2.HTTPError as error:
            raise ProviderError(f"The embedded encoder failed ({type(error).__name__}).") from None

    async def stream(self, request: ChatRequest) -> AsyncGenerator[Chunk, None]:
        bounded = replace(request, max_tokens=min(request.max_tokens or _LONGEST_REPLY, _LONGEST_REPLY))
        if bounded.temperature is None:
            bounded = replace(bounded, temperature=_TEMPERATURE)
        async with aclosing((await self._provider()).stream(bounded)) as chunks:
            async for chunk in chunks:
                yield chunk

    async def _provider(self) -> ProviderChat:
        """Asked anew for each request, since a server that died is started again on another port."""
        running = await asyncio.to_thread(lambda: server.serve_text(self._gguf or weights.text_model(self._cache)))
        return _provider_at(Endpoint(running.base_url, self.name, running.api_key, "llamacpp"))

    def _similarity(self) -> "Similarity":
        return _similarity_at(server.serve_embeddings(weights.embedding_model(self._cache)))


_prompts_read: set[tuple[ProviderChat, str]] = set()
_provider_at = lru_cache(maxsize=8)(ProviderChat)


@lru_cache(maxsize=2)
def _similarity_at(running: server.LocalServer) -> "Similarity":
    from twintrack.local.similarity import Similarity  # It needs numpy, which only the extra brings.

    return Similarity(running)


@cache
def _announce(name: str) -> None:
    if not all(map(find_spec, _EXTRA)):
        raise ConfigError(
            "No model is configured. Set TWINTRACK_BASE_URL and TWINTRACK_MODEL, or install twintrack with the "
            "`local` extra for the embedded model: pip install '.[local]' in its checkout."
        )
    logger.warning("No provider is configured, so the embedded model %s serves. See docs/providers.md.", name)
