"""Where a quoted string ends, when its writer may not have escaped the quotes inside it.

A quote ends the string only if what follows it could follow a value: the next key, a closing bracket, the reply's end.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from twintrack.parsing.limits import Budget
from twintrack.parsing.syntax.escapes import is_path
from twintrack.parsing.syntax.tokens import BARE_KEY, CLOSER, COMMA, NAME, QUOTE, QUOTED_KEY, SPACE

Place = Literal["object", "list", "call", "assignment"]

_CLOSING_QUOTES = {"'": "'", '"': '"', "‘": "’'", "「": "」", "『": "』", "«": "»", "„": '“”"', "＂": '＂"'}
_CURLY = '”"“'
_NEXT_QUOTE = {
    opener: re.compile(rf"\\.|[{_CLOSING_QUOTES.get(opener, _CURLY)}]", re.DOTALL)
    for opener in [*_CLOSING_QUOTES, "“", "”", "’"]
}

_SCALAR = r"(?:-?[\d.]++|[Tt]rue|[Ff]alse|null|None)\s*+[,\])]"
_NEXT_KEY = rf"{SPACE}{COMMA}*+{SPACE}(?P<key>\**{QUOTED_KEY}\**\s*+[:：=])"
_NEXT_BARE_KEY = rf"(?:{SPACE}{COMMA}{SPACE}|[ \t]*+(?=\r?\n|// |\# ){SPACE}){BARE_KEY}{QUOTE}?[ \t]*+[:：=]"
_NEXT_ARGUMENT = rf"(?:\s*+{COMMA}|\s){SPACE}{NAME}[ \t]*+[=:：]"
_NEXT_ITEM = rf"{SPACE}{COMMA}++{SPACE}(?:{QUOTE}|[\[{{]|{_SCALAR}|\.\.\.|…)|(?=\s){SPACE}{QUOTE}"
_CLOSE = rf"{SPACE}{COMMA}*+{SPACE}(?:\.\.\.\s*+)?{CLOSER}++(?![ \t]*+{QUOTE}(?![^\n]{{0,80}}[:：]))"
_CLOSE_CALL = rf"{SPACE},?{SPACE}[)）](?!{QUOTE})"
_REMARK = r"[ \t]*+[(（][^()（）\n\"]{1,200}+[)）](?=[ \t]*+[,}\n])"
_REPLY_END = (
    rf"{SPACE}(?:{COMMA}{SPACE})?(?:\Z|```\s*+(?:\n|\Z)|</\w[\w:]*+>\s*+(?:\n|\Z)|<\|)"
    rf"|(?:{SPACE}{COMMA}|[ \t]*+\n){SPACE}(?:{QUOTE}[^\"'\n]{{0,200}}+{QUOTE}?|\w{{1,80}}+)\s*+\Z"
)
_FOLLOWS: dict[Place, re.Pattern[str]] = {
    "object": re.compile("|".join([_NEXT_KEY, _CLOSE, _NEXT_BARE_KEY, _REPLY_END, _REMARK])),
    "list": re.compile("|".join([_NEXT_KEY, _CLOSE, _NEXT_ITEM, _REPLY_END])),
    "call": re.compile("|".join([_NEXT_KEY, _CLOSE_CALL, _NEXT_ARGUMENT, _NEXT_ITEM, _REPLY_END])),
    "assignment": re.compile(
        "|".join([_NEXT_KEY, _NEXT_ARGUMENT, r"[ \t]*+[,;.。)}`]?[ \t]*+(?:\r?\n|\Z|\# |// )", _REPLY_END])
    ),
}
_PARAGRAPH_END = re.compile(r"[ \t]*+\r?\n\s*?\n")
_WRONG_QUOTE = re.compile(rf"""["'”’](?=\s*+{COMMA}\s*+{QUOTE}|\s*+{CLOSER}++\s*+(?:\Z|```|{COMMA}))""")
_KEY = re.compile(r'"\w{1,80}+"\s*+:')
_LOST_QUOTE = re.compile(r"[,，]\s*+\Z")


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
        self.code = False

    def count_brackets(self, end: int) -> None:
        passed = self._text[self._counted : end]
        self.brackets += sum(map(passed.count, "{[(")) - sum(map(passed.count, "}])"))
        self._counted = end

    def add_quote(self, position: int) -> None:
        # Then the quote before this key was the string's end after all, and what stands between is beyond mending.
        if self.quotes % 2 and self.brackets <= 0 and not self.quotation and _KEY.match(self._text, position):
            raise Unreadable(position)
        before, after = self._text[position - 1], self._text[position + 1 : position + 2]
        # The 12" of a skillet and the apostrophe of "don't" open nothing.
        opens = not (before.isascii() and before.isalnum()) and not after.isspace()
        self.quotation = opens and not self.quotation
        self.code = self.code or before in "{[("
        self.quotes += 1


def find_end(text: str, start: int, place: Place, cut_off: bool, budget: Budget) -> StringEnd | None:
    """The end of the string whose opening quote is just before `start`, or None if it has none."""
    follows, inside = _FOLLOWS[place], _Inside(text, start)
    doubtful: StringEnd | None = None
    for position in _quotes(text, start, follows):
        sequel = follows.match(text, position + 1)
        ends_reply = cut_off and sequel and sequel.end() == len(text) and not sequel["key"] and not _has_closer(sequel)
        if ends_reply and (inside.quotes or _may_go_on(text, position)):
            return None
        if not inside.quotes:
            if sequel:
                return StringEnd(position, _resume(sequel))
            if early := _end_before(text, start, position, follows):
                return early
        budget.spend(2)
        inside.count_brackets(position)
        if sequel and inside.brackets <= 0 and (sequel["key"] or not inside.quotation):
            return StringEnd(position, _resume(sequel), "inner_quote")
        if not doubtful and (sequel or _PARAGRAPH_END.match(text, position + 1)):
            doubtful = StringEnd(position, position + 1, "inner_quote" if inside.quotes else None)
        inside.add_quote(position)
    budget.spend((len(text) - start) // 100)
    if cut_off:
        return None
    if doubtful and inside.code and inside.brackets > 0:
        raise Unreadable(start)
    return doubtful or (None if inside.quotes else _end_before(text, start, len(text), follows))


def _quotes(text: str, start: int, follows: re.Pattern[str]) -> Iterator[int]:
    """The position of each quote that could close the string."""
    for found in _NEXT_QUOTE[text[start - 1]].finditer(text, start):
        if len(found[0]) == 1:
            yield found.start()
        elif found[0] == '\\"' and found.start() - start < 260 and _closes_path(text, start, found.end(), follows):
            yield found.start() + 1


def _closes_path(text: str, start: int, end: int, follows: re.Pattern[str]) -> bool:
    return is_path(text[start : end - 1]) and bool(follows.match(text, end))


def _resume(sequel: re.Match[str]) -> int:
    """Where reading goes on: after the quote, or after a remark in parentheses."""
    return sequel.end() if sequel[0].lstrip().startswith(("(", "（")) else sequel.start()


def _has_closer(sequel: re.Match[str]) -> bool:
    return sequel[0].rstrip().endswith(tuple("}])｝］"))


def _may_go_on(text: str, position: int) -> bool:
    """Whether the quote that ends a cut-off reply could as well begin a quotation, or be an apostrophe."""
    before, quote, after = text[position - 1], text[position], text[position + 1 :]
    return (not after and (before in " ([{=:：，" or quote == "“")) or (
        not after.strip(" ") and quote in "'’" and before.isalpha()
    )


def _end_before(text: str, start: int, limit: int, follows: re.Pattern[str]) -> StringEnd | None:
    """The end of a string that was closed with another kind of quote, or with none before the next key."""
    for wrong in _WRONG_QUOTE.finditer(text, start, min(limit + 1, start + 2000)):
        content = text[start : wrong.start()]
        if wrong.start() < limit and _is_unpaired(wrong[0], content) and follows.match(text, wrong.end()):
            return StringEnd(wrong.start(), wrong.end(), "quotes")
    comma = _LOST_QUOTE.search(text, max(start, limit - 40), limit)
    sequel = comma and follows.match(text, comma.start())
    if comma and sequel and sequel["key"] and "{" not in text[start:limit]:
        return StringEnd(comma.start(), comma.start(), "quotes")
    return None


def _is_unpaired(quote: str, before: str) -> bool:
    opener = {"”": "“", "’": "‘"}.get(quote)
    if opener:
        return before.count(opener) <= before.count(quote)
    return not re.search(rf"(?<!\w){quote}", before)
