"""From what a caller gives as a schema to its compiled form, which is made once."""

import json
import threading
from collections.abc import Hashable, Mapping
from functools import lru_cache
from types import UnionType
from typing import Any, TypeAlias, cast

from cachetools import LRUCache, cached
from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_json
from typing_extensions import TypeForm, TypeVar

from twintrack.errors import InputError
from twintrack.parsing.fitting.schema import Schema
from twintrack.parsing.fitting.type_schema import TypeSchema

T = TypeVar("T", default=Any)

# Within a union, mypy does not read `A | None` or a `Literal` as a `TypeForm`, so the public calls have overloads.
SchemaSource: TypeAlias = type[T] | TypeForm[T] | UnionType | Mapping[str, Any] | Schema

_MOST_BYTES_KEPT = 64 << 20
_LEAST_WEIGHT = 100_000


def compiled(source: SchemaSource) -> Schema:
    if isinstance(source, Mapping):
        try:
            return _for_document(to_json(source))
        except PydanticSerializationError as error:
            raise InputError(f"The schema is not JSON: {error}") from None
    if isinstance(source, Schema):
        return source
    if source is None or isinstance(source, str | bytes | int | float | list | BaseModel):
        raise InputError(f"A schema is a JSON Schema dict or a type, not a value of {type(source).__name__}.")
    try:
        # `A | B` equals `B | A`, though the order decides between them, so the spelling is part of the key.
        return _for_type(cast(Hashable, source), "" if isinstance(source, type) else repr(source))
    except TypeError:  # `Annotated` may hold something that cannot be hashed.
        return TypeSchema(source)


@lru_cache(maxsize=512)
def _for_type(kind: Any, spelling: str) -> Schema:
    return TypeSchema(kind)


@cached(LRUCache(_MOST_BYTES_KEPT, lambda schema: max(schema.weight, _LEAST_WEIGHT)), lock=threading.Lock())
def _for_document(serialized: bytes) -> Schema:
    from twintrack.parsing.fitting.json_schema import JsonSchema  # A caller with Python types never needs its library.

    return JsonSchema(json.loads(serialized), len(serialized))
