"""Track one: Agno's parse, where it can be trusted.

Agno's parser succeeds with wrong values: it drops a misspelled key, prefers a format example to the answer, and cuts a
string at `</think>`. It is also quadratic on a looping reply. So it gets only a document that is known to need no
repair, and its object counts only if it is the one that this document holds.
"""

import json
from typing import Any

from agno.utils.string import parse_response_dict_str, parse_response_model_str
from pydantic import BaseModel

from twintrack.chat.agno_chat import quiet
from twintrack.parsing.fitting.schemas import SchemaSource, compiled
from twintrack.parsing.recover import as_written


def trusted_parse(text: str, schema: SchemaSource, context: Any = None) -> Any:
    """Agno's object, or None."""
    prepared = compiled(schema).with_context(context)
    if (expected := as_written(text, prepared)) is None:
        return None
    token = quiet.set(True)
    try:
        if isinstance(schema, type) and issubclass(schema, BaseModel) and context is None and not prepared.is_wrapped:
            parsed = parse_response_model_str(text, schema)
            return parsed if parsed == expected or _same_given_fields(parsed, expected) else None
        # Agno builds only models, and hands validators no context, so here it is trusted with the JSON alone.
        return expected if parse_response_dict_str(text) == json.loads(text) else None
    except (ValueError, RecursionError):
        return None
    finally:
        quiet.reset(token)


def _same_given_fields(parsed: Any, expected: Any) -> bool:
    """Two instances of one document still differ in defaults such as a fresh id."""
    if not isinstance(parsed, BaseModel):
        return False
    return bool(parsed.model_dump(exclude_unset=True) == expected.model_dump(exclude_unset=True))
