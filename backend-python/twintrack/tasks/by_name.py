"""Track two for a task given by name, or for a schema: what `POST /api/parse` and `twintrack parse` do."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from twintrack import tasks
from twintrack.errors import InputError
from twintrack.parsing.fitting.schemas import compiled
from twintrack.parsing.recover import recover
from twintrack.parsing.target import Target
from twintrack.result import Result
from twintrack.task import Task, as_data, target_of

_NO_CHAT = "-"  # The prompt is never sent, and a reading does not depend on it.
_ANY_JSON = {"type": ["object", "array"]}


def read_reply(
    reply: str,
    *,
    task: str | None,
    schema: Mapping[str, Any] | None,
    spaces: Sequence[Any] = (),
    count: int = 3,
    reasoning: str = "",
    finish_reason: str = "stop",
) -> Result[Any]:
    """With neither a task nor a schema, any object or list will do. The value is plain data."""
    started = time.monotonic()
    name = (task or "custom").lower().replace("-", "_")
    if name == "custom":
        target = Target(compiled(_ANY_JSON if schema is None else schema))
    else:
        target = target_of(_built_in(name, spaces, count))
    parsed = recover(reply, target, reasoning, finish_reason)
    ms = round((time.monotonic() - started) * 1000)
    return Result(value=as_data(parsed.value), track="recovered", task=name, repairs=parsed.repairs, ms=ms)


def _built_in(name: str, spaces: Sequence[Any], count: int) -> Task[Any]:
    factories: dict[str, Callable[[], Task[Any]]] = {
        "title": lambda: tasks.title(_NO_CHAT),
        "title_space": lambda: tasks.title_space(_NO_CHAT, spaces),
        "title_space_agent": lambda: tasks.title_space_agent(_NO_CHAT, spaces),
        "agent": lambda: tasks.agent(_NO_CHAT, spaces[0]),
        "related_questions": lambda: tasks.related_questions(_NO_CHAT, count=count),
        "daily_tip": tasks.daily_tip,
    }
    if name not in factories:
        raise InputError(f"There is no task named {name[:60]!r}; choose one of {', '.join(factories)}.")
    if name == "agent" and len(spaces) != 1:
        raise InputError("The task agent needs exactly one space, with its agents.")
    return factories[name]()
