"""A JSON Schema with each of its parts changed."""

from collections.abc import Callable
from typing import Any

Part = dict[str, Any]

_ONE = ("items", "additionalProperties")
_SEVERAL = ("anyOf", "oneOf", "allOf", "prefixItems")
_NAMED = ("properties", "$defs", "definitions")


def rewritten(schema: Any, change: Callable[[Part], Part]) -> Any:
    """`change` gets each part after the parts inside it."""
    if not isinstance(schema, dict):
        return schema
    inner = {key: rewritten(schema[key], change) for key in _ONE if key in schema}
    inner |= {key: [rewritten(each, change) for each in schema[key]] for key in _SEVERAL if key in schema}
    inner |= {key: {n: rewritten(each, change) for n, each in schema[key].items()} for key in _NAMED if key in schema}
    return change(schema | inner)


def or_null(part: Any) -> Any:
    """A constant stays as it is, since it tells a union's alternatives apart."""
    if not isinstance(part, dict) or "const" in part or {"type": "null"} in part.get("anyOf", ()):
        return part
    outer = {key: part[key] for key in part if key in ("description", "default", "x-other-names")}
    return {"anyOf": [{key: part[key] for key in part if key not in outer}, {"type": "null"}], **outer}


def with_every_key(part: Part, are_all_nullable: bool = False) -> Part:
    """A small model leaves out what it need not give, though it knows it. So it must give each key, if only as null."""
    if not part.get("properties"):
        return part
    stays = () if are_all_nullable else part.get("required", ())
    members = {name: each if name in stays else or_null(each) for name, each in part["properties"].items()}
    return part | {"properties": members, "required": [*members]}
