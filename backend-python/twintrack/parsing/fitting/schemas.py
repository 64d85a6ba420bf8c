"""A caller's schema, as a Pydantic model or a JSON Schema, compiled once. Its validator has the last word."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any, NoReturn

from pydantic import BaseModel, PydanticUserError, ValidationError
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import PydanticSerializationError, core_schema, from_json, to_json

from twintrack.errors import InputError, ParseError
from twintrack.parsing.fitting.shapes import OTHER_NAMES, ShapeCompiler
from twintrack.parsing.repairs import path_to

SchemaSource = type[BaseModel] | Mapping[str, Any]

# Pydantic reads these as floats, and JSON has no such numbers.
_NOT_FINITE = re.compile(r"[:,\[]\s*+-?(?:NaN|Infinity|[\d.]++[eE]\+?\d{3}|\d{300})")


class Schema(ABC):
    is_model = False
    reads_for_itself = False  # It has validators that may take what its JSON Schema does not describe.

    def __init__(self, name: str, document: dict[str, Any], for_reading: dict[str, Any]) -> None:
        self.name, self.document = name, document
        compiler = ShapeCompiler(for_reading)
        try:
            self.shape = compiler.compile(for_reading)
        except RecursionError:
            raise InputError("The schema refers to itself without end.") from None
        self.names = compiler.names

    @cached_property
    def instructions(self) -> str:
        """For a prompt."""
        return (
            "Reply with one JSON value and nothing else. It must be valid under this JSON Schema. "
            f"Give real values, not the schema itself.\n{to_json(self.document).decode()}"
        )

    @abstractmethod
    def build(self, data: Any) -> Any:
        """The caller's value, or `ParseError`."""

    @abstractmethod
    def exact(self, text: str) -> Any:
        """The value, where it is quick to see that the text needs no liberty at all. Else None."""


class _ModelSchema(Schema):
    is_model = True

    def __init__(self, model: type[BaseModel]) -> None:
        self._model = model
        # A model that always writes its defaults wants them from the provider too.
        asks_for_all = model.model_config.get("json_schema_serialization_defaults_required")
        try:
            document = model.model_json_schema(mode="serialization" if asks_for_all else "validation")
            for_reading = model.model_json_schema(schema_generator=_WithOtherNames)
        except PydanticUserError as error:
            raise InputError(f"{model.__name__} has no JSON Schema: {error.message}") from None
        super().__init__(model.__name__, document, for_reading)
        self.reads_for_itself = bool(re.search("'function-(before|wrap|plain)'", repr(model.__pydantic_core_schema__)))

    def build(self, data: Any) -> Any:
        try:
            return self._model.model_validate_json(to_json(data))
        except ValidationError as error:
            first = error.errors(include_url=False, include_input=False)[0]
            raise _invalid(first["loc"], first["msg"]) from None
        except (TypeError, AttributeError, LookupError, PydanticSerializationError) as error:
            # A validator that met a type it was not written for.
            raise _invalid((), f"{type(error).__name__}: {error}") from error

    def exact(self, text: str) -> Any:
        try:
            value = self._model.model_validate_json(text, strict=True, extra="forbid")
        except (ValidationError, TypeError, AttributeError, LookupError):
            return None
        return None if _NOT_FINITE.search(text) else value


class _WithOtherNames(GenerateJsonSchema):
    """Lists a field's name and all its aliases, where JSON Schema shows only one of them."""

    def model_fields_schema(self, schema: core_schema.ModelFieldsSchema) -> dict[str, Any]:
        described = super().model_fields_schema(schema)
        for name, field in schema["fields"].items():
            alias = field.get("validation_alias", [])
            paths = [[alias]] if isinstance(alias, str) else alias
            names = [*(path[0] for path in paths if isinstance(path, list) and len(path) == 1), name]
            shown = next((each for each in names if each in described["properties"]), None)
            if shown is not None and len(names) > 1:
                described["properties"][shown][OTHER_NAMES] = names
        return described


class _JsonSchema(Schema):
    def __init__(self, document: dict[str, Any]) -> None:
        import jsonschema_rs  # A caller with Pydantic models never needs it.

        try:
            # Linear, except for look-around, which Pydantic emits for a Decimal. That may backtrack only so far.
            patterns = jsonschema_rs.FancyRegexOptions(backtrack_limit=10_000)
            self._validator = jsonschema_rs.validator_for(document, retriever=_refuse, pattern_options=patterns)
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
    if isinstance(source, type) and issubclass(source, BaseModel):
        return _for_model(source)
    if not isinstance(source, Mapping):
        raise InputError("A schema is a Pydantic model class or a JSON Schema dict.")
    try:
        return _for_document(to_json(source))
    except PydanticSerializationError as error:
        raise InputError(f"The schema is not JSON: {error}") from None


_for_model = lru_cache(maxsize=512)(_ModelSchema)


@lru_cache(maxsize=128)
def _for_document(serialized: bytes) -> Schema:
    return _JsonSchema(json.loads(serialized))
