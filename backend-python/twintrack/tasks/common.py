"""What the built-in tasks share."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict

from twintrack.parsing.repairs import note_loss
from twintrack.parsing.words import fold, keys
from twintrack.task import Settled, T, Task
from twintrack.tasks.conversation import Conversation


class Response(BaseModel):
    # A reply may leave out a field with a default, but the provider is asked for all of them.
    model_config = ConfigDict(json_schema_serialization_defaults_required=True, defer_build=True)


def built_in(**fields: Any) -> Task[Any]:
    """A task whose prompt shows the form of its answer, and whose own checks tell a refusal from a subject."""
    return Task(schema_in_prompt=True, screens_text=False, **fields)


def on_chat(conversation: Conversation, make: Callable[[Conversation], Task[T]]) -> Task[T]:
    """`make`'s task, which needs no request for a blank chat, and can do with less of a long one."""
    task = make(conversation)
    if conversation.is_blank and task.fallback:
        return replace(task, settled=Settled(task.fallback(), "no_subject"), provisional=True)
    short = conversation.shortened()
    return replace(task, shorter=lambda: make(short)) if short and not task.shorter else task


def json_only(example: str) -> str:
    return f"Reply with one JSON object and nothing else, in this form:\n{example}"


def read_text(value: Any, path: str) -> Any:
    """The text in whatever a model gave for one: of several the first, of an object its text."""
    if isinstance(value, list) and value:
        if len(value) > 1:
            note_loss("dropped_item", path)
        return read_text(value[0], path)
    if isinstance(value, dict):
        return read_text(next((member for key, member in value.items() if fold(key) in keys("text")), None), path)
    return value
