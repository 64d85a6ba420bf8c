"""A Python type as a schema, validated by Pydantic."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from pydantic import PydanticUndefinedAnnotation, PydanticUserError, TypeAdapter, ValidationError
from pydantic.json_schema import JsonSchemaMode
from pydantic_core import PydanticSerializationError, SchemaError, from_json, to_json

from twintrack.errors import InputError
from twintrack.parsing.fitting import unions
from twintrack.parsing.fitting.documents import ForProvider, ForReading, in_object, with_root_inlined
from twintrack.parsing.fitting.schema import NOT_FINITE, Schema, invalid

# What a validator raises when it meets a value that it was not written for, or has a bug.
_VALIDATOR_FAULTS = (TypeError, AttributeError, LookupError, ArithmeticError)


class TypeSchema(Schema):
    fills_defaults = True

    def __init__(self, kind: Any) -> None:
        name = kind.__name__ if isinstance(kind, type) else "Answer"
        # A model that always writes its defaults wants them from the provider too.
        asks_for_all = getattr(kind, "model_config", {}).get("json_schema_serialization_defaults_required")
        try:
            self._adapter = adapter = TypeAdapter(kind)
            mode: JsonSchemaMode = "serialization" if asks_for_all else "validation"
            document = with_root_inlined(adapter.json_schema(mode=mode, schema_generator=ForProvider))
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
        if self._has_rivals and unions.multiplies(data, self.shape):
            inner = unions.built_from_inside(data, self.shape, self._instance)
            return self._validated(partial(self._adapter.validate_python, inner, strict=False), ())
        return self._validated(lambda context: self._adapter.validate_json(to_json(data), context=context), ())

    def _instance(self, kind: Any, fields: dict[str, Any], path: unions.Path) -> Any:
        return self._validated(partial(_adapter_of(kind).validate_python, fields, strict=False), path)

    def _validated(self, validate: Callable[..., Any], path: unions.Path) -> Any:
        try:
            return validate(context=self.context)
        except ValidationError as error:
            errors = error.errors(include_url=False, include_input=False, include_context=False)
            # In a union, the branches of another type say least.
            first = next((each for each in errors if not each["type"].endswith("_type")), errors[0])
            raise invalid((*path, *first["loc"]), first["msg"]) from None
        except (*_VALIDATOR_FAULTS, PydanticSerializationError) as error:
            raise invalid(path, f"its validator raised {type(error).__name__}") from error

    def exact(self, text: str) -> Any:
        try:
            if self._has_rivals and unions.multiplies(from_json(text), self.shape):
                return None
            value = self._adapter.validate_json(text, strict=True, extra="forbid", context=self.context)
        except (ValueError, *_VALIDATOR_FAULTS):
            return None
        return None if NOT_FINITE.search(text) else value

    def _dump(self, value: Any) -> Any:
        return self._adapter.dump_python(value, mode="json", by_alias=True, warnings=False)


_adapter_of: Callable[[Any], TypeAdapter[Any]] = lru_cache(maxsize=512)(TypeAdapter)
