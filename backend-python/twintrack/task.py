"""A task is a value: what to ask, and how to read the reply. Running it is someone else's job."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Protocol, Self

from typing_extensions import TypeVar

from twintrack.fields.base import Field
from twintrack.fields.subject import Subject
from twintrack.messages import as_messages, text_of, with_instructions
from twintrack.parsing.fitting.schemas import SchemaSource, compiled
from twintrack.parsing.repairs import Repair
from twintrack.parsing.target import Target
from twintrack.result import Result, S
from twintrack.style import Style

T = TypeVar("T", default=Any)

# From a text and the options' texts to the options' indexes, the nearest first. None if the embedder gave no answer.
Ranker = Callable[[str, Sequence[str]], Awaitable[Sequence[int] | None]]

_MAX_CHECKED_AGAINST = 50_000  # Characters of a prompt.


class SmallModel(Protocol):
    """What the embedded runtime offers a task."""

    needs_examples: bool  # False for a model file of the user's own, which gets the prompts that any provider gets.

    async def closest(self, text: str, options: Sequence[Any]) -> int | None:
        """The index of the space or agent that fits the text best, or None if none fits."""

    async def is_about(self, text: str, title: str, opening: str) -> bool:
        """Whether a message is on the subject of a chat's title and first message."""


@dataclass(frozen=True)
class Situation:
    """What a task may adapt its next request to."""

    wanted: Sequence[str] = ()  # Of a task whose fields stand alone: those that are still to be asked for.
    known: Mapping[str, Any] = field(default_factory=dict)  # And those that are in hand.
    shrink: int = 0  # How often the model has found the prompt too long.
    small: SmallModel | None = None
    rank: Ranker | None = None


@dataclass(frozen=True)
class Plan:
    """What the loop must know of a task, beyond its request."""

    fields: Sequence[str] = ()  # Those that this request asks for, if each stands or falls alone.
    known: Mapping[str, Any] = field(default_factory=dict)  # Fields that need no model.
    needs_model: bool = True
    reason: str | None = None  # Why the fallback is the right answer, with no request.
    is_provisional: bool = False  # Any result should be asked for again later, so a bad reply gets no second request.
    repairs: tuple[Repair, ...] = ()  # What the prompt leaves out.
    weight: int = 0  # Work beside reading the reply, counted as so many more characters of it.


@dataclass(frozen=True, kw_only=True)
class Task(Generic[T, S]):
    """`name`, `schema` and `messages` make a task. The rest is optional. The methods are for twintrack's own use."""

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
    # True if the messages already describe the schema. Otherwise it is added where a provider takes no schema.
    schema_in_prompt: bool = field(default=False, repr=False)
    # Further parameters for the provider, such as top_p.
    sampling: Mapping[str, Any] = field(default_factory=dict, repr=False)
    # The outermost checked fields as this call sets them up, with a count for instance.
    checks: Mapping[str, Field] = field(default_factory=dict, repr=False)
    # What checked fields are held against. By default, the messages.
    subject: Subject | None = field(default=None, repr=False)
    asked: SchemaSource | None = field(default=None, repr=False)  # What the provider gets, if not the schema.
    plan: Plan = field(default=Plan(), repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "messages", as_messages(self.messages))

    def target(self) -> Target:
        """How its reply is read."""
        schema = compiled(self.schema).with_context(self.context)
        subject = self.subject or (subject_in(self.messages) if schema.checks else None)
        checks = {name: check.named(name) for name, check in self.checks.items()}
        return Target(schema, checks, subject, bool(self.plan.fields), self.from_text, self.normalize)

    def styled(self, style: Style) -> Self:
        """The task with a caller's language and instructions added."""
        subject = self.subject or subject_in(self.messages)
        instructions = f"{subject.instructions}\n{style.instructions}"
        subject = replace(subject, language=style.language or subject.language, instructions=instructions)
        return replace(self, messages=with_instructions(self.messages, style.lines.strip()), subject=subject)

    async def adapted(self, situation: Situation) -> Self | None:
        """The task as the next request should put it. None if it should shrink, and cannot."""
        return None if situation.shrink else self

    def resolved(self, value: Any) -> tuple[T, S | None, Any]:
        """The final value, and the caller's space and agent that it names."""
        return value, None, None

    def completed(self, result: Result[T], value: Any) -> Result[T]:
        """The result, with whatever else the value held before it was resolved."""
        return result

    def shown(self, name: str, value: Any) -> Any:
        """One field's value as `resolved` would give it."""
        return value

    def wire(self, result: Result[T]) -> Any:
        """The result's value as JSON data, in the shape of the task's HTTP route."""
        return compiled(self.schema).as_data(result.value)


def subject_in(messages: Sequence[Mapping[str, Any]]) -> Subject:
    """For a prompt that the caller wrote. Its system message may ask for a language, and nothing in it is masked."""

    def said_by(role: str) -> str:
        return "\n".join(text_of(each) for each in messages if each["role"] == role)[-_MAX_CHECKED_AGAINST:]

    system = said_by("system")
    return Subject(said_by("user"), f"{system}\n{said_by('assistant')}", instructions=system)
