"""A value of the caller's own schema."""

from collections.abc import Mapping
from typing import Any

from twintrack.messages import Chat, as_messages, with_instructions
from twintrack.parsing.fitting.schemas import compiled
from twintrack.task import T, Task
from twintrack.tasks.conversation import language_rule, setting


def custom(schema: type[T] | Mapping[str, Any], chat: Chat, *, language: str | None = None) -> Task[T]:
    """The chat goes to the model whole, with the schema added to its instructions."""
    instructions = compiled(schema).instructions  # type: ignore[arg-type]
    if language := setting(language, "language"):
        instructions += f"\n{language_rule(language, '')} Keys and enumerated values stay as the schema has them."
    messages = with_instructions(as_messages(chat), instructions)
    return Task(name="custom", schema=schema, messages=messages, schema_in_prompt=True, think=True)
