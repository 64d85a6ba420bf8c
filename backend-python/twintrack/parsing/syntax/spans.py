"""Finds the places in a text where the tolerant reader should start."""

import re
from collections.abc import Iterator

from twintrack.parsing.limits import Budget
from twintrack.parsing.repairs import Repair
from twintrack.parsing.syntax.patterns import ASSIGNED_KEY
from twintrack.parsing.syntax.reader import Span, read
from twintrack.parsing.syntax.strict import read_strict
from twintrack.parsing.syntax.strings import Unreadable
from twintrack.parsing.syntax.tokens import BARE_KEY, COLON, HALF_QUOTED, NAME, QUOTE, QUOTED_KEY, QUOTES, SPACE
from twintrack.parsing.values import Broken, Cut

_VALUE = rf"(?:[rf]?{QUOTE}|[\[{{]|\(\s*+{QUOTE}|(?:-?[\d.]++|True|False|None|true|false|null)(?=[,;\s]|\Z))"
_ESCAPED = r"[{\[](?:[\s{\[]|\\n){0,8}+\\\""
_FIRST_KEY = rf"\**+{QUOTED_KEY}\**\s*+{COLON}|{HALF_QUOTED}{BARE_KEY}{QUOTE}?[ \t]*+{COLON}"
_NO_COLON = rf"(?:{QUOTED_KEY}[ \t]++[\w\"'“{{\[]|\w{{1,80}}+ {QUOTE})"
_OBJECT = (
    rf"[{{｛]{{1,2}}+{SPACE},?\s*+(?:{_FIRST_KEY}|{_NO_COLON}|{QUOTE}?\{{{QUOTE}|[}}｝]|{QUOTE}[^\n{{]{{0,200}}+\Z|\Z)"
)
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
_OBJECT_ON_ITS_LINE = re.compile(r"(?<=\n)(?=```\w*+\s*+\{|\{\s*+\")")
_SPAN_COST = 10
_SHORT = 10_000
_LONGEST_ESCAPED = 100_000


def find_spans(text: str, *, cut_off: bool, budget: Budget) -> Iterator[Span]:
    """Each outermost value in brackets, call and run of assignments, in order. An unreadable object is `Broken`."""
    # The search counts against the budget too, and most of its work is at brackets.
    budget.spend(sum(map(text.count, "{[(=")) // 3 if len(text) > _SHORT else 0)
    position = 0
    while position < len(text) and (start := _START.search(text, position)):
        budget.spend(_SPAN_COST)
        try:
            span = _read_at(start, cut_off, budget)
        except Unreadable as stop:
            position = max(start.end() - 1, start.start() + 1)
            if _is_object(start):
                position = _end_of_broken(text, start, stop.position)
                yield Span(Broken(text[start.start() : position]), start.start(), position, [])
            continue
        if (swallowed := _swallowed(span, start)) is not None:
            position = swallowed
        else:
            position = max(span.end, span.start + 1)
            yield span


def _read_at(start: re.Match[str], cut_off: bool, budget: Budget) -> Span:
    text, position = start.string, start.start()
    if start["escaped"]:
        return _read_escaped(text, position, budget)
    if start["assignments"] and _is_attribute(text, position):
        raise Unreadable(position)
    return read(
        text, position, cut_off=cut_off, budget=budget, assignments=bool(start["assignments"] or start["braceless"])
    )


def _is_attribute(text: str, position: int) -> bool:
    _, opener, tag = text[max(0, position - 200) : position].rpartition("<")
    return bool(opener) and tag[:1].isalnum() and ">" not in tag and "\n" not in tag


def _read_escaped(text: str, position: int, budget: Budget) -> Span:
    """JSON that was escaped as if for a string: `{\\"key\\": 1}`."""
    line = text[position : position + _LONGEST_ESCAPED].partition("\n")[0]
    budget.spend(min(len(text) - position, _LONGEST_ESCAPED) // 100)
    length = max(line.rfind("}"), line.rfind("]")) + 1
    if not length or not isinstance(inner := read_strict(f'"{line[:length]}"'), str):
        raise Unreadable(position)
    try:
        span = read(inner, 0, cut_off=False, budget=budget)
    except Unreadable:
        raise Unreadable(position) from None
    return Span(span.value, position, position + length, [Repair("double_encoded"), *span.repairs])


def _is_object(start: re.Match[str]) -> bool:
    """Whether a quote in its opening shows that the model meant JSON here, and not mathematics or code."""
    is_bracketed = not (start["assignments"] or start["braceless"] or start["escaped"])
    return is_bracketed and any(quote in start[0] for quote in QUOTES)


def _end_of_broken(text: str, start: re.Match[str], stopped_at: int) -> int:
    """The objects inside a broken object are its parts, so the search goes on only at a new paragraph or fence."""
    fresh = _FRESH_START.search(text, max(stopped_at, start.end()))
    if _is_in_sentence(start) and (own_line := _OBJECT_ON_ITS_LINE.search(text, start.end(), stopped_at)):
        return own_line.start()
    return fresh.start() + (fresh[0] != "```") if fresh else len(text)


def _is_in_sentence(start: re.Match[str]) -> bool:
    before = start.string[max(0, start.start() - 40) : start.start()].rpartition("\n")[2].strip()
    return bool(before) and not before.startswith("```")


def _swallowed(span: Span, start: re.Match[str]) -> int | None:
    """Where to search again, if a quote in prose or code opened a string that ran on over the real answer."""
    text, value = start.string, span.value
    if not isinstance(value, Cut) and not any(repair.kind in ("inner_quote", "raw_newline") for repair in span.repairs):
        return None
    if not start[0].startswith("{") or _is_in_sentence(start):
        is_list_of_objects = start[0].startswith("[") and start[0].endswith("{")
        if not is_list_of_objects and (own_line := _OBJECT_ON_ITS_LINE.search(text, start.end(), span.end)):
            return own_line.start()
    is_flat_list = isinstance(value, list) and value and not isinstance(value[0], dict | list)
    is_doubtful = is_flat_list and (isinstance(value, Cut) or any(each.kind == "inner_quote" for each in span.repairs))
    return span.start + 1 if is_doubtful and _START.search(text, span.start + 1, span.end) else None
