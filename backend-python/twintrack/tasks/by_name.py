"""Track two for a task given by name, or for a schema: what `POST /api/parse` and `twintrack parse` do."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from twintrack import tasks
from twintrack.errors import InputError
from twintrack.messages import Chat
from twintrack.parsing.fitting.schemas import compiled
from twintrack.parsing.recover import recover
from twintrack.parsing.target import Target
from twintrack.result import Result
from twintrack.task import Task, target_of
from twintrack.tasks.conversation import Conversation

_NO_CHAT = "-"  # It has no words and no language, so it is no evidence either way.
_ANY_JSON = {"type": ["object", "array"]}


def read_reply(
    reply: str,
    *,
    task: str | None,
    schema: Mapping[str, Any] | None = None,
    chat: Chat | None = None,
    language: str | None = None,
    spaces: Sequence[Any] = (),
    count: int = 3,
    reasoning: str = "",
    finish_reason: str = "stop",
) -> Result[Any]:
    """With neither a task nor a schema, any object or list will do. The value is plain data.

    `chat` is what the reply was made for: for a tip, its category.
    """
    started = time.monotonic()
    name = (task or "custom").lower().replace("-", "_")
    if name == "custom":
        target = Target(compiled(_ANY_JSON if schema is None else schema))
    else:
        target = target_of(
            _built_in(name, (chat.strip() if isinstance(chat, str) else chat) or _NO_CHAT, language, spaces, count)
        )
    parsed = recover(reply, target, reasoning, finish_reason)
    ms = round((time.monotonic() - started) * 1000)
    data = target.schema.as_data(parsed.value)
    return Result(value=data, track="recovered", task=name, repairs=parsed.repairs, ms=ms)


def _built_in(name: str, chat: Chat, language: str | None, spaces: Sequence[Any], count: int) -> Task[Any]:
    factories: dict[str, Callable[[], Task[Any]]] = {
        "title": lambda: tasks.title(chat, language=language),
        "title_space": lambda: tasks.title_space(chat, spaces, language=language),
        "title_space_agent": lambda: tasks.title_space_agent(chat, spaces, language=language),
        "agent": lambda: tasks.agent(chat, spaces[0], language=language),
        "related_questions": lambda: tasks.related_questions(chat, count=count, language=language),
        "daily_tip": lambda: tasks.daily_tip(category=Conversation.of(chat, None).latest, language=language),
    }
    if name not in factories:
        raise InputError(f"There is no task named {name[:60]!r}; choose one of {', '.join(factories)}.")
    if name == "agent" and len(spaces) != 1:
        raise InputError("The task agent needs exactly one space, with its agents.")
    return factories[name]()
