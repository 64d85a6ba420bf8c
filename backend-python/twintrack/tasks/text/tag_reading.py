"""Reading a list of tags, from a field or from prose."""

import re
from dataclasses import replace
from typing import Any

from twintrack.parsing import non_answers
from twintrack.parsing.fitting.shapes import Hint
from twintrack.parsing.repairs import note_loss
from twintrack.parsing.syntax.lines import after_marker
from twintrack.parsing.values import Bare, Cut
from twintrack.parsing.words import fold
from twintrack.tasks import labels
from twintrack.tasks.text import markup, talk
from twintrack.tasks.text.checks import check, passing
from twintrack.tasks.text.signs import own_words
from twintrack.tasks.text.subject import NO_SUBJECT, Subject
from twintrack.tasks.words import key_word, keys, phrase

_SEPARATOR = re.compile(
    r"\s*(?:[，、;；|·\n]|,(?!\d{3}\b))\s*(?:and )?| / |\s+(?=[#＃]\w)"
    r"|(?<=[\u4e00-\u9fff])(?: |(?=[#＃]))(?=[#＃\u4e00-\u9fff])"
)
# Only for offered choices, once the whole line has matched none. A free tag may hold these, as "CI/CD" does.
_BETWEEN_CHOICES = re.compile(f"{_SEPARATOR.pattern}| and |/|和")
_MARKED = re.compile(r'`([^`]+)`|\*\*([^*]+)\*\*|"([^"]+)"|【([^】]+)】|#([^#\s\x00-\x7f][^#\s]*)#(?=\s|#|\Z)')
_REASON = re.compile(r"(?<=\*\*) [-–—] .*")
_TAGS_ARE = re.compile(r"\A(?:(?:the )?(?:\w+ )?tags are |\w{0,4}标签[是为有])", re.IGNORECASE)
_NUMBERED = re.compile(r"(?:tag|标签)[ _]?\d", re.IGNORECASE)
_MOST_READ = 100
_MOST_WORDS = 6


def tags_hint() -> Hint:
    return Hint(keys("tags"), read=_read_tags)


def _read_tags(given: Any) -> list[Any]:
    if isinstance(given, Cut):
        given = [item for item in given if not isinstance(item, Cut)] if isinstance(given, list) else []
        if not given:
            raise non_answers.cut_off()
        note_loss("dropped_cut", "$.tags")
    if isinstance(given, Bare) and "\n" in given.strip():  # A list under a label.
        given = _chosen_lines([line.strip() for line in given.split("\n") if line.strip() and not talk.is_remark(line)])
    # An item that holds no text stays as it is, for the schema to refuse.
    return [_text_in(item) for item in (given[:_MOST_READ] if isinstance(given, list) else [given]) if item is not None]


def _text_in(item: Any) -> Any:
    members = item.items() if isinstance(item, dict) else ()
    return next((member for key, member in members if fold(key) in keys("tags", "text")), item)


def usable_tags(given: list[str], subject: Subject) -> list[str]:
    """Each once, without its # sign. A bad tag drops only itself."""
    given = [subject.masked(each[:2000], "$.tags") for each in given[:_MOST_READ]]
    if len(given) == 1 and _says_none(given[0], subject):
        return []
    if len(given) == 1 and not subject.says(given[0]) and len(parts := _split(given[0])) > 1:
        _check_whole(given[0], subject)
        given = parts
    distinct: dict[str, str] = {}
    for tag in (_bare(each, subject) for each in given[:_MOST_READ]):
        distinct.setdefault(fold(tag), tag)
    named = [tag for tag in distinct.values() if not _NUMBERED.fullmatch(tag) or subject.says(tag)]
    if distinct and not named:
        raise non_answers.echo()
    kept = passing(list(filter(None, named)), "term", subject)
    if len(kept) < len(given):
        note_loss("dropped_item", "$.tags")
    return kept


def tags_among(given: list[str], choices: list[str]) -> list[str]:
    plain = [_bare(choice) for choice in choices]

    def index_of(tag: str) -> int | None:
        index = labels.match(tag, choices)
        return labels.match(_bare(tag), plain) if index is None else index

    is_run_together = len(given) == 1 and fold(_bare(given[0])) not in map(fold, plain)
    parts = _split(given[0], _BETWEEN_CHOICES) if is_run_together else given[:_MOST_READ]
    named = [tag for tag in parts if tag in choices or not _says_none(tag, NO_SUBJECT)]
    found = [choices[index] for index in map(index_of, named) if index is not None]
    if len(found) < len(named):
        if not found:
            raise ValueError("none of these tags is among those offered")
        note_loss("unknown_label", "$.tags")
    return list(dict.fromkeys(found))


def _split(line: str, separator: re.Pattern[str] = _SEPARATOR) -> list[str]:
    """The items of one line, each in its own quotes or markup, or else between separators."""
    line = line[:2000].strip()
    if len(marked := [found[found.lastindex or 0] for found in _MARKED.finditer(line)]) > 1 and not any(
        map(str.isalnum, _MARKED.sub("", line))
    ):
        return marked
    return list(filter(None, separator.split(line)))


def _says_none(text: str, subject: Subject) -> bool:
    if fold(text) in ("", *keys("none")):
        return not subject.says(text)
    rest = key_word("tags").sub(" ", text[:100])
    return bool(phrase("negation").search(rest)) and not own_words(rest, subject, "negation", "fitting")


def _chosen_lines(lines: list[str]) -> list[str]:
    """A list's items, without those that it leaves unticked or lists as unfitting, and without their reasons."""
    items = []
    for line in lines:
        if line.endswith(talk.COLONS) and phrase("unfitting").search(line):
            break
        if "[ ]" not in line[:6]:
            items.append(_REASON.sub("", after_marker(line) or line))
    return items


def _bare(tag: str, subject: Subject = NO_SUBJECT) -> str:
    """The tag without Markdown, quotes or a leading #. The # of "C#" stays."""
    text = markup.one_line(tag[:200])
    if not subject.says(text):
        text = markup.without_quotes(markup.without_markdown(text).rstrip("。"))
    text = text[1:-1] if len(text) > 2 and text[0] == text[-1] == "#" and not text.isascii() else text  # As on Weibo.
    return text.lstrip("#＃ ")


def _check_whole(line: str, subject: Subject) -> None:
    """Reject a refusal or a sentence before it is split at its commas: "Sorry, no idea" is not two tags."""
    if objection := non_answers.objection_to(line):
        raise objection
    if talk.without_greeting(line) != line or line.endswith((*talk.STOPS, *talk.QUESTION_MARKS)):
        check(line, "term", replace(subject, sets_language=False), is_prose=True)


def tags_from_prose(text: str, subject: Subject) -> dict[str, Any] | None:
    """A list, or one line of short items. A sentence holds no tags."""
    lines = [_without_lead_in(line.strip()) for line in markup.content_lines(text)]
    lines = [line for line in lines if line and not talk.is_remark(line)]
    if len(lines) == 1:
        if _says_none(lines[0], subject):
            return {"tags": []}
        _check_whole(lines[0], subject)
        line = (after_marker(lines[0]) or lines[0]).rstrip(".。")
        items = _split(line)
    else:
        items = _chosen_lines(lines)
    if not items or any(
        talk.word_count(item) > _MOST_WORDS or item.endswith(talk.STOPS + talk.QUESTION_MARKS) for item in items
    ):
        return None
    if len(items) == 1:
        check(_bare(items[0]), "term", subject, is_prose=True)
    return {"tags": [line] if len(lines) == 1 else items}


def _without_lead_in(line: str) -> str:
    return line if phrase("unfitting").search(line) else _TAGS_ARE.sub("", talk.without_lead_in(line, "tags"))
