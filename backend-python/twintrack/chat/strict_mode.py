"""A schema as OpenAI's `response_format`, in strict mode where that mode can hold all of it."""

import re
from typing import Any
from weakref import WeakKeyDictionary

from cachetools import cached

from twintrack.parsing.fitting.schema import Schema

# From OpenAI's guide to structured outputs. Any other keyword gets the whole request rejected.
_KEYWORDS = {
    *("type", "enum", "const", "anyOf", "$ref", "$defs", "definitions", "title", "description"),
    *("properties", "required", "additionalProperties", "items", "minItems", "maxItems", "pattern", "format"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
_FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
_ANNOTATIONS = {"default", "examples", "deprecated", "readOnly", "writeOnly", "$schema", "$comment"}
_LOOK_AROUND = re.compile(r"\(\?<?[=!]")
_DEFINITION = re.compile(r"#(?:/(?:\$defs|definitions)/[^/]+)?")


class _NotStrictError(Exception):
    pass


@cached(WeakKeyDictionary(), key=lambda schema: schema)  # Weak, since a schema may hold megabytes.
def json_schema_format(schema: Schema) -> dict[str, Any]:
    """Strict mode is never forced: it would make a model invent the optional values, or hide a constraint from it."""
    try:
        document, strict = _strict(schema.document), schema.document.get("type") == "object"
    except _NotStrictError:
        document, strict = schema.document, False
    name = re.sub(r"[^A-Za-z0-9_-]", "_", schema.name)[:64] or "Answer"
    return {"type": "json_schema", "json_schema": {"name": name, "schema": document, "strict": strict}}


def _strict(schema: Any) -> dict[str, Any]:
    if not _can_be_strict(schema):
        raise _NotStrictError
    strict = {key: value for key, value in schema.items() if key not in _ANNOTATIONS}
    if "properties" in schema:
        strict["additionalProperties"] = False
    for key in schema.keys() & {"properties", "$defs", "definitions"}:
        strict[key] = {name: _strict(member) for name, member in schema[key].items()}
    if "anyOf" in schema:
        strict["anyOf"] = [_strict(option) for option in schema["anyOf"]]
    if "items" in schema:
        strict["items"] = _strict(schema["items"])
    if "$ref" in strict and len(strict) > 1:
        strict["anyOf"] = [{"$ref": strict.pop("$ref")}]  # A reference may have no sibling, not even a description.
    return strict


def _can_be_strict(schema: Any) -> bool:
    if not isinstance(schema, dict) or not schema.keys() & {"type", "$ref", "anyOf", "enum", "const"}:
        return False
    if schema.keys() - _KEYWORDS - _ANNOTATIONS or schema.get("format", "date") not in _FORMATS:
        return False
    if _LOOK_AROUND.search(str(schema.get("pattern"))) or not _DEFINITION.fullmatch(str(schema.get("$ref", "#"))):
        return False
    kinds = schema.get("type", ())
    if "object" not in kinds and "properties" not in schema:
        return "items" in schema or "array" not in kinds
    names = set(schema.get("properties", ()))
    return bool(names) and not schema.get("additionalProperties") and set(schema.get("required", ())) == names
