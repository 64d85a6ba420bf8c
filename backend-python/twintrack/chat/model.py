"""What the rest of the code knows of a model."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable
from contextlib import AbstractContextManager
from typing import Any

from twintrack.chat.capabilities import Capabilities
from twintrack.chat.request import Body, ChatRequest, Chunk
from twintrack.presets import Endpoint
from twintrack.task import Situation, Task

Untimed = Callable[[], AbstractContextManager[None]]


class ChatModel(ABC):
    provider = "unknown"  # As a trace names it.
    capabilities = Capabilities()
    endpoint: Endpoint | None = None  # For a preset or a base URL.

    def __init__(self, name: str) -> None:
        self.name = name
        self.address: object = id(self)  # Its base URL, where that is known. Else it equals no other model's.

    @abstractmethod
    def stream(self, request: ChatRequest, body: Body) -> AsyncGenerator[Chunk, None]:
        """Send the request, written as `body`, once. A failure is a `ProviderError`; closing this disconnects."""

    async def load(self) -> None:  # noqa: B027
        """Whatever must happen before a request, and outside its deadline."""

    async def adapt(self, task: Task[Any], situation: Situation, untimed: Untimed) -> Task[Any] | None:
        """The task as this model should get it. What happens within `untimed` is outside the deadline."""
        with untimed():
            await self.load()
        return await task.adapted(situation)
