"""A reply in no notation at all: read by the task, or as the one short value that the schema asks for."""

import re
from typing import Any

from twintrack.errors import ParseError
from twintrack.parsing.fitting.packaging import may_label_answer
from twintrack.parsing.fitting.scalars import to_choice
from twintrack.parsing.fitting.shapes import Shape
from twintrack.parsing.syntax.lines import after_marker
from twintrack.parsing.syntax.strict import read_strict
from twintrack.parsing.target import Target
from twintrack.parsing.values import Bare, Cut, Number
from twintrack.parsing.words import fold, keys

_LONGEST = 20_000
_REASON = re.compile(r"\n| ?[(（]|,? because |，因为")
_LABELLED = re.compile(r"\**((?:[^\W\d]+ ?){1,3}+)\**[:：=]\** *(.+)")


def may_be_prose(target: Target) -> bool:
    shape = target.schema.shape
    return bool(target.from_text or shape.kind != "object" or shape.sole_field())


def data_in_prose(text: str, target: Target) -> Any:
    """Data for the schema, or `ParseError`."""
    text, data = text.strip(), None
    if 0 < len(text) < _LONGEST:
        data = target.from_text(text) if target.from_text else _sole_scalar(text, target.schema.shape)
    if data is None:
        raise ParseError("The reply holds no value in the format that was asked for.")
    return data


def _sole_scalar(text: str, shape: Shape) -> Any:
    """A bare "positive" or "42" for a schema with one such field. Not for strings, which any text would fit."""
    name = shape.sole_field()
    wanted = shape.fields[name].shape if name else shape
    if wanted is shape and (literal := _json_scalar(text, shape)) is not None:
        return literal
    if not _is_checkable(shape.rest if shape.kind == "array" and shape.rest else wanted):
        return None
    lead, _, last = text.rpartition("\n")
    text = after_marker(last) or last if lead.rstrip(" \r\n*").endswith((":", "：")) else text
    if name:
        return {name: Bare(text)}
    labelled = _LABELLED.fullmatch(text)
    return Bare(labelled[2] if labelled and _may_follow(labelled[1], wanted) else _without_reason(text, wanted))


def _json_scalar(text: str, shape: Shape) -> Any:
    """For a type that takes any text, the reply counts as the value only if it is a JSON literal."""
    value = read_strict("\n".join(line for line in text.split("\n") if not line.startswith("```")))
    if value is None and shape.allows("null"):
        return Bare("null")
    return value if shape.allows("string") and type(value) in (str, int, Number) else None


def _without_reason(text: str, shape: Shape) -> str:
    """Drop the reason from "Negative (the parcel is late)", unless the reason names another choice."""
    reason = _REASON.search(text)
    chosen = to_choice(text[: reason.start()], shape.choices) if reason and shape.texts else []
    if not reason or len(chosen) != 1:
        return text
    rest = text[reason.start() :].casefold()
    return text if any(other.casefold() in rest for other in shape.texts - {chosen[0]}) else text[: reason.start()]


def _is_checkable(shape: Shape) -> bool:
    """Whether the type itself tells a value from other text."""
    if shape.kind == "union":
        return not shape.allows("string") and any(map(_is_checkable, shape.options))
    return shape.kind in ("enum", "integer", "number", "decimal", "boolean", "date", "null")


def _may_follow(label: str, shape: Shape) -> bool:
    """A choice may follow any label. A number after an unknown one may be anything, such as a status code."""
    return may_label_answer(label) if shape.allows("enum") else fold(label) in keys("text", "answer", "final")


def sole_text(value: Any, target: Target) -> str | None:
    """The text, or the lines, under an object's only key, unless that key names a field, an error or a remark."""
    if isinstance(value, dict) and len(value) == 1 and not isinstance(value, Cut):
        ((key, held),) = value.items()
        lines = held if isinstance(held, list) else [held]
        is_answer = fold(key) not in keys("error", "notice", "remark") and not target.is_label(key)
        if is_answer and all(isinstance(line, str) for line in lines):
            return "\n".join(lines)
    elif type(value) is list and all(isinstance(line, str) for line in value):
        return "\n".join(value)
    return None
