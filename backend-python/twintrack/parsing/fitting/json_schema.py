"""A JSON Schema as a schema, validated by jsonschema-rs. It may come from a stranger, so its cost is bounded."""

import datetime
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NoReturn

import jsonschema_rs
from pydantic_core import from_json, to_json

from twintrack.errors import InputError, ParseError
from twintrack.parsing.fitting.keywords import mistake, parts_of
from twintrack.parsing.fitting.schema import NOT_FINITE, Schema, invalid
from twintrack.parsing.fitting.shapes import ShapeCompiler

MOST_PATTERN_BYTES = 32 << 20

# A pattern is compiled to an automaton, and a short one such as [\p{L} ]{1,100} takes 6 MB.
_PATTERN_SIZES = (32 << 10, 256 << 10, 1 << 20, 10 << 20)
# Look-around, back-references and possessive repeats each split a pattern into further automata.
_COMPILED_APART = re.compile(r"\(\?<?[=!>(]|\\[1-9kbBGK]|[+*?}]\+")
_SECONDS_FOR_OTHERS = 0.005  # The compiler holds the GIL, so other threads get a turn before each large try.
_BYTES_A_CHARACTER = 100  # Of the document, as Python objects, shapes and a validator.
_UNKNOWN_WAYS = 100
_CHOICES_A_WAY = 20
_MOST_WORK_TO_EXPLAIN = 5_000_000


def _reads(parse: Callable[[str], object], sign: str) -> Callable[[str], bool]:
    def is_valid(text: str) -> bool:
        with suppress(ValueError):
            return sign in text and parse(text.upper()) is not None
        return False

    return is_valid


# The validator enforces date, email, uri, uuid, ipv4 and ipv6 itself. A time needs no zone, as in Pydantic.
_FORMATS = {"date-time": _reads(datetime.datetime.fromisoformat, ":"), "time": _reads(datetime.time.fromisoformat, ":")}
_FORMATS |= dict.fromkeys(
    ("duration", "hostname", "idn-hostname", "idn-email", "iri", "iri-reference", "uri-reference", "uri-template"),
    lambda _: True,
)
_FORMATS |= dict.fromkeys(("json-pointer", "relative-json-pointer", "regex"), lambda _: True)


class JsonSchema(Schema):
    def __init__(self, document: dict[str, Any], length: int) -> None:
        parts = list(parts_of(document))
        self.weight = length * _BYTES_A_CHARACTER + _size_of_patterns(parts)
        try:
            self._validator = _validator(document, _PATTERN_SIZES[-1])
            super().__init__(str(document.get("title", "Answer")), document, document)
        except InputError:
            raise
        except jsonschema_rs.ValidationError as error:
            reason = (
                mistake(error.instance_path, error.instance, error.message) if error.instance_path else error.message
            )
            raise _unusable(reason) from None
        except (ValueError, LookupError, TypeError, AttributeError, jsonschema_rs.ReferencingError) as error:
            raise _unusable(str(error)) from None
        compiler = ShapeCompiler(document)
        self.most_ways = max(_ways(part, compiler) for _, part in parts)

    def build(self, data: Any) -> Any:
        if self._validator.is_valid(data):
            return data
        # To explain a failure, the validator follows every alternative at every depth, and copies the value each time.
        if self.most_ways ** _depth(data) * len(to_json(data)) <= _MOST_WORK_TO_EXPLAIN:
            try:
                self._validator.validate(data)
            except jsonschema_rs.ValidationError as error:
                raise invalid(error.instance_path, error.message) from None
        raise ParseError("A value in the reply breaks a constraint of the schema.", code="invalid_value")

    def is_valid(self, data: Any) -> bool:
        return self._validator.is_valid(data)

    def exact(self, text: str) -> Any:
        try:
            data = from_json(text, allow_inf_nan=False)
        except ValueError:
            return None
        is_exact = self.shape.takes_whole(data) and self._validator.is_valid(data)
        return data if is_exact and not NOT_FINITE.search(text) else None


def _validator(document: dict[str, Any], pattern_size: int) -> jsonschema_rs.Validator:
    # Linear, except for look-around, which Pydantic emits for a Decimal. That may backtrack only so far.
    patterns = jsonschema_rs.FancyRegexOptions(backtrack_limit=10_000, size_limit=pattern_size, dfa_size_limit=1 << 16)
    return jsonschema_rs.validator_for(
        document, retriever=_refuse, pattern_options=patterns, mask="it", validate_formats=True, formats=_FORMATS
    )


def _refuse(address: str) -> NoReturn:
    raise ValueError("a remote $ref is never fetched")


def _unusable(reason: str) -> InputError:
    first_line = reason.partition("\n")[0][:400].rstrip(".")
    return InputError(f"The schema is not a JSON Schema that can be used: {first_line}.")


def _size_of_patterns(parts: Iterable[tuple[str, dict[str, Any]]]) -> int:
    room = MOST_PATTERN_BYTES
    for path, part in parts:
        keyed = part.get("patternProperties")
        for pattern in (part.get("pattern"), *(keyed if isinstance(keyed, dict) else ())):
            room -= _size_of(pattern, f"{path}.pattern", room) if isinstance(pattern, str) else 0
    return MOST_PATTERN_BYTES - room


def _size_of(pattern: str, path: str, room: int) -> int:
    """The least limit under which it compiles. A try stops at its limit, so a refusal is quick."""
    automata = 1 + len(_COMPILED_APART.findall(pattern))
    for size in _PATTERN_SIZES:
        if size * automata > room:
            raise InputError(
                f"The schema's patterns take more than the limit of {MOST_PATTERN_BYTES >> 20} MB. "
                "In place of a count such as {1,100}, use + with minLength and maxLength."
            )
        if size > _PATTERN_SIZES[1]:
            time.sleep(_SECONDS_FOR_OTHERS)
        with suppress(ValueError):
            _validator({"pattern": pattern}, size)
            return size * automata
    raise _unusable(f"at {path}, {pattern[:60]!r} is no regular expression, or repeats too much")


def _ways(part: dict[str, Any], compiler: ShapeCompiler) -> int:
    """About how many subschemas the validator may try on one value."""
    if part.keys() & {"$dynamicRef", "$recursiveRef"}:
        return _UNKNOWN_WAYS
    try:
        beside = sum(len(part.get(key) or ()) for key in ("patternProperties", "dependentSchemas", "dependencies"))
        return (
            compiler.ways_through(part) + beside + len(part.get("enum") or ()) // _CHOICES_A_WAY + ("contains" in part)
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return _UNKNOWN_WAYS  # A reference that only the validator follows, or a part that it never reads.


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level:
        held = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        depth, level = depth + 1, [member for members in held for member in members]
    return depth
