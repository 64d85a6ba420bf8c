"""Sees the events that a provider's SDK hands to Agno, for what Agno drops: how the reply ended, and a refusal."""

import inspect
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from typing import Any

from twintrack.chat.faults import Diagnosis
from twintrack.chat.finish_reasons import REFUSAL, check_finish
from twintrack.chat.request import Chunk
from twintrack.parsing.endings import UNTOLD, is_natural

# Paths into an event or a whole reply, by SDK.
_FINISH_REASONS = (
    ("choices", 0, "finish_reason"),  # OpenAI's chat completions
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
_REFUSALS = (("choices", 0, "delta", "refusal"), ("choices", 0, "message", "refusal"), ("refusal",))
# The attribute names that lead from each SDK's client to its completion method.
_ON_THE_WAY = {"chat", "completions", "responses", "create", "beta", "messages", "stream", "aio", "models"}
_ON_THE_WAY |= {"generate_content", "generate_content_stream"}


class SdkWatch(AsyncExitStack):
    """Leaving it closes the streams that it saw, which Agno leaves to the garbage collector."""

    def __init__(self) -> None:
        super().__init__()
        self._error: Any = None
        self._finish: str | None = None
        self._refusal = ""

    def around(self, client: Any) -> Any:
        return _Watched(client, self)

    def last_chunk(self, diagnosis: Diagnosis) -> Chunk:
        if self._error:
            raise diagnosis.of(200, self._error.model_dump(), in_stream=True)
        if self._refusal:
            return Chunk(self._refusal, finish_reason=REFUSAL)
        if self._finish and is_natural(self._finish):
            return Chunk(finish_reason="stop")
        return Chunk(finish_reason=check_finish(diagnosis.model, self._finish or UNTOLD))

    def see(self, event: Any) -> None:
        if getattr(event, "type", None) == "response.failed":
            self._error = event.response.error
        found = (_at(event, path) for path in _FINISH_REASONS)
        self._finish = next(filter(None, found), self._finish)
        self._refusal += "".join(filter(None, (_at(event, path) for path in _REFUSALS)))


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
