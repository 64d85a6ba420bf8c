"""What was mended or left out on the way from a reply to its value."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

# The names are stable: callers and metrics count by them.
KINDS = {
    # Around the value.
    "reasoning": "set a reasoning block aside",
    "control_token": "dropped a control token",
    "from_reasoning": "took the object in which the reasoning ends, as the content is empty",
    "code_fence": "took the value out of a code fence",
    "surrounding_text": "left out the text around the value",
    # Broken JSON.
    "comment": "dropped a comment",
    "quotes": "read other quotes as JSON's own",
    "full_width": "read full-width punctuation",
    "bare_key": "read a key without quotes",
    "bare_value": "read a value without quotes",
    "python_literal": "read a Python or JavaScript literal",
    "missing_comma": "added a missing comma",
    "extra_comma": "dropped an extra comma",
    "missing_bracket": "closed a bracket that was left open",
    "extra_bracket": "dropped an extra bracket",
    "inner_quote": "kept an unescaped quote as text",
    "raw_newline": "kept a raw line break inside a string",
    "bad_escape": "kept a backslash as written",
    "missing_colon": "added a missing colon",
    "joined_strings": "joined strings that were written as a sum",
    "false_start": "dropped a beginning that the model then wrote again",
    # Other notations.
    "constructor": "read a constructor call",
    "assignment": "read assignments",
    "yaml": "read YAML",
    "tags": "read XML-like tags",
    "table": "read a table",
    "labelled_lines": "read labelled lines",
    "list": "read a bulleted or numbered list",
    "plain_text": "read plain text",
    # Fitting to the schema.
    "key_spelling": "matched a key spelled another way",
    "key_synonym": "matched another word for the key",
    "converted": "converted a value to its type, losing nothing",
    "enum_spelling": "matched an enumerated value spelled another way",
    "double_encoded": "read JSON inside a string",
    "unwrapped": "took the value out of a wrapper",
    "wrapped": "put the value into the list or object that the schema wants",
    "dropped_key": "dropped a key that the schema does not name, or an empty one",
    "dropped_cut": "dropped an optional value that was cut off",
    # After the fit.
    "normalized": "tidied the text, or matched it to an offered label",
    "dropped_preamble": "dropped a greeting or an introduction from the text",
    "dropped_remark": "dropped a sign-off or a remark from the text",
    "dropped_item": "dropped an item that was unusable, repeated or one too many",
    "dropped_emoji": "dropped an emoji that was one too many, or something that is no emoji",
    "unknown_label": "dropped a label that names none of those offered",
    "masked": "hid a password, a key or a card number",
    "shortened": "cut the text to the length allowed",
    "not_in_text": "dropped a value that the text does not have",
    "dropped_link": "dropped the address of a link, and kept its text",
    "clipped_chat": "showed the model only a part of the chat, to keep the prompt short",
    "fewer_spaces": "offered the model only some of the spaces or choices, to keep the prompt short",
}

_MOST_REPORTED = 100


@dataclass(frozen=True, slots=True)
class Repair:
    """One thing that was mended or left out. `path` says where: `$` is the whole value, `$.items[0].name` a part."""

    kind: str
    path: str = "$"


def reported(repairs: Iterable[Repair]) -> tuple[Repair, ...]:
    """Each repair once, and no more than a person would read."""
    return tuple({(repair.kind, repair.path): repair for repair in repairs}.values())[:_MOST_REPORTED]


def path_to(parent: str, step: str | int) -> str:
    return f"{parent}[{step}]" if isinstance(step, int) else f"{parent}.{step[:80]}"


def path_of(steps: Iterable[str | int]) -> str:
    return reduce(path_to, steps, "$")
