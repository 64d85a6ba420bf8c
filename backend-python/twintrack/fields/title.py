"""`fields.Title`."""

import re
from dataclasses import dataclass
from typing import Any

from twintrack.errors import ParseError
from twintrack.fields import markup, prose, talk
from twintrack.fields.base import MAX_READ, Field, masked, subject_of, without_markdown
from twintrack.fields.emoji import FROM_TITLE
from twintrack.fields.emoji_text import with_shortcodes_read, without_edge_emojis
from twintrack.fields.features import own_words
from twintrack.fields.subject import NO_SUBJECT
from twintrack.fields.words import keys, phrase
from twintrack.parsing import non_answers
from twintrack.parsing.checks import Place
from twintrack.parsing.values import Bare, Cut

MAX_LENGTH = 60

_FULL_STOP = re.compile(r"(?<![.。])\s?[.。．।۔]\Z")
_WORD_COUNT = re.compile(r"\s*[(（](?:\d+ (?:words|characters|chars)|共?\d+个?字符?)[)）]\Z")
_LOOSE_END = re.compile(r"(?: (?:an?|the|and|or|of|to|in|on|at|for|with|from|by|vs\.?|&|[-–—/]))+\Z", re.IGNORECASE)
_UNCLOSED = re.compile(r' ?[(（《“][^)）》”]*\Z| "[^"]*\Z')
_MAX_WORDS_RECOGNIZED = 14


@dataclass(frozen=True)
class TitleField(Field):
    current: str | None = None  # The title that the chat has. It comes back letter for letter, if the model keeps it.

    kind, words, slot = "title", "title", '"<title>"'

    @property
    def ask(self) -> str:
        return (
            "A title that says what it is about, in two to six words, "
            f"without quotes or a full stop.{f' It has at most {self.limit} characters.' if self.limit else ''}"
        )

    @property
    def keys(self) -> tuple[str, ...]:
        return keys("new_title", "title")  # Of "Current title: …" and "New title: …", the second is the answer.

    @property
    def weak_keys(self) -> tuple[str, ...]:
        return keys("topic")

    def recognize(self, given: Any) -> bool:
        is_line = isinstance(given, str) and "\n" not in given and not talk.is_markup(given)
        return is_line and 0 < talk.word_count(talk.bare(given)) <= _MAX_WORDS_RECOGNIZED

    def from_prose(self, text: str, place: Place) -> Any:
        return text if self._is_current(text) else prose.line(text, self.names, place)

    def apply(self, given: Any, place: Place) -> str:
        text = self.one_text(given, place)
        if self.current and not isinstance(text, Cut) and self._is_current(text):
            return self.current
        line = masked(self._only_line(text, place), place)
        title, place.beside[FROM_TITLE] = self._unwrapped(line, place)
        # The full stop goes back on for the judge, since it is a sign of a sentence.
        stop = _FULL_STOP.match(line.partition(title)[2][:1]) if title else None
        self.accept(title + (stop[0] if stop else ""), place, ["in_prose"] * isinstance(text, prose.Unannounced))
        return self._within_limit(title, place)

    def _only_line(self, text: str, place: Place) -> str:
        """After a label the title ends with its line, and is whole if the reply was cut off only in a later one."""
        first, *rest = [line for line in markup.content_lines(text[:MAX_READ]) if line.strip()] or [text[:MAX_READ]]
        if rest and not isinstance(text, Bare | Cut):
            if not (line := prose.line(text[:MAX_READ], self.names, place)) or (
                not talk.is_remark(rest[-1]) and line in first
            ):
                raise ParseError("The title has several lines; give one.", code="invalid_value")
            return markup.one_line(line)
        if rest:
            place.note("dropped_remark")
        elif isinstance(text, Cut):
            raise non_answers.cut_off()
        return markup.one_line(first)

    def _unwrapped(self, title: str, place: Place) -> tuple[str, str | None]:
        """The title, and an emoji from one of its ends. Wrappings come in any order: **Title: "Rye."** 🍞"""
        emoji = None
        for _ in range(5):
            before = title
            title, edge = without_edge_emojis(with_shortcodes_read(without_markdown(title, place)))
            title = _WORD_COUNT.sub("", title) if title.endswith((")", "）")) else title
            title = title if subject_of(place).says(title) else self._without_label(title)
            title = markup.without_quotes(title if talk.ends_in_abbreviation(title) else _FULL_STOP.sub("", title))
            emoji = emoji or edge
            if title == before:
                break
        return title, emoji

    def _without_label(self, title: str) -> str:
        """Only the bare label, since "Job Title: Engineer or Developer" is a title."""
        label, colon, rest = title.replace("：", ":", 1).partition(":")
        is_label = colon and rest.strip() and self.names.is_one(phrase("qualifier").sub("", label[:60]))
        return title[len(label) + 1 :].strip() if is_label else title

    def _within_limit(self, title: str, place: Place) -> str:
        limit = self.limit or MAX_LENGTH
        if (short := shortened(title, limit)) != title:
            if (pair := title[len(short) - 1 : len(short) + 1]).isascii() and pair.isalnum():  # No place for a cut.
                raise ParseError(f"The title is longer than {limit} characters.", code="invalid_value")
            place.note("shortened")
        return short

    def _is_current(self, text: str) -> bool:
        """Also in another letter case or punctuation, which would only make the sidebar flicker."""
        if not self.current:
            return False
        words, current = _words(text), _words(self.current)
        if text == self.current or (words and words == current):
            return True
        rest = words.replace(current, " ") if current else words  # As in "Dense Bread (unchanged)".
        return bool(phrase("unchanged").search(rest)) and not own_words(rest, NO_SUBJECT, "unchanged", "of_current")


def shortened(text: str, length: int) -> str:
    """Cut between words, and not after an article or inside brackets."""
    if (short := markup.shortened(text, length)) == text:
        return text
    unclosed = _UNCLOSED.search(short)
    return _LOOSE_END.sub("", short[: unclosed.start()] if unclosed and unclosed.start() > length // 3 else short)


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+[+#]*", text[:1000].casefold()))
