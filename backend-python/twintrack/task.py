"""A task is a value: what to ask, and how to read the reply. Running it is someone else's job."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol

from typing_extensions import TypeVar

from twintrack.messages import as_messages
from twintrack.parsing.fitting.schemas import SchemaSource, compiled
from twintrack.parsing.fitting.shapes import Hint
from twintrack.parsing.non_answers import objection_to
from twintrack.parsing.target import Target
from twintrack.result import Result, S

T = TypeVar("T", default=Any)


@dataclass(frozen=True)
class Settled(Generic[T]):
    """A value that needs no request. With a reason, it is reported as a fallback."""

    value: T
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class Task(Generic[T, S]):
    """`name`, `schema` and `messages` make a task. The rest is optional."""

    name: str
    schema: SchemaSource[T]
    # The prompt. Describe the fields in it: a provider may take the schema and still ignore it.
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
    # Reaches the schema's validators as `info.context`.
    context: Any = field(default=None, repr=False)

    # The rest is what the built-in tasks use beside. A task of your own may too.
    # True if the messages already describe the schema. Otherwise it is added where a provider takes no schema.
    schema_in_prompt: bool = field(default=False, repr=False)
    # Further parameters for the provider, such as top_p.
    sampling: Mapping[str, Any] = field(default_factory=dict, repr=False)
    # For a field: the other keys that models give it, and how to read what they put there.
    hints: Mapping[str, Hint] = field(default_factory=dict, repr=False)
    # False hands `from_text` what looks like a refusal too, for a task that judges that by its chat.
    screens_text: bool = field(default=True, repr=False)
    settled: Settled[T] | None = field(default=None, repr=False)
    # The value with the caller's own labels, and the space and agent that it names.
    records: Callable[[T], tuple[T, S | None, Any]] | None = field(default=None, repr=False)
    # The reply of the task's HTTP route, where that is not the value itself.
    wire: Callable[[Result[T]], dict[str, Any]] | None = field(default=None, repr=False)
    # The task as the embedded model should get it, which follows examples far better than instructions.
    for_small_model: Callable[["SmallModel"], Awaitable["Task[T]"]] | None = field(default=None, repr=False)
    # The task with only those spaces in its prompt that the client's embedder finds nearest.
    shortlisted: Callable[["Ranker"], Awaitable["Task[T]"]] | None = field(default=None, repr=False)
    # The task with less in its prompt, for a model that finds this one too long.
    shorter: Callable[[], "Task[T]"] | None = field(default=None, repr=False)
    # Work beside reading the reply, as in matching among many labels, counted as so many more characters of reply.
    weight: int = field(default=0, repr=False)
    # True if any result should be asked for again later. A bad reply is then not worth a second request.
    provisional: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "messages", as_messages(self.messages))


# From a text and the options' texts to the options' indexes, the nearest first. None if the embedder gave no answer.
Ranker = Callable[[str, Sequence[str]], Awaitable[Sequence[int] | None]]


class SmallModel(Protocol):
    """What the embedded runtime offers a task."""

    needs_examples: bool  # False for a model file of the user's own, which gets the prompts that any provider gets.

    async def closest(self, text: str, options: Sequence[Any]) -> int | None:
        """The index of the space or agent that fits the text best, or None if none fits."""

    async def is_about(self, text: str, title: str, opening: str) -> bool:
        """Whether a message is on the subject of a chat's title and first message."""


def target_of(task: Task[Any]) -> Target:
    from_text = _screened(task.from_text) if task.from_text and task.screens_text else task.from_text
    return Target(compiled(task.schema).with_context(task.context), task.hints, from_text, task.normalize)


def _screened(from_text: Callable[[str], Any]) -> Callable[[str], Any]:
    def read(text: str) -> Any:
        if objection := objection_to(text):
            raise objection
        return from_text(text)

    return read


def wire_reply(task: Task[T], result: Result[T]) -> Any:
    """The result's value as JSON data, in the shape of the task's HTTP route."""
    return task.wire(result) if task.wire else compiled(task.schema).as_data(result.value)
