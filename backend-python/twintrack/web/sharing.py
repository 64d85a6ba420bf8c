"""Identical requests in flight share one piece of work. Nothing is kept once it is done."""

import asyncio
from collections.abc import Hashable

from twintrack.events import DoneEvent, Event
from twintrack.generation.reply import Emit
from twintrack.generation.streams import Work


class _Flight:
    def __init__(self, work: Work) -> None:
        self.events: list[Event] = []
        self.listeners: list[Emit] = []
        self.task = asyncio.create_task(work(self._emit))

    def _emit(self, event: Event) -> None:
        self.events.append(event)
        for listener in self.listeners:
            listener(event)


class Sharing:
    def __init__(self) -> None:
        self._flights: dict[Hashable, _Flight] = {}

    async def join(self, key: Hashable, work: Work, emit: Emit | None) -> DoneEvent:
        """A latecomer first gets the events that it missed. The work stops when its last caller leaves."""
        flight = self._flights.get(key)
        if flight is None or flight.task.done():
            flight = self._flights[key] = _Flight(work)
        listener = emit or (lambda event: None)
        for event in flight.events:
            listener(event)
        flight.listeners.append(listener)
        try:
            return await asyncio.shield(flight.task)
        finally:
            flight.listeners.remove(listener)
            if not flight.listeners:
                flight.task.cancel()
                if self._flights.get(key) is flight:
                    del self._flights[key]
