"""What the parser needs of a caller's schema. Its own validator has the last word."""

import copy
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

from pydantic import BaseModel
from pydantic_core import to_json

from twintrack.errors import InputError, ParseError
from twintrack.parsing.fitting.documents import ROOT_KEY
from twintrack.parsing.fitting.rewriting import rewritten, with_every_key
from twintrack.parsing.fitting.shapes import ShapeCompiler
from twintrack.parsing.limits import LimitError
from twintrack.parsing.repairs import path_of

# Pydantic reads these as floats, and JSON has no such numbers.
NOT_FINITE = re.compile(r"[:,\[]\s*+-?(?:NaN|Infinity|[\d.]++[eE]\+?\d{3}|\d{300})")
_MOST_WORK = 100_000_000


class Schema(ABC):
    fills_defaults = False
    reads_for_itself = False  # It has validators that may take what its JSON Schema does not describe.
    is_wrapped = False  # Providers take only an object, so `document` asks for the value under `ROOT_KEY`.
    context: Any = None  # For Pydantic's validators.
    weight = 0  # About the bytes that it holds.
    most_ways = 1  # How many of its parts may apply to one value.

    def __init__(self, name: str, document: dict[str, Any], for_reading: dict[str, Any]) -> None:
        self.name, self.document, self.for_reading = name, document, for_reading
        compiler = ShapeCompiler(for_reading)
        try:
            self.shape = compiler.compile(for_reading)
        except RecursionError:
            raise InputError("The schema refers to itself without end.") from None
        self.names = compiler.names | ({ROOT_KEY} if self.is_wrapped else set())
        # A validator alone would take the year "2026" for a time stamp, and round a long decimal.
        self.needs_fitting = compiler.has_formats or self.is_wrapped
        self.checks = compiler.checks
        self._has_rivals = compiler.has_rivals

    @cached_property
    def instructions(self) -> str:
        """For a prompt."""
        return (
            "Reply with one JSON value and nothing else. It must be valid under this JSON Schema. "
            f"Give real values, not the schema itself.\n{to_json(self.document).decode()}"
        )

    @cached_property
    def asking_for_all(self) -> Self:
        """For the provider alone: every key is required, and one that has a default may be null."""
        if not self.fills_defaults or (document := rewritten(self.document, with_every_key)) == self.document:
            return self
        other = copy.copy(self)
        other.document = document
        return other

    def check_work(self, length: int) -> None:
        """Refuse a text of this length, if holding each of its values against each alternative would take seconds."""
        if self.most_ways * length > _MOST_WORK:
            raise LimitError("The reply is too long for a schema with so many alternatives.", code="too_tangled")

    def with_context(self, context: Any) -> Self:
        if context is None:
            return self
        other = copy.copy(self)
        other.context = context
        return other

    @abstractmethod
    def build(self, data: Any) -> Any:
        """The caller's value, or `ParseError`."""

    @abstractmethod
    def exact(self, text: str) -> Any:
        """The value, where it is quick to see that the text needs no repair at all. Else None."""

    def is_valid(self, data: Any) -> bool:
        """Whether data is a value as it stands, where a standard says so. A Python type converts, so it cannot."""
        return False

    def as_data(self, value: Any) -> Any:
        """One of its values as JSON data. A task's `normalize` may give a model of another type than its schema."""
        return value.model_dump(mode="json", by_alias=True) if isinstance(value, BaseModel) else self._dump(value)

    def _dump(self, value: Any) -> Any:
        return value


def invalid(location: Iterable[str | int], message: str) -> ParseError:
    path = path_of(location)
    return ParseError(f"The value at {path} is not valid: {message[:300].rstrip('.')}.", code="invalid_value")
