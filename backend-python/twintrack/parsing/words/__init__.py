"""The parser's vocabulary. To teach it a marker, a key or a phrase, add an entry to a table in this folder."""

import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

# Letters of the scripts that set spaces around a word. In the others, a match may begin and end anywhere.
_LETTER = r"[A-Za-z\u00c0-\u024f\u0370-\u052f\u0900-\u0963\u1e00-\u1eff]"
WORD_EDGE = rf"(?:(?<!{_LETTER})|(?!{_LETTER}))"

_JOINERS = re.compile(r"\s+|(?<=\w)[-_](?=\w)|(?<=\w)\\_")
_WILDCARDS = {"*": f"{_LETTER}{{0,24}}", "^": r"\A", "$": r"(?=\W*+\Z)", "'": "['’]"}


def fold(text: str) -> str:
    """A spelling without case, width or joiners. Signs stay, since "C", "C#" and "C-" differ."""
    # Only keys are remembered: any other text may be a user's message.
    return _fold_key(text) if len(text) <= 40 and text.isascii() and text.isidentifier() else _fold(text)


def _fold(text: str) -> str:
    # Case folding leaves the Turkish dotted and dotless i apart from "i".
    return _JOINERS.sub("", unicodedata.normalize("NFKC", text).casefold().replace("i̇", "i").replace("ı", "i"))


_fold_key = lru_cache(maxsize=8192)(_fold)


@cache
def _tables(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text("utf-8"))


@cache
def markers(name: str) -> Any:
    return _tables(Path(__file__).with_name("markers.toml"))[name]


def any_of(entries: Iterable[str], spell: Callable[[str], str] = re.escape) -> str:
    """A pattern for the longest of the entries, grouped by first character so that the engine tests each only once."""
    by_first = groupby(sorted(entries, key=lambda entry: (entry[0], -len(entry))), key=lambda entry: entry[0])
    return "|".join(f"{spell(first)}(?:{'|'.join(spell(each[1:]) for each in group)})" for first, group in by_first)


class Words:
    """The tables in the keys.toml and phrases.toml of some folders."""

    def __init__(self, *folders: Path) -> None:
        self.folders = folders

    @property
    def phrase_names(self) -> list[str]:
        return [name for folder in self.folders for name in _tables(folder / "phrases.toml")]

    def phrases(self, *names: str) -> list[str]:
        return self._entries("phrases.toml", names)

    def _entries(self, file: str, names: tuple[str, ...]) -> list[str]:
        tables = {name: table for folder in self.folders for name, table in _tables(folder / file).items()}
        return [entry for name in names for language in tables[name].values() for entry in language]

    def keys(self, *names: str) -> tuple[str, ...]:
        """The folded entries of the named tables of keys, in their order."""
        return tuple(dict.fromkeys(map(fold, self._entries("keys.toml", names))))

    def key_word(self, *names: str) -> re.Pattern[str]:
        """Finds a key in running text."""
        return whole_words(self._entries("keys.toml", names))

    def phrase(self, *names: str) -> re.Pattern[str]:
        """Finds a phrase in running text."""
        return whole_words(self.phrases(*names))


def whole_words(entries: list[str]) -> re.Pattern[str]:
    def spell(entry: str) -> str:
        return "".join(_WILDCARDS.get(character) or re.escape(character) for character in entry)

    return re.compile(f"{WORD_EDGE}(?:{any_of(entries, spell)}){WORD_EDGE}", re.IGNORECASE)


WORDS = Words(Path(__file__).parent)
keys, key_word, phrase = cache(WORDS.keys), cache(WORDS.key_word), cache(WORDS.phrase)
