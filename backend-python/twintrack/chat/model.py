"""What the rest of the code knows of a model."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from twintrack.chat.dialect import Dialect
from twintrack.chat.health import CircuitBreaker
from twintrack.chat.request import Body, ChatRequest, Chunk
from twintrack.chat.throttle import Throttle
from twintrack.task import Situation, Task

Untimed = Callable[[], AbstractContextManager[None]]


@dataclass(frozen=True)
class ModelState:
    """State shared by all calls to one model: what it accepts, its rate limit and its health. It holds no API key."""

    dialect: Dialect = field(default_factory=Dialect)
    throttle: Throttle = field(default_factory=Throttle)
    health: CircuitBreaker = field(default_factory=CircuitBreaker)
    # With thinking on, and with it off: whether its last reply began with reasoning that had no opening marker.
    omits_opener: dict[bool, bool] = field(default_factory=dict)


class ChatModel(ABC):
    provider = "unknown"  # As a trace names it.

    def __init__(self, name: str, state: ModelState) -> None:
        self.name, self.state = name, state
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
