"""A value of the caller's own schema."""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any, overload

from typing_extensions import TypeForm

from twintrack.errors import ParseError
from twintrack.messages import Chat, as_messages, text_of, with_instructions
from twintrack.parsing.fitting.documents import ROOT_KEY
from twintrack.parsing.fitting.schema import Schema
from twintrack.parsing.fitting.schemas import compiled
from twintrack.parsing.fitting.shapes import Shape
from twintrack.task import T, Task
from twintrack.tasks.wishes import Wishes

_TEXT_SLOT = "<string>"
_SLOTS = {"string": _TEXT_SLOT, "date": "<ISO 8601 date>", "decimal": "<number>", "boolean": "<true or false>"}
_DEEPEST_FORM, _WIDEST_FORM, _LONGEST_FORM = 4, 12, 1000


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
    wishes, asked = Wishes.of(language, instructions), compiled(schema).instructions + _form_of(compiled(schema))
    if wishes.language:
        asked += f"\nWrite in this language: {wishes.language}. Keys and enumerated values stay as the schema has them."
    messages = with_instructions(as_messages(chat), asked + wishes.addendum)
    return Task(
        name="custom",
        schema=schema,
        messages=messages,
        schema_in_prompt=True,
        think=True,
        normalize=partial(_filled_in, chat=messages[-1]),
        context=context,
    )


def _form_of(schema: Schema) -> str:
    """Shown only a schema, a small model copies it. So a simple one is followed by the form of its answer."""
    try:
        form = _sketch(schema.shape, _DEEPEST_FORM)
    except _TooComplexError:
        return ""
    form = f'{{"{ROOT_KEY}": {form}}}' if schema.is_wrapped else form
    return f"\nYour reply has this form, filled in from the conversation:\n{form}"


class _TooComplexError(Exception):
    pass


def _sketch(shape: Shape, depth: int) -> str:
    shape = shape.when_not_null or shape
    is_open = shape.kind in ("any", "union") or (shape.kind == "object" and not shape.fields)
    if depth == 0 or is_open or shape.leading or max(len(shape.fields), len(shape.choices)) > _WIDEST_FORM:
        raise _TooComplexError
    if shape.kind == "object":
        members = (
            f"{json.dumps(name, ensure_ascii=False)}: {_sketch(field.shape, depth - 1)}"
            for name, field in shape.fields.items()
        )
        form = f"{{{', '.join(members)}}}"
    elif shape.rest:
        form = f"[{_sketch(shape.rest, depth - 1)}, ...]"
    elif shape.choices:
        form = f"<{' or '.join(json.dumps(choice, ensure_ascii=False) for choice in shape.choices)}>"
    else:
        form = _SLOTS.get(shape.kind, f"<{shape.kind}>")
    if len(form) > _LONGEST_FORM:
        raise _TooComplexError
    return form


def _filled_in(value: T, chat: Mapping[str, Any]) -> T:
    """Any schema takes the form's own slot for a text."""
    if f"'{_TEXT_SLOT}'" in repr(value) and _TEXT_SLOT not in text_of(chat):
        raise ParseError("The reply gives a placeholder in place of a real value.", code="echo")
    return value
