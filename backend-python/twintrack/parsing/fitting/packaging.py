"""Values in the wrong packaging: wrapped where they should be bare, single where they should be a list."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from twintrack.parsing.checks import Check
from twintrack.parsing.fitting import scalars
from twintrack.parsing.fitting.keys import ends_in_key
from twintrack.parsing.fitting.misfit import Misfit, Path, unfit
from twintrack.parsing.fitting.shapes import ANY, Shape
from twintrack.parsing.values import Bare, Cut, CutObject, Repeated
from twintrack.parsing.words import fold, keys

_ITEM_SEPARATOR = re.compile(r",(?!\d{3}\b)\s*|[，、;；]\s*|\n")
_THOUSANDS = re.compile(r"(?<!\d)\d{1,3},\d{3}(?!\d)")
_SPELLS_OBJECT = re.compile(r"\A\s*+[{<`]|</\w+>\s*+\Z")
_MOST_KEYS = 20
_SCHEMA_WORDS = {"type", "title", "description", "items", "enum", "default", "minimum", "maximum", "format"}


def sole_content(value: dict[str, Any] | list[Any], path: Path, kind: str) -> Any:
    """What `[x]` or `{"value": x}` holds. Around the whole answer, the model had no key to copy, so any will do."""
    if isinstance(value, dict):
        if "value" in value and value.keys() - {"value"} <= _SCHEMA_WORDS:
            return value["value"]
        if "type" in value and value.keys() <= _SCHEMA_WORDS:
            raise Misfit("echo", path, "repeats the schema instead of filling it in")
        others = [key for key in value if fold(key) not in keys("remark")]
        if not path and len(others) == 1 and may_label_answer(others[0]):
            return value[others[0]]
    elif len(value) == 1 or (isinstance(value, Repeated) and all(item == value[0] for item in value)):
        return value[0]
    raise unfit(path, "a single value" if kind == "enum" else f"of the type {kind}")


def may_label_answer(key: str) -> bool:
    return fold(key) not in keys("error", "notice", "remark", "example", "thought") and key not in _SCHEMA_WORDS


def filled_in(member: Any, path: Path) -> Any:
    """A check reads anything at all, so it must not get a field's own schema, whose description is no value."""
    if not isinstance(member, dict) or not (member.get("type") in ("string", "array") or "anyOf" in member):
        return member
    held = member.get("value", member.get("items"))
    if held is None or isinstance(held, dict):
        raise Misfit("echo", path, "repeats the schema instead of filling it in")
    return held


def as_items(value: Any, shape: Shape) -> Iterator[list[Any]]:
    """A single value as a list: of itself, or of the items that it runs together."""
    if not isinstance(value, str):
        yield from [[value]] if value is not None and value != {} else []
        return
    parts = [part.strip() for part in _ITEM_SEPARATOR.split(value.strip()) if part.strip()]
    is_sentence = value.rstrip().endswith((".", "。", "?", "？", "!", "！")) and "\n" not in value
    if isinstance(value, Bare) and scalars.means_null(value):
        yield []
    elif _THOUSANDS.search(value) and not (shape.rest or ANY).allows("string"):
        return  # "101,102" may be one number or two.
    elif len(parts) == 1 or (parts and is_sentence):
        yield [value]
    # In quotes, "Paris, France" may be one item or two.
    elif parts and (isinstance(value, Bare) or not (shape.rest or ANY).allows("string")):
        yield [Bare(part.strip("\"'“”`")) for part in (value.split("\n") if "\n" in value else parts) if part.strip()]


def held_lists(value: Any, shape: Shape) -> Iterator[list[Any]]:
    """The list in `{"items": [...]}`, in repeated tags, or under the keys 1, 2, 3."""
    if not isinstance(value, dict) or not value:
        return
    held = [
        member
        for key, member in value.items()
        if key != "type" and (len(value) == 1 or fold(key) not in keys("remark"))
    ]
    if len(held) == 1 and isinstance(held[0], list):
        yield held[0]
    elif len(held) == 1 and isinstance(held[0], Bare):
        yield held
    elif all(key.isdigit() for key in value):
        yield list(value.values())


def records(members: dict[str, Any]) -> Iterator[list[Any]]:
    """Labelled lines that repeat in step, as one object for each round."""
    if len(members) > 1 and all(isinstance(member, Repeated) for member in members.values()):
        with suppress(ValueError):
            yield [dict(zip(members, row, strict=True)) for row in zip(*members.values(), strict=True)]


def _is_schema(value: dict[str, Any], shape: Shape) -> bool:
    typed = value.get("type") == "object" or "required" in value or "$schema" in value
    return typed and isinstance(value.get("properties"), dict) and "properties" not in shape.fields


def _is_error(value: dict[str, Any], shape: Shape) -> bool:
    reports = any(value[key] and fold(key) in keys("error") for key in value if key not in shape.fields)
    codes = (
        value[key] for key in ("status", "code", "status_code", "statusCode") if key in value.keys() - shape.fields
    )
    has_status = any(type(code) is int and code >= 400 for code in codes)
    return shape.rest is None and (reports or has_status or value.get("object") == "error")


def is_envelope(value: dict[str, Any], shape: Shape) -> bool:
    """Whether an object is a schema or an error report, whose "title" and "message" are not the answer's."""
    if all(key in shape.fields or fold(key) in shape.spellings for key in value):
        return False
    return _is_schema(value, shape) or (_is_error(value, shape) and len(value.keys() & shape.fields.keys()) < 2)


def refused_envelope(value: dict[str, Any], path: Path) -> Misfit:
    if "properties" in value:
        return Misfit("echo", path, "repeats the schema instead of filling it in")
    return Misfit("error_text", path, "is an error report")


def with_groups_spread(value: dict[str, Any], shape: Shape, checks: Mapping[str, Check]) -> dict[str, Any]:
    """`{"title": ..., "routing": {"space": ..., "agent": ...}}`, with the group's members beside the title."""

    def is_field(key: str) -> bool:
        return fold(key) in shape.spellings or any(ends_in_key(key, check) for check in checks.values())

    if len(value) > _MOST_KEYS or not any(map(is_field, value)):
        return value
    groups = [
        group for key, group in value.items() if isinstance(group, dict) and fold(key) not in keys("example", "error")
    ]
    inner = {key: member for group in groups for key, member in islice(group.items(), _MOST_KEYS) if is_field(key)}
    spread = value | {key: member for key, member in inner.items() if key not in value}
    return (CutObject(spread) if isinstance(value, Cut) else spread) if inner else value


def wrapped_objects(value: dict[str, Any], shape: Shape) -> list[Any]:
    """The members that may hold the object: `{"result": {...}}`, a tool call's arguments, a schema's properties."""
    if _is_schema(value, shape):
        return [value["properties"]]
    if _is_error(value, shape):
        return []
    named = sum(fold(key) in shape.spellings for key in value if key not in ("name", "type"))
    if named and len(value) > 1:
        return []  # An object that lacks a field, and no wrapper.
    held = [
        member
        for key, member in islice(value.items(), _MOST_KEYS)
        if fold(key) not in keys("example")
        and (isinstance(member, dict | list) or (isinstance(member, str) and _SPELLS_OBJECT.search(member)))
    ]
    # Under a key of another name, a list may be a list of anything.
    return [member for member in held if not isinstance(member, list) or any(isinstance(i, dict) for i in member[:1])]
