"""The liberties that the parser takes, and what each costs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Kind(NamedTuple):
    cost: int
    meaning: str


# Of two readings of a reply, the cheaper wins. The names are stable: callers and metrics count by them.
KINDS = {
    # Around the value.
    "reasoning": Kind(0, "set a reasoning block aside"),
    "control_token": Kind(0, "dropped a control token"),
    "from_reasoning": Kind(0, "took the object in which the reasoning ends, as the content is empty"),
    "code_fence": Kind(0, "took the value out of a code fence"),
    "surrounding_text": Kind(0, "left out the text around the value"),
    # Broken JSON.
    "comment": Kind(0, "dropped a comment"),
    "quotes": Kind(0, "read other quotes as JSON's own"),
    "full_width": Kind(0, "read full-width punctuation"),
    "bare_key": Kind(0, "read a key without quotes"),
    "bare_value": Kind(0, "read a value without quotes"),
    "python_literal": Kind(0, "read a Python or JavaScript literal"),
    "missing_comma": Kind(0, "added a missing comma"),
    "extra_comma": Kind(0, "dropped an extra comma"),
    "missing_bracket": Kind(0, "closed a bracket that was left open"),
    "extra_bracket": Kind(0, "dropped an extra bracket"),
    "inner_quote": Kind(0, "kept an unescaped quote as text"),
    "raw_newline": Kind(0, "kept a raw line break inside a string"),
    "bad_escape": Kind(0, "kept a backslash as written"),
    # Other notations.
    "constructor": Kind(0, "read a constructor call"),
    "assignment": Kind(0, "read assignments"),
    "yaml": Kind(2, "read YAML"),
    "tags": Kind(3, "read XML-like tags"),
    "table": Kind(3, "read a table"),
    "labelled_lines": Kind(4, "read labelled lines"),
    "list": Kind(6, "read a bulleted or numbered list"),
    "plain_text": Kind(8, "read plain text"),
    # Fitting to the schema.
    "key_spelling": Kind(1, "matched a key spelled another way"),
    "key_synonym": Kind(1, "matched another word for the key"),
    "converted": Kind(1, "converted a value to its type, losing nothing"),
    "enum_spelling": Kind(1, "matched an enumerated value spelled another way"),
    "double_encoded": Kind(1, "read JSON inside a string"),
    "unwrapped": Kind(1, "took the value out of a wrapper"),
    "wrapped": Kind(2, "put the value into the list or object that the schema wants"),
    "dropped_key": Kind(2, "dropped a key that the schema does not name, or an empty one"),
    "dropped_cut": Kind(3, "dropped an optional value that was cut off"),
    # After the fit.
    "normalized": Kind(0, "tidied the text, or matched it to an offered label"),
}

_MOST_REPORTED = 100


@dataclass(frozen=True, slots=True)
class Repair:
    """One liberty taken with a reply. `path` says where: `$` is the whole value, `$.items[0].name` a part."""

    kind: str
    path: str = "$"


def cost(repairs: Iterable[Repair]) -> int:
    return sum(KINDS[repair.kind].cost for repair in repairs)


def reported(repairs: Iterable[Repair]) -> tuple[Repair, ...]:
    """Each repair once, and no more than a person would read."""
    return tuple(dict.fromkeys(repairs))[:_MOST_REPORTED]


def path_to(parent: str, step: str | int) -> str:
    return f"{parent}[{step}]" if isinstance(step, int) else f"{parent}.{step[:80]}"
