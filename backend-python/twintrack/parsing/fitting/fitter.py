"""Fits a value to a shape, and notes each liberty that this takes."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from twintrack.errors import ParseError
from twintrack.parsing.fitting import scalars
from twintrack.parsing.fitting.keys import match_keys, numbered_keys, values_of
from twintrack.parsing.fitting.shapes import ANY, Hint, Shape
from twintrack.parsing.limits import Budget, too_deep
from twintrack.parsing.repairs import KINDS, Repair, path_to
from twintrack.parsing.values import Bare, Cut, CutObject, Number, Repeated, plain
from twintrack.parsing.words import fold, keys

# A path is a chain of (parent, step), spelled out only for the few that are reported.
Path = tuple[Any, ...]
Notes = list[tuple[str, Path]]

_NO_HINTS: Mapping[str, Hint] = {}
_ALREADY_FITS = {("string", str), ("integer", int), ("number", int), ("boolean", bool), ("null", type(None))}
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "string": scalars.to_string,
    "integer": scalars.to_integer,
    "number": scalars.to_number,
    "boolean": scalars.to_boolean,
}
_ITEM_SEPARATOR = re.compile(r",(?!\d{3}\b)\s*|[，、;；]\s*|\n")
_SPELLS_OBJECT = re.compile(r"\A\s*+[{<`]|</\w+>\s*+\Z")
_SCHEMA_WORDS = {"type", "title", "description", "items", "enum", "default", "minimum", "maximum", "format"}


class Misfit(Exception):
    """Cheaper than `ParseError`, since most are met while trying alternatives and never shown."""

    def __init__(self, code: str, path: Path, problem: str) -> None:
        self.code, self.path, self.problem = code, path, problem


class Fitter:
    def __init__(
        self,
        reread: Callable[[str], Iterable[Any]],
        budget: Budget,
        hints: Mapping[str, Hint] = _NO_HINTS,
        fills_defaults: bool = False,
    ) -> None:
        """`reread` gives the lists and objects that a string may hold. `hints` apply to the outermost object."""
        self._reread, self._budget, self._hints, self._fills_defaults = reread, budget, hints, fills_defaults
        self._unions: dict[tuple[int, int], tuple[Any, tuple[Any, Notes] | Misfit]] = {}

    def fit(self, value: Any, shape: Shape) -> tuple[Any, list[Repair]]:
        notes: Notes = []
        try:
            fitted = self._fit(value, shape, (), notes)
        except Misfit as misfit:
            where = f"The value at {_spell(misfit.path)}" if misfit.path else "The reply"
            raise ParseError(f"{where} {misfit.problem}.", code=misfit.code) from None
        except RecursionError:
            raise too_deep() from None
        return fitted, [Repair(kind, _spell(path)) for kind, path in notes[:100]]

    def _fit(self, value: Any, shape: Shape, path: Path, notes: Notes) -> Any:
        kind = shape.kind
        if (kind, type(value)) in _ALREADY_FITS:
            return value
        # The outermost object may be open: its finished members can still be all that is required.
        if isinstance(value, Cut) and (path or not isinstance(value, dict | list) or kind not in ("object", "union")):
            raise Misfit("cut_off", path, "was cut off")
        if kind == "object":
            return self._object(value, shape, path, notes)
        if kind == "union":
            return self._union(value, shape, path, notes)
        if kind == "array":
            return self._array(value, shape, path, notes)
        return _untyped(value) if kind == "any" else self._scalar(value, shape, path, notes)

    def _cheapest(self, trials: Iterable[tuple[Any, Shape]], path: Path) -> tuple[Any, Notes] | Misfit | None:
        """The fit that takes the fewest liberties; else the misfit that got furthest; None without trials."""
        best: tuple[int, Any, Notes] | None = None
        misfits = []
        for value, shape in trials:
            notes: Notes = []
            try:
                fitted = self._fit(value, shape, path, notes)
            except Misfit as misfit:
                self._budget.spend(isinstance(value, dict | list))
                misfits.append(misfit)
                continue
            cost = sum(KINDS[kind].cost for kind, _ in notes)
            if best is None or cost < best[0]:
                best = (cost, fitted, notes)
            if cost == 0:
                break
        return best[1:] if best else max(misfits, key=lambda misfit: misfit.path != path, default=None)

    def _union(self, value: Any, shape: Shape, path: Path, notes: Notes) -> Any:
        if shape.allows("null") and (value is None or (isinstance(value, Bare) and scalars.means_null(value))):
            return None
        trials = ((value, option) for option in shape.options)
        if isinstance(value, dict | list):
            # Remembered, since nested unions would otherwise try each part once for every way to reach it.
            key = (id(value), id(shape))
            if key not in self._unions:
                self._unions[key] = (value, self._cheapest(trials, path) or _unfit(path, "one of its types"))
            return _adopt(self._unions[key][1], notes)
        return _adopt(self._cheapest(trials, path) or _unfit(path, "one of its types"), notes)

    def _scalar(self, value: Any, shape: Shape, path: Path, notes: Notes) -> Any:
        if isinstance(value, dict | list):
            inner = _sole_content(value, path, shape.kind)
            notes.append(("unwrapped", path))
            return self._fit(inner, shape, path, notes)
        if shape.kind == "enum":
            return _choice(value, shape, path, notes)
        if shape.kind == "number" and type(value) is Number and math.isfinite(value):
            return float(value)
        if shape.kind == "null" and scalars.means_null(value):
            notes.append(("converted", path))
            return None
        convert = _CONVERSIONS.get(shape.kind)
        if convert is None or (converted := convert(value)) is None:
            raise _unfit(path, f"of the type {shape.kind}", value)
        if not isinstance(value, Bare):
            notes.append(("converted", path))
        return converted

    def _array(self, value: Any, shape: Shape, path: Path, notes: Notes) -> Any:
        if not isinstance(value, list):
            return self._array_from_other(value, shape, path, notes)
        leading, rest = shape.leading, shape.rest or ANY
        fitted = []
        for index, item in enumerate(value):
            fitted.append(self._fit(item, leading[index] if index < len(leading) else rest, (path, index), notes))
        return fitted

    def _array_from_other(self, value: Any, shape: Shape, path: Path, notes: Notes) -> Any:
        self._budget.spend()
        for kind, readings in (("double_encoded", self._lists_in), ("wrapped", _as_items), ("unwrapped", _held_lists)):
            outcome = self._cheapest(((items, shape) for items in readings(value, shape)), path)
            if isinstance(outcome, tuple):
                notes.extend([] if isinstance(value, Bare) else [(kind, path)])
                return _adopt(outcome, notes)
            if outcome and kind == "double_encoded" and value.lstrip().startswith("["):
                raise outcome
        raise _unfit(path, "a list", value)

    def _lists_in(self, value: Any, shape: Shape) -> Iterator[list[Any]]:
        """The lists that a string spells out."""
        for inner in self._reread(value) if isinstance(value, str) else ():
            if isinstance(inner, list):
                yield inner
                return
            if isinstance(inner, dict) and (value.startswith("<") or (shape.rest or ANY).allows("object")):
                yield from [*_records(inner), *_as_items(inner, shape), *_held_lists(inner, shape)]

    def _object(self, value: Any, shape: Shape, path: Path, notes: Notes) -> Any:
        problem = _unfit(path, "an object", value) if not isinstance(value, dict) else None
        if problem is None and not _is_envelope(value, shape):
            mark = len(notes)
            try:
                return self._members(value, shape, path, notes)
            except Misfit as misfit:
                del notes[mark:]
                # With a field of its own that is wrong or cut, this is the object, and its parts are not.
                if misfit.path != path and not all(isinstance(member, dict) for member in value.values()):
                    raise
                problem = misfit
        self._budget.spend()
        for kind, inner in self._objects_in(value, shape, path):
            outcome = self._cheapest(((each, shape) for each in inner), path)
            if isinstance(outcome, tuple):
                notes.extend([] if isinstance(value, Bare) else [(kind, path)])
                return _adopt(outcome, notes)
            problem = outcome if outcome and (outcome.path != path or not isinstance(value, dict)) else problem
        raise problem or _refused_envelope(value, path)

    def _objects_in(self, value: Any, shape: Shape, path: Path) -> Iterator[tuple[str, list[Any]]]:
        """Other things that may be meant as the object, each with the kind of repair."""
        if isinstance(value, str):
            yield "double_encoded", [inner for inner in self._reread(value) if isinstance(inner, dict)][:1]
        elif isinstance(value, list):
            if name := shape.sole_list_field():
                yield "wrapped", [{name: value}]
            if value and not isinstance(value, Cut) and all(item == value[0] for item in value):
                yield "unwrapped", [value[0]] if isinstance(value[0], dict) else []
        elif isinstance(value, dict):
            yield "unwrapped", _wrapped_objects(value, shape)

    def _members(self, value: dict[str, Any], shape: Shape, path: Path, notes: Notes) -> dict[str, Any]:
        hints = _NO_HINTS if path else self._hints
        if not value.keys() <= shape.fields.keys() and not shape.fields.keys() <= value.keys():
            value = self._with_keys_mended(value, shape, hints, path, notes)
        fitted = {}
        for name, member in value.items():
            if field := shape.fields.get(name):
                if (hint := hints.get(name)) and hint.read:
                    member = hint.read(_filled_in(member, (path, name)))
                if name in shape.required or not _is_droppable(member, field.shape, (path, name), notes):
                    fitted[name] = self._fit(member, field.shape, (path, name), notes)
            elif shape.rest is not None:
                fitted[name] = self._fit(member, shape.rest, (path, name), notes)
            else:
                notes.append(("dropped_key", (path, name)))
        self._check_whole(value, fitted, shape, path)
        return fitted

    def _with_keys_mended(
        self, value: dict[str, Any], shape: Shape, hints: Mapping[str, Hint], path: Path, notes: Notes
    ) -> dict[str, Any]:
        renamed = {}
        for name, (key, kind) in match_keys(value, shape, hints).items():
            renamed[key] = name
            notes.append((kind, (path, name)))
        mended = {renamed.get(key, key): member for key, member in value.items()}
        for name in shape.required - mended.keys():
            if shape.fields[name].shape.kind == "array" and (numbered := numbered_keys(value, name, hints.get(name))):
                mended = {key: member for key, member in mended.items() if key not in numbered}
                mended[name] = values_of(value, numbered)
                notes.append(("wrapped", (path, name)))
        return CutObject(mended) if isinstance(value, Cut) else mended

    def _check_whole(self, value: dict[str, Any], fitted: dict[str, Any], shape: Shape, path: Path) -> None:
        cut = isinstance(value, Cut)
        if not shape.required <= fitted.keys():
            name = next(name for name in shape.fields if name in shape.required and name not in fitted)
            if cut:
                raise Misfit("cut_off", path, f'was cut off before "{name}"')
            raise Misfit("missing_field", path, f'lacks the required "{name}"')
        if shape.fields and value and not any(name in shape.fields for name in value) and shape.rest is None:
            raise Misfit("missing_field", path, f"has none of the keys {', '.join(shape.fields)}")
        if cut:
            # A default would stand in for a value that the model was about to give.
            absent = (field for name, field in shape.fields.items() if name not in fitted)
            invents = self._fills_defaults and any(field.has_default for field in absent)
            if invents or not fitted or shape.rest is not None:
                raise Misfit("cut_off", path, "was cut off")


def _spell(path: Path) -> str:
    steps = []
    while path:
        path, step = path
        steps.append(step)
    spelled = "$"
    for step in reversed(steps):
        spelled = path_to(spelled, step)
    return spelled


def _adopt(outcome: tuple[Any, Notes] | Misfit, notes: Notes) -> Any:
    if isinstance(outcome, Misfit):
        raise outcome
    notes += outcome[1][:100]
    return outcome[0]


def _unfit(path: Path, wanted: str, value: Any = None) -> Misfit:
    shown = f", not {str(value)[:60]!r}" if isinstance(value, str | int | float) else ""
    return Misfit("invalid_value", path, f"must be {wanted}{shown}")


def _untyped(value: Any) -> Any:
    """A value for which the schema names no type. Unquoted text is read as JSON would read it."""
    if isinstance(value, Bare):
        if re.fullmatch(r"-?(?:0|[1-9]\d{0,17})(?:\.\d+)?", value):
            return scalars.to_number(value)
        return {"true": True, "false": False, "null": None}.get(value, str(value))
    if isinstance(value, dict):
        return {key: _untyped(member) for key, member in value.items()}
    return [_untyped(item) for item in value] if isinstance(value, list) else plain(value)


def _choice(value: Any, shape: Shape, path: Path, notes: Notes) -> Any:
    for choice in shape.choices:
        if choice == value and isinstance(choice, bool) == isinstance(value, bool):
            return choice
    spelled = scalars.to_choice(value, shape.choices)
    if len(spelled) != 1:
        raise _unfit(path, f"one of {', '.join(map(str, shape.choices[:20]))}", value)
    notes.append(("enum_spelling", path))
    return spelled[0]


def _sole_content(value: dict[str, Any] | list[Any], path: Path, kind: str) -> Any:
    """What `[x]` or `{"value": x}` holds."""
    if isinstance(value, dict):
        if "value" in value and value.keys() - {"value"} <= _SCHEMA_WORDS:
            return value["value"]
    elif len(value) == 1 or (isinstance(value, Repeated) and all(item == value[0] for item in value)):
        return value[0]
    raise _unfit(path, "a single value" if kind == "enum" else f"of the type {kind}")


def _filled_in(member: Any, path: Path) -> Any:
    """A hint reads anything at all, so it must not get a field's own schema, whose description is no value."""
    if not isinstance(member, dict) or not (member.get("type") in ("string", "array") or "anyOf" in member):
        return member
    held = member.get("value", member.get("items"))
    if held is None or isinstance(held, dict):
        raise Misfit("echo", path, "repeats the schema instead of filling it in")
    return held


def _is_droppable(member: Any, shape: Shape, path: Path, notes: Notes) -> bool:
    """Whether an optional member says nothing: it was cut off, or is a null that its type does not take."""
    if isinstance(member, Cut):
        notes.append(("dropped_cut", path))
        return True
    empty = member is None or (isinstance(member, Bare) and not shape.allows("string") and scalars.means_null(member))
    if empty and not shape.allows("null") and not shape.allows("enum"):
        notes.append(("dropped_key", path))
        return True
    return False


def _as_items(value: Any, shape: Shape) -> Iterator[list[Any]]:
    """A single value as a list: of itself, or of the items that it runs together."""
    if not isinstance(value, str):
        yield from [[value]] if value is not None and value != {} else []
        return
    parts = [part.strip() for part in _ITEM_SEPARATOR.split(value.strip()) if part.strip()]
    is_sentence = value.rstrip().endswith((".", "。", "?", "？", "!", "！")) and "\n" not in value
    if isinstance(value, Bare) and scalars.means_null(value):
        yield []
    elif len(parts) == 1 or (parts and is_sentence):
        yield [value]
    # In quotes, "Paris, France" may be one item or two.
    elif parts and (isinstance(value, Bare) or not (shape.rest or ANY).allows("string")):
        yield [Bare(part.strip("\"'“”`")) for part in (value.split("\n") if "\n" in value else parts) if part.strip()]


def _held_lists(value: Any, shape: Shape) -> Iterator[list[Any]]:
    """The list in `{"items": [...]}`, in repeated tags, or under the keys 1, 2, 3."""
    if not isinstance(value, dict) or not value:
        return
    held = [member for key, member in value.items() if key != "type"]
    if len(held) == 1 and isinstance(held[0], list):
        yield held[0]
    elif len(held) == 1 and isinstance(held[0], Bare):
        yield held
    elif all(key.isdigit() for key in value):
        yield list(value.values())


def _records(members: dict[str, Any]) -> Iterator[list[Any]]:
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


def _is_envelope(value: dict[str, Any], shape: Shape) -> bool:
    """Whether an object is a schema or an error report, whose "title" and "message" are not the answer's."""
    if value.keys() <= shape.fields.keys():
        return False
    return _is_schema(value, shape) or (_is_error(value, shape) and len(value.keys() & shape.fields.keys()) < 2)


def _refused_envelope(value: dict[str, Any], path: Path) -> Misfit:
    if "properties" in value:
        return Misfit("echo", path, "repeats the schema instead of filling it in")
    return Misfit("error_text", path, "is an error report")


def _wrapped_objects(value: dict[str, Any], shape: Shape) -> list[Any]:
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
        for key, member in list(value.items())[:20]
        if fold(key) not in keys("example")
        and (isinstance(member, dict | list) or (isinstance(member, str) and _SPELLS_OBJECT.search(member)))
    ]
    # Under a key of another name, a list may be a list of anything.
    return [member for member in held if not isinstance(member, list) or any(isinstance(i, dict) for i in member[:1])]
