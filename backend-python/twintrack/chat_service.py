"""The chat layer under the tasks, for callers who want a reply as it is."""

from collections.abc import AsyncIterator
from typing import Any

from twintrack import tasks
from twintrack.chat.model import ChatRequest
from twintrack.events import DoneEvent, Event
from twintrack.generation.runner import Runner
from twintrack.generation.streams import events_of
from twintrack.messages import Chat, as_messages
from twintrack.module_calls import default_client
from twintrack.parsing.fitting.schemas import SchemaSource
from twintrack.wiring import configure


class StreamChatService:
    def __init__(self, **settings: Any) -> None:
        """It takes the settings that `Client` takes."""
        _, self._runner = configure(**settings)

    async def stream_chat(
        self, chat: Chat, *, output_schema: SchemaSource | None = None, temperature: float | None = None
    ) -> AsyncIterator[Event]:
        """One request's events. `DoneEvent.output` is track one's object, or None."""
        request, runner = _request(chat, output_schema, temperature), self._runner
        async with events_of(lambda emit: runner.chat(request, runner.call(emit))) as events:
            async for event in events:
                yield event

    async def run_agent_completion(
        self, chat: Chat, *, output_schema: SchemaSource | None = None, temperature: float | None = None
    ) -> DoneEvent:
        """Just the `DoneEvent` of `stream_chat`."""
        return await _complete(self._runner, _request(chat, output_schema, temperature))


async def run_agent_completion(
    chat: Chat, *, output_schema: SchemaSource | None = None, temperature: float | None = None
) -> DoneEvent:
    """One reply's text, and track one's object or None."""
    return await _complete(default_client()._runner, _request(chat, output_schema, temperature))


async def _complete(runner: Runner, request: ChatRequest) -> DoneEvent:
    return await runner.chat(request, runner.call())


def _request(chat: Chat, schema: SchemaSource | None, temperature: float | None) -> ChatRequest:
    messages = as_messages(chat) if schema is None else tasks.custom(schema, chat).messages
    return ChatRequest(messages=messages, output_schema=schema, temperature=temperature)
