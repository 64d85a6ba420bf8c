"""From what a model gave to what the text supports, with the place of each value."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, time
from decimal import Decimal
from typing import Any

from twintrack.extraction.dates import dates_in
from twintrack.extraction.numbers import number_of
from twintrack.extraction.source import Source
from twintrack.parsing.fitting.scalars import means_null
from twintrack.parsing.fitting.shapes import ANY, Shape
from twintrack.parsing.repairs import Repair, path_to
from twintrack.result import Span

_NUMBERS = ("integer", "number", "decimal")


class AbsentError(Exception):
    """The text has no value for this path."""


@dataclass
class Grounded:
    data: Any
    evidence: dict[str, Span] = field(default_factory=dict)  # By path, from this value on.
    repairs: list[Repair] = field(default_factory=list)

    def adopt(self, step: str | int, part: "Grounded") -> None:
        prefix = path_to("$", step)
        self.evidence |= {prefix + path[1:]: span for path, span in part.evidence.items()}
        self.repairs += [Repair(each.kind, prefix + each.path[1:]) for each in part.repairs]


class Grounding:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._used: set[Span] = set()

    def of(self, given: Any, shape: Shape, name: str = "", rivals: tuple[str, ...] = ()) -> Grounded:
        """`name` is that of the value's field, and `rivals` those of the fields beside it."""
        if given is None:
            if shape.kind != "array" and not _is_nullable(shape):
                raise AbsentError("$")
            return Grounded([] if shape.kind == "array" else None)
        shape = _option_for(given, shape)
        if shape.check or shape.kind == "enum" or isinstance(given, bool):
            return Grounded(given)  # A judgement.
        if isinstance(given, dict):
            return self._object(given, shape)
        if isinstance(given, list):
            return self._list(given, shape, name)
        value, spans = self._found(given, shape, name)
        if not (span := self._best(spans, name, rivals)):
            raise AbsentError("$")
        is_converted = isinstance(given, str) and value != given
        return Grounded(value, {"$": span}, [Repair("converted")] * is_converted)

    def _object(self, given: dict[str, Any], shape: Shape) -> Grounded:
        whole = Grounded({})
        for name in dict.fromkeys([*given, *(each for each in shape.fields if each in shape.required)]):
            inner, member = shape.fields[name].shape if name in shape.fields else shape.rest or ANY, given.get(name)
            try:
                part = self.of(member, inner, name, tuple(each for each in shape.fields if each != name))
            except AbsentError as absent:
                if name in shape.required and not _is_nullable(inner):
                    raise AbsentError(path_to("$", name) + str(absent)[1:]) from None
                part = Grounded(
                    None, repairs=[] if means_null(member or "") and member != 0 else [Repair("not_in_text")]
                )
            if part.data is not None or _is_nullable(inner):
                whole.data[name] = part.data
            whole.adopt(name, part)
        return whole

    def _list(self, given: list[Any], shape: Shape, name: str) -> Grounded:
        whole = Grounded([])
        for index, item in enumerate(given):
            try:
                part = self.of(item, shape.leading[index] if index < len(shape.leading) else shape.rest or ANY, name)
            except AbsentError:
                if shape.leading:  # A tuple's places have their meanings.
                    raise
                whole.repairs.append(Repair("not_in_text", path_to("$", index)))
            else:
                whole.adopt(len(whole.data), part)
                whole.data.append(part.data)
        return whole

    def _found(self, given: Any, shape: Shape, name: str) -> tuple[Any, list[Span]]:
        """The value in the schema's form, and the places that have it."""
        if shape.kind == "date":
            written = dates_in(str(given), self._source.today) if self._moment_of(str(given)) is None else []
            given = written[0].days[0].isoformat() if len(written) == 1 and len({*written[0].days}) == 1 else given
            return given, self._spans_of_moment(str(given))
        if isinstance(given, str) and shape.kind not in _NUMBERS:
            return given, self._source.spans_of_string(given) or self._spans_of_moment(given)
        number = number_of(given) if isinstance(given, str) else Decimal(str(given))
        if number is None:
            return given, []
        is_whole = number == number.to_integral_value() and (shape.kind == "integer" or isinstance(given, int))
        value = f"{number:f}" if shape.kind == "decimal" else int(number) if is_whole else float(number)
        return value, self._source.spans_of_number(number, name)

    def _moment_of(self, written: str) -> datetime | None:
        with suppress(ValueError):
            return datetime.fromisoformat(written) if re.match(r"\d{4}-\d\d-\d\d", written) else None
        return None

    def _spans_of_moment(self, written: str) -> list[Span]:
        """Of a date, a time of day, or both, in ISO 8601."""
        if moment := self._moment_of(written):
            has_its_time = moment.time() == time() or self._source.spans_of_time(moment.time().replace(second=0))
            return self._source.spans_of_date(moment.date()) if has_its_time else []
        with suppress(ValueError):
            return self._source.spans_of_time(time.fromisoformat(written)) if ":" in written else []
        return []

    def _best(self, spans: list[Span], name: str, rivals: tuple[str, ...]) -> Span | None:
        """A place that the text gives to another field is none. Of the rest, one with this field's name is best."""
        names = self._source.names
        own = [span for span in spans if names(span, name)]
        own = own or [span for span in spans if not any(names(span, rival) for rival in rivals)]
        if best := next((span for span in own if span not in self._used), own[0] if own else None):
            self._used.add(best)
        return best


def _is_nullable(shape: Shape) -> bool:
    return shape.allows("null") or None in shape.choices


def _option_for(given: Any, shape: Shape) -> Shape:
    """The alternative of a union that a value is meant as."""

    def fit(option: Shape) -> float:
        if isinstance(given, dict) and option.fields:
            known = {name: member.shape for name, member in option.fields.items() if given.get(name) is not None}
            return (
                1
                + len(known)
                - 100 * any(each.choices and given[name] not in each.choices for name, each in known.items())
            )
        kinds = {dict: ("object",), list: ("array",), str: ("date", "string"), bool: ("boolean",)}
        if option.kind == "enum":
            return 2 * (given in option.choices) - 0.5
        return (
            (option.kind in kinds.get(type(given), _NUMBERS)) + (option.kind == "string") / 2 - (option.kind == "null")
        )

    return _option_for(given, max(shape.options, key=fit)) if shape.options else shape
