"""Nested unions, on which Pydantic's work multiplies.

Without a discriminator, Pydantic validates a value against every model of a union, in full. Four models that contain
the union again cost 4**n steps at the depth n. Where a `Literal` field shows which model is meant, the value can be
built from the inside, and each model then meets finished instances.
"""

from collections.abc import Callable, Iterator
from typing import Any

from twintrack.parsing.fitting.shapes import ANY, Shape
from twintrack.parsing.limits import LimitError

Path = tuple[str | int, ...]

_FREE_STEPS, _STEPS_A_VALUE = 2000, 30
_MOST_STEPS = 50_000  # For what cannot be built from the inside.


def multiplies(value: Any, shape: Shape, free_steps: int = _FREE_STEPS) -> bool:
    """Whether nested unions would make Pydantic's work far greater than the value's size."""
    known: dict[tuple[int, int], int] = {}

    def steps(value: Any, shape: Shape) -> int:
        if not isinstance(value, dict | list):
            return 1
        if (key := (id(value), id(shape))) not in known:
            total = 1
            for option in _tried(value, shape):
                for _, member, inner in _members(value, option):
                    total += steps(member, inner)
            known[key] = total
        return known[key]

    return steps(value, shape) > free_steps + _STEPS_A_VALUE * steps(value, ANY)


def built_from_inside(value: Any, shape: Shape, instance: Callable[[Any, dict[str, Any], Path], Any]) -> Any:
    """The value, with an instance for each object that only one class can take."""

    def build(value: Any, shape: Shape, path: Path) -> Any:
        options = [each for each in _tried(value, shape) if _has_its_tags(value, each)]
        if len(options) != 1:
            return value
        built = value.copy()
        for key, member, inner in _members(value, options[0]):
            built[key] = build(member, inner, (*path, key))
        return instance(options[0].python_class, built, path) if options[0].python_class and path else built

    built = build(value, shape, ())
    if multiplies(built, shape, _MOST_STEPS):
        raise LimitError("The reply is nested too deep for a union without a discriminator.", code="too_tangled")
    return built


def _tried(value: Any, shape: Shape) -> list[Shape]:
    """The objects or arrays that Pydantic holds this value against."""
    if shape.kind != "union":
        kind = "object" if isinstance(value, dict) else "array" if isinstance(value, list) else None
        return [shape] if kind and shape.kind in (kind, "any") else []
    options = [each for option in shape.options for each in _tried(value, option)]
    return [each for each in options if _has_its_tags(value, each)][:1] if shape.is_tagged else options


def _has_its_tags(value: Any, shape: Shape) -> bool:
    tags = ((name, field.shape.choices) for name, field in shape.fields.items() if field.shape.kind == "enum")
    return all(value[name] in choices for name, choices in tags if name in value)


def _members(value: Any, shape: Shape) -> Iterator[tuple[Any, Any, Shape]]:
    rest = ANY if shape.kind == "any" else shape.rest
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(value, dict):
            inner = shape.fields[key].shape if key in shape.fields else rest
        else:
            inner = shape.leading[key] if key < len(shape.leading) else rest
        if inner:
            yield key, member, inner
