"""A task is a value: what to ask, and how to read the reply. Running it is someone else's job."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic

from pydantic import BaseModel
from typing_extensions import TypeVar

from twintrack.parsing.fitting.schemas import compiled
from twintrack.parsing.fitting.shapes import Hint
from twintrack.parsing.target import Target
from twintrack.result import Result

T = TypeVar("T", default=Any)


@dataclass(frozen=True)
class Settled(Generic[T]):
    """A value that needs no request. With a reason, it is reported as a fallback."""

    value: T
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class Task(Generic[T]):
    """`name`, `schema` and `messages` make a task. The rest is optional."""

    name: str
    schema: type[T] | Mapping[str, Any]
    # The prompt, as it is sent. Describe the fields in it: a provider may ignore the schema.
    messages: Sequence[Mapping[str, Any]]
    # Reads a reply of plain text: data for the schema, or None.
    from_text: Callable[[str], Any] | None = None
    # Follows either track. It returns the tidied value, or raises ValueError with a reason for the model.
    normalize: Callable[[T], T] | None = None
    # Makes a value locally when no model gave one.
    fallback: Callable[[], T] | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    # True leaves the model's reasoning on. Otherwise it is turned off, where the provider has a switch.
    think: bool = False

    # The fields below serve the built-in tasks, and may change.
    hints: Mapping[str, Hint] = field(default_factory=dict, repr=False)
    sampling: Mapping[str, Any] = field(default_factory=dict, repr=False)
    settled: Settled[T] | None = field(default=None, repr=False)
    inputs: Any = field(default=None, repr=False)  # What the factory was given, for a model that needs its own prompt.
    records: Callable[[T], tuple[Any, Any]] | None = field(default=None, repr=False)  # The value's space and agent.
    wire: Callable[[Result[T]], dict[str, Any]] | None = field(default=None, repr=False)

    def target(self) -> Target:
        return Target(compiled(self.schema), self.hints, self.from_text, self.normalize)  # type: ignore[arg-type]

    def reply(self, result: Result[T]) -> Any:
        """The result's value as JSON data, in the shape of the task's HTTP route."""
        return self.wire(result) if self.wire else as_data(result.value)


def as_data(value: Any) -> Any:
    return value.model_dump(mode="json", by_alias=True) if isinstance(value, BaseModel) else value
