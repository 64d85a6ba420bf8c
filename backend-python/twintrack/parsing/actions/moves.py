"""What an agent's reply says to do, before any tool is looked up."""

from dataclasses import dataclass
from typing import Any

NOTHING: Any = object()


@dataclass(frozen=True, slots=True)
class Move:
    position: int
    name: str | None  # None for a final answer.
    given: Any = NOTHING  # The arguments or the answer, as written.
    thought: str | None = None
    cut: bool = False  # The reply may have ended inside what is given.
    is_call: bool = False  # What is given begins with a call's parentheses, and other text may follow them.
