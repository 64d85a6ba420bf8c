"""Looks past a quote, which ends its string only before what can follow a value: a key, a bracket, the reply's end."""

import re
from typing import Literal, NamedTuple

from twintrack.parsing.syntax.tokens import BARE_KEY, CLOSER, COMMA, NAME, QUOTE, QUOTED_KEY, SPACE

Place = Literal["object", "list", "call", "assignment"]

GAP = re.compile(rf"{SPACE}(?P<commas>(?:{COMMA}{SPACE})*+)")

_KEY = re.compile(rf"\**{QUOTED_KEY}\**\s*+[:：=]")
_BARE_KEY = re.compile(rf"{BARE_KEY}{QUOTE}?[ \t]*+[:：=]")
_CLOSE = re.compile(rf"(?:\.\.\.\s*+)?{CLOSER}++(?![ \t]*+{QUOTE}(?![^\n]{{0,80}}[:：]|\s*+(?:```\s*+)?\Z))")
_ITEM = re.compile(rf"{QUOTE}|[\[{{]|(?:-?[\d.]++|[Tt]rue|[Ff]alse|null|None)\s*+[,\])]|\.\.\.|…")
_ARGUMENT = re.compile(rf"{NAME}[ \t]*+[=:：]|\*\*[{{\w]")
_REMARK = re.compile(r"[(（][^()（）\n\"]{1,200}+[)）](?=[ \t]*+[,}\n])")
_REPLY_END = re.compile(r"\Z|```\s*+(?:\n|\Z)|</\w[\w:]*+>\s*+(?:\n|\Z)|<\|")
UNFINISHED_KEY = re.compile(rf"(?:{QUOTE}[^\"'\n]{{0,200}}+{QUOTE}?|\w{{1,80}}+)\s*+\Z")
KEY_WITHOUT_COLON = re.compile(rf"(?P<key>{QUOTED_KEY}|\w{{1,80}}+)[ \t]++(?={QUOTE}|[\d{{\[-]|true|false|null)")
PLUS = re.compile(rf"\s*+\+\s*+(?={QUOTE})")
_STATEMENT_END = re.compile(r"[ \t]*+(?:`|[,;.。)}]?[ \t]*+(?:\r?\n|\Z|\# |// ))")


class Sequel(NamedTuple):
    kind: Literal["key", "close", "end", "other"]
    resume: int  # Where reading goes on.


def sequel_at(text: str, position: int, place: Place) -> Sequel | None:
    """What stands at `position`, if it could follow a value in this place."""
    gap = GAP.match(text, position)
    assert gap
    start, has_comma = gap.end(), bool(gap["commas"])
    same_line = gap[0].partition("\n")[0]
    if same_line.count('"') % 2 or '",' in same_line:
        return None  # What looked like a comment holds the quote that really ends the string.
    if _KEY.match(text, start):
        return Sequel("key", position)
    if _closes(text, start, place):
        return Sequel("close", position)
    if _REPLY_END.match(text, start) or ((has_comma or "\n" in gap[0]) and UNFINISHED_KEY.match(text, start)):
        return Sequel("end" if _reaches_end(text, start) else "other", position)
    if place == "object" and not has_comma and (remark := _REMARK.match(text, start)):
        return Sequel("other", remark.end())
    return Sequel("other", position) if _goes_on(text, gap, place) else None


def _closes(text: str, start: int, place: Place) -> bool:
    if place == "call":
        return text.startswith((")", "）"), start) and not text.startswith(('"', "'"), start + 1)
    return place != "assignment" and bool(_CLOSE.match(text, start))


def _reaches_end(text: str, start: int) -> bool:
    return not text.startswith(("```", "</", "<|"), start)


def _goes_on(text: str, gap: re.Match[str], place: Place) -> bool:
    """Whether another member, item or argument begins."""
    start, has_comma = gap.end(), bool(gap["commas"])
    if place == "object":
        lacks_colon = has_comma and text.startswith('"', start) and KEY_WITHOUT_COLON.match(text, start)
        return bool(lacks_colon or ((has_comma or "\n" in gap[0]) and _BARE_KEY.match(text, start)))
    if place != "list" and gap[0] and _ARGUMENT.match(text, start):
        return True
    if place == "assignment":
        return bool(_STATEMENT_END.match(text, gap.start()))
    item = _ITEM.match(text, start)
    return bool(item and (has_comma or (gap[0][:1].isspace() and len(item[0]) == 1 and item[0] not in "[{…")))
