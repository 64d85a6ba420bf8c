"""Markdown and wrapping quotes, taken off a line without harm to `__init__`, `*args` or `2 * 3`.

A Markdown library would render those as emphasis, and drop the `<T>` of `List<T>`.
"""

import re
from collections.abc import Callable

import regex

_CODE = re.compile(r"(`{1,3})([^`\n]{1,300})\1")
_BLOCK_MARK = re.compile(r"\A(?:#{1,6}(?:\s+|(?=[^\x00-\x7f]))|>\s+)+(.*?)(?:\s#{1,6})?\Z")
_BOLD = r"(?<![*A-Za-z0-9])\*{2,3}(?![\s*])(.{1,300}?)(?<![\s*])\*{2,3}(?![*A-Za-z0-9])"
_ITALIC = r"(?<![!#-&)-9;-~])\*(?=[\w\"“'`])([^*]{1,300}?)(?<![\s/])\*(?![*A-Za-z0-9])"
_UNDERSCORED = r"(?<!\w)(?:__(?![a-z_]+__|[A-Z_]+__)(.{1,300}?)__|_(?![\s_])([^_]{1,300}?)(?<!\s)_)(?!\w)"
_LINK = r"\[([^\[\]]{1,200})\]\((?:https?://|#|/)[^\s()]{0,500}\)"
_ELEMENT = r"\A<(?:b|strong|em|i|h\d|p)>(.*)</\w+>\Z|\A\${0,2}\\boxed\{(?:\\text\{)?([^{}]+)\}\}?\${0,2}\Z"
_INLINE_MARK = re.compile("|".join((_BOLD, _ITALIC, _UNDERSCORED, _LINK, _ELEMENT)))
_QUOTES = [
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
_INVISIBLE = str.maketrans(dict.fromkeys("\ufeff\u200b\u202a\u202b\u202c\u202d\u202e"))
_SPACES = re.compile(r"[ \t\n\r\f\v\u2028\u2029]+")
_FENCE_OR_RULE = re.compile(r"\s*(?:```[\w-]*|~~~\w*|[-=*_]{3,}|</?\w[\w -]{0,30}>)\s*")
_LABEL = re.compile(r"[【\[]([^】\]]{1,30})[】\]][:：]?\s*|([^:：]{1,30}?)(?:\s?[:：]|\s[-–—|]\s|——|｜)\s*")
_APOSTROPHE = re.compile(r"(?<=[A-Za-z])['’](?=[A-Za-z])")
_WORD_BREAK = regex.compile(r"\s|(?<=[，、：；,;])(?!\d)|(?<=\p{Han})(?=[A-Za-z])")


def one_line(text: str) -> str:
    return _SPACES.sub(" ", text.translate(_INVISIBLE)).strip(" \xa0\u3000")


def content_lines(text: str) -> list[str]:
    """The lines, with fences, rules and lone tags as empty ones."""
    return ["" if _FENCE_OR_RULE.fullmatch(line) else line.rstrip() for line in text.split("\n")]


def without_markdown(line: str, is_text: Callable[[str], bool] = lambda _: False) -> str:
    """Strip Markdown, except from the parts that `is_text` accepts, such as words that the user wrote."""

    def unmarked(marked: re.Match[str]) -> str:
        if is_text(marked[0]) or any(start < marked.start() < end or start < marked.end() < end for start, end in code):
            return marked[0]
        inner = marked[marked.lastindex or 0]
        return inner if "`" in inner else without_markdown(inner, is_text)

    line = line.strip()
    if (block := _BLOCK_MARK.match(line)) and not is_text(line):
        line = block[1]
    if any(sign in line for sign in "*_[<{"):
        code = [found.span() for found in _CODE.finditer(line)]
        line = _INLINE_MARK.sub(unmarked, line)
    return (_CODE.sub(r"\2", line) if "`" in line else line).strip()


def without_quotes(text: str) -> str:
    """Without one pair of quotes around the whole. In `"A" vs "B"` the outer two are no pair."""
    if text.startswith("<<") and text.endswith(">>"):
        return text[2:-2].strip()
    is_wrapped = len(text) > 2 and text[0] + text[-1] in _QUOTES and not _closes_early(text[1:-1], text[0], text[-1])
    return text[1:-1].strip() if is_wrapped else text


def _closes_early(inner: str, opener: str, closer: str) -> bool:
    inner = _APOSTROPHE.sub("", inner)
    first = inner.find(closer)
    if first < 0:
        return False
    return (first > 0 and not inner[first - 1].isspace()) if opener == closer else opener not in inner[:first]


def labelled(text: str) -> tuple[str, str] | None:
    """What may be a label, as in "Tip: …" or "【今日贴士】…", and the text after it."""
    label = _LABEL.match(text)
    return (label[1] or label[2], text[label.end() :]) if label and label.end() < len(text) else None


def shortened(text: str, length: int) -> str:
    """At most so many code points, as a database counts. It is cut between words where the second half has a break."""
    if len(text) <= length:
        return text
    limit = max(
        (found.end() for found in regex.finditer(r"\X", text[: length + 1]) if found.end() <= length), default=length
    )
    if not text[limit - 1 : limit + 1].isascii() and not regex.search(r"[\s，、：；]", text[limit // 2 : limit + 1]):
        return text[:limit].rstrip("（(")  # Chinese has no spaces, and may be cut anywhere.
    breaks = [found.start() for found in _WORD_BREAK.finditer(text, limit // 2, limit + 1) if found.start() <= limit]
    return text[: breaks[-1] if breaks else limit].rstrip(" ,;:，、：；-–—(（")
