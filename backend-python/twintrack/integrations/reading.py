"""What the adapters share."""

from typing import Any

from twintrack.parsing import non_answers
from twintrack.parsing.recover import parse


def whole_value(text: str, schema: Any, **details: Any) -> Any:
    """As `parse`. A framework has no place for repairs, so an optional value that was cut off is a failure too."""
    parsed = parse(text, schema, **details)
    if any(repair.kind == "dropped_cut" for repair in parsed.repairs):
        raise non_answers.cut_off()
    return parsed.value
