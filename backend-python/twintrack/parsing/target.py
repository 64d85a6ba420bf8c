"""What a reply is read for: a schema, and what a task adds to it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from twintrack.errors import ParseError
from twintrack.parsing.checks import Check
from twintrack.parsing.fitting.keys import ends_in_key
from twintrack.parsing.fitting.schema import Schema
from twintrack.parsing.repairs import Repair, path_to
from twintrack.parsing.words import fold


@dataclass(slots=True)
class Target:
    schema: Schema
    checks: Mapping[str, Check] = field(default_factory=dict)  # For the outermost fields, over the schema's own.
    subject: Any = None  # The checks get it.
    by_field: bool = False  # Each field stands or falls alone, and the value is a dict of those that stand.
    from_text: Callable[[str], Any] | None = None
    normalize: Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        self.checks = self.schema.shape.checks | dict(self.checks) if self.checks else self.schema.shape.checks

    @property
    def has_checks(self) -> bool:
        return bool(self.checks or self.schema.checks)

    @property
    def prose_field(self) -> tuple[str | None, Check] | None:
        """The checked field that a reply in prose is meant for. It has no name where it is the whole value."""
        shape = self.schema.shape
        if check := (shape.when_not_null or shape).check:
            return None, check
        if not self.checks or self.checks.keys() != shape.fields.keys():
            return None
        name = next(iter(shape.fields)) if self.by_field else shape.sole_field()
        return (name, self.checks[name]) if name else None

    @property
    def reads_prose(self) -> bool:
        """Whether the answer is a short text, of which any one will do where a reply has several."""
        return bool(self.from_text or self.prose_field)

    def is_field(self, name: str) -> bool:
        return fold(name) in self.schema.names

    def is_label(self, name: str) -> bool:
        """Whether words before a colon name a field, by its own name or by one that its check knows."""
        folded = fold(name)
        return folded in self.schema.names or any(
            folded in check.keys or folded in check.weak_keys or ends_in_key(name.rstrip(" 0123456789"), check)
            for check in self.checks.values() or self.schema.checks
        )

    def finish(self, value: Any) -> tuple[Any, list[Repair]]:
        """The task's `normalize`, which follows either track."""
        if self.normalize is None:
            return value, []
        try:
            normal = self.normalize(value)
        except ValueError as error:
            raise ParseError(f"The value was rejected: {str(error).rstrip('.')}.", code="invalid_value") from error
        if isinstance(value, BaseModel):
            changed = [name for name, before in vars(value).items() if getattr(normal, name, before) != before]
            return normal, [Repair("normalized", path_to("$", name)) for name in changed]
        return normal, [] if normal == value else [Repair("normalized")]
