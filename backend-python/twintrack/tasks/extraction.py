"""A value of the caller's own schema."""

from collections.abc import Mapping
from typing import Any, overload

from typing_extensions import TypeForm

from twintrack.messages import Chat, as_messages, with_instructions
from twintrack.parsing.fitting.schemas import compiled
from twintrack.task import T, Task
from twintrack.tasks.wishes import Wishes


@overload
def custom(
    schema: Mapping[str, Any],
    chat: Chat,
    *,
    language: str | None = ...,
    instructions: str | None = ...,
    context: Any = ...,
) -> Task[Any]: ...
@overload
def custom(
    schema: TypeForm[T], chat: Chat, *, language: str | None = ..., instructions: str | None = ..., context: Any = ...
) -> Task[T]: ...
def custom(
    schema: Any, chat: Chat, *, language: str | None = None, instructions: str | None = None, context: Any = None
) -> Task[Any]:
    """The chat goes to the model whole, with the schema added to its instructions."""
    wishes, asked = Wishes.of(language, instructions), compiled(schema).instructions
    if wishes.language:
        asked += f"\nWrite in this language: {wishes.language}. Keys and enumerated values stay as the schema has them."
    messages = with_instructions(as_messages(chat), asked + wishes.addendum)
    return Task(name="custom", schema=schema, messages=messages, schema_in_prompt=True, think=True, context=context)
