"""A value of the caller's own schema."""

import json
from collections.abc import Mapping
from typing import Any

from twintrack.messages import Chat, as_messages, with_instructions
from twintrack.parsing.fitting.schemas import compiled
from twintrack.task import T, Task
from twintrack.tasks.conversation import language_rule, setting


def custom(schema: type[T] | Mapping[str, Any], chat: Chat, *, language: str | None = None) -> Task[T]:
    """The chat goes to the model whole, with the schema added to its instructions."""
    document = json.dumps(compiled(schema).document, ensure_ascii=False, separators=(",", ":"))  # type: ignore[arg-type]
    instructions = (
        "Reply with one JSON value and nothing else. It must be valid under this JSON Schema. "
        f"Give real values, not the schema itself.\n{document}"
    )
    if language := setting(language, "language"):
        instructions += f"\n{language_rule(language, '')} Keys and enumerated values stay as the schema has them."
    return Task(name="custom", schema=schema, messages=with_instructions(as_messages(chat), instructions), think=True)
