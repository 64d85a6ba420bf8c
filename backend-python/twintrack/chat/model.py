"""What the rest of the code knows of a model: it takes a request, and streams chunks."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from twintrack.parsing.fitting.schemas import SchemaSource
from twintrack.result import Usage
from twintrack.task import Task


@dataclass(frozen=True, kw_only=True)
class ChatRequest:
    messages: Sequence[Mapping[str, Any]]
    output_schema: SchemaSource | None = None
    json_mode: bool = False  # JSON of any shape.
    temperature: float | None = None
    max_tokens: int | None = None
    stop: Sequence[str] = ()
    think: bool = True  # False turns reasoning off where the provider has a switch: a title needs none.
    sampling: Mapping[str, Any] = field(default_factory=dict)  # Further parameters, such as top_p.


@dataclass(slots=True)
class Chunk:
    text: str = ""
    reasoning: str = ""
    finish_reason: str | None = None
    usage: Usage | None = None
    asked_again: bool = False  # A parameter was rejected, and the request went out once more.


class ChatModel(ABC):
    name: str

    @abstractmethod
    def stream(self, request: ChatRequest) -> AsyncGenerator[Chunk, None]:
        """One reply. It raises `ProviderError`, and closing it closes the connection."""

    async def load(self, task: Task[Any] | None = None) -> None:  # noqa: B027
        """Whatever must happen before the first request, and outside its deadline."""

    async def adapt(self, task: Task[Any]) -> Task[Any]:
        """The task as this model should get it."""
        return task

    @property
    def schema_mode(self) -> str:
        """How a schema reaches this model at present."""
        return "prompt"
