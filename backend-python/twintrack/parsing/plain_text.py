"""A reply in no notation: read by a checked field, by the task, or as the one short value that a schema asks for."""

import re
from collections.abc import Callable
from typing import Any

from twintrack.parsing import non_answers
from twintrack.parsing.checks import Check, Review
from twintrack.parsing.fitting.packaging import may_label_answer
from twintrack.parsing.fitting.scalars import to_choice
from twintrack.parsing.fitting.shapes import Shape
from twintrack.parsing.limits import Budget
from twintrack.parsing.repairs import Repair, path_to
from twintrack.parsing.syntax.lines import after_marker, first_label, labelled_lines
from twintrack.parsing.syntax.strict import read_strict
from twintrack.parsing.target import Target
from twintrack.parsing.values import Bare, Cut, CutObject, Number
from twintrack.parsing.words import fold, keys

_LONGEST = 20_000
_REASON = re.compile(r"\n| ?[(（]|,? because |，因为")
_LABELLED = re.compile(r"\**((?:[^\W\d]+ ?){1,3}+)\**[:：=]\** *(.+)")


def may_be_prose(target: Target) -> bool:
    shape = target.schema.shape
    return bool(target.reads_prose or shape.kind != "object" or shape.sole_field())


def data_in_prose(text: str, target: Target, review: Review) -> Any:
    """Data for the schema, or `ParseError`."""
    data = None
    if 0 < len(text.strip()) < _LONGEST:
        if not target.from_text and (found := target.prose_field):
            data = _checked_field(text, *found, target, review)
        elif finished := _finished_lines(text, review):
            data = (
                _read_by_task(finished, target.from_text)
                if target.from_text
                else _sole_scalar(finished, target.schema.shape)
            )
    if data is None:
        raise non_answers.cut_off() if isinstance(text, Cut) else non_answers.no_answer()
    return data


def _finished_lines(text: str, review: Review) -> str:
    """A cut-off text without its last line, unless a question mark shows that line to be whole."""
    if not isinstance(text, Cut) or text.rstrip(" ").endswith(("?", "？", "؟", "\n")):
        return text.strip()
    review.repairs.append(Repair("dropped_cut"))
    return text.rpartition("\n")[0].strip()


def _read_by_task(text: str, from_text: Callable[[str], Any]) -> Any:
    if objection := non_answers.objection_to(text):
        raise objection
    return from_text(text)


def _checked_field(text: str, name: str | None, check: Check, target: Target, review: Review) -> Any:
    """Under a text that has no label, the other fields may have theirs: "Space: Travel"."""

    def is_other_field(key: str) -> bool:
        return target.is_label(key) and fold(key) not in (fold(name or ""), *check.keys, *check.weak_keys)

    lines, others = text.split("\n"), {}
    if len(target.checks) > 1 and (row := first_label(lines, is_other_field)):
        rest = "\n".join(lines[row:])
        others = labelled_lines(rest, target.is_label, isinstance(text, Cut), Budget(rest), review.repairs)
        text = "\n".join(lines[:row])
    found = check.from_prose(text, review.place(path_to("$", name) if name else "$"))
    if found is None or name is None:
        return found
    members = {**others, name: found}
    return CutObject(members) if isinstance(others, Cut) else members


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
