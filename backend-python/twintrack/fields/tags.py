"""`fields.Tags`, and search queries, which are much like them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from twintrack.errors import ParseError
from twintrack.fields import labels, markup, prose, talk
from twintrack.fields.base import ListField, subject_of, without_markdown
from twintrack.fields.features import own_words
from twintrack.fields.judge import Verdict
from twintrack.fields.subject import NO_SUBJECT, Subject
from twintrack.fields.words import keys, phrase
from twintrack.parsing.checks import Place
from twintrack.parsing.syntax.lines import after_marker
from twintrack.parsing.words import fold

_SEPARATOR = re.compile(
    r"\s*(?:[，、;；|·،]|,(?!\d{3}\b))\s*(?:and )?| / |\s+(?=[#＃]\w)"
    r"|(?<=[\u4e00-\u9fff])(?: |(?=[#＃]))(?=[#＃\u4e00-\u9fff])"
)
# Only for offered choices, once the whole line has matched none. A free tag may hold these, as "CI/CD" does.
_BETWEEN_CHOICES = re.compile(" and |/|和")
_MARKED = re.compile(r'`([^`]+)`|\*\*([^*]+)\*\*|"([^"]+)"|【([^】]+)】|#([^#\s\x00-\x7f][^#\s]*)#(?=\s|#|\Z)')
# In brackets, only a phrase explains: "Python (programming)" and "401(k)" are tags.
_EXPLANATION = re.compile(
    r"(?:(?<=\S) [-–—] |(?<=\S)\s?(?::\s|：|——)).+| \((?:[^() ]+ ){2,}[^()]+\)\Z|（[^（）]{5,}）\Z"
)
_TAGS_ARE = re.compile(r"\A(?:(?:the )?(?:\w+ )?tags are |\w{0,4}标签[是为有])", re.IGNORECASE)
_MAX_WORDS = 6


@dataclass(frozen=True)
class TagsField(ListField):
    choices: tuple[str, ...] = ()  # The only tags that may be given. They are the caller's own, and are not judged.

    kind, words, slot = "tag", "tags", '["<tag>", ...]'

    @property
    def ask(self) -> str:
        rule = (
            "Use only the tags below, copied exactly as they stand between the quotes, untranslated. "
            "Leave out any that does not fit, even if that leaves none."
            if self.choices
            else "Each names a subject in one to three words, without a # sign."
        )
        return f"{f'Up to {self.limit}' if self.limit else 'A few'} tags to find it by later, the best first. {rule}"

    def looks_like_item(self, text: str) -> bool:
        parts = self.split(_EXPLANATION.sub("", talk.bare(text[:1000])))
        return all(
            talk.word_count(each) <= _MAX_WORDS and not each.endswith(talk.STOPS + talk.QUESTION_MARKS)
            for each in parts
        )

    def split(self, line: str) -> list[str]:
        """Each in its own quotes or markup, or else between separators. "Sorry, I have no idea." is not two tags."""
        line = _TAGS_ARE.sub("", line[:2000].strip())
        if fold(_bare(line)) in (fold(_bare(choice)) for choice in self.choices):
            return [line]
        marked = [found[found.lastindex or 0] for found in _MARKED.finditer(line)]
        if len(marked) > 1 and not any(map(str.isalnum, _MARKED.sub("", line))):
            return marked
        parts = list(filter(None, _SEPARATOR.split(line.rstrip(".。"))))
        is_sentence = len(talk.sentences(line)) > 1 or line.endswith(("!", "！", *talk.QUESTION_MARKS))
        is_sentence |= max(map(talk.word_count, parts), default=0) > (3 if line.endswith(talk.STOPS) else _MAX_WORDS)
        return [line] if is_sentence or len(parts) == 1 or talk.speaks_to_user(line) else parts

    def tidy(self, items: list[str], place: Place) -> list[str]:
        subject = subject_of(place)
        if len(items) == 1 and items[0] not in self.choices and self._says_none(items[0], subject):
            return []
        if self.choices:
            return self._among_choices(items, place)
        tags = [each if subject.says(each) else without_markdown(each, place) for each in items]
        plain = [
            each if subject.says(each) or talk.speaks_to_user(each) else _EXPLANATION.sub("", each) for each in tags
        ]
        if plain != tags:
            place.note("dropped_remark")
        return [each.lstrip("#＃ ") if subject.says(each) else _bare(each) for each in plain]

    def verdict(self, text: str, place: Place, flags: Iterable[str] = (), whole: str = "") -> Verdict:
        return Verdict() if self.choices else super().verdict(text, place, flags, whole)

    def _says_none(self, text: str, subject: Subject) -> bool:
        if fold(text) in ("", *keys("none")):
            return not subject.says(text)
        rest = self.names.removed_from(text[:100])
        return bool(phrase("negation").search(rest)) and not own_words(rest, subject, "negation", "fitting")

    def _among_choices(self, items: list[str], place: Place) -> list[str]:
        plain = [_bare(choice) for choice in self.choices]

        def index_of(tag: str) -> int | None:
            index = labels.match(tag, self.choices)
            return labels.match(_bare(tag), plain) if index is None else index

        if len(items) == 1 and fold(_bare(items[0])) not in map(fold, plain):
            items = [part.strip() for part in _BETWEEN_CHOICES.split(items[0])]
        named = [tag for tag in items if tag in self.choices or not self._says_none(tag, NO_SUBJECT)]
        found = [self.choices[index] for index in map(index_of, named) if index is not None]
        if len(found) < len(named):
            if not found:
                raise ParseError("None of these tags is among those offered.", code="invalid_value")
            place.note("unknown_label")
        return found


@dataclass(frozen=True)
class QueriesField(ListField):
    """A query may be in any language, and may be the very text of an error."""

    kind, words, slot = "query", "queries", '["<query>", ...]'

    @property
    def ask(self) -> str:
        return (
            f"{f'Up to {self.limit}' if self.limit else 'A few'} queries for a search engine, each short and different."
        )

    def looks_like_item(self, text: str) -> bool:
        return len(talk.sentences(text)) == 1 and not text.endswith(talk.STOPS)

    def split(self, line: str) -> list[str]:
        return [line]

    def from_prose(self, text: str, place: Place) -> Any:
        found = prose.items(text, self, place)
        return [] if found and len(found) == 1 and fold(found[0].strip(".。")) in keys("none") else found

    def tidy(self, items: list[str], place: Place) -> list[str]:
        """Quotes inside a field stay, since a search engine reads them."""
        is_numbered = all(after_marker(each) for each in items)
        return [without_markdown((is_numbered and after_marker(each)) or each, place) for each in items if each]


def _bare(tag: str) -> str:
    """The tag without Markdown, quotes or a leading #. The # of "C#" stays."""
    text = markup.without_quotes(markup.without_markdown(markup.one_line(tag)))
    text = text[1:-1] if len(text) > 2 and text[0] == text[-1] == "#" and not text.isascii() else text  # As on Weibo.
    return text.lstrip("#＃ ")
