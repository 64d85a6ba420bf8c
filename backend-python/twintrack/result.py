"""What a call gives back."""

from dataclasses import dataclass, field
from typing import Any, Generic, Literal

from typing_extensions import TypeVar

from twintrack.parsing.repairs import Repair

T = TypeVar("T", default=Any)

Track = Literal["structured", "recovered", "fallback"]


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens, as the provider counted them. Zero where it did not."""

    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens)


@dataclass(frozen=True, slots=True, kw_only=True)
class Result(Generic[T]):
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
    space: Any = None  # The very objects that the caller passed.
    agent: Any = None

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
