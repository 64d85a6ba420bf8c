"""Sees the events that a provider's own SDK hands to Agno, for what Agno drops of them."""

import inspect
from collections.abc import AsyncIterator
from typing import Any

from twintrack.chat.finish_reasons import REFUSAL
from twintrack.chat.request import Chunk
from twintrack.chat.watch import Watch
from twintrack.parsing.endings import UNTOLD
from twintrack.usage import Usage

# Paths into an event or a whole reply, by SDK.
_FINISH_REASONS = (
    ("response", "incomplete_details", "reason"),  # OpenAI's responses
    ("incomplete_details", "reason"),
    ("response", "status"),
    ("status",),
    ("delta", "stop_reason"),  # Anthropic
    ("stop_reason",),
    ("candidates", 0, "finish_reason", "value"),  # Google
    ("prompt_feedback", "block_reason", "value"),
    ("done_reason",),  # Ollama
)
# The attribute names that lead from each SDK's client to its completion method.
_ON_THE_WAY = {"chat", "responses", "create", "beta", "messages", "stream", "aio", "models"}
_ON_THE_WAY |= {"generate_content", "generate_content_stream"}


class SdkWatch(Watch):
    _error: Any = None
    _reason = UNTOLD
    _refusal = _thinking = ""

    def around(self, client: Any) -> Any:
        return _Watched(client, self)

    def see(self, event: Any) -> None:
        if getattr(event, "type", None) == "response.failed":
            self._error = event.response.error
        self._reason = next(filter(None, (_at(event, path) for path in _FINISH_REASONS)), self._reason)
        self._refusal += _at(event, ("refusal",)) or ""
        self._thinking += _at(event, ("message", "thinking")) or ""  # Agno's Ollama class never reads it.

    def chunk(self, text: str, reasoning: str, usage: Usage | None) -> Chunk:
        thinking, self._thinking = self._thinking, ""
        # OpenAIResponses, when given `reasoning`, repeats each piece of the answer as a thought.
        return super().chunk(text, thinking or ("" if reasoning == text else reasoning), usage)

    def last_chunk(self) -> Chunk:
        if self._error:
            raise self.diagnosis.of(200, self._error.model_dump(), in_stream=True)
        self.finished(REFUSAL if self._refusal else self._reason)
        return self.chunk(self._refusal, "", None)


def _at(value: Any, path: tuple[str | int, ...]) -> str | None:
    for step in path:
        value = getattr(value, step, None) if isinstance(step, str) else value[step]
        if not value:
            return None
    return value if isinstance(value, str) else None


class _Watched:
    """A proxy for an SDK's client, and for each object between that client and a reply."""

    def __init__(self, target: Any, watch: SdkWatch) -> None:
        self._target, self._watch = target, watch

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._target, name)
        return _Watched(found, self._watch) if name in _ON_THE_WAY else found

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        result = self._target(*args, **kwargs)
        return self._awaited(result) if inspect.isawaitable(result) else _Watched(result, self._watch)

    async def _awaited(self, pending: Any) -> Any:
        result = await pending
        if not hasattr(result, "__aiter__"):
            self._watch.see(result)
            return result
        self._watch.push_async_callback(getattr(result, "aclose", None) or result.close)
        return _Watched(result, self._watch)

    async def __aenter__(self) -> Any:
        return _Watched(await self._target.__aenter__(), self._watch)

    async def __aexit__(self, *details: Any) -> Any:
        return await self._target.__aexit__(*details)

    async def __aiter__(self) -> AsyncIterator[Any]:
        async for event in self._target:
            self._watch.see(event)
            yield event
