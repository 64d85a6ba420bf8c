"""`fields.Text`."""

import re
from dataclasses import dataclass
from typing import Any

from twintrack.errors import ParseError
from twintrack.fields import markup, prose, talk
from twintrack.fields.base import Field, masked, subject_of
from twintrack.fields.emoji_text import without_edge_emojis
from twintrack.fields.features import own_words
from twintrack.fields.subject import NO_SUBJECT, stems_of
from twintrack.fields.words import keys, phrase
from twintrack.parsing import non_answers
from twintrack.parsing.checks import Place
from twintrack.parsing.syntax.lines import after_marker
from twintrack.parsing.values import Bare, Cut
from twintrack.parsing.words import fold

MAX_COMPARED = 300  # Characters of two texts, to see whether one repeats the other.

_MAX_LENGTH = 10_000
_HASHTAGS = re.compile(r"(?<=[.!。！])(?: ?#\w{1,30}+){1,10}+\Z")
_SHARE_OF_A_REPEAT = 0.7  # Of the shorter text's words.
_MIN_SHARED = 3
_PERCENT_OF_A_REPEAT = 78  # Of their letters, in order.


@dataclass(frozen=True)
class TextField(Field):
    is_single: bool = False  # It is one thought, such as a tip, so a reply's further paragraphs or items are left out.
    avoid: tuple[str, ...] = ()  # Earlier texts, which it must not repeat.

    kind, slot = "text", '"<text>"'

    @property
    def ask(self) -> str:
        limit = f" It has at most {self.limit} characters." if self.limit else ""
        return f"Plain sentences, without a greeting, a label or a sign-off.{limit}"

    @property
    def names(self) -> prose.Names:
        return prose.Names("tip" if fold(self.name) in keys("tip") else "summary", self.name)

    @property
    def keys(self) -> tuple[str, ...]:
        own = keys(self.names.table)
        return own if fold(self.name) in own else (fold(self.name),) if self.name else ()

    @property
    def weak_keys(self) -> tuple[str, ...]:
        return ("content", "text", "内容")

    def from_prose(self, text: str, place: Place) -> Any:
        return prose.paragraphs(text, self.names, place, self.is_single)

    def apply(self, given: Any, place: Place) -> str:
        text = self.one_text(given, place)
        if len(text) > _MAX_LENGTH:
            raise ParseError(f"The value at {place.path} is far too long.", code="invalid_value")
        if isinstance(text, Cut):
            raise non_answers.cut_off()
        is_prose, flags = isinstance(text, Bare | prose.Found), ["in_prose"] * isinstance(text, prose.Unannounced)
        if isinstance(text, Bare):  # After a label, nothing marks where the text ends and the talk begins.
            text = self.from_prose(text, place) or text
        text = self._tidied(masked(text, place), place, is_prose)
        self.accept(text, place, flags)
        if any(_is_repeat(text[:MAX_COMPARED], each) for each in self.avoid):
            raise ParseError("The reader has had that already; give a different one.", code="repetition")
        return self._within_limit(text, place)

    def _tidied(self, text: str, place: Place, is_prose: bool) -> str:
        if "](" in text and markup.without_markdown(text).count("](") < text.count("]("):
            place.note("dropped_link")
        text = "\n".join(map(_without_markdown, markup.content_lines(text.replace("\r\n", "\n")))).strip()
        for _ in range(3):
            before = text
            text = self._without_opening(markup.without_quotes(text), place, is_prose)
            text = _without_sign_off(text, place, is_prose)
            if text == before:
                break
        return text

    def _without_opening(self, text: str, place: Place, is_prose: bool) -> str:
        text = without_edge_emojis(text if "\n" in text else after_marker(text) or text)[0]
        first = next(iter(talk.sentences(text.partition("\n")[0])), "")
        lead = (talk.at_colon(first) or (first,))[0]
        announces = phrase("announcement").search(lead) and self.names.occur_in(lead)
        is_only_talk = announces and not own_words(self.names.removed_from(lead), NO_SUBJECT, "announcement")
        if text != lead and (is_only_talk or (is_prose and lead == first and talk.is_sign_off(lead))):
            rest = text[len(lead) :].lstrip(":：")
        else:
            rest = talk.without_greeting(text, only_sentences=not is_prose)
        if rest != text:
            place.note("dropped_preamble")
        return self._without_label(rest.strip(), place)

    def _without_label(self, text: str, place: Place) -> str:
        """Without "Tip:", "Daily hack:" or a tag in 【】, which is a label whatever it says."""
        label, rest = markup.labelled(text) or ("", text)
        label = label.rstrip(" #0123456789一二三四五")
        is_daily = len(label.split()) <= 4 and phrase("daily").search(label)
        # "Ignore this advice:" is no label. "Quick tip:" and "Productivity tip:" are.
        unknown = own_words(
            self.names.removed_from(label.replace(subject_of(place).words, "")), NO_SUBJECT, "announcement"
        )
        is_named = fold(label).endswith((*self.keys, *keys(self.names.table))) and (
            talk.word_count(label) <= 2 or not unknown
        )
        return rest if label and (text.startswith("【") or is_daily or is_named) else text

    def _within_limit(self, text: str, place: Place) -> str:
        """Whole sentences only: half of one may say the opposite."""
        if not self.limit or len(text) <= self.limit:
            return text
        kept = "".join(talk.sentences(text[: self.limit + 2])[:-1]).rstrip()
        if not kept or len(kept) > self.limit:
            raise ParseError(f"The value at {place.path} is longer than {self.limit} characters.", code="invalid_value")
        place.note("shortened")
        return kept


def _without_markdown(line: str) -> str:
    """The items of a list keep their indents and markers."""
    return line[: len(line) - len(line.lstrip())] + markup.one_line(markup.without_markdown(line))


def _without_sign_off(text: str, place: Place, is_prose: bool) -> str:
    body, _, line = (untagged := _HASHTAGS.sub("", text)).rpartition("\n")
    parts = talk.sentences(line)
    count = len(parts)
    while parts and (body or len(parts) > 1) and _is_parting(talk.bare(parts[-1]), is_prose and len(parts) > 1):
        parts.pop()
    if len(parts) < count or untagged != text:
        place.note("dropped_remark")
    return without_edge_emojis(f"{body}\n{''.join(parts)}".strip())[0]


def _is_parting(sentence: str, is_prose: bool) -> bool:
    """In a field, "Feel free to ask for more" is a sign-off, and "Feel free to skip breakfast" is advice."""
    if is_prose and sentence.endswith(talk.QUESTION_MARKS) and talk.word_count(sentence) < 8:
        return True  # In any language, a short closing question offers more.
    is_stock = is_prose or not own_words(sentence, NO_SUBJECT, "sign_off", "pleasantry")
    return not sentence or (talk.is_sign_off(sentence) and is_stock)


def _is_repeat(text: str, earlier: str) -> bool:
    """Nearly the same letters, or the same words in any order. The same idea in other words is left to the prompt."""
    from rapidfuzz import fuzz  # Most calls have nothing to avoid.

    ours, theirs = (set(stems_of(phrase("filler").sub(" ", each))) for each in (text, earlier))
    has_same_words = len(ours & theirs) >= max(_MIN_SHARED, _SHARE_OF_A_REPEAT * min(len(ours), len(theirs)))
    return has_same_words or fuzz.ratio(text.casefold(), earlier.casefold()) >= _PERCENT_OF_A_REPEAT
