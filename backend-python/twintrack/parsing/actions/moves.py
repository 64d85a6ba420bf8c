"""What an agent's reply says to do, before any tool is looked up."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from twintrack.errors import ParseError

IsTool = Callable[[str], bool]
NOTHING: Any = object()


@dataclass(frozen=True, slots=True)
class Move:
    position: int
    name: str | None  # None for a final answer.
    given: Any = NOTHING  # The arguments or the answer, as written.
    thought: str | None = None
    cut: bool = False  # The reply may have been cut off inside `given`.
    is_call: bool = False  # `given` begins with a call's parentheses, and other text may follow them.
    objection: ParseError | None = None  # Why it must not run. It is still the first move, so no later one runs.


def unclear(what: str) -> ParseError:
    return ParseError(f"It is unclear which {what} was meant; give one call, and each argument once.", code="ambiguous")


def unreadable() -> ParseError:
    return ParseError("The input is not a JSON object that can be read.", code="invalid_value")
