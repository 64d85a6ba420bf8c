"""A document that is valid under its JSON Schema is never altered or refused. It only loses its unnamed keys."""

from typing import Any

from twintrack.errors import ParseError
from twintrack.parsing.fitting import packaging
from twintrack.parsing.fitting.fitter import Fitter
from twintrack.parsing.fitting.schema import Schema
from twintrack.parsing.fitting.shapes import Shape
from twintrack.parsing.limits import LimitError
from twintrack.parsing.repairs import Repair, path_to
from twintrack.parsing.values import plain


def is_answer(document: Any, schema: Schema) -> bool:
    """A schema with `properties` asks for an object, though it has no `type`. An error's body is no answer."""
    if schema.shape.kind != "object":
        return schema.is_valid(document)
    return (
        isinstance(document, dict) and schema.is_valid(document) and not packaging.is_envelope(document, schema.shape)
    )


def kept(written: Any, schema: Schema, fitter: Fitter) -> tuple[Any, list[Repair]]:
    """One that would lose all its keys stays whole, since `{}` would say that the model found nothing."""
    document, dropped = plain(written), list[Repair]()
    pruned = _pruned(document, schema.shape, "$", dropped)
    try:
        data, repairs = fitter.fit(written, schema.shape)
    except LimitError:
        raise
    except ParseError:
        pass
    else:
        kinds = {each.kind for each in repairs}
        # What would be dropped may be a field under another spelling, or a wrapper around the whole answer.
        is_respelled = kinds & {"key_spelling", "key_synonym"} and "unwrapped" not in kinds
        is_rescue = dropped and (is_respelled or Repair("unwrapped") in repairs)
        if (is_rescue or (kinds and kinds <= {"dropped_key", "converted"}) or data == document) and schema.is_valid(
            data
        ):
            return data, repairs
    return (pruned, dropped) if pruned and schema.is_valid(pruned) else (document, [])


def _pruned(value: Any, shape: Shape | None, path: str, dropped: list[Repair]) -> Any:
    shape = shape and (shape.when_not_null or shape)
    if shape and shape.kind == "array" and isinstance(value, list):
        shapes = [*shape.leading, *[shape.rest] * len(value)]
        return [_pruned(item, shapes[index], path_to(path, index), dropped) for index, item in enumerate(value)]
    if not (shape and shape.kind == "object" and isinstance(value, dict)):
        return value
    named = {key: shape.fields[key].shape if key in shape.fields else shape.rest for key in value}
    dropped += [Repair("dropped_key", path_to(path, key)) for key in value if not named[key]]
    return {key: _pruned(value[key], named[key], path_to(path, key), dropped) for key in value if named[key]}
