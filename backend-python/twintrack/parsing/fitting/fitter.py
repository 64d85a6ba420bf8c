"""Fits a value to a shape, and notes each repair that this takes."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from twintrack.errors import ParseError
from twintrack.parsing.checks import Check, Unchecked
from twintrack.parsing.fitting import packaging, scalars
from twintrack.parsing.fitting.keys import match_keys, numbered_keys, values_of
from twintrack.parsing.fitting.misfit import Misfit, Path, spell, unfit
from twintrack.parsing.fitting.shapes import ANY, Shape
from twintrack.parsing.limits import Budget, too_deep
from twintrack.parsing.prices import PRICES
from twintrack.parsing.repairs import Repair
from twintrack.parsing.values import Bare, Constructor, Cut, CutObject, Number, plain

Notes = list[tuple[str, Path]]

_OPTIONS_A_STEP = 4  # So many alternatives or choices cost one step of the budget.
_NO_CHECKS: Mapping[str, Check] = {}
_ALREADY_FITS = {("string", str), ("integer", int), ("number", int), ("boolean", bool), ("null", type(None))}
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "string": scalars.to_string,
    "integer": scalars.to_integer,
    "number": scalars.to_number,
    "boolean": scalars.to_boolean,
    "decimal": scalars.to_decimal,
    "date": scalars.to_date,
}


class Fitter:
    def __init__(
        self,
        reread: Callable[[str], Iterable[Any]],
        budget: Budget,
        checks: Mapping[str, Check] = _NO_CHECKS,
        fills_defaults: bool = False,
        by_field: bool = False,
    ) -> None:
        """`reread` gives the lists and objects that a string may hold.

        `checks` are those of the outermost object. With `by_field`, any one of its fields will do.
        """
        self._by_field = by_field
        self._reread, self._budget, self._checks, self._fills_defaults = reread, budget, checks, fills_defaults
        self._matched_keys: dict[tuple[Any, ...], dict[str, tuple[str, str]]] = {}
        self._unions: dict[tuple[int, int], tuple[Any, tuple[Any, Notes] | Misfit]] = {}

    def fit(self, value: Any, shape: Shape) -> tuple[Any, list[Repair]]:
        notes: Notes = []
        try:
            fitted = self._fit(value, shape, (), notes)
        except Misfit as misfit:
            where = f"The value at {spell(misfit.path)}" if misfit.path else "The reply"
            raise ParseError(f"{where} {misfit.problem}.", code=misfit.code) from None
        except RecursionError:
            raise too_deep() from None
        return fitted, [Repair(kind, spell(path)) for kind, path in notes[:100]]

    def _fit(self, value: Any, shape: Shape, path: Path, notes: Notes) -> Any:
        if shape.when_not_null and value is not None and not isinstance(value, str):
            shape = shape.when_not_null  # The commonest union, without the cost of trying both sides.
        if shape.check:
            return Unchecked(shape.check, packaging.filled_in(value, path))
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
        """The fit that takes the cheapest repairs; else the misfit that got furthest; None without trials."""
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
            cost = sum(PRICES[kind] for kind, _ in notes)
            if best is None or cost < best[0]:
                best = (cost, fitted, notes)
            if cost == 0:
                break
        return best[1:] if best else max(misfits, key=lambda misfit: misfit.path != path, default=None)

    def _union(self, value: Any, shape: Shape, path: Path, notes: Notes) -> Any:
        if shape.allows("null") and (value is None or (isinstance(value, Bare) and scalars.means_null(value))):
            return None
        self._budget.spend(len(shape.options) // _OPTIONS_A_STEP)
        # An object is tried as one first, since wrapping it in a list of such unions would never end.
        options = sorted(shape.options, key=lambda each: each.kind == "array") if type(value) is dict else shape.options
        trials = ((value, option) for option in options)
        if isinstance(value, dict | list):
            # Remembered, since nested unions would otherwise try each part once for every way to reach it.
            key = (id(value), id(shape))
            if key not in self._unions:
                self._unions[key] = (value, self._cheapest(trials, path) or unfit(path, "one of its types"))
            return _adopt(self._unions[key][1], notes)
        return _adopt(self._cheapest(trials, path) or unfit(path, "one of its types"), notes)

    def _scalar(self, value: Any, shape: Shape, path: Path, notes: Notes) -> Any:
        if isinstance(value, dict | list) and value not in shape.choices:
            inner = packaging.sole_content(value, path, shape.kind)
            notes.append(("unwrapped", path))
            return self._fit(inner, shape, path, notes)
        if shape.kind == "enum":
            return self._choice(value, shape, path, notes)
        if shape.kind == "number" and type(value) is Number and math.isfinite(value):
            return float(value)
        if shape.kind == "null" and scalars.means_null(value):
            notes.append(("converted", path))
            return None
        convert = _CONVERSIONS.get(shape.kind)
        if convert is None or (converted := convert(value)) is None:
            raise unfit(path, f"of the type {shape.kind}")
        is_as_written = shape.kind in ("date", "decimal") and converted == scalars.to_string(value)
        if not (is_as_written or isinstance(value, Bare)):
            notes.append(("converted", path))
        return converted

    def _choice(self, value: Any, shape: Shape, path: Path, notes: Notes) -> Any:
        if isinstance(value, str) and value in shape.texts:
            return str(value)
        self._budget.spend(len(shape.choices) // _OPTIONS_A_STEP)
        for choice in shape.choices:
            if choice == value and isinstance(choice, bool) == isinstance(value, bool):
                return choice
        spelled = scalars.to_choice(value, shape.choices)
        if len(spelled) != 1:
            raise unfit(path, f"one of {', '.join(map(str, shape.choices[:20]))}")
        notes.append(("enum_spelling", path))
        return spelled[0]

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
        for kind, readings in (
            ("double_encoded", self._lists_in),
            ("wrapped", packaging.as_items),
            ("unwrapped", packaging.held_lists),
        ):
            outcome = self._cheapest(((items, shape) for items in readings(value, shape)), path)
            if isinstance(outcome, tuple):
                notes.extend([] if isinstance(value, Bare) else [(kind, path)])
                return _adopt(outcome, notes)
            if outcome and kind == "double_encoded" and value.lstrip().startswith("["):
                raise outcome
        raise unfit(path, "a list")

    def _lists_in(self, value: Any, shape: Shape) -> Iterator[list[Any]]:
        """The lists that a string spells out."""
        for inner in self._reread(value) if isinstance(value, str) else ():
            if isinstance(inner, list):
                yield inner
                return
            if isinstance(inner, dict) and (value.startswith("<") or (shape.rest or ANY).allows("object")):
                yield from [
                    *packaging.records(inner),
                    *packaging.as_items(inner, shape),
                    *packaging.held_lists(inner, shape),
                ]

    def _object(self, value: Any, shape: Shape, path: Path, notes: Notes) -> Any:
        if isinstance(value, Constructor) and len(value.positional) == 1 and (name := shape.sole_field()):
            first = value.positional[0]
            value = first if isinstance(first, dict) else {name: first} | value
        problem = unfit(path, "an object") if not isinstance(value, dict) else None
        if problem is None and not packaging.is_envelope(value, shape):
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
        raise problem or packaging.refused_envelope(value, path)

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
            yield "unwrapped", packaging.wrapped_objects(value, shape)

    def _members(self, value: dict[str, Any], shape: Shape, path: Path, notes: Notes) -> dict[str, Any]:
        checks = shape.checks if path else self._checks or shape.checks
        if not value.keys() <= shape.fields.keys() and not shape.fields.keys() <= value.keys():
            value = self._with_keys_mended(value, shape, checks, path, notes)
        fitted = {}
        for name, member in value.items():
            if field := shape.fields.get(name):
                if not checks and (field.shape.kind, type(member)) in _ALREADY_FITS:
                    fitted[name] = member
                elif name in checks and not (name in shape.checks and field.shape.when_not_null):
                    fitted[name] = Unchecked(checks[name], packaging.filled_in(member, (path, name)))
                elif name in shape.required or not _is_droppable(member, field.shape, (path, name), notes):
                    fitted[name] = self._fit(member, field.shape, (path, name), notes)
            elif shape.rest is not None:
                fitted[name] = self._fit(member, shape.rest, (path, name), notes)
            else:
                notes.append(("dropped_key", (path, name)))
        if not (self._by_field and fitted and not path):
            self._check_whole(value, fitted, shape, path)
        if not checks:
            return fitted
        optional = () if self._by_field and isinstance(value, Cut) else checks.items()
        members = {name: Unchecked(check, None) for name, check in optional if check.is_optional} | fitted
        # In the schema's order, since one check may depend on an earlier one.
        return {name: members[name] for name in (*shape.fields, *fitted) if name in members}

    def _with_keys_mended(
        self, value: dict[str, Any], shape: Shape, checks: Mapping[str, Check], path: Path, notes: Notes
    ) -> dict[str, Any]:
        if checks and (spread := packaging.with_groups_spread(value, shape, checks)) is not value:
            value = spread
            notes.append(("unwrapped", path))
        # The items of a list mostly share their keys. Checks also look at the values.
        known = (id(shape), *value)
        if checks or known not in self._matched_keys:
            self._budget.spend(len(shape.fields))
            self._matched_keys[known] = match_keys(value, shape, checks)
        renamed = {}
        for name, (key, kind) in self._matched_keys[known].items():
            renamed[key] = name
            notes.append((kind, (path, name)))
        mended = {renamed.get(key, key): member for key, member in value.items()}
        for name in shape.required - mended.keys():
            if shape.fields[name].shape.kind == "array" and (numbered := numbered_keys(value, name, checks.get(name))):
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
        # Under a JSON Schema an inner object is valid with none of its keys, and what it holds is not the object.
        needs_a_key = shape.fields and shape.rest is None and (self._fills_defaults or not path)
        if needs_a_key and value and not any(name in shape.fields for name in value):
            raise Misfit("missing_field", path, f"has none of the keys {', '.join(shape.fields)}")
        if cut:
            # A default would stand in for a value that the model was about to give.
            absent = (field for name, field in shape.fields.items() if name not in fitted)
            invents = self._fills_defaults and any(field.has_default for field in absent)
            if invents or not fitted or shape.rest is not None:
                raise Misfit("cut_off", path, "was cut off")


def _adopt(outcome: tuple[Any, Notes] | Misfit, notes: Notes) -> Any:
    if isinstance(outcome, Misfit):
        raise outcome
    notes += outcome[1][:100]
    return outcome[0]


def _untyped(value: Any) -> Any:
    """A value for which the schema names no type. Unquoted text is read as JSON would read it."""
    if isinstance(value, Bare):
        if re.fullmatch(r"-?(?:0|[1-9]\d{0,17})(?:\.\d+)?", value):
            return scalars.to_number(value)
        return {"true": True, "false": False, "null": None}.get(value, str(value))
    if isinstance(value, dict):
        return {key: _untyped(member) for key, member in value.items()}
    return [_untyped(item) for item in value] if isinstance(value, list) else plain(value)


def _is_droppable(member: Any, shape: Shape, path: Path, notes: Notes) -> bool:
    """Whether an optional member says nothing: it was cut off, or is a null that its type does not take."""
    if isinstance(member, Cut):
        notes.append(("dropped_cut", path))
        return True
    empty = member is None or (isinstance(member, Bare) and not shape.allows("string") and scalars.means_null(member))
    may_be_choice = shape.allows("enum") and (member is not None or None in shape.choices or bool(shape.options))
    if empty and not shape.allows("null") and not may_be_choice:
        notes.append(("dropped_key", path))
        return True
    return False
