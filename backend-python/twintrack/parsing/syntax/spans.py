"""Finds the places in a text where the tolerant reader should start."""

import re
from collections.abc import Iterator

from twintrack.parsing.limits import Budget
from twintrack.parsing.repairs import Repair
from twintrack.parsing.syntax.patterns import ASSIGNED_KEY
from twintrack.parsing.syntax.reader import Span, read
from twintrack.parsing.syntax.strict import NOT_JSON, read_strict
from twintrack.parsing.syntax.strings import Unreadable
from twintrack.parsing.syntax.tokens import BARE_KEY, COLON, HALF_QUOTED, NAME, QUOTE, QUOTED_KEY, SPACE
from twintrack.parsing.values import Cut

_VALUE = rf"(?:[rf]?{QUOTE}|[\[{{]|\(\s*+{QUOTE}|(?:-?[\d.]++|True|False|None|true|false|null)(?=[,;\s]|\Z))"
_ESCAPED = r"[{\[](?:[\s{\[]|\\n){0,8}+\\\""
_FIRST_KEY = rf"\**+{QUOTED_KEY}\**\s*+{COLON}|{HALF_QUOTED}{BARE_KEY}{QUOTE}?[ \t]*+{COLON}"
_OBJECT = rf"[{{｛]{{1,2}}+{SPACE}(?:{_FIRST_KEY}|[}}｝]|{QUOTE}[^\n{{]{{0,200}}+\Z|\Z)"
_LIST = rf"(?<![\w\"'\]])[\[［]{SPACE}(?:{QUOTE}|[\[{{｛\]\d-]|{NAME}\(|true|false|null)"
_TUPLE = rf"^(?:[A-Z]\w{{1,80}}+)?\(\s*+{QUOTE}"
_CALL = rf"{NAME}\(\s*+(?:{NAME}\s*+=|\{{)"
_ASSIGNMENT = rf"(?<![<-]){ASSIGNED_KEY}[ \t]*+{_VALUE}"
_BRACELESS = rf"^[ \t]*+{QUOTED_KEY}[ \t]*+:[ \t]*+{_VALUE}"
_BEFORE_NAME = r"(?<![\w.])(?=(?:const |let |var )?[\w.]{1,120}+(?:[(:\[]|[ \t]*+[=＝]))"
# Each branch first makes a cheap test, which most places in a text fail.
_START = re.compile(
    rf"(?=[{{｛\[［])(?:(?P<escaped>{_ESCAPED})|{_OBJECT}|{_LIST})"
    rf"|{_BEFORE_NAME}(?:{_CALL}|(?P<assignments>{_ASSIGNMENT}))"
    rf"|(?P<braceless>{_BRACELESS})|{_TUPLE}",
    re.MULTILINE,
)
_FRESH_START = re.compile(r"\n[ \t]*+\n|```|\n(?=\{)")
_LINE = re.compile(r"[^\n]*[}\]]")
_IN_TAG = re.compile(r"<\w[^<>\n]*\Z")
_SPAN_COST = 10
_SHORT = 10_000


def find_spans(text: str, *, cut_off: bool, budget: Budget) -> Iterator[Span]:
    """Each outermost value in brackets, call and run of assignments, in order."""
    # Searching is work too, and most of it is done at brackets.
    budget.spend(sum(map(text.count, "{[(=")) // 3 if len(text) > _SHORT else 0)
    position = 0
    while start := _START.search(text, position):
        budget.spend(_SPAN_COST)
        try:
            span = _read_at(start, cut_off, budget)
        except Unreadable as stop:
            position = _after_wreck(text, start, stop.position)
            continue
        if _is_doubtful_list(span) and _START.search(text, span.start + 1, span.end):
            position = span.start + 1
        else:
            position = max(span.end, span.start + 1)
            yield span


def _read_at(start: re.Match[str], cut_off: bool, budget: Budget) -> Span:
    text, position = start.string, start.start()
    if start["escaped"]:
        return _read_escaped(text, position, budget)
    if start["assignments"] and _IN_TAG.search(text, max(0, position - 200), position):
        raise Unreadable(position)
    return read(
        text, position, cut_off=cut_off, budget=budget, assignments=bool(start["assignments"] or start["braceless"])
    )


def _read_escaped(text: str, position: int, budget: Budget) -> Span:
    """JSON that was escaped as if for a string: `{\\"key\\": 1}`."""
    line = _LINE.match(text, position, position + 100_000)
    budget.spend(min(len(text) - position, 100_000) // 100)
    inner = read_strict(f'"{line[0]}"') if line else NOT_JSON
    if not line or not isinstance(inner, str):
        raise Unreadable(position)
    try:
        span = read(inner, 0, cut_off=False, budget=budget)
    except Unreadable:
        raise Unreadable(position) from None
    return Span(span.value, position, line.end(), [Repair("double_encoded"), *span.repairs])


def _after_wreck(text: str, start: re.Match[str], stopped_at: int) -> int:
    """Where to look next. The objects inside a broken object are its parts, and none of them is the answer."""
    if start["assignments"] or start["braceless"] or start["escaped"] or not re.search(QUOTE, start[0]):
        return max(start.end() - 1, start.start() + 1)
    fresh = _FRESH_START.search(text, max(stopped_at, start.end()))
    return fresh.end() if fresh else len(text)


def _is_doubtful_list(span: Span) -> bool:
    """A bracket and a quote in prose can open a list that swallows the real answer."""
    if not isinstance(span.value, list) or not span.value or isinstance(span.value[0], dict | list):
        return False
    return isinstance(span.value, Cut) or any(repair.kind == "inner_quote" for repair in span.repairs)
