"""A JSON Schema, compiled to the little that fitting needs. Constraints are left to the validator."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any
from urllib.parse import unquote

from twintrack.errors import InputError
from twintrack.parsing.checks import Check
from twintrack.parsing.words import fold

OTHER_NAMES, DECIMAL, PYTHON_CLASS, CHECK = "x-other-names", "x-decimal", "x-python-class", "x-check"
_MOST_WAYS = 10_000
_TO_LOOK_AT = {dict, list, float}
_IMPLIED_TYPES = {"properties": "object", "additionalProperties": "object", "items": "array", "prefixItems": "array"}


@dataclass(slots=True, eq=False)
class Shape:
    kind: str = "any"  # A JSON type, "any", "enum", "union", "date" or "decimal".
    choices: list[Any] = field(default_factory=list)
    options: list["Shape"] = field(default_factory=list)
    when_not_null: "Shape | None" = None  # The X of a union that is X or null.
    leading: list["Shape"] = field(default_factory=list)  # A tuple's items.
    rest: "Shape | None" = None  # Further items or members. None: further members are dropped.
    fields: dict[str, "Field"] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)  # From a folded key to its field.
    required: frozenset[str] = frozenset()
    texts: frozenset[str] = frozenset()  # The choices that are strings.
    python_class: Any = None  # Of an object.
    check: Check | None = None  # Of a checked field.
    checks: dict[str, Check] = field(default_factory=dict)  # Of an object's fields, be they nullable or not.
    is_tagged: bool = False  # A union with a discriminator.

    def allows(self, kind: str) -> bool:
        own = "string" if self.kind == "date" else self.kind
        return own in (kind, "any") or any(option.allows(kind) for option in self.options)

    def takes_whole(self, value: Any) -> bool:
        """Whether a valid value plainly needs no repair: no key to drop, no 3.0 for an integer."""
        shape = self.when_not_null or self
        if type(value) is dict and shape.kind == "object":
            for name, member in value.items():
                inner = shape.fields[name].shape if name in shape.fields else shape.rest
                if inner is None or (type(member) in _TO_LOOK_AT and not inner.takes_whole(member)):
                    return False
            return True
        if type(value) is list and shape.kind == "array" and shape.rest and not shape.leading:
            return all(shape.rest.takes_whole(item) for item in value if type(item) in _TO_LOOK_AT)
        return shape.kind == "any" or (type(value) is float and shape.kind == "number")

    def sole_field(self) -> str | None:
        """The one field that a value without a key could be meant for."""
        names = list(self.required or self.fields)
        return names[0] if len(names) == 1 else None

    def sole_list_field(self) -> str | None:
        name = self.sole_field()
        return name if name and self.fields[name].shape.allows("array") else None

    def names_keys(self) -> bool:
        if self.kind == "array":
            return bool(self.rest and self.rest.fields)
        return bool(self.fields) or any(option.names_keys() for option in self.options)


@dataclass(slots=True)
class Field:
    shape: Shape
    has_default: bool


ANY = Shape()


class ShapeCompiler:
    def __init__(self, root: Mapping[str, Any]) -> None:
        self._root = root
        self._shapes: dict[int, tuple[Any, Shape]] = {}
        self._ways: dict[int, tuple[Any, int]] = {}
        self._flat: dict[int, tuple[Any, dict[str, Any]]] = {}
        self.names: set[str] = set()  # Every field's folded names, at any depth.
        self.has_formats = False  # There is a date or a decimal, at any depth.
        self.checks: list[Check] = []  # At any depth.
        self._untagged: list[Shape] = []

    @property
    def has_rivals(self) -> bool:
        """Whether some union would try one object or list in several ways."""
        return any(
            sum(each.allows(kind) for each in union.options) > 1
            for union in self._untagged
            for kind in ("object", "array")
        )

    def compile(self, schema: Any) -> Shape:
        if not isinstance(schema, Mapping):
            return ANY
        if id(schema) not in self._shapes:
            # Noted before it is filled, so that a schema may contain itself; and kept, so that its id stays its own.
            if self.ways_through(schema) > _MOST_WAYS:
                raise InputError(f"The schema's references multiply into more than {_MOST_WAYS:,} alternatives.")
            shape = Shape()
            self._shapes[id(schema)] = (schema, shape)
            self._fill(shape, self._flatten(schema))
            if len(shape.options) == 2 and shape.options[1].kind == "null":
                shape.when_not_null = shape.options[0]
        return self._shapes[id(schema)][1]

    def ways_through(self, schema: Any) -> int:
        """How many schemas apply to one value. Forty lines that each refer twice to the next make it 2**40."""
        if not isinstance(schema, Mapping):
            return 0
        if id(schema) not in self._ways:
            parts = [part for key in ("allOf", "anyOf", "oneOf") for part in schema.get(key, [])]
            parts += [schema.get(key) for key in ("not", "if", "then", "else")]
            parts += [resolve(self._root, schema["$ref"])] if "$ref" in schema else []
            self._ways[id(schema)] = (schema, 1 + sum(map(self.ways_through, parts)))
        return self._ways[id(schema)][1]

    def _flatten(self, schema: Any) -> dict[str, Any]:
        """One schema for a `$ref`, an `allOf` and the keywords beside them."""
        if not isinstance(schema, Mapping):
            return {}
        if id(schema) not in self._flat:
            parts = [resolve(self._root, schema["$ref"])] if "$ref" in schema else []
            own = {key: value for key, value in schema.items() if key not in ("$ref", "allOf")}
            self._flat[id(schema)] = (
                schema,
                reduce(_merge, [*map(self._flatten, [*parts, *schema.get("allOf", [])]), own]),
            )
        return self._flat[id(schema)][1]

    def _fill(self, shape: Shape, schema: dict[str, Any]) -> None:
        kind = schema.get("type") or next((_IMPLIED_TYPES[key] for key in _IMPLIED_TYPES if key in schema), "any")
        if isinstance(check := schema.get(CHECK), Check):
            shape.kind, shape.check = kind, check
            self.checks.append(check)
        elif "const" in schema or "enum" in schema:
            shape.kind, shape.choices = "enum", [schema["const"]] if "const" in schema else list(schema["enum"])
            shape.texts = frozenset(choice for choice in shape.choices if isinstance(choice, str))
        elif options := schema.get("anyOf") or schema.get("oneOf"):
            shared = {key: schema[key] for key in ("type", "required", *_IMPLIED_TYPES) if key in schema}
            merged = (_merge(shared, self._flatten(option)) if shared else option for option in options)
            shape.kind, shape.options = "union", [self.compile(option) for option in merged]
            shape.is_tagged = "discriminator" in schema
            self._untagged += [] if shape.is_tagged else [shape]
        elif isinstance(kind, list):
            shape.kind, shape.options = "union", [self.compile(schema | {"type": each}) for each in kind]
        elif kind == "string" and (DECIMAL in schema or schema.get("format") in ("date", "date-time")):
            shape.kind, self.has_formats = "decimal" if DECIMAL in schema else "date", True
        else:
            shape.kind = kind
            if kind == "array":
                self._fill_array(shape, schema)
            elif kind == "object":
                self._fill_object(shape, schema)

    def _fill_array(self, shape: Shape, schema: dict[str, Any]) -> None:
        items = schema.get("items")
        leading = items if isinstance(items, list) else schema.get("prefixItems", [])
        shape.leading, shape.rest = [self.compile(item) for item in leading], self.compile(items)

    def _fill_object(self, shape: Shape, schema: dict[str, Any]) -> None:
        shape.required, shape.python_class = frozenset(schema.get("required", [])), schema.get(PYTHON_CLASS)
        branches = [schema.get("then"), schema.get("else"), *schema.get("dependentSchemas", {}).values()]
        conditional = [name for branch in branches for name in _properties(self._flatten(branch))]
        conditional += [*schema.get("dependentSchemas", ())]
        properties = _properties(schema)
        for name in [*properties, *conditional, *sorted(shape.required)]:
            member = properties.get(name)
            details = member if isinstance(member, Mapping) else {}
            shape.fields[name] = Field(self.compile(member), details.get("default") is not None)
            for spelling in (name, *details.get(OTHER_NAMES, [])):
                shape.spellings.setdefault(fold(spelling), name)
            self._name_check(shape, name)
        self.names.update(shape.spellings)
        additional = schema.get("additionalProperties", schema.get("unevaluatedProperties"))
        if patterns := list(schema.get("patternProperties", {}).values()):
            shape.rest = self.compile(patterns[0]) if len(patterns) == 1 and not additional else ANY
        elif additional or additional == {} or (additional is None and "properties" not in schema):
            shape.rest = self.compile(additional)

    def _name_check(self, shape: Shape, name: str) -> None:
        member = shape.fields[name].shape
        if check := (checked := member.when_not_null or member).check:
            checked.check = shape.checks[name] = check.named(name)
            self.checks.append(checked.check)
            shape.required -= {name} if check.is_optional else set()


def resolve(root: Any, reference: str) -> Any:
    if reference != "#" and not reference.startswith("#/"):
        raise InputError(f"The schema's $ref {reference!r} is not a path within it, and nothing is ever fetched.")
    target = root
    for step in unquote(reference).split("/")[1:]:
        target = target[int(step) if isinstance(target, list) else step.replace("~1", "/").replace("~0", "~")]
    return target


def _properties(schema: Mapping[str, Any]) -> dict[str, Any]:
    return dict(schema.get("properties", {}))


def _merge(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    merged = first | second
    if "properties" in first and "properties" in second:
        merged["properties"] = _properties(first) | _properties(second)
    if "required" in first and "required" in second:
        merged["required"] = sorted({*first["required"], *second["required"]})
    return merged
