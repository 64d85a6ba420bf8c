"""Where a quoted string ends, when its writer may not have escaped the quotes inside it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from twintrack.parsing.limits import Budget
from twintrack.parsing.syntax.escapes import is_path
from twintrack.parsing.syntax.sequels import PLUS, Place, Sequel, sequel_at
from twintrack.parsing.syntax.tokens import CLOSER, COMMA, QUOTE

_CLOSING_QUOTES = {"'": "'", '"': '"', "‘": "’'", "「": "」", "『": "』", "«": "»", "„": '“”"', "＂": '＂"'}
_CURLY = '”"“'
_NEXT_QUOTE = {
    opener: re.compile(rf"\\.|[{_CLOSING_QUOTES.get(opener, _CURLY)}]", re.DOTALL)
    for opener in [*_CLOSING_QUOTES, "“", "”", "’"]
}

_PARAGRAPH_END = re.compile(r"[ \t]*+\r?\n\s*?\n")
_WRONG_QUOTE = re.compile(rf"""["'”’](?=\s*+{COMMA}\s*+{QUOTE}|\s*+{CLOSER}++\s*+(?:\Z|```|{COMMA}))""")
_STRAY_QUOTE_AFTER = re.compile(r'[}\]]{1,20}+"\s*+(?:</|```|\Z)')  # After the whole object.
_KEY = re.compile(r'"\w{1,80}+"\s*+:')


class StringEnd(NamedTuple):
    content_end: int
    resume: int
    repair: str | None = None


class Unreadable(Exception):
    """The text at `position` cannot be mended without guessing."""

    def __init__(self, position: int) -> None:
        self.position = position


class _Inside:
    """What the quotes and brackets met so far inside a string have left open."""

    def __init__(self, text: str, start: int) -> None:
        self._text, self._counted = text, start
        self.quotes = 0
        self.quotation = False
        self.brackets = 0
        self.braces = 0
        self.code = False  # A quote came straight after a bracket.

    def count_brackets(self, end: int) -> None:
        passed = self._text[self._counted : end]
        self.brackets += sum(map(passed.count, "{[(")) - sum(map(passed.count, "}])"))
        if self.braces > 0:
            self.braces += passed.count("{") - passed.count("}")
        elif passed.rstrip().endswith("{"):
            self.braces = 1  # An object begins, and the keys that follow are its own.
        self._counted = end

    def ends_before(self, sequel: Sequel) -> bool:
        return self.braces <= 0 if sequel.kind == "key" else self.brackets <= 0 and not self.quotation

    def add_quote(self, position: int) -> None:
        before, after = self._text[position - 1], self._text[position + 1 : position + 2]
        # The 12" of a skillet and the apostrophe of "don't" open nothing.
        opens = not (before.isascii() and before.isalnum()) and not after.isspace()
        # A key here means that the string has ended already, and the text in between cannot be repaired.
        is_astray = not self.quotation and (self.quotes % 2 or not opens)
        if is_astray and self.brackets <= 0 and _KEY.match(self._text, position):
            raise Unreadable(position)
        self.quotation = opens and not self.quotation
        self.code = self.code or before in "{[("
        self.quotes += 1


def find_end(text: str, start: int, place: Place, cut_off: bool, budget: Budget) -> StringEnd | None:
    """The end of the string whose opening quote is just before `start`, or None if it has none."""
    inside = _Inside(text, start)
    doubtful: StringEnd | None = None
    for position in _quotes(text, start, place):
        sequel = sequel_at(text, position + 1, place)
        if cut_off and sequel and sequel.kind == "end" and (inside.quotes or _may_go_on(text, position)):
            return None
        if not inside.quotes and (end := _plain_end(text, start, position, place, sequel)):
            return end
        budget.spend(2)
        inside.count_brackets(position)
        if sequel and inside.ends_before(sequel):
            return StringEnd(position, sequel.resume, "inner_quote")
        if not doubtful and (sequel or _PARAGRAPH_END.match(text, position + 1)):
            doubtful = StringEnd(position, position + 1, "inner_quote" if inside.quotes else None)
        inside.add_quote(position)
    budget.spend((len(text) - start) // 100)
    if cut_off:
        return None
    if doubtful and inside.code and inside.brackets > 0:
        raise Unreadable(start)
    return doubtful or (None if inside.quotes else _end_before(text, start, len(text), place))


def _plain_end(text: str, start: int, position: int, place: Place, sequel: Sequel | None) -> StringEnd | None:
    """The end of a string with no quote inside: at its first quote, which may be doubled, or before that."""
    if sequel or PLUS.match(text, position + 1):
        return StringEnd(position, sequel.resume if sequel else position + 1)
    if _STRAY_QUOTE_AFTER.match(text, position + 1) and not any(sign in text[start:position] for sign in "{["):
        return StringEnd(position, position + 1, "quotes")
    is_doubled = text.startswith(text[position], position + 1) and position > start and not text[position - 1].isdigit()
    if is_doubled and (after := sequel_at(text, position + 2, place)) and after.kind in ("key", "close"):
        return StringEnd(position, after.resume, "quotes")
    return _end_before(text, start, position, place)


def _quotes(text: str, start: int, place: Place) -> Iterator[int]:
    """The position of each quote that could close the string."""
    for found in _NEXT_QUOTE[text[start - 1]].finditer(text, start):
        if len(found[0]) == 1:
            yield found.start()
        elif found[0] == '\\"' and found.start() - start < 260 and _closes_path(text, start, found.end(), place):
            yield found.start() + 1


def _closes_path(text: str, start: int, end: int, place: Place) -> bool:
    return is_path(text[start : end - 1]) and bool(sequel_at(text, end, place))


def _may_go_on(text: str, position: int) -> bool:
    """Whether the quote that ends a cut-off reply could as well begin a quotation, or be an apostrophe."""
    before, quote, after = text[position - 1], text[position], text[position + 1 :]
    return (not after and (before in " ([{=:：，" or quote == "“")) or (
        not after.strip(" ") and quote in "'’" and before.isalpha()
    )


def _end_before(text: str, start: int, limit: int, place: Place) -> StringEnd | None:
    """The end of a string that was closed with another kind of quote, or with none before the next key."""
    for wrong in _WRONG_QUOTE.finditer(text, start, min(limit + 1, start + 2000)):
        content = text[start : wrong.start()]
        if wrong.start() < limit and _is_unpaired(wrong[0], content) and sequel_at(text, wrong.end(), place):
            return StringEnd(wrong.start(), wrong.end(), "quotes")
    written = text[start:limit]
    content = written.rstrip().removesuffix(",").removesuffix("，")
    gap, end = written[len(content) :], start + len(content)
    sequel = sequel_at(text, end, place) if gap.strip(" ") and content.count("{") <= content.count("}") else None
    return StringEnd(end, end, "quotes") if sequel and sequel.kind == "key" else None


def _is_unpaired(quote: str, before: str) -> bool:
    opener = {"”": "“", "’": "‘"}.get(quote)
    if opener:
        return before.count(opener) <= before.count(quote)
    return not re.search(rf"(?<!\w){quote}", before)
