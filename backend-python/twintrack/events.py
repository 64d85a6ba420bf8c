"""What a stream yields."""

from dataclasses import dataclass
from typing import Any, ClassVar, Generic

from twintrack.result import Result, S, T


@dataclass(frozen=True, slots=True)
class TextEvent:
    """More of the reply's text."""

    type: ClassVar[str] = "text"
    content: str


@dataclass(frozen=True, slots=True)
class ThoughtEvent:
    """More of the model's reasoning, from its own channel or from a block before the answer."""

    type: ClassVar[str] = "thought"
    content: str


@dataclass(frozen=True, slots=True)
class PartialEvent:
    """The fields so far, for display only: nothing has validated them."""

    type: ClassVar[str] = "partial"
    output: Any


@dataclass(frozen=True, slots=True)
class FieldEvent:
    """A field that is whole and has passed its checks. It stays good across a `RetryEvent`."""

    type: ClassVar[str] = "field"
    name: str
    value: Any


@dataclass(frozen=True, slots=True)
class RetryEvent:
    """A new attempt begins, so discard the text, the thought and the partial fields that came before."""

    type: ClassVar[str] = "retry"
    reason: str


@dataclass(frozen=True, slots=True)
class DoneEvent(Generic[T, S]):
    """The last event: the whole text and reasoning, the final object, and for a task its result."""

    type: ClassVar[str] = "done"
    content: str
    thought: str = ""
    output: Any = None
    result: Result[T, S] | None = None
    finish_reason: str | None = None


Event = TextEvent | ThoughtEvent | PartialEvent | FieldEvent | RetryEvent | DoneEvent
# The same with the types of a task. `Event` stays plain, so that `isinstance` takes it.
TaskEvent = TextEvent | ThoughtEvent | PartialEvent | FieldEvent | RetryEvent | DoneEvent[T, S]
