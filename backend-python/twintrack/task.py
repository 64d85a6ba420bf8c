"""A task is a value: what to ask, and how to read the reply. Running it is someone else's job."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic

from pydantic import BaseModel
from typing_extensions import TypeVar

from twintrack.messages import as_messages
from twintrack.parsing.fitting.schemas import compiled
from twintrack.parsing.fitting.shapes import Hint
from twintrack.parsing.non_answers import objection_to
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

    # Only a `BuiltInTask` sets these.
    hints: Mapping[str, Hint] = field(default_factory=dict, init=False, repr=False)
    sampling: Mapping[str, Any] = field(default_factory=dict, init=False, repr=False)
    settled: Settled[T] | None = field(default=None, init=False, repr=False)
    records: Callable[[T], tuple[Any, Any]] | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "messages", as_messages(self.messages))


@dataclass(frozen=True, kw_only=True)
class BuiltInTask(Task[T]):
    hints: Mapping[str, Hint] = field(default_factory=dict)
    sampling: Mapping[str, Any] = field(default_factory=dict)
    settled: Settled[T] | None = None
    records: Callable[[T], tuple[Any, Any]] | None = None  # The caller's space and agent that a value names.
    inputs: Any = None  # What the factory was given, for a model that needs a prompt of its own.
    wire: Callable[[Result[T]], dict[str, Any]] | None = None  # The route's reply, where it is not the value itself.


def target_of(task: Task[Any]) -> Target:
    from_text = task.from_text if isinstance(task, BuiltInTask) else task.from_text and _guarded(task.from_text)
    return Target(compiled(task.schema), task.hints, from_text, task.normalize)


def _guarded(from_text: Callable[[str], Any]) -> Callable[[str], Any]:
    """A caller's reading of prose never sees a refusal or an error text. A built-in task judges those by its chat."""

    def read(text: str) -> Any:
        if objection := objection_to(text):
            raise objection
        return from_text(text)

    return read


def wire_reply(task: Task[T], result: Result[T]) -> Any:
    """The result's value as JSON data, in the shape of the task's HTTP route."""
    return task.wire(result) if isinstance(task, BuiltInTask) and task.wire else as_data(result.value)


def as_data(value: Any) -> Any:
    return value.model_dump(mode="json", by_alias=True) if isinstance(value, BaseModel) else value
