"""What a value should be about, and in which language: the evidence that a chat gives."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from twintrack import credentials
from twintrack.fields import talk
from twintrack.fields.languages import Expected

# Two Chinese or Japanese characters, or the start of a word of any other script: about as much as a stem.
_STEM = re.compile(
    r"(?=([\u3400-\u9fff\uac00-\ud7af]{2}|[\u30a0-\u30ff]{3}|[\u0e00-\u0e7f]{5}))|\b([^\W_]{4}|\d{3}|[\u0900-\u097f]{3})"
)
_MIN_WORDS_OF_A_CHAT = 3


@dataclass(frozen=True, repr=False)
class Subject:
    """If it is empty, it favours no value."""

    words: str = ""  # The user's own.
    others: str = ""  # The rest of what the model was shown of the chat.
    latest: str = ""  # The user's last message.
    language: str | None = None  # The one that was asked for.
    instructions: str = ""  # The app's, which may ask for another language.
    prompt: str = ""  # twintrack's own words to the model, which no value should repeat.
    request: str = ""  # The words of a task's author. A value may take a few of them, such as the name of a category.
    sets_language: bool = True  # False where another's prompt may ask for any language.
    secrets: tuple[str, ...] | None = None  # Those that were masked in the chat. None: nothing is masked.

    @cached_property
    def _plain(self) -> str:
        return plain(self.words)

    @cached_property
    def _all(self) -> str:
        return f"{self._plain}\n{plain(self.others)}"

    @cached_property
    def expected(self) -> Expected:
        return Expected.of(self.words, self.language, self.instructions) if self.sets_language else Expected()

    @cached_property
    def is_known(self) -> bool:
        """Whether there is enough of a chat for a value to share words with it."""
        return talk.word_count(self.words[:200]) >= _MIN_WORDS_OF_A_CHAT

    def masked(self, text: str) -> str:
        return text if self.secrets is None else credentials.mask(text, self.secrets)

    def says(self, text: str) -> bool:
        """Whether the user wrote these very words."""
        return holds(self._plain, text)

    def shows(self, text: str) -> bool:
        """Whether these very words are anywhere in the chat."""
        return holds(self._all, text)

    def share_of(self, text: str) -> float:
        """How much of a text's vocabulary the chat has too, from 0 to 1."""
        stems = [ideographs or letters for ideographs, letters in _STEM.findall(plain(text))]
        return sum(stem in self._all for stem in stems) / len(stems) if stems else 0


NO_SUBJECT = Subject()


def plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())


def holds(plain_text: str, part: str) -> bool:
    words = plain(part)
    start = plain_text.find(words) if words else -1
    while start >= 0 and (_joins(plain_text, start) or _joins(plain_text, start + len(words))):
        start = plain_text.find(words, start + 1)
    return start >= 0


def _joins(text: str, position: int) -> bool:
    """Whether a position is inside a word: "hi" is not said by "this"."""
    pair = text[max(0, position - 1) : position + 1]
    return len(pair) == 2 and pair.isascii() and pair.isalpha()


def stems_of(text: str) -> list[str]:
    """For a search, in which a word of three letters, such as "tax", counts too."""
    words = plain(text)
    return [ideographs or letters for ideographs, letters in _STEM.findall(words)] + re.findall(r"\b[a-z]{3}\b", words)
