"""A case's JSON Schema in the forms that the peers take: a Pydantic model, and BAML source."""

import json
from functools import cache
from typing import Annotated, Any, ForwardRef, Literal, Union

from pydantic import BaseModel, ConfigDict, Field, create_model

Schema = dict[str, Any]

_ROOT = "Answer"
_PYTHON_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "null": None, None: Any}
_BAML_TYPES = {
    "string": "string",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "null": "null",
    None: "Loose",
}
_BOUNDS = {"minimum": "ge", "maximum": "le", "minItems": "min_length", "maxItems": "max_length", "pattern": "pattern"}


def model_of(schema: Schema) -> type[BaseModel]:
    return _model_of(json.dumps(schema))


@cache
def _model_of(serialized: str) -> type[BaseModel]:
    types = {name: _annotation(schema, name) for name, schema in _named(json.loads(serialized)).items()}
    types[_ROOT].model_rebuild(_types_namespace=types)
    return types[_ROOT]


def _named(schema: Schema) -> dict[str, Schema]:
    defined = schema.get("$defs", {})
    return {**defined, _ROOT: defined[_referred(schema)] if "$ref" in schema else schema}


def _referred(schema: Schema) -> str:
    return _ROOT if schema["$ref"] == "#" else schema["$ref"].rpartition("/")[2]


def _choices(schema: Schema) -> list[Schema]:
    if isinstance(schema.get("type"), list):
        return [schema | {"type": kind} for kind in schema["type"]]
    return schema.get("anyOf") or schema.get("oneOf") or []


def _literals(schema: Schema) -> list[Any]:
    return [schema["const"]] if "const" in schema else schema.get("enum", [])


def _map_values(schema: Schema) -> Schema:
    values = schema.get("additionalProperties")
    return values if isinstance(values, dict) else {}


def _annotation(schema: Schema, name: str) -> Any:
    bounds = {ours: schema[theirs] for theirs, ours in _BOUNDS.items() if theirs in schema}
    return Annotated[_bare_annotation(schema, name), Field(**bounds)] if bounds else _bare_annotation(schema, name)


def _bare_annotation(schema: Schema, name: str) -> Any:
    if "$ref" in schema:
        return ForwardRef(_referred(schema))
    if literals := _literals(schema):
        return Literal[*literals]
    if choices := _choices(schema):
        return Union[*(_annotation(choice, name) for choice in choices)]
    if "properties" in schema:
        return _model(schema, name)
    if places := schema.get("prefixItems"):
        return tuple[*(_annotation(item, name) for item in places)]
    if schema.get("type") == "array":
        return list[_annotation(schema.get("items", {}), name)]
    if schema.get("type") == "object":
        return dict[str, _annotation(_map_values(schema), name)]
    return _PYTHON_TYPES[schema.get("type")]


def _model(schema: Schema, name: str) -> type[BaseModel]:
    fields = {}
    for key, member in schema["properties"].items():
        annotation = _annotation(member, f"{name}{key.title()}")
        if key in schema.get("required", ()):
            fields[key] = (annotation, ...)
        else:
            default = member.get("default")
            fields[key] = (Union[annotation, None] if default is None else annotation, default)  # noqa: UP007
    extra = "allow" if schema.get("additionalProperties") else "ignore"
    return create_model(name, __config__=ConfigDict(extra=extra), **fields)


class BamlSource:
    """The declarations of a schema, and of a function `Read` that returns it."""

    def __init__(self, schema: Schema) -> None:
        self._declarations = ["type Loose = int | float | bool | string | null | Loose[] | map<string, Loose>"]
        self._keys: dict[str, str] = {}
        self._required: set[str] = set()
        for name, each in _named(schema).items():
            if (declared := self._type(each, name)) != name:
                self._declarations.append(f"type {name} = {declared}")

    def text(self) -> str:
        # A function must name a client. Only its parser is used, so nothing is sent.
        client = 'client<llm> Unused {\n provider openai-generic\n options {\n base_url "http://127.0.0.1"\n }\n}'
        function = f'function Read() -> {_ROOT} {{\n client Unused\n prompt #"{{{{ ctx.output_format }}}}"#\n}}'
        return "\n".join([*self._declarations, client, function])

    def restored(self, value: Any) -> Any:
        """With the schema's own keys, and without the null that BAML gives for an absent optional field."""
        if isinstance(value, list):
            return [self.restored(item) for item in value]
        if not isinstance(value, dict):
            return value
        kept = (name for name in value if value[name] is not None or name in self._required or name not in self._keys)
        return {self._keys.get(name, name): self.restored(value[name]) for name in kept}

    def _type(self, schema: Schema, name: str) -> str:
        if "$ref" in schema:
            return _referred(schema)
        if literals := _literals(schema):
            return f"({' | '.join(json.dumps(literal, ensure_ascii=False) for literal in literals)})"
        if choices := _choices(schema):
            return self._union(choices, name)
        if "properties" in schema:
            return self._class(schema, name)
        if schema.get("type") == "array":  # BAML has no tuples; the Pydantic model checks them afterwards.
            return f"{self._union(schema.get('prefixItems') or [schema.get('items', {})], f'{name}Item')}[]"
        if schema.get("type") == "object":
            return f"map<string, {self._type(_map_values(schema), f'{name}Value')}>"
        return _BAML_TYPES[schema.get("type")]

    def _union(self, choices: list[Schema], name: str) -> str:
        members = dict.fromkeys(self._type(choice, f"{name}Choice{index}") for index, choice in enumerate(choices))
        return f"({' | '.join(members)})"

    def _class(self, schema: Schema, name: str) -> str:
        lines = []
        for index, (key, member) in enumerate(schema["properties"].items()):
            field = f"field_{key.encode().hex()}"  # A key may be a keyword of BAML's, or not ASCII.
            self._keys[field] = key
            declared = self._type(member, f"{name}Field{index}")
            if key in schema.get("required", ()):
                self._required.add(field)
            else:
                declared += " | null"
            lines.append(f'{field} {declared} @alias("{key}")')
        self._declarations.append("\n".join([f"class {name} {{", *lines, "}"]))
        return name
