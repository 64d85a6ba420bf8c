"""A Python type's JSON Schema, in two forms: one for the provider, and a fuller one for reading its reply."""

from collections.abc import Mapping
from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from twintrack.parsing.fitting.shapes import DECIMAL, OTHER_NAMES, PYTHON_CLASS

ROOT_KEY = "value"


def with_root_inlined(document: dict[str, Any]) -> dict[str, Any]:
    """Pydantic describes a type that contains itself as a bare `$ref`, which providers do not take for an object."""
    reference = document.get("$ref")
    if reference is None:
        return document
    own = {key: member for key, member in document.items() if key != "$ref"}
    return {**document["$defs"][reference.rpartition("/")[2]], **own}


def in_object(document: dict[str, Any]) -> dict[str, Any]:
    inner = {key: member for key, member in document.items() if key != "$defs"}
    definitions = {"$defs": document["$defs"]} if "$defs" in document else {}
    return {"type": "object", "properties": {ROOT_KEY: inner}, "required": [ROOT_KEY], **definitions}


class ForProvider(GenerateJsonSchema):
    """A checked field can tell by this class that the schema goes to a model."""


class ForReading(GenerateJsonSchema):
    """Adds what JSON Schema leaves out: all the names of a field, an object's class, and what is a `Decimal`."""

    def model_schema(self, schema: core_schema.ModelSchema) -> dict[str, Any]:
        return super().model_schema(schema) | {PYTHON_CLASS: schema["cls"]}

    def dataclass_schema(self, schema: core_schema.DataclassSchema) -> dict[str, Any]:
        return super().dataclass_schema(schema) | {PYTHON_CLASS: schema["cls"]}

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> dict[str, Any]:
        return {"type": "string", DECIMAL: True}

    def model_fields_schema(self, schema: core_schema.ModelFieldsSchema) -> dict[str, Any]:
        return _with_other_names(super().model_fields_schema(schema), schema["fields"])

    def typed_dict_schema(self, schema: core_schema.TypedDictSchema) -> dict[str, Any]:
        return _with_other_names(super().typed_dict_schema(schema), schema["fields"])

    def dataclass_args_schema(self, schema: core_schema.DataclassArgsSchema) -> dict[str, Any]:
        fields = {field["name"]: field for field in schema["fields"]}
        return _with_other_names(super().dataclass_args_schema(schema), fields)


def _with_other_names(described: dict[str, Any], fields: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    for name, field in fields.items():
        alias = field.get("validation_alias", [])
        paths = [[alias]] if isinstance(alias, str) else alias
        names = [*(path[0] for path in paths if isinstance(path, list) and len(path) == 1), name]
        shown = next((each for each in names if each in described["properties"]), None)
        if shown is not None and len(names) > 1:
            described["properties"][shown][OTHER_NAMES] = names
    return described
