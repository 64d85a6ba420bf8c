"""What a call gives back."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal, Protocol, cast, overload

from typing_extensions import TypeVar

from twintrack.parsing.repairs import Repair
from twintrack.usage import Usage

T = TypeVar("T", default=Any)
S = TypeVar("S", default=Any)  # The caller's type of space.
_Agent = TypeVar("_Agent", covariant=True)

Track = Literal["structured", "recovered", "fallback"]


class _HasAgents(Protocol[_Agent]):
    @property
    def agents(self) -> Iterable[_Agent]: ...


class _HasSpace(Protocol[_Agent]):
    @property
    def space(self) -> _HasAgents[_Agent] | None: ...


class _AgentOfSpace:
    """For type checkers alone: `result.agent` has the type of what the space's `agents` holds."""

    if TYPE_CHECKING:

        @overload
        def __get__(self, result: "_HasSpace[_Agent]", owner: type) -> _Agent | None: ...
        @overload
        def __get__(self, result: object, owner: type) -> Any: ...
        def __get__(self, result: object, owner: type) -> Any: ...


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
    space: S | None = None  # The very objects that the caller passed.
    if TYPE_CHECKING:
        agent: _AgentOfSpace = field(default=cast(Any, None))
    else:
        agent: Any = None
    reply: str = field(default="", repr=False, compare=False)  # The last one, as the model sent it.

    def meta(self) -> dict[str, Any]:
        """Everything but the value, as the service sends it."""
        repairs = [{"kind": repair.kind, "path": repair.path} for repair in self.repairs]
        reason = {"reason": self.reason} if self.reason else {}
        return (
            {"track": self.track, "repairs": repairs} | counts(self.model, self.attempts, self.ms, self.usage) | reason
        )


def counts(model: str | None, attempts: int, ms: int, usage: Usage) -> dict[str, Any]:
    tokens = {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "total_tokens": usage.total_tokens,
    }
    return {"model": model, "attempts": attempts, "ms": ms, "usage": tokens}
