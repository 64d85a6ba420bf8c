"""What a call gives back."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, Protocol, cast, overload

from typing_extensions import TypeVar

from twintrack.parsing.repairs import Repair
from twintrack.usage import Usage

T = TypeVar("T", default=Any)
S = TypeVar("S", default=Any, covariant=True)  # The caller's type of space.
A = TypeVar("A", covariant=True)

Track = Literal["structured", "recovered", "fallback"]


class Span(NamedTuple):
    """A place in a text: `text[start:end]`."""

    start: int
    end: int


if TYPE_CHECKING:
    from twintrack.option import Option

    # These two describe `result.space` and `result.agent`, whose types follow from that of the caller's spaces.
    class _Space:
        @overload
        def __get__(self, result: "Result[Any, Option[S]]", owner: type) -> S | None: ...
        @overload
        def __get__(self, result: "Result[Any, S]", owner: type) -> S | None: ...
        def __get__(self, result: object, owner: type) -> Any: ...

    class _Agent:
        @overload
        def __get__(self, result: "Result[Any, _HasAgents[A]]", owner: type) -> A | None: ...
        @overload
        def __get__(self, result: object, owner: type) -> Any: ...
        def __get__(self, result: object, owner: type) -> Any: ...

    class _HasAgents(Protocol[A]):
        @property
        def agents(self) -> Iterable[A]: ...


@dataclass(frozen=True, slots=True, kw_only=True)
class Result(Generic[T, S]):
    """A task's value, and how it came about."""

    value: T
    track: Track
    task: str
    repairs: tuple[Repair, ...] = ()
    reason: str | None = None  # Why this is a fallback.
    attempts: int = 0  # Requests to models.
    model: str | None = None
    usage: Usage = field(default_factory=Usage)
    ms: int = 0
    # The very objects that the caller passed.
    if TYPE_CHECKING:
        space: _Space = field(default=cast(Any, None))
        agent: _Agent = field(default=cast(Any, None))
    else:
        space: Any = None
        agent: Any = None
    provisional: bool = False  # Ask again later: it is a stand-in, or the chat has no subject yet.
    failed: Mapping[str, str] = field(default_factory=dict)  # Each field that fell back, with its code.
    evidence: Mapping[str, Span] = field(default_factory=dict)  # From `extract`: each value's place, by its path.
    reply: str = field(default="", repr=False, compare=False)  # The last one, as the model sent it.

    def meta(self) -> dict[str, Any]:
        """Everything but the value, as the service sends it."""
        repairs = [{"kind": repair.kind, "path": repair.path} for repair in self.repairs]
        reason = {"reason": self.reason} if self.reason else {}
        return (
            {"track": self.track, "repairs": repairs, "provisional": self.provisional, "failed": dict(self.failed)}
            | counts(self.model, self.attempts, self.ms, self.usage)
            | reason
        )


def counts(model: str | None, attempts: int, ms: int, usage: Usage) -> dict[str, Any]:
    tokens = {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "total_tokens": usage.total_tokens,
    }
    tokens |= {name: count for name in ("cached_tokens", "reasoning_tokens") if (count := getattr(usage, name))}
    return {"model": model, "attempts": attempts, "ms": ms, "usage": tokens}
