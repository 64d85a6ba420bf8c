"""When to stop reading a reply that has run away or stalled, and whether what has come so far is the answer."""

from collections.abc import Callable, Iterable
from typing import Any

from twintrack.errors import ParseError
from twintrack.generation.runaway import Runaway
from twintrack.parsing.recover import recover
from twintrack.parsing.repairs import Repair
from twintrack.task import Task

# Gives the text to keep, or None to read on.
EarlyEnd = Callable[[Runaway], str | None]

_LONGEST_STUCK_CHAT = 200_000
# Nothing marks the end of a value in these notations.
_OPEN_ENDED = {"missing_bracket", "plain_text", "labelled_lines", "assignment", "yaml", "tags", "table"}


def for_task(task: Task[Any]) -> EarlyEnd:
    def text_to_keep(runaway: Runaway) -> str | None:
        text = f"{runaway.text.rstrip()}\n" if runaway.is_blank else runaway.text
        target = task.target()
        # A short text is complete by the time that a model loops. A caller's schema may hold a run of zeros.
        has_ended = runaway.is_blank or target.reads_prose
        try:
            repairs = recover(text, target, finish_reason=None).repairs
        except ParseError:
            return text if has_ended and runaway.is_long else None
        return text if is_complete(task, repairs, has_ended) or (has_ended and runaway.is_long) else None

    return text_to_keep


def for_chat(holds_answer: Callable[[str], bool] | None = None) -> EarlyEnd:
    """Plain text may repeat itself on purpose, so without `holds_answer` only thousands of blanks end it."""

    def text_to_keep(runaway: Runaway) -> str | None:
        is_spent = runaway.is_blank and runaway.is_long
        if holds_answer and not is_spent:
            is_spent = (runaway.is_long and len(runaway.text) > _LONGEST_STUCK_CHAT) or holds_answer(runaway.text)
        return runaway.text if is_spent else None

    return text_to_keep


def is_complete(task: Task[Any], repairs: Iterable[Repair], has_ended: bool) -> bool:
    """Whether a value from an unfinished reply is one that the rest of the reply could not have changed."""
    doubts = (set() if has_ended else _OPEN_ENDED) | (set() if task.target().reads_prose else {"dropped_cut"})
    return doubts.isdisjoint(repair.kind for repair in repairs)
