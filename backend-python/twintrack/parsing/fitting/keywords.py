"""JSON Schema's keywords: the parts of a schema, and what a person got wrong in one."""

import difflib
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from twintrack.errors import InputError
from twintrack.parsing.fitting.shapes import resolve
from twintrack.parsing.repairs import path_of, path_to

_HOLD_SCHEMAS = {
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "items", "prefixItems", "additionalItems", "contains"),
    *("additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties", "contentSchema"),
}
_NAME_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}
_OTHERS = {
    *("$schema", "$id", "id", "$ref", "$anchor", "$dynamicRef", "$dynamicAnchor", "$recursiveRef", "$recursiveAnchor"),
    *("$vocabulary", "$comment", "type", "enum", "const", "required", "dependentRequired", "pattern", "format"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"),
    *("minItems", "maxItems", "uniqueItems", "minContains", "maxContains", "minProperties", "maxProperties"),
    *("title", "description", "default", "examples", "example", "deprecated", "readOnly", "writeOnly"),
    *("contentEncoding", "contentMediaType", "discriminator"),
}
_KEYWORDS = sorted({*_HOLD_SCHEMAS, *_NAME_SCHEMAS, *_OTHERS})
_TYPES = "string, number, integer, boolean, array, object or null"
_MOST_WARNINGS = 10


def parts_of(document: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Every schema within the document, once, with its path."""
    waiting: list[tuple[str, Any]] = [("$", document)]
    seen = set()
    for path, part in waiting:
        if isinstance(part, dict) and id(part) not in seen:
            seen.add(id(part))
            yield path, part
            waiting += _children(path[-200:], part)
            with suppress(InputError, LookupError, ValueError, TypeError, AttributeError):
                waiting.append((part["$ref"], resolve(document, part["$ref"])))  # It may point to any key.


def _children(path: str, schema: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, held in schema.items():
        if key in _NAME_SCHEMAS and isinstance(held, dict):
            yield from ((path_to(f"{path}.{key}", name), each) for name, each in held.items())
        elif key in _HOLD_SCHEMAS and isinstance(held, list):
            yield from ((f"{path}.{key}[{index}]", each) for index, each in enumerate(held))
        elif key in _HOLD_SCHEMAS:
            yield f"{path}.{key}", held


def unknown_keywords(document: dict[str, Any]) -> list[str]:
    """A validator ignores these, so a misspelled `required` lets anything through."""
    warnings: list[str] = []
    for path, part in parts_of(document):
        unknown = [key for key in part if key not in _KEYWORDS and not key.startswith("x-")]
        for key in unknown[: _MOST_WARNINGS - len(warnings)]:
            close = difflib.get_close_matches(key[:40], _KEYWORDS, n=1)
            ending = f"; did you mean {close[0]}?" if close else "."
            warnings.append(f"In the schema, {path_to(path, key)} is no keyword and is ignored{ending}")
    return warnings


def mistake(location: Sequence[str | int], given: Any, message: str) -> str:
    """The meta-schema's own complaint speaks of alternatives that the user never wrote."""
    path, shown = path_of(location), json.dumps(given, ensure_ascii=False)[:60]
    if list(location[-1:]) == ["type"] and list(location[-2:-1]) != ["properties"]:
        return f"at {path}, {shown} is not a type; use {_TYPES}"
    if "anyOf" in message or '"boolean", "object"' in message:
        return f'at {path}, {shown} is not a schema; write one such as {{"type": "string"}}'
    return f"at {path}, {shown}{message.removeprefix('it')[:200]}"
