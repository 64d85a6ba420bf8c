"""The embedded models as one chat model, reached through the same layer as any provider."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import httpx2

from twintrack.chat.agno_chat import AgnoChat
from twintrack.chat.capabilities import Capabilities
from twintrack.chat.model import ChatModel, Untimed
from twintrack.chat.request import Body, ChatRequest, Chunk
from twintrack.errors import ConfigError, ProviderError
from twintrack.local import server, weights
from twintrack.presets import PRESETS, Endpoint
from twintrack.task import Situation, Task
from twintrack.tasks.records import Record

if TYPE_CHECKING:
    from twintrack.local.similarity import Similarity

logger = logging.getLogger("twintrack")

_LONGEST_REPLY = 1024  # Tokens. A small model may never stop by itself.
_TEMPERATURE = 0.3  # At llama.cpp's own 0.8, a small model strays from any form.
_EXTRA = ("xllamacpp", "gguf", "huggingface_hub", "filelock")


class EmbeddedChat(ChatModel):
    provider = "llamacpp"
    capabilities = Capabilities(thinking_off=PRESETS["llamacpp"].thinking_off)

    def __init__(self, cache_dir: Path, gguf: Path | None) -> None:
        super().__init__(gguf.stem if gguf else "granite-4.0-350m")
        self._cache, self._gguf = cache_dir.expanduser(), gguf and gguf.expanduser()
        self.needs_examples = gguf is None

    async def load(self) -> None:
        _announce(self.name)
        await self._provider()

    async def adapt(self, task: Task[Any], situation: Situation, untimed: Untimed) -> Task[Any] | None:
        _announce(self.name)
        with untimed():
            small = await task.adapted(replace(situation, small=self))
            if small and small.plan.needs_model:
                provider = await self._provider()
                if self.needs_examples and len(small.messages) > len(task.messages):
                    await _read_examples(provider, small)
        return small

    async def closest(self, text: str, options: Sequence[Record]) -> int | None:
        async with self._encoder() as similarity:
            return await similarity.closest(text, options)

    async def is_about(self, text: str, title: str, opening: str) -> bool:
        async with self._encoder() as similarity:
            return await similarity.is_about(text, title, opening)

    @asynccontextmanager
    async def _encoder(self) -> AsyncIterator["Similarity"]:
        similarity = await asyncio.to_thread(self._similarity)
        try:
            yield similarity
        except httpx2.HTTPError as error:
            raise ProviderError(f"The embedded encoder failed ({type(error).__name__}).") from None

    async def stream(self, request: ChatRequest, body: Body) -> AsyncGenerator[Chunk, None]:
        limit = min(request.max_tokens or _LONGEST_REPLY, _LONGEST_REPLY)
        bounded = {"temperature": _TEMPERATURE} | body | {"max_tokens": limit}
        async with aclosing((await self._provider()).stream(request, bounded)) as chunks:
            async for chunk in chunks:
                yield chunk

    async def _provider(self) -> AgnoChat:
        """Asked anew for each request, since a server that died is started again on another port."""
        running = await asyncio.to_thread(lambda: server.serve_text(self._gguf or weights.text_model(self._cache)))
        return _chat_at(Endpoint(running.base_url, self.name, running.api_key))

    def _similarity(self) -> "Similarity":
        return _similarity_at(server.serve_embeddings(weights.embedding_model(self._cache)))


_chat_at = lru_cache(maxsize=2)(AgnoChat)
_prompts_read: set[tuple[object, str]] = set()


async def _read_examples(provider: AgnoChat, task: Task[Any]) -> None:
    """Warm the server's prompt cache with the task's examples. That takes seconds, so it counts as loading."""
    start = task.messages[:-1]
    if (seen := (provider.endpoint, repr(start))) not in _prompts_read:
        request = ChatRequest(messages=[*start, {"role": "user", "content": "."}])
        async for _ in provider.stream(request, {"messages": request.messages, "max_tokens": 1}):
            pass
        if len(_prompts_read) < 100:
            _prompts_read.add(seen)


@lru_cache(maxsize=2)
def _similarity_at(running: server.LocalServer) -> "Similarity":
    from twintrack.local.similarity import Similarity  # numpy takes a moment to load.

    return Similarity(running)


@cache
def _announce(name: str) -> None:
    if not all(map(find_spec, _EXTRA)):
        raise ConfigError(
            "No model is configured. Set TWINTRACK_BASE_URL and TWINTRACK_MODEL, or run "
            "`pip install 'twintrack[local]'` for the embedded model."
        )
    logger.warning("No provider is configured, so the embedded model %s serves. See docs/providers.md.", name)
