"""The reply cases, as the peers meet them."""

import json
from typing import Any

from pydantic import BaseModel

from benchmarks.harness.schemas import Schema, model_of
from tests.support.cases import load, same

Case = dict[str, Any]

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_TITLE = {"title": _TEXT, "emojis": _TEXTS | {"default": []}}
# The first field of each is required.
_CHAT_FIELDS = {
    "title": _TITLE,
    "title_space": _TITLE | {"space_label": _TEXT},
    "title_space_agent": _TITLE | {"space_label": _TEXT, "agent_name": _TEXT},
    "related_questions": {"questions": _TEXTS},
    "daily_tip": {"tip": _TEXT},
}


def chat_cases() -> list[Case]:
    return [case | {"schema": _chat_schema(case["task"])} for case in load() if case["task"] in _CHAT_FIELDS]


def _chat_schema(task: str) -> Schema:
    fields = _CHAT_FIELDS[task]
    return {"type": "object", "properties": fields, "required": list(fields)[:1]}


def schema_cases() -> list[Case]:
    return [case for case in load() if case["task"] == "schema"]


def is_clean(case: Case) -> bool:
    """The reply is strict JSON, and is the right value as it stands."""
    try:
        return case["expect"] is not None and same(json.loads(case["reply"]), case["expect"])
    except ValueError:
        return False


def is_value(got: BaseModel, expected: Any, schema: Schema) -> bool:
    """Both sides pass through the model, so a default that a peer fills in is not held against it."""
    return expected is not None and same(got.model_dump(), model_of(schema).model_validate(expected).model_dump())
