"""What an agent did, as data and as a trace of one fixed form."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from twintrack.errors import TwintrackError
from twintrack.parsing.actions.read import Action
from twintrack.printable import printable
from twintrack.usage import Usage

_NOT_PROVIDED = "(not provided)"


@dataclass(frozen=True, slots=True)
class Step:
    thought: str | None
    action: Action | None  # If it could not run, it is as the model wrote it. None if the reply held no action.
    observation: str  # What the model was told.
    error: str | None = None  # A stable code, where the step went wrong.
    output: Any = None  # What the tool returned.

    def trace(self) -> str:
        action = self.action
        return _lines(
            ("Thought", self.thought or _NOT_PROVIDED),
            ("Action", action.name if action else "(none)"),
            ("Action Input", json.dumps(action.args, ensure_ascii=False) if action else "(none)"),
            ("Observation", self.observation),
        )


@dataclass(frozen=True, slots=True)
class AgentRun:
    question: str
    steps: list[Step]
    answer: str
    thought: str | None = None  # The one that came with the answer.
    usage: Usage = field(default_factory=Usage)

    def trace(self) -> str:
        return "\n".join([opening(self.question), *(step.trace() for step in self.steps), closing(self)])


class StepLimitError(TwintrackError):
    """The agent used all its steps without an answer."""

    code = "step_limit"

    def __init__(self, message: str, steps: Sequence[Step] = ()) -> None:
        super().__init__(message)
        self.steps = list(steps)


def opening(question: str) -> str:
    return _lines(("Question", question))


def closing(run: AgentRun) -> str:
    return _lines(("Thought", run.thought or _NOT_PROVIDED), ("Final Answer", run.answer))


def _lines(*parts: tuple[str, str]) -> str:
    """A text's further lines are indented, so that none of them can pass for a line of the trace."""
    return "\n".join(f"{label}: " + printable(text).replace("\n", "\n  ") for label, text in parts)
