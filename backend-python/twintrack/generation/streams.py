"""From work that emits events to an iterator over them."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any

from twintrack.events import DoneEvent, Event
from twintrack.generation.reply import Emit

Work = Callable[[Emit], Coroutine[Any, Any, DoneEvent]]


@asynccontextmanager
async def events_of(work: Work) -> AsyncIterator[AsyncIterator[Event]]:
    """The work runs as a task of its own, so its deadline holds however slowly the events are read.

    Leaving the block cancels it, which closes the provider's connection.
    """
    queue: asyncio.Queue[Event | None] = asyncio.Queue()
    task = asyncio.create_task(work(queue.put_nowait))

    def finished(_: object) -> None:
        if not task.cancelled():
            task.exception()  # Seen, so that asyncio does not report it for a reader who left.
        queue.put_nowait(None)

    async def events() -> AsyncIterator[Event]:
        while event := await queue.get():
            yield event
        yield task.result()

    task.add_done_callback(finished)
    try:
        yield events()
    finally:
        if task.cancel():
            await asyncio.wait([task])
