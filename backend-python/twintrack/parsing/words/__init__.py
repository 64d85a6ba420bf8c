"""The parser's vocabulary. To teach it a marker, a key or a phrase, add an entry to a table in this folder."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

# Chinese, Japanese, Korean and Thai set no space around a word, so only these letters can make a match part of one.
_LETTER = r"[A-Za-z\u00c0-\u024f\u0400-\u052f\u1e00-\u1eff]"
WORD_EDGE = rf"(?:(?<!{_LETTER})|(?!{_LETTER}))"

_JOINERS = re.compile(r"\s+|(?<=\w)[-_](?=\w)|(?<=\w)\\_")


@cache
def _table(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))


def _entries(table: str, names: tuple[str, ...]) -> list[str]:
    return [entry for name in names for language in _table(table)[name].values() for entry in language]


def markers(name: str) -> Any:
    return _table("markers")[name]


def fold(text: str) -> str:
    """A spelling without case, width or joiners. Signs stay, since "C", "C#" and "C-" differ."""
    return _fold_short(text) if len(text) <= 80 else _fold(text)


def _fold(text: str) -> str:
    # Case folding leaves the Turkish dotted and dotless i apart from "i".
    return _JOINERS.sub("", unicodedata.normalize("NFKC", text).casefold().replace("i̇", "i").replace("ı", "i"))


_fold_short = lru_cache(maxsize=8192)(_fold)


@cache
def keys(*names: str) -> tuple[str, ...]:
    """The folded entries of the named tables in keys.toml, in their order."""
    return tuple(dict.fromkeys(map(fold, _entries("keys", names))))


@cache
def key_word(*names: str) -> re.Pattern[str]:
    """Finds an entry of keys.toml in running text."""
    return _whole_words([re.escape(entry) for entry in sorted(_entries("keys", names), key=len, reverse=True)])


@cache
def phrase(*names: str) -> re.Pattern[str]:
    """Finds an entry of phrases.toml."""
    return _whole_words([entry.replace("'", "['’]") for entry in _entries("phrases", names)])


def _whole_words(patterns: list[str]) -> re.Pattern[str]:
    return re.compile(rf"{WORD_EDGE}(?:{'|'.join(patterns)}){WORD_EDGE}", re.IGNORECASE)
