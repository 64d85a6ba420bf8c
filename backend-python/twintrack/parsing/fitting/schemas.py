"""A caller's schema, as a Python type or a JSON Schema, compiled once. Its validator has the last word."""

import copy
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from functools import cached_property, lru_cache
from types import UnionType
from typing import Any, NoReturn, Self, TypeAlias, cast

from pydantic import BaseModel, PydanticUndefinedAnnotation, PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, SchemaError, from_json, to_json
from typing_extensions import TypeForm, TypeVar

from twintrack.errors import InputError, ParseError
from twintrack.parsing.fitting.documents import ROOT_KEY, ForReading, in_object, with_root_inlined
from twintrack.parsing.fitting.shapes import ShapeCompiler
from twintrack.parsing.repairs import path_to

T = TypeVar("T", default=Any)

# Within a union, mypy does not read `A | None` or a `Literal` as a `TypeForm`, so the public calls have overloads.
SchemaSource: TypeAlias = type[T] | TypeForm[T] | UnionType | Mapping[str, Any]

# Pydantic reads these as floats, and JSON has no such numbers.
_NOT_FINITE = re.compile(r"[:,\[]\s*+-?(?:NaN|Infinity|[\d.]++[eE]\+?\d{3}|\d{300})")
# What a validator raises when it meets a value that it was not written for, or has a bug.
_VALIDATOR_FAULTS = (TypeError, AttributeError, LookupError, ArithmeticError)


class Schema(ABC):
    fills_defaults = False
    reads_for_itself = False  # It has validators that may take what its JSON Schema does not describe.
    is_wrapped = False  # Providers take only an object, so `document` asks for the value under `ROOT_KEY`.
    context: Any = None  # For Pydantic's validators.

    def __init__(self, name: str, document: dict[str, Any], for_reading: dict[str, Any]) -> None:
        self.name, self.document = name, document
        compiler = ShapeCompiler(for_reading)
        try:
            self.shape = compiler.compile(for_reading)
        except RecursionError:
            raise InputError("The schema refers to itself without end.") from None
        self.names = compiler.names | ({ROOT_KEY} if self.is_wrapped else set())
        # A validator alone would take the year "2026" for a time stamp, and round a long decimal.
        self.needs_fitting = compiler.has_formats or self.is_wrapped

    @cached_property
    def instructions(self) -> str:
        """For a prompt."""
        return (
            "Reply with one JSON value and nothing else. It must be valid under this JSON Schema. "
            f"Give real values, not the schema itself.\n{to_json(self.document).decode()}"
        )

    def with_context(self, context: Any) -> Self:
        if context is None:
            return self
        other = copy.copy(self)
        other.context = context
        return other

    @abstractmethod
    def build(self, data: Any) -> Any:
        """The caller's value, or `ParseError`."""

    @abstractmethod
    def exact(self, text: str) -> Any:
        """The value, where it is quick to see that the text needs no repair at all. Else None."""

    def as_data(self, value: Any) -> Any:
        """One of its values as JSON data. A task's `normalize` may give a model of another type than its schema."""
        return value.model_dump(mode="json", by_alias=True) if isinstance(value, BaseModel) else self._dump(value)

    def _dump(self, value: Any) -> Any:
        return value


class _TypeSchema(Schema):
    fills_defaults = True

    def __init__(self, kind: Any) -> None:
        name = kind.__name__ if isinstance(kind, type) else "Answer"
        # A model that always writes its defaults wants them from the provider too.
        asks_for_all = getattr(kind, "model_config", {}).get("json_schema_serialization_defaults_required")
        try:
            self._adapter = adapter = TypeAdapter(kind)
            document = with_root_inlined(adapter.json_schema(mode="serialization" if asks_for_all else "validation"))
            for_reading = adapter.json_schema(schema_generator=ForReading)
        except (PydanticUserError, PydanticUndefinedAnnotation, SchemaError, TypeError) as error:
            reason = str(error).partition("\n")[0][:300]
            raise InputError(
                f"A schema is a JSON Schema dict, or a type that Pydantic can describe: {reason}"
            ) from None
        self.is_wrapped = document.get("type") != "object"
        super().__init__(name, in_object(document) if self.is_wrapped else document, for_reading)
        self.reads_for_itself = bool(re.search("'function-(before|wrap|plain)'", repr(adapter.core_schema)))

    def build(self, data: Any) -> Any:
        try:
            return self._adapter.validate_json(to_json(data), context=self.context)
        except ValidationError as error:
            first = error.errors(include_url=False, include_input=False)[0]
            raise _invalid(first["loc"], first["msg"]) from None
        except (*_VALIDATOR_FAULTS, PydanticSerializationError) as error:
            raise _invalid((), f"its validator raised {type(error).__name__}") from error

    def exact(self, text: str) -> Any:
        try:
            value = self._adapter.validate_json(text, strict=True, extra="forbid", context=self.context)
        except (ValidationError, *_VALIDATOR_FAULTS):
            return None
        return None if _NOT_FINITE.search(text) else value

    def _dump(self, value: Any) -> Any:
        return self._adapter.dump_python(value, mode="json", by_alias=True, warnings=False)


class _JsonSchema(Schema):
    def __init__(self, document: dict[str, Any]) -> None:
        import jsonschema_rs  # A caller with Python types never needs it.

        try:
            # Linear, except for look-around, which Pydantic emits for a Decimal. That may backtrack only so far.
            patterns = jsonschema_rs.FancyRegexOptions(backtrack_limit=10_000)
            self._validator = jsonschema_rs.validator_for(
                document, retriever=_refuse, pattern_options=patterns, mask="it"
            )
            super().__init__(str(document.get("title", "Answer")), document, document)
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, jsonschema_rs.ReferencingError) as error:
            reason = str(error).partition("\n")[0][:300]
            raise InputError(f"The schema is not a JSON Schema that can be used: {reason}") from None

    def build(self, data: Any) -> Any:
        if self._validator.is_valid(data):
            return data
        error = next(self._validator.iter_errors(data))
        raise _invalid(error.instance_path, error.message)

    def exact(self, text: str) -> Any:
        try:
            data = from_json(text, allow_inf_nan=False)
        except ValueError:
            return None
        is_exact = self.shape.takes_whole(data) and self._validator.is_valid(data)
        return data if is_exact and not _NOT_FINITE.search(text) else None


def _refuse(address: str) -> NoReturn:
    raise ValueError("a remote $ref is never fetched")


def _invalid(location: Any, message: str) -> ParseError:
    path = "$"
    for step in location:
        path = path_to(path, step)
    return ParseError(f"The value at {path} is not valid: {message[:300].rstrip('.')}.", code="invalid_value")


def compiled(source: SchemaSource) -> Schema:
    if isinstance(source, Mapping):
        try:
            return _for_document(to_json(source))
        except PydanticSerializationError as error:
            raise InputError(f"The schema is not JSON: {error}") from None
    if source is None or isinstance(source, str | bytes | int | float | list | BaseModel):
        raise InputError(f"A schema is a JSON Schema dict or a type, not a value of {type(source).__name__}.")
    try:
        # `A | B` equals `B | A`, though the order decides between them, so the spelling is part of the key.
        return _for_type(cast(Hashable, source), "" if isinstance(source, type) else repr(source))
    except TypeError:  # `Annotated` may hold something that cannot be hashed.
        return _TypeSchema(source)


@lru_cache(maxsize=512)
def _for_type(kind: Any, spelling: str) -> Schema:
    return _TypeSchema(kind)


@lru_cache(maxsize=128)
def _for_document(serialized: bytes) -> Schema:
    return _JsonSchema(json.loads(serialized))
