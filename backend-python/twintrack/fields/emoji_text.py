"""Whole emoji: joined sequences, flags, keycaps and skin tones stay in one piece."""

import html
import re
from typing import Any

import regex

from twintrack.parsing.syntax.strict import whole_characters

_PART = r"(?=\p{Emoji})\p{Extended_Pictographic}[\ufe0f\p{Emoji_Modifier}\U000e0020-\U000e007f]{0,8}+"
# The signs ©, ®, ™ and the arrows are text, unless a variation selector makes them pictures.
_EMOJI = regex.compile(
    rf"\p{{Regional_Indicator}}{{2}}|[0-9#*]\ufe0f?\u20e3"
    rf"|(?<!\u200d)(?![©®™‼⁉↔-↙](?!\ufe0f)){_PART}(?:\u200d{_PART}){{0,6}}+(?!\u200d)"
)
_LEADING = regex.compile(rf"(?:(?:{_EMOJI.pattern})\s*)++")
_TRAILING = regex.compile(rf"(?:\s?(?:{_EMOJI.pattern})){{1,20}}+\Z")
_ESCAPE = re.compile(
    r"\\+u\{([0-9a-f]{4,5})\}|\\+U000([0-9a-f]{5})|\\+u([0-9a-f]{4})|(?:U\+|0x)([0-9a-f]{4,5}) ?", re.I
)
_SHORTCODE = re.compile(r"(?<![^\s\"'\[,]):[\w+-]{1,60}:(?!\w)")


def first_emoji(value: Any) -> str | None:
    """The first whole emoji in a string, or in the strings of a list or an object."""
    if isinstance(value, dict | list):
        parts = list(value.values()) if isinstance(value, dict) else value
        return next(filter(None, map(first_emoji, parts[:50])), None)
    found = _EMOJI.search(_decoded(value[:500])) if isinstance(value, str) else None
    return found[0] if found else None


def count_emojis(text: str) -> int:
    return len(_EMOJI.findall(text[:500]))


def without_edge_emojis(text: str) -> tuple[str, str | None]:
    """The text without the emoji at its two ends, and the first of those."""
    if text.isascii():
        return text, None
    leading = _LEADING.match(text)
    start = leading.end() if leading else 0
    trailing = _TRAILING.search(text, max(start, len(text) - 200))
    edge = leading or trailing
    return text[start : trailing.start() if trailing else None].strip(), first_emoji(edge[0]) if edge else None


def with_shortcodes_read(text: str) -> str:
    return _SHORTCODE.sub(_named_emoji, text)


def _named_emoji(shortcode: re.Match[str]) -> str:
    import emoji  # Its table is slow to load, and only a shortcode needs it.

    named = emoji.emojize(shortcode[0].lower(), language="alias")
    return shortcode[0] if named.startswith(":") else named


def _decoded(text: str) -> str:
    text = with_shortcodes_read(text)
    return whole_characters(_ESCAPE.sub(lambda code: chr(int(code[code.lastindex or 0], 16)), html.unescape(text)))
