"""A value of the caller's own schema."""

import json
from collections.abc import Callable, Mapping
from typing import Any, overload

from typing_extensions import TypeForm

from twintrack.errors import ParseError
from twintrack.fields.base import Field
from twintrack.messages import Chat, as_messages, text_of, with_instructions
from twintrack.parsing.fitting.documents import ROOT_KEY
from twintrack.parsing.fitting.schema import Schema
from twintrack.parsing.fitting.schemas import compiled
from twintrack.parsing.fitting.shapes import Shape
from twintrack.style import Style
from twintrack.task import T, Task, subject_in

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
    style, given = Style.of(language, instructions), as_messages(chat)
    for_all = compiled(schema).asking_for_all
    task = Task(
        name="custom",
        schema=schema,
        asked=None if for_all is compiled(schema) else for_all,
        messages=with_instructions(given, form_for(compiled(schema))),
        schema_in_prompt=True,
        think=True,
        normalize=without_slots(text_of(given[-1])),
        context=context,
        subject=subject_in(given) if compiled(schema).checks else None,
    )
    return task if style == Style() else task.styled(style)


def form_for(schema: Schema, shape: Shape | None = None) -> str:
    """Shown only a schema, a small model copies it. So a simple one is followed by the form of its answer."""
    try:
        form = _sketch(shape or schema.shape, _DEEPEST_FORM)
    except _TooComplexError:
        return schema.instructions
    form = f'{{"{ROOT_KEY}": {form}}}' if schema.is_wrapped else form
    return f"{schema.instructions}\nYour reply has this form, filled in from the conversation:\n{form}"


class _TooComplexError(Exception):
    pass


def _sketch(shape: Shape, depth: int) -> str:
    shape = shape.when_not_null or shape
    if isinstance(shape.check, Field):
        return shape.check.slot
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


def without_slots(said: str) -> Callable[[T], T]:
    """Any schema takes the form's own slot for a text, so it is refused here, unless the user has `said` it."""

    def filled_in(value: T) -> T:
        if f"'{_TEXT_SLOT}'" in repr(value) and _TEXT_SLOT not in said:
            raise ParseError("The reply gives a placeholder in place of a real value.", code="echo")
        return value

    return filled_in
