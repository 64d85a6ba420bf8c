"""Markdown and wrapping quotes, taken off a line without harm to `__init__`, `*args` or `2 * 3`.

A Markdown library would render those as emphasis, and drop the `<T>` of `List<T>`.
"""

import re

from twintrack.parsing.words import fold, keys

_CODE = re.compile(r"(`{1,3})([^`\n]{1,300})\1")
_BLOCK_MARK = re.compile(r"\A(?:#{1,6}(?:\s+|(?=[^\x00-\x7f]))|>\s+)+")
_EMPHASIS = [
    re.compile(r"(?<![*A-Za-z0-9])\*{2,3}(?![\s*])(.{1,300}?)(?<![\s*])\*{2,3}(?![*A-Za-z0-9])"),
    re.compile(r"(?<![*A-Za-z0-9])\*(?![\s*./])([^*]{1,300}?)(?<![\s/])\*(?![*A-Za-z0-9])"),
    re.compile(r"(?<!\w)__(?![a-z_]+__)(.{1,300}?)__(?!\w)"),
    re.compile(r"(?<!\w)_(?![\s_])([^_]{1,300}?)(?<!\s)_(?!\w)"),
    re.compile(r"\[([^\[\]]{1,200})\]\((?:https?://|#|/)[^\s()]{0,500}\)"),
    re.compile(r"\A<(?:b|strong|em|i|h\d|p)>(.*)</\w+>\Z"),
]
_PAIRS = [
    '""',
    "''",
    "“”",
    "‘’",
    "„“",
    "„”",
    "«»",
    "»«",
    "‹›",
    "「」",
    "『』",
    "《》",
    "〈〉",
    "【】",
    "””",
    '“"',
    "＂＂",
]
_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ufeff\u200b\u202a-\u202e\ufffd]")
_FENCE_OR_RULE = re.compile(r"\s*(?:```[\w-]*|~~~\w*|[-=*_]{3,}|</?\w[\w -]{0,30}>)\s*")
_LABEL = re.compile(r"[【\[]([^】\]]{1,30})[】\]][:：]?\s*|([^:：]{1,30}?)(?:\s?[:：]|\s[-–—|]\s|——|｜)\s*")


def one_line(text: str) -> str:
    return re.sub(r"[^\S\xa0\u202f\u3000]+", " ", _INVISIBLE.sub("", text)).strip()


def content_lines(text: str) -> list[str]:
    """The lines, with fences, rules and lone tags as empty ones."""
    return ["" if _FENCE_OR_RULE.fullmatch(line) else line.rstrip() for line in text.split("\n")]


def without_markdown(line: str) -> str:
    # Code is set aside first, so that its stars and underscores are never taken for emphasis.
    code = [found[2] for found in _CODE.finditer(line)]
    line = _CODE.sub("\0", line.replace("\0", "")).strip()
    line = _BLOCK_MARK.sub("", re.sub(r"\s#{1,6}\Z", "", line) if line.startswith("#") else line)
    if any(sign in line for sign in "*_[<"):
        for pattern in _EMPHASIS:
            line = pattern.sub(r"\1", line)
    pieces = iter(code)
    return re.sub("\0", lambda _: next(pieces, ""), line).strip()


def without_quotes(text: str) -> str:
    """Without one pair of quotes around the whole. In `"A" vs "B"` the outer two are no pair."""
    if text.startswith("<<") and text.endswith(">>"):
        return text[2:-2].strip()
    for opener, closer in (tuple(pair) for pair in _PAIRS):
        inner = text[1:-1]
        if len(text) > 2 and text[0] == opener and text[-1] == closer and not _closes_early(inner, opener, closer):
            return inner.strip()
    return text


def _closes_early(inner: str, opener: str, closer: str) -> bool:
    inner = re.sub(r"(?<=[A-Za-z])['’](?=[A-Za-z])", "", inner)
    first = inner.find(closer)
    if first < 0:
        return False
    return (first > 0 and not inner[first - 1].isspace()) if opener == closer else opener not in inner[:first]


def without_label(text: str, *tables: str) -> str:
    """Without a leading "Title:" or "【今日贴士】": a key from these tables, perhaps with a word or two before it."""
    label = _LABEL.match(text)
    if not label or label.end() == len(text):
        return text
    name = (label[1] or label[2]).rstrip(" #0123456789一二三四五")
    named = fold(name).endswith(tuple(key for key in keys(*tables) if len(key) > 1 or not key.isascii())) or fold(
        name
    ) in keys(*tables)
    return text[label.end() :] if named and len(name.split()) <= 4 else text
