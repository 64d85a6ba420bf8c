"""The liberties that the parser takes, and what each costs."""

from collections.abc import Iterable
from dataclasses import dataclass

# Of two readings of a reply, the cheaper wins. The names are stable: callers and metrics count by them.
COSTS = {
    # Around the value.
    "reasoning": 0,
    "control_token": 0,
    "from_reasoning": 0,
    "code_fence": 0,
    "surrounding_text": 0,
    # Broken JSON.
    "comment": 0,
    "quotes": 0,
    "full_width": 0,
    "bare_key": 0,
    "bare_value": 0,
    "python_literal": 0,
    "missing_comma": 0,
    "extra_comma": 0,
    "missing_bracket": 0,
    "extra_bracket": 0,
    "inner_quote": 0,
    "raw_newline": 0,
    "bad_escape": 0,
    # Other notations.
    "constructor": 0,
    "assignment": 0,
    "yaml": 2,
    "tags": 3,
    "table": 3,
    "labelled_lines": 4,
    "list": 6,
    "plain_text": 8,
    # Fitting to the schema.
    "key_spelling": 1,
    "key_synonym": 1,
    "converted": 1,
    "enum_spelling": 1,
    "double_encoded": 1,
    "unwrapped": 1,
    "wrapped": 2,
    "dropped_key": 2,
    "dropped_cut": 3,
    # After the fit.
    "normalized": 0,
}

_MOST_REPORTED = 100


@dataclass(frozen=True, slots=True)
class Repair:
    """One liberty taken with a reply. `path` says where: `$` is the whole value, `$.items[0].name` a part."""

    kind: str
    path: str = "$"


def cost(repairs: Iterable[Repair]) -> int:
    return sum(COSTS[repair.kind] for repair in repairs)


def reported(repairs: Iterable[Repair]) -> tuple[Repair, ...]:
    """Each repair once, and no more than a person would read."""
    return tuple(dict.fromkeys(repairs))[:_MOST_REPORTED]


def path_to(parent: str, step: str | int) -> str:
    return f"{parent}[{step}]" if isinstance(step, int) else f"{parent}.{step[:80]}"
