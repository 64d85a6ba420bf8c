"""What a title, a question or a tip should be about, and in which language: the evidence that a chat gives."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property

from twintrack import credentials
from twintrack.parsing.repairs import note_loss
from twintrack.tasks.text import scripts

# Two Chinese or Japanese characters, or the start of a word of any other script: about as much as a stem.
_STEM = re.compile(r"(?=([\u3400-\u9fff\uac00-\ud7af]{2}|[\u30a0-\u30ff]{3}|[\u0e00-\u0e7f]{5}))|\b([^\W_]{4}|\d{3})")


@dataclass(frozen=True)
class Subject:
    """The user's words and the wanted language, to check a value against. If empty, it favours no value."""

    words: str = ""  # The user's own.
    language: str | None = None  # The one that was asked for.
    sets_language: bool = True  # False where a prompt that twintrack did not write may ask for any language.
    secrets: tuple[str, ...] = field(default=(), repr=False)  # Those that were masked in the chat.

    def masked(self, text: str, path: str) -> str:
        if (safe := credentials.mask(text, self.secrets)) != text:
            note_loss("masked", path)
        return safe

    @cached_property
    def _plain(self) -> str:
        return _plain(self.words)

    @cached_property
    def _scripts(self) -> frozenset[str]:
        return scripts.scripts_of_chat(self.words)

    @property
    def is_known(self) -> bool:
        return any(map(str.isalpha, self.words))

    def says(self, text: str) -> bool:
        """Whether the user wrote these very words."""
        words = _plain(text)
        start = self._plain.find(words) if words else -1
        while start >= 0 and (_joins(self._plain, start) or _joins(self._plain, start + len(words))):
            start = self._plain.find(words, start + 1)
        return start >= 0

    def share_of(self, text: str) -> float:
        """How much of a text's vocabulary the user used too, from 0 to 1."""
        stems = [ideographs or letters for ideographs, letters in _STEM.findall(_plain(text))]
        return sum(stem in self._plain for stem in stems) / len(stems) if stems else 0

    def is_language_of(self, text: str) -> bool:
        if not self.sets_language or (not self.language and text.isascii() and self.words.isascii()):
            return True
        wanted = scripts.scripts_of_language(self.language) if self.language else self._scripts
        # The user's words are excused as names only if the user writes in the wanted language.
        writes_it = not self.language or self._scripts <= wanted
        return scripts.is_in(wanted, text, lambda word: writes_it and self.says(word))


NO_SUBJECT = Subject()


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())


def _joins(text: str, position: int) -> bool:
    """Whether a position is inside a word: "hi" is not said by "this"."""
    pair = text[max(0, position - 1) : position + 1]
    return len(pair) == 2 and pair.isascii() and pair.isalpha()


def stems_of(text: str) -> list[str]:
    """For a search, in which a word of three letters, such as "tax", counts too."""
    plain = _plain(text)
    return [ideographs or letters for ideographs, letters in _STEM.findall(plain)] + re.findall(r"\b[a-z]{3}\b", plain)
