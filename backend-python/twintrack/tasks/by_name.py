"""The built-in tasks by name, for `POST /api/parse` and the commands that take `--task`."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from twintrack import tasks
from twintrack.errors import InputError
from twintrack.messages import Chat
from twintrack.parsing.fitting.schemas import SchemaSource, compiled
from twintrack.parsing.recover import recover
from twintrack.parsing.target import Target
from twintrack.result import Result
from twintrack.task import Task, target_of
from twintrack.tasks.conversation import Conversation
from twintrack.tasks.titles import MAX_LENGTH

_NO_CHAT = "-"  # It has no words and no language, so it is no evidence either way.
_ANY_JSON = {"type": ["object", "array"]}
# The names of the commands and the routes.
_OTHER_NAMES = {"route": "title_space_agent", "title_and_space": "title_space", "agent_for_auto": "agent"}
_OTHER_NAMES |= {"questions": "related_questions", "starters": "starter_questions", "tip": "daily_tip"}


@dataclass(frozen=True, kw_only=True)
class TaskOptions:
    """The arguments of all the tasks. Each takes those that it knows."""

    language: str | None = None
    instructions: str | None = None
    max_length: int = MAX_LENGTH
    current: str | None = None
    spaces: Sequence[Any] = ()
    count: int = 3
    choices: Sequence[str] | None = None
    avoid: Sequence[str] = ()


def task_name(given: str) -> str:
    name = given.strip().lower().replace("-", "_")
    return _OTHER_NAMES.get(name, name)


def task_named(name: str, chat: Chat, options: TaskOptions) -> Task[Any]:
    """For a tip, `chat` is its category."""
    style: dict[str, Any] = {"language": options.language, "instructions": options.instructions}
    titling: dict[str, Any] = {**style, "max_length": options.max_length}
    spaces, count = options.spaces, options.count
    factories: dict[str, Callable[[], Task[Any]]] = {
        "title": lambda: tasks.title(chat, current=options.current, **titling),
        "title_space": lambda: tasks.title_space(chat, spaces, **titling),
        "title_space_agent": lambda: tasks.title_space_agent(chat, spaces, **titling),
        "agent": lambda: tasks.agent(chat, spaces[0], **style),
        "related_questions": lambda: tasks.related_questions(chat, count=count, **style),
        "tags": lambda: tasks.tags(chat, count=count, choices=options.choices, **style),
        "starter_questions": lambda: tasks.starter_questions(spaces[0] if spaces else _NO_CHAT, count=count, **style),
        "daily_tip": lambda: tasks.daily_tip(category=Conversation.of(chat, None).latest, avoid=options.avoid, **style),
    }
    if (name := task_name(name)) not in factories:
        raise InputError(f"There is no task named {name[:60]!r}; choose one of {', '.join(factories)}.")
    if name == "agent" and len(spaces) != 1:
        raise InputError("The task agent needs exactly one space, with its agents.")
    return factories[name]()


def read_reply(
    reply: str,
    *,
    task: str | None,
    schema: SchemaSource | None = None,
    chat: Chat | None = None,
    reasoning: str = "",
    finish_reason: str = "stop",
    **options: Any,
) -> Result[Any]:
    """Track two alone. With neither a task nor a schema, any object or list will do. The value is plain data.

    `chat` is what the reply was made for, and `options` are `TaskOptions`.
    """
    started, name = time.monotonic(), task_name(task or "custom")
    if name == "custom":
        target, records = Target(compiled(_ANY_JSON if schema is None else schema)), None
    else:
        said = (chat.strip() if isinstance(chat, str) else chat) or _NO_CHAT
        made = task_named(name, said, TaskOptions(**options))
        target, records = target_of(made), made.records
    parsed = recover(reply, target, reasoning, finish_reason)
    value = records(parsed.value)[0] if records else parsed.value
    ms = round((time.monotonic() - started) * 1000)
    return Result(value=target.schema.as_data(value), track="recovered", task=name, repairs=parsed.repairs, ms=ms)
