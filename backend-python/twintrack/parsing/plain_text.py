"""A reply in no notation at all: read by the task, or as the one short value that the schema asks for."""

import re
from typing import Any

from twintrack.errors import ParseError
from twintrack.parsing.fitting.packaging import may_label_answer
from twintrack.parsing.fitting.shapes import Shape
from twintrack.parsing.syntax.lines import after_marker
from twintrack.parsing.syntax.strict import read_strict
from twintrack.parsing.target import Target
from twintrack.parsing.values import Bare, Cut
from twintrack.parsing.words import fold, keys

_LONGEST = 20_000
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
    """A bare "positive" or "42" for a schema with one such field. Any text at all would pass for a string."""
    name = shape.sole_field()
    wanted = shape.fields[name].shape if name else shape
    if wanted is shape and shape.allows("string") and isinstance(quoted := read_strict(text), str):
        return quoted
    if not _is_checkable(wanted):
        return None
    lead, _, last = text.rpartition("\n")
    text = after_marker(last) or last if lead.rstrip(" \r\n*").endswith((":", "：")) else text
    labelled = _LABELLED.fullmatch(text)
    if labelled and not name and _may_follow(labelled[1], wanted):
        text = labelled[2]
    return {name: Bare(text)} if name else Bare(text)


def _is_checkable(shape: Shape) -> bool:
    """Whether the type itself tells a value from other text."""
    if shape.kind == "union":
        return not shape.allows("string") and any(map(_is_checkable, shape.options))
    return shape.kind in ("enum", "integer", "number", "decimal", "boolean", "date", "null")


def _may_follow(label: str, shape: Shape) -> bool:
    """A choice may follow any label. A number after an unknown one may be anything, such as a status code."""
    return may_label_answer(label) if shape.allows("enum") else fold(label) in keys("text", "answer", "final")


def sole_text(value: Any, target: Target) -> str | None:
    """The text, or the lines, under an object's only key, unless that key is a field's, an error's or a remark's."""
    if isinstance(value, dict) and len(value) == 1 and not isinstance(value, Cut):
        ((key, held),) = value.items()
        lines = held if isinstance(held, list) else [held]
        is_answer = fold(key) not in keys("error", "notice", "remark") and not target.is_label(key)
        if is_answer and all(isinstance(line, str) for line in lines):
            return "\n".join(lines)
    elif type(value) is list and all(isinstance(line, str) for line in value):
        return "\n".join(value)
    return None
