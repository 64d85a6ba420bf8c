"""Actions as lines: `Thought:`, `Action:`, `Action Input:`, `Final Answer:`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from twintrack.parsing.actions.moves import NOTHING, Move
from twintrack.parsing.limits import Budget
from twintrack.parsing.values import Bare
from twintrack.parsing.words import fold, keys

_LABEL = re.compile(
    r"^[ \t>#*-]{0,8}(?:\d\. )?\*{0,2}(?P<key>[^\W\d][\w\\ ]{0,20}?)(?: ?\d{1,2})?\*{0,2} ?[:：](?:\*\*)?[ \t]*"
    # The two labels that models also write in the middle of a line.
    r"|(?<=[\s,，.。])(?P<inline>Action Input|Final Answer)[:：][ \t]*"
    r"|(?<=[.。!?] )(?P<action>Action)[:：][ \t]*(?=[^\n]{1,80}\s+Action Input)",
    re.MULTILINE,
)
_STOP_REMNANT = re.compile(r"\n(?:Obs|Observ|Observation)\s*\Z")
_ENVELOPE = re.compile(r"""\{\s*+["'](?:action|tool)["']\s*+:|\{\s*+"name"\s*+:[^{}]{1,200}"arg""")
_KINDS = ("thought", "tool", "arguments", "observation", "final")
# Only these labels, and not their synonyms, end an argument: a script may well have a line "input: x".
_ENDS_ARGUMENT = {"thought", "action", "actioninput", "observation", "finalanswer", "question"}


@dataclass(frozen=True, slots=True)
class _Line:
    kind: str
    key: str
    start: int
    end: int


def _labels(text: str, budget: Budget) -> Iterator[_Line]:
    for found in _LABEL.finditer(text):
        budget.spend(4)
        key = found["key"] or found["inline"] or found["action"]
        kind = next((kind for kind in _KINDS if fold(key) in keys(kind)), "question" if key == "Question" else None)
        if kind:
            yield _Line(kind, key, found.start(), found.end())


def first_observation(text: str, budget: Budget) -> int | None:
    return next((line.start for line in _labels(text, budget) if line.kind == "observation"), None)


def labelled_moves(text: str, cut_off: bool, budget: Budget) -> Iterator[Move]:
    # A server may stop at the stop sequence and still send the first tokens of it.
    if remnant := _STOP_REMNANT.search(text, max(0, len(text) - 20)):
        text = text[: remnant.start()]
    lines = list(_labels(text, budget))
    for index, line in enumerate(lines):
        later = lines[index + 1 : index + 200]
        if line.kind == "final":
            yield _final(text, line, later, cut_off)
        elif line.kind == "tool" and (move := _action(text, line, later, cut_off)):
            yield move


def _final(text: str, line: _Line, later: list[_Line], cut_off: bool) -> Move:
    """A final answer runs to the end of the reply, or to a further turn that the model made up."""
    turns = (first for first, second in pairwise(later) if _is_turn(first) and _is_turn(second))
    end = next((turn.start for turn in turns if turn.kind in ("question", "observation", "thought")), None)
    answer = text[line.end : end].strip()
    for fence in ("```", "~~~"):
        if text.count(fence, 0, line.start) % 2 and answer.count(fence) % 2:
            answer = answer.rpartition(fence)[0].strip()  # The whole turn stands in a fence.
    return Move(line.start, None, Bare(answer), cut=cut_off and end is None)


def _is_turn(line: _Line) -> bool:
    return (fold(line.key) in _ENDS_ARGUMENT and line.key[0].isupper()) or not line.key.isascii()


def _action(text: str, line: _Line, later: list[_Line], cut_off: bool) -> Move | None:
    written = text[line.end : later[0].start if later else None].strip()
    name = written.partition("\n")[0].strip()
    if not name or name.startswith(("{", "```", "<", "[{", '["')):
        return None  # The action is an object, which `envelopes` reads.
    if not later or later[0].kind != "arguments":
        if _ENVELOPE.search(written, 0, 400):
            return None
        # "Action: search[query]", "Action: search(query='x')", or a name with an object after it.
        inline = re.match(r"([^(\[{\n]+?)[`*]*\s*(?=[({\[]|\n\s*(?:\{|```))", written)
        given = Bare(written[inline.end() :].strip()) if inline else NOTHING
        if inline and given.startswith("[") and given.endswith("]"):
            given = Bare(given[1:-1])
        cut = cut_off and not _ends_action(later)
        return Move(
            line.start, inline[1] if inline else name, given, cut=cut, is_call=bool(inline and given[:1] == "(")
        )
    end = next((each.start for each in later[1:] if _is_turn(each) and each.kind != "arguments"), None)
    return Move(line.start, name, Bare(text[later[0].end : end].strip()), cut=cut_off and end is None)


def _ends_action(later: list[_Line]) -> bool:
    return any(line.kind in ("observation", "final") for line in later[:1])


def thought_before(text: str, position: int, budget: Budget) -> str | None:
    """What the model wrote before its action, without the labels and the opening of a fence."""
    before = text[:position]
    lines = list(_labels(before, budget))
    start = next((line.end for line in lines if line.kind == "thought"), 0)
    end = next((line.start for line in lines if line.kind == "tool" and line.start >= start), None)
    said = re.sub(r"(?:```\w*|<[^<>\n]{1,40}>|\[TOOL_CALLS\]|[\s\[]){1,20}\Z", "", before[start:end][:4000])
    asks_only = not start and lines and lines[0].kind == "question"
    return None if asks_only else said.strip() or None
