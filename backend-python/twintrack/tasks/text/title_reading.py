"""Reading a title, from a field or from prose."""

import re
from typing import Any

from twintrack.errors import ParseError
from twintrack.parsing.fitting.shapes import Hint
from twintrack.parsing.repairs import note_loss
from twintrack.parsing.syntax.lines import after_marker
from twintrack.parsing.values import Bare, Cut
from twintrack.parsing.words import fold
from twintrack.tasks.common import read_text
from twintrack.tasks.text import markup, talk
from twintrack.tasks.text.checks import check
from twintrack.tasks.text.emojis import first_emoji, read_emojis, with_shortcodes_read, without_edge_emojis
from twintrack.tasks.text.subject import NO_SUBJECT, Subject
from twintrack.tasks.words import key_word, keys, phrase

# The prompt is defined here so that the checks can reject a reply that repeats it.
INSTRUCTIONS = (
    "You name conversations for the sidebar of a chat app. Give the conversation a title that says what it is about, "
    "in two to six words (in Chinese or Japanese, 4 to 14 characters), without quotes or a full stop. "
    "Also pick the one emoji that suits its subject best."
)
_FULL_STOP = re.compile(r"(?<![.。])\s?[.。．।۔]\Z")
_WORD_COUNT = re.compile(r"\s*[(（](?:\d+ (?:words|characters|chars)|共?\d+个?字符?)[)）]\Z")
_QUOTED = re.compile(r'"[^"]+"|“[^”]+”|「[^」]+」|《[^》]+》|«[^»]+»|„[^“]+“|\*\*.+?\*\*')
_CODE = re.compile(
    r"^(?:class|def|import|from \w+ import|SELECT) |[{};]$|^\W*[{\[]\s*[\"'“]|\w=[\"'\[]| = \w+\(|^<\w.*</\w+>"
)
_MOST_WORDS = 14  # A longer line of prose is an answer. A longer field is a title, and is cut.


# ---- A title in a field ----------------------------------------------------------------------------------------------


def title_hints() -> dict[str, Hint]:
    return {
        "title": Hint(keys("title"), keys("topic"), _read_title, _is_title),
        "emojis": Hint(keys("emojis"), read=read_emojis, recognize=_is_emoji),
    }


def _read_title(given: Any) -> Any:
    """After a label the title ends with its line, and is whole if the reply was cut off only in a later one."""
    text = read_text(given, "$.title")
    if isinstance(text, Bare | Cut) and isinstance(text, str) and "\n" in text.strip():
        note_loss("dropped_remark", "$.title")
        return Bare(text.strip().partition("\n")[0])
    return text


def _is_title(given: Any) -> bool:
    return isinstance(given, str) and "\n" not in given and _may_be_title(given)


def _is_emoji(given: Any) -> bool:
    first = given[0] if isinstance(given, list) and given else given
    return isinstance(first, str) and bool(first) and not without_edge_emojis(first)[0]


def clean_title(field: str, subject: Subject) -> tuple[str, str | None]:
    """The title in a field, and an emoji that stood at one of its ends. `ParseError` if it is no title."""
    return _checked(_only_line(subject.masked(field[:5000], "$.title")), subject)


def _checked(line: str, subject: Subject, is_prose: bool = False) -> tuple[str, str | None]:
    """The title, and an emoji that stood at one of its ends."""
    title, emoji = _unwrapped(line, subject)
    # Put the stripped full stop back for the check, since it is a sign of a sentence.
    stop = _FULL_STOP.match(line.partition(title)[2][:1]) if title else None
    check(title + (stop[0] if stop else ""), "title", subject, INSTRUCTIONS, is_prose=is_prose)
    return title, emoji


def _only_line(field: str) -> str:
    if "\n" not in field:
        return markup.one_line(field[:2000])
    first, *rest = [line for line in markup.content_lines(field[:2000]) if line.strip()] or [""]
    if rest and not talk.without_lead_in(first, "title"):
        note_loss("dropped_preamble", "$.title")
        first, *rest = rest
    if not all(talk.is_remark(line) or not talk.bare(line) for line in rest):
        raise ParseError("The title has several lines; give one.", code="invalid_value")
    if rest:
        note_loss("dropped_remark", "$.title")
    return markup.one_line(first)


def _unwrapped(title: str, subject: Subject) -> tuple[str, str | None]:
    """Wrappings come in any order: **Title: "Rye."** 🍞"""
    emoji = None
    for _ in range(5):
        before = title
        title, edge = without_edge_emojis(with_shortcodes_read(markup.without_markdown(title, subject.says)))
        title = _WORD_COUNT.sub("", title) if title.endswith((")", "）")) else title
        title = markup.without_quotes(_without_full_stop(title if subject.says(title) else _without_label(title)))
        emoji = emoji or edge
        if title == before:
            break
    return title, emoji


def _without_label(title: str) -> str:
    """Only the bare label, since "Job Title: Engineer or Developer" is a title."""
    label, colon, rest = title.replace("：", ":", 1).partition(":")
    is_label = colon and rest.strip() and fold(phrase("qualifier").sub("", label[:60])) in keys("title")
    return title[len(label) + 1 :].strip() if is_label else title


def _without_full_stop(title: str) -> str:
    return title if talk.ends_in_abbreviation(title) else _FULL_STOP.sub("", title)


# ---- A title in prose ------------------------------------------------------------------------------------------------


def title_from_prose(text: str, subject: Subject = NO_SUBJECT) -> dict[str, Any] | None:
    """The title of a reply that is one, perhaps with talk around it. An answer to the message is none."""
    lines = [line.strip() for line in markup.content_lines(text) if line.strip()]
    if len(lines) > 1 and talk.is_musing(lines[0]):
        return _after_musing(text, subject)
    if talk.is_markup(text) or _CODE.match(text) or not (found := _title_line(lines, subject)):
        return None
    row, title = found
    before, after = lines[:row], [line for line in lines[row + 1 :] if not _field_in(line)]
    fields = dict(filter(None, map(_field_in, lines[row + 1 :])))
    announced = any(map(key_word("title").search, [line for line in before if talk.bare(line)][-1:]))
    # "To fix it, do this:" introduces an answer.
    leads_elsewhere = any(each.endswith(talk.COLONS) and not phrase("announcement").search(each) for each in before)
    if not announced and (leads_elsewhere or not _only_comments(after, lines[row])):
        return None
    _checked(title, subject, is_prose=not announced)
    if any(map(talk.bare, before)) or not talk.bare(lines[row]).startswith(talk.bare(title)):
        note_loss("dropped_preamble", "$.title")
    if any(map(talk.bare, after)):
        note_loss("dropped_remark", "$.title")
    lone_emojis = [line for line in [*before, *after[:1]] if not without_edge_emojis(line)[0]]
    return (
        {"title": title, **({"emojis": lone_emojis} if lone_emojis else {}), **fields} if _may_be_title(title) else None
    )


def _field_in(line: str) -> tuple[str, str] | None:
    """Under a title that has no label, the other fields may have theirs: "Space: Travel"."""
    parts = talk.at_colon(markup.without_markdown(after_marker(line) or line))
    return parts if parts and parts[1] and fold(parts[0]) in keys("emojis", "space", "group", "agent") else None


def _title_line(lines: list[str], subject: Subject) -> tuple[int, str] | None:
    """The first line that holds more than talk about the title."""
    for row, line in enumerate(lines[:4]):
        opening = phrase("announcement").match(line)
        is_users = subject.says(line) or (opening and subject.says(opening[0]) and not key_word("title").search(line))
        title = line if is_users else _title_in(line)
        speaks_of_title = title.endswith(talk.STOPS) and key_word("title").search(title) and row + 1 < len(lines)
        if title and not speaks_of_title:
            return row, title
    return None


def _after_musing(text: str, subject: Subject) -> dict[str, Any] | None:
    """The title in a reply that thinks aloud. It counts only as a last paragraph of its own."""
    musing, _, last = text.rpartition("\n\n")
    if not musing or "\n" in last or last.endswith((".", "。", "?", "？", "…")):
        return None
    note_loss("dropped_preamble", "$.title")
    return title_from_prose(last, subject)


def _title_in(line: str) -> str:
    """What is left of a line without the words that introduce the title or comment on it."""
    quoted = _QUOTED.search(line)
    if quoted and _introduces(line[: quoted.start()], line[quoted.end() :]):
        return quoted[0] + (first_emoji(line[quoted.end() :]) or "")
    # A list starts at 1, so the "3." of "3. Oktober" is a word.
    line = markup.without_markdown((line.startswith(tuple("23456789")) and line) or after_marker(line) or line)
    rest = talk.without_lead_in(line, "title")
    # Strip only an opener like "Sure!". "Hello, World in Rust" is a title, and "Hello! What can I do?" is chatter.
    if rest and rest == talk.without_greeting(line) and _without_label(rest) == rest:
        opener = line[: -len(rest)].strip()
        rest = rest if opener.endswith(talk.STOPS) and not phrase("greeting").search(opener) else line
    return rest if without_edge_emojis(rest)[0] else ""


def _introduces(before: str, after: str) -> bool:
    """Whether the words around a quotation present it as the title."""
    if not before.strip():
        return bool(key_word("title").search(after) and len(after) > 15) or talk.is_remark(after.strip())
    names_title = key_word("title").search(before)
    said = phrase("announcement").search(before) or (
        names_title and (":" in before or phrase("statement").search(before))
    )
    # In Japanese the verb comes last.
    ends_there = not any(map(str.isalnum, after)) or phrase("sentence_end").fullmatch(after.strip(" .。"))
    return bool(said and (ends_there or after.lstrip()[:1] in (".。,，?？" if names_title else ".。?？")))


def _may_be_title(text: str) -> bool:
    title = talk.bare(text)
    return bool(title) and talk.word_count(title) <= _MOST_WORDS and not _CODE.search(title)


def _only_comments(rest: list[str], title_line: str) -> bool:
    """Whether the lines after a title are about the title, and not the body of an answer under its heading."""
    if all(talk.is_remark(line) or not talk.bare(line) or line == title_line for line in rest):
        return after_marker(title_line) is None or not rest
    if key_word("title").search(" ".join(rest)[:400]) or talk.is_remark(rest[0]):
        return True
    is_heading = title_line.startswith("#") or after_marker(title_line) is not None
    return not is_heading and len(rest) == 1 and talk.word_count(rest[0]) < 30 and after_marker(rest[0]) is None
