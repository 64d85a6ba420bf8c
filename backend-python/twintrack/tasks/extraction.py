"""A value of the caller's own schema."""

from collections.abc import Mapping
from typing import Any, overload

from typing_extensions import TypeForm

from twintrack.messages import Chat, as_messages, with_instructions
from twintrack.parsing.fitting.schemas import compiled
from twintrack.task import T, Task
from twintrack.tasks.conversation import language_rule, setting


@overload
def custom(schema: Mapping[str, Any], chat: Chat, *, language: str | None = ..., context: Any = ...) -> Task[Any]: ...
@overload
def custom(schema: TypeForm[T], chat: Chat, *, language: str | None = ..., context: Any = ...) -> Task[T]: ...
def custom(schema: Any, chat: Chat, *, language: str | None = None, context: Any = None) -> Task[Any]:
    """The chat goes to the model whole, with the schema added to its instructions."""
    instructions = compiled(schema).instructions
    if language := setting(language, "language"):
        instructions += f"\n{language_rule(language, '')} Keys and enumerated values stay as the schema has them."
    messages = with_instructions(as_messages(chat), instructions)
    return Task(name="custom", schema=schema, messages=messages, schema_in_prompt=True, think=True, context=context)
