"""Actions that begin with the tool's name: `search(query="x")`, or the name on a line and then its arguments."""

import re
from collections.abc import Iterator

from twintrack.parsing.actions.moves import IsTool, Move
from twintrack.parsing.doubts import role
from twintrack.parsing.limits import Budget
from twintrack.parsing.values import Bare
from twintrack.parsing.words import fold, keys, phrase

_NAME = r"(?P<name>[^\W\d](?:[\w.-]|\\_){0,120}+)"
_WRAPPING = r"""[ \t`"'\[*-]|\d{1,2}[.)] |<{1,2}[\w|: ]{1,30}>{1,2}"""  # Quotes, a list, a tag.
_LABEL = r"(?P<label>[^\W\d][\w ]{0,30}+)[:：]"
_CODE = r"\w{1,40}+ ?= ?|await |print\((?=[\w.]+\()"
_ARGUMENTS_BELOW = r"[`*:]{0,3}+[ \t]*+\r?\n\s*+(?:```\w*+\s*+)?(?:tool_call(?=\()|(?=\{))"
_CALL = re.compile(
    rf"(?:^|(?<=call>)|(?<=calls>))(?:{_WRAPPING}){{0,12}}+(?:{_LABEL}(?=[^\n]{{1,130}}\()(?:{_WRAPPING}){{0,4}}+)?(?:{_CODE}){{0,2}}+"
    rf"{_NAME}(?:(?=\()|(?P<below>{_ARGUMENTS_BELOW})| ?(?=\{{\"))",
    re.MULTILINE,
)
_KEYWORD_ARGUMENT = re.compile(r"\(\s*+[\w\\]{1,80}+ ?=")
_DEFINITION = re.compile(r"^[ \t]*+(?:(?:async )?def|function|class) \w", re.MULTILINE)
_OWN_PLAN = re.compile(r"\b(?:I\b(?!'d| would| could| might)|[Ll]et me|[Ll]et's)|我(?:先|来|将|要)")
_LONGEST_LEAD = 300


def called_moves(text: str, cut_off: bool, is_tool: IsTool, budget: Budget) -> Iterator[Move]:
    """The calls that begin a line, up to the first of a registered tool."""
    for call in _CALL.finditer(text):
        budget.spend(4)
        name, start = call["name"].removesuffix(".call"), call.start("name")
        is_registered = is_tool(name)
        if not (is_registered or _is_plainly_a_call(call)) or _is_only_shown(call):
            continue
        rest = Bare(text[call.end() :])
        budget.spend(len(rest) // 1000)
        yield Move(start, name, rest, cut=cut_off, is_call=rest.startswith("("))
        if is_registered:
            return


def _is_plainly_a_call(call: re.Match[str]) -> bool:
    """A call of an unknown tool counts as the first, so that the second does not run in its place."""
    if call.string[: call.start()].strip(" \n`").removeprefix("python").strip() or not call["name"][0].islower():
        return False
    is_listed = call[0].lstrip().startswith("[") and call.string.startswith("(", call.end())
    return (
        is_listed
        or ("_" in call["name"] and bool(call["below"]))
        or bool(_KEYWORD_ARGUMENT.match(call.string, call.end()))
    )


def _is_only_shown(call: re.Match[str]) -> bool:
    text, start = call.string, call.start("name")
    if call["label"] and fold(call["label"]) in keys("thought", "observation", "final", "arguments"):
        return True
    return only_illustrates(text[max(0, start - _LONGEST_LEAD) : start]) or is_in_program(text, start)


def only_illustrates(lead: str) -> bool:
    """Whether the call is only an example: true after "For example:", not after "First I fetch the template:"."""
    lead = lead.rstrip(" `[\"'")
    if role(lead) != "example":
        return False
    line = lead.partition("```")[0].strip().rpartition("\n")[2]
    return bool(phrase("example").match(line)) or not _OWN_PLAN.search(line)


def is_in_program(text: str, position: int) -> bool:
    """Whether a function is defined in the same block of code. Then the model is writing a script, not calling."""
    block = text[max(0, position - 2000) : position + 1].rpartition("```")[2]
    return bool(_DEFINITION.search(block))
