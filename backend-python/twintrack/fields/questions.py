"""`fields.Questions`."""

import re
from dataclasses import dataclass
from typing import Any

from twintrack.errors import ParseError
from twintrack.fields import markup, prose, talk
from twintrack.fields.base import ListField, identity, subject_of, without_markdown
from twintrack.fields.emoji_text import without_edge_emojis
from twintrack.parsing.checks import Place
from twintrack.parsing.syntax.lines import after_marker

_BETWEEN = re.compile(
    r"(?<=[?？؟])(?![\"”」』)）*?？!！>])[\s,，、;；|/]*(?=[^\sa-z])|(?<=\w\?) (?=[a-z]\w*+ [^?]{1,100}\?)"
    r"|(?<=[?？؟][\"”」>])[\s,，、;；|]+|(?<=>>)(?=<<)|(?<=[α-ώ][;\u037e]) (?=[Α-ΩΆ-Ώ])"
)
_TOPIC = re.compile(r"\A\*\*[^*?？]{1,40}(?:[:：]\*\*|\*\*[:：])\s*(?=.*[?？])")
_EXPLANATION = re.compile(
    r"(?<=[?？؟])(\*\*|[\"”])?\s*(?:[-–—:：]+\s?\w.*|[(（][^()（）]*[)）]\.?|(?<=\s)[A-Z][^?]*\.)$"
)
_NUMBERED_LABEL = re.compile(r"(?:Q|问|問)\s?\d{1,2}\s?[.:：、)．]\s*|第[一二三四五\d]个?(?:问题?)?[:：，、]\s*", re.I)
_COUNTED_LABEL = re.compile(r"([^\d:：?？]{1,30})(\d{1,2})(?:\s?[:：]|[)）、]|\. )\s*(?=.)")
_FIRST_LETTERS = ("ab", "ii", "一二", "第第")


@dataclass(frozen=True)
class QuestionsField(ListField):
    kind, words, slot = "question", "questions", '["<question>", ...]'

    @property
    def ask(self) -> str:
        return (
            f"{self.limit or 'The'} questions that the user is most likely to ask next, in the user's own voice. "
            "Each is one short sentence that makes sense alone, opens a different direction, and is not already asked "
            "or answered."
        )

    def recognize(self, given: Any) -> bool:
        is_list = isinstance(given, list) and bool(given)
        return is_list and all(isinstance(each, str) and talk.is_question(each, by_mark=True) for each in given[:3])

    def looks_like_item(self, text: str) -> bool:
        question = markup.without_quotes(talk.bare(_without_explanation(text)))
        answers_first = any(
            len(each) > 20 and not talk.is_question(each.strip(), by_mark=True)
            for each in talk.sentences(question)[:-1]
        )
        return talk.is_question(question) and not answers_first

    def split(self, line: str) -> list[str]:
        line = line[1:-1] if line.startswith("[") and line.endswith("?]") else line
        return [part for part in _BETWEEN.split(line) if part.strip()]

    def items_in(self, given: Any, place: Place) -> list[str]:
        items = super().items_in(given, place)
        plain = [_without_explanation(each) for each in items] if isinstance(given, str | prose.Found) else items
        if plain != items:
            place.note("dropped_remark")
        return plain

    def tidy(self, items: list[str], place: Place) -> list[str]:
        """Markers are numbering only where they count up, so "C. elegans", "E. coli" and "1. FC Köln" are text."""
        markers = [marker for item in items if (marker := _marker(item))]
        is_marked = len(markers) > 1 and bool(_marker(items[-1]))
        counts_up = is_marked and (not markers[0].isalpha() or "".join(markers[:2]).lower() in _FIRST_LETTERS)
        questions = [self._unwrapped(item, place, counts_up or len(items) == 1) for item in items]
        # "Next message 1:", "Next message 2:": the same words, counted from 1, are a label in any language.
        labels = [label for question in questions if (label := _COUNTED_LABEL.match(question))]
        counted = [(labels[0][1], number + 1) for number in range(len(questions))] if len(labels) > 1 else None
        if [(label[1], int(label[2])) for label in labels] == counted:
            return [self._unwrapped(label.string[label.end() :], place, True) for label in labels]
        return questions

    def sifted(self, items: list[str], place: Place, flags: set[str]) -> list[str]:
        asked = identity(subject_of(place).latest[:1000])
        if not (new := [each for each in items if identity(each) not in (asked, "")]):
            code = "echo" if any(items) else "no_answer"
            raise ParseError("The reply holds no question that the user has not just asked.", code=code)
        return super().sifted(
            new, place, flags | ({"among_questions"} if sum(map(talk.is_question, new)) > 1 else set())
        )

    def _unwrapped(self, question: str, place: Place, is_numbered: bool) -> str:
        for _ in range(4):
            before = question
            if subject_of(place).says(question.rstrip("?？")):
                break
            question = markup.without_quotes(
                _without_separator(without_edge_emojis(without_markdown(question, place))[0])
            )
            question = self._without_label((is_numbered and after_marker(question)) or question)
            if question == before:
                break
        return question

    def _without_label(self, question: str) -> str:
        """Without "Q2." or "Question:". "Interview questions: which come first?" is itself a question."""
        if numbered := _NUMBERED_LABEL.match(question):
            return question[numbered.end() :]
        label, rest = markup.labelled(question) or ("", question)
        name = label.rstrip(" #0123456789一二三四五")
        return rest if self.names.is_one(name) or (name != label and self.names.occur_in(name)) else question


def _without_separator(item: str) -> str:
    return item[:-1] if item.endswith(tuple(",，;；")) and not talk.is_question(item, by_mark=True) else item


def _marker(item: str) -> str:
    item = item.lstrip('*"“ ')
    return item[0] if after_marker(item) is not None else ""


def _without_explanation(item: str) -> str:
    """A list's item without its bold topic before, or its explanation after."""
    return _EXPLANATION.sub(lambda found: found[1] or "", _TOPIC.sub("", item[:1000]))
