"""Every value that a text may hold, whatever its notation."""

import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from string import ascii_letters, digits
from typing import Any

from twintrack.parsing.limits import Budget
from twintrack.parsing.repairs import Repair
from twintrack.parsing.syntax.lines import IsKey, labelled_lines, listed_items, prose_before, table_readings
from twintrack.parsing.syntax.reader import Span, read
from twintrack.parsing.syntax.spans import find_spans
from twintrack.parsing.syntax.strict import NOT_JSON, read_strict
from twintrack.parsing.syntax.strings import Unreadable
from twintrack.parsing.syntax.tags import tagged_values
from twintrack.parsing.syntax.yaml_text import yaml_value
from twintrack.parsing.values import Broken, Cut

LOOSE_NOTATIONS = ("yaml", "tags", "table", "labelled_lines", "list")

_CONTEXT = 300
_SHORT = 2000
_LONGEST_TOML = 20_000
_STARTS_LINE = re.compile(r"(?:\A|\n|```\w*|>)[ \t]*\Z")
_ENDS_LINE = re.compile(r"[ \t,;}\]]*(?:\Z|\r?\n|```|<)")


@dataclass(slots=True)
class Candidate:
    value: Any
    repairs: list[Repair]
    notation: str = "brackets"  # JSON and its relatives, or one of the loose notations, or "plain_text".
    lead: str = ""  # The words between it and the candidate before it.
    alone: bool = False  # On lines of its own, and not part of a sentence.
    start: int = 0
    end: int = 0
    doubts: list[str] = field(default_factory=list)

    @property
    def is_assignment(self) -> bool:
        return any(repair.kind == "assignment" for repair in self.repairs[:2])


def bracketed(text: str, cut_off: bool, budget: Budget) -> list[Candidate]:
    """The text's JSON, literals, calls and assignments, in order."""
    # A short document is found below as quickly, and most short texts that get here are broken.
    document = read_strict(text) if text.startswith('"') or len(text) > _SHORT else None
    if isinstance(document, dict | list):
        return [Candidate(document, [], alone=True, end=len(text))]
    if isinstance(document, str) and document.lstrip().startswith(("{", "[", "```", '"')):
        inner = bracketed(document, False, budget)
        return [Candidate(found.value, [Repair("double_encoded"), *found.repairs], alone=True) for found in inner]
    if "```toml" in text and (table := _toml(text)):
        return [Candidate(table, [Repair("code_fence"), Repair("assignment")], alone=True)]
    candidates, position = [], 0
    for span in find_spans(text, cut_off=cut_off, budget=budget):
        candidates.append(_in_context(span, text, position))
        position = span.end
    return candidates


def items_in_a_row(found: list[Candidate], key: str) -> list[Candidate]:
    """Values one after another, as in JSON Lines, as the one list that belongs under `key`."""
    if any(each.lead.strip(", \r\n") for each in found[1:]):
        return []
    values = [each.value for each in found]
    if all(type(value) is list and len(value) == 1 for value in values) and values[0] != values[1]:
        values = [value[0] for value in values]
    elif any(type(value) is not dict or key in value or list in map(type, value.values()) for value in values):
        return []
    # Together they are the whole reply, which no one of them is.
    return [Candidate(values, found[0].repairs, "items_in_a_row", alone=True)]


def _toml(text: str) -> dict[str, Any] | None:
    """The TOML in a code fence. It is parsed as TOML, since reading it as assignments would lose its sections."""
    source, fence, _ = text.partition("```toml")[2][:_LONGEST_TOML].partition("```")
    try:
        # The round trip through JSON turns dates into strings.
        return dict(read_strict(json.dumps(tomllib.loads(source), default=str))) if fence else None
    except (ValueError, RecursionError):
        return None


def _in_context(span: Span, text: str, previous_end: int) -> Candidate:
    before = text[max(0, span.start - _CONTEXT) : span.start]
    repairs = span.repairs
    if before.rstrip().rstrip(ascii_letters + digits).endswith("```"):
        repairs = [Repair("code_fence"), *repairs]
    elif span.start or text[span.end : span.end + _CONTEXT].strip():
        repairs = [Repair("surrounding_text"), *repairs]
    starts_line = not before or before[-1] == "\n" or _STARTS_LINE.search(before[-40:])
    alone = starts_line and (isinstance(span.value, Broken) or _ENDS_LINE.match(text, span.end))
    lead = text[max(previous_end, span.start - _CONTEXT) : span.start]
    return Candidate(span.value, repairs, lead=lead, alone=bool(alone), start=span.start, end=span.end)


def last_object(reasoning: str, budget: Budget) -> list[Candidate]:
    """The complete object at the very end of the reasoning, if there is one."""
    text = reasoning.rstrip().removesuffix("</think>").rstrip().removesuffix("```").rstrip()
    spans = list(find_spans(text, cut_off=True, budget=budget)) if text.endswith(("}", "]", ")")) else []
    if not spans or spans[-1].end < len(text) or isinstance(spans[-1].value, Cut | Broken):
        return []
    return [Candidate(spans[-1].value, [Repair("from_reasoning"), *spans[-1].repairs], alone=True)]


def unbracketed(notation: str, text: str, is_key: IsKey, cut_off: bool, budget: Budget) -> list[Candidate]:
    """The whole text in one of the loose notations."""
    left_out: list[Repair] = []
    values = [value for value in _loose_values(notation, text, is_key, cut_off, budget, left_out) if value]
    lead = prose_before(text, is_key) if values else ""
    return [Candidate(value, [Repair(notation), *dict.fromkeys(left_out)], notation, lead) for value in values]


def _loose_values(
    notation: str, text: str, is_key: IsKey, cut_off: bool, budget: Budget, left_out: list[Repair]
) -> list[Any]:
    match notation:
        case "yaml":
            return [yaml_value(text, cut_off, budget)]
        case "tags":
            return [tagged_values(text, cut_off, budget)] if "<" in text else []
        case "table":
            return table_readings(text, cut_off, budget)
        case "labelled_lines":
            return [labelled_lines(text, is_key, cut_off, budget, left_out)]
        case _:
            return [listed_items(text, cut_off, budget)]


def inside(text: str, is_key: IsKey, budget: Budget) -> Iterator[Any]:
    """The lists and objects that a string may hold, for a schema that wants one in its place."""
    budget.spend(10 + len(text) // 20)
    text = text.strip()
    if (document := read_strict(text)) is not NOT_JSON:
        yield from inside(document, is_key, budget) if isinstance(document, str) else [document]
    elif text.startswith(("{", "[", "｛", "［", "(")):
        yield from _whole_literal(text, budget)
    elif text.startswith("```") and (found := bracketed(text, False, budget)):
        yield found[0].value
    else:
        for notation in LOOSE_NOTATIONS:
            yield from filter(None, _loose_values(notation, text, is_key, False, budget, []))


def _whole_literal(text: str, budget: Budget) -> list[Any]:
    try:
        span = read(text, 0, cut_off=False, budget=budget)
    except Unreadable:
        return []
    return [span.value] if span.end == len(text) and isinstance(span.value, dict | list) else []
