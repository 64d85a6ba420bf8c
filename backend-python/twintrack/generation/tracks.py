"""A reply through both tracks."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from twintrack.chat.track_one import trusted_parse
from twintrack.parsing.recover import recover
from twintrack.parsing.repairs import Losses, Repair, reported
from twintrack.result import Track
from twintrack.task import Task, target_of

T = TypeVar("T")

_LONGEST_INLINE = 2000
_HUGE = 50_000
# Huge parses wait for each other, so that many of them can take neither all threads nor all of the interpreter's time.
_ONE_AT_A_TIME = ThreadPoolExecutor(1, "twintrack-parse")


@dataclass(frozen=True, slots=True)
class Answer:
    value: Any
    track: Track
    repairs: tuple[Repair, ...] = ()
    reason: str | None = None


def read(task: Task[Any], text: str, reasoning: str, finish_reason: str | None) -> Answer:
    """The value in a reply, or `ParseError`. Normalization and the task's checks follow either track."""
    target = target_of(task)
    with Losses() as losses:
        if (structured := trusted_parse(text, task.schema)) is not None:
            value, repairs = target.finish(structured)
            return Answer(value, "structured", reported([*losses, *repairs]))
    parsed = recover(text, target, reasoning, finish_reason)
    return Answer(parsed.value, "recovered", parsed.repairs)


async def off_loop(length: int, parse: Callable[[], T]) -> T:
    """A long parse goes to a thread, where it holds up no other request. A short one costs less than the hop."""
    if length < _LONGEST_INLINE:
        return parse()
    return await asyncio.get_running_loop().run_in_executor(_ONE_AT_A_TIME if length > _HUGE else None, parse)
