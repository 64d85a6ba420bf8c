"""A task's reply as the routes and the commands give it, and the same from a model's text alone."""

import time
from collections.abc import Mapping
from typing import Any

from twintrack.errors import InputError
from twintrack.messages import Chat
from twintrack.parsing.fitting.schemas import SchemaSource, compiled
from twintrack.parsing.recover import recover
from twintrack.parsing.repairs import reported
from twintrack.parsing.target import Target
from twintrack.result import Result
from twintrack.serving.served import REQUIRED, ServedTask
from twintrack.task import Task

_NO_CHAT = "-"  # It has no words and no language, so it is no evidence either way.
_ANY_JSON = {"type": ["object", "array"]}


def fields_of(task: Task[Any], result: Result[Any], *, has_ids: bool = False, beside: str = "meta") -> dict[str, Any]:
    """The value's fields. It goes under `value` if it has none, or if one would be lost to `meta` or to `beside`.

    With `has_ids` the spaces are the stored ones, and a reply that gives only their labels gets their ids too.
    """
    data = task.wire(result)
    if not isinstance(data, dict) or data.keys() & {"meta", beside}:
        return {"value": data}
    if has_ids and "spaceLabel" in data:
        return data | {"spaceId": result.space and result.space.id, "agentId": result.agent and result.agent.id}
    return data


def read_reply(
    reply: str, source: Task[Any] | SchemaSource | None, reasoning: str = "", finish_reason: str = "stop"
) -> Result[Any]:
    """Track two alone, for a task or a schema. With neither, any object or list will do. The value is plain data."""
    started, task = time.monotonic(), source if isinstance(source, Task) else None
    target = source.target() if isinstance(source, Task) else Target(compiled(_ANY_JSON if source is None else source))
    reading = recover(reply, target, reasoning, finish_reason)
    value, failed = reading.value, {name: error.code for name, error in reading.failures.items()}
    if task:
        value = task.resolved(dict(task.fallback()) | value if failed and task.fallback else value)[0]
    result: Result[Any] = Result(
        value=target.schema.as_data(value) if not (task and task.plan.fields) else value.model_dump(),
        track="recovered",
        task=task.name if task else "custom",
        repairs=reported(reading.repairs),
        ms=round((time.monotonic() - started) * 1000),
        provisional=bool(failed),
        failed=failed,
    )
    return task.completed(result, reading.value) if task else result


def task_for_reply(served: ServedTask, message: Chat | None, given: Mapping[str, Any]) -> Task[Any]:
    """The task that a reply was made for. Its chat and its spaces may be left out, since no model is asked."""
    message, given = message.strip() if isinstance(message, str) else message, dict(given)
    if served.space and not given.get(key := served.space.keys[0]):
        spaces = given.get("spaces") or given.get("spacesWithAgents") or ()
        if served.chat and (not isinstance(spaces, list) or len(spaces) != 1):
            raise InputError(f"The task {served.name} needs exactly one space, with its agents.")
        given[key] = spaces[0] if isinstance(spaces, list) and spaces else _NO_CHAT
    elif (subject := served.subject) and not given.get(subject.keys[0]) and not given.get(subject.name):
        given[subject.keys[0]] = message or (_NO_CHAT if subject.default is REQUIRED else None)
    spaces = {served.spaces.name: []} if served.spaces else {}
    return served.task(message or _NO_CHAT, spaces | served.arguments_in(given))
