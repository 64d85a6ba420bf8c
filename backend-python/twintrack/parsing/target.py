"""What a reply is read for: a schema, plus the task's hints, prose reader and normalizer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from twintrack.errors import ParseError
from twintrack.parsing.fitting.keys import ends_in_key
from twintrack.parsing.fitting.schema import Schema
from twintrack.parsing.fitting.shapes import Hint
from twintrack.parsing.repairs import Repair, path_to
from twintrack.parsing.words import fold


@dataclass(slots=True)
class Target:
    schema: Schema
    hints: Mapping[str, Hint] = field(default_factory=dict)
    from_text: Callable[[str], Any] | None = None
    normalize: Callable[[Any], Any] | None = None

    def is_field(self, name: str) -> bool:
        return fold(name) in self.schema.names

    def is_label(self, name: str) -> bool:
        """Whether words before a colon name a field, by its own name or by one that the task knows."""
        folded = fold(name)
        return folded in self.schema.names or any(
            folded in hint.keys or folded in hint.weak_keys or ends_in_key(name.rstrip(" 0123456789"), hint)
            for hint in self.hints.values()
        )

    def finish(self, value: Any) -> tuple[Any, list[Repair]]:
        """Normalization and the task's own checks, which follow either track."""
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
