"""Titles: one clean line, and the title in a reply of plain text."""

import re
import unicodedata
from typing import Any

import regex

from twintrack.parsing.syntax.lines import after_marker
from twintrack.parsing.words import fold, key_word, keys, phrase
from twintrack.tasks.text import markup, talk
from twintrack.tasks.text.emojis import first_emoji, with_shortcodes_read, without_edge_emojis

MAX_LENGTH = 60

_FULL_STOP = re.compile(r"(?<![.。])\s?[.。．।۔]\Z")
_ABBREVIATION = re.compile(r"(?:\b[A-Za-z]\.[A-Za-z]|\b(?:etc|Inc|Ltd|Corp|Co|Jr|Sr|vs))\.\Z")
_QUOTED = re.compile(r'"([^"]+)"|“([^”]+)”|「([^」]+)」|《([^》]+)》|«([^»]+)»|„([^“]+)“|\*\*(.+?)\*\*')
_WORD_BREAK = regex.compile(r"\s|(?<=[，、：；,;])")
_CODE = re.compile(
    r"^(?:class|def|import|from \w+ import|SELECT) |[{};]\s*$|^\W*[{\[]\s*[\"'“]|\w=[\"'\[]|^<\w.*</\w+>"
)


def clean_title(text: str) -> tuple[str, str | None]:
    """The title, and an emoji that stood at one of its ends."""
    title = markup.one_line(next((line for line in markup.content_lines(text[:2000]) if line.strip()), ""))
    emoji = None
    # Wrappings come in any order: **Title: "Dense Bread."** 🍞
    for _ in range(5):
        before = title
        title, edge = without_edge_emojis(with_shortcodes_read(markup.without_markdown(title)))
        title = phrase("length_remark").sub("", title).rstrip() if title.endswith((")", "）")) else title
        title = markup.without_quotes(_without_full_stop(_without_title_label(title)))
        emoji = emoji or edge
        if title == before:
            break
    return shortened(title), emoji


def _without_title_label(title: str) -> str:
    """Only the bare label, since "Job Title: Engineer or Developer" is a title."""
    label, colon, rest = title.replace("：", ":", 1).partition(":")
    return (
        title[len(label) + 1 :].strip()
        if colon and rest.strip() and fold(phrase("qualifier").sub("", label[:60])) in keys("title")
        else title
    )


def _without_full_stop(title: str) -> str:
    return title if _ABBREVIATION.search(title) else _FULL_STOP.sub("", title)


def shortened(title: str, length: int = MAX_LENGTH) -> str:
    """Cut between words where there is a break in the second half, else between graphemes."""
    if len(title) <= length:
        return title
    ends = [grapheme.end() for grapheme in regex.finditer(r"\X", title[: length * 8])]
    if len(ends) <= length and len(title) <= length * 8:
        return title
    limit = ends[:length][-1]
    breaks = [found.start() for found in _WORD_BREAK.finditer(title, limit // 2, limit + 1) if found.start() <= limit]
    return title[: breaks[-1] if breaks else limit].rstrip(" ,;:，、：；-–—(（")


def title_from_prose(text: str) -> dict[str, Any] | None:
    """The title of a reply that is one, perhaps with talk around it. An answer to the message is none."""
    lines = [line.strip() for line in markup.content_lines(text) if line.strip()]
    if not lines or talk.is_musing(lines[0]):
        return _after_musing(text)
    if talk.is_markup(text):
        return None
    for row, line in enumerate(lines[:4]):
        title, rest = _title_in(line), lines[row + 1 :]
        speaks_of_title = title.endswith((".", "。", "!", "！")) and key_word("title").search(title)
        if not title or (rest and speaks_of_title):
            continue
        announced = row > 0 and any(key_word("title").search(earlier) for earlier in lines[:row])
        # "To fix it, do this:" introduces an answer.
        leads_elsewhere = not announced and any(
            each.endswith((":", "：")) and not phrase("announcement").search(each) for each in lines[:row]
        )
        if leads_elsewhere or not _reads_as_title(title) or not (announced or _only_comments(rest, line)):
            return None
        alone = [line for line in [*lines[:row], *rest[:1]] if not without_edge_emojis(line)[0]]
        return {"title": title, "emojis": [first_emoji(alone)] if alone else []}
    return None


def _after_musing(text: str) -> dict[str, Any] | None:
    """Thinking aloud holds no title, unless it ends and one follows as a paragraph of its own."""
    musing, _, last = text.rpartition("\n\n")
    title = _title_in(last) if musing and "\n" not in last else ""
    is_sentence = title.rstrip().endswith((".", "。", "?", "？", "…")) or talk.is_musing(title)
    return {"title": title} if title and not is_sentence and _reads_as_title(title) else None


def _title_in(line: str) -> str:
    """What is left of a line without the words that introduce the title or comment on it."""
    quoted = _QUOTED.search(line)
    if quoted and _introduces(line[: quoted.start()], line[quoted.end() :]):
        return quoted[0] + (first_emoji(line[quoted.end() :]) or "")
    # A list starts at 1, so the "3." of "3. Oktober" is a word.
    line = markup.without_markdown(line if re.match(r"[2-9]|\d\d", line) else after_marker(line) or line)
    rest = talk.without_lead_in(line, "title")
    # "Hello, World in Rust" and "OK, Computer" begin with a greeting and are titles.
    if rest and rest == talk.without_greeting(line) and not re.search(r"[!！.。]", line[: -len(rest)]):
        rest = line if _without_title_label(rest) == rest else rest
    return rest if without_edge_emojis(rest)[0] else ""


def _introduces(before: str, after: str) -> bool:
    if not before.strip():
        return bool(key_word("title").search(after) and len(after) > 15) or talk.is_remark(after.strip())
    said = phrase("announcement").search(before) or phrase("statement").search(before) or ":" in before
    ends_there = not any(character.isalnum() for character in after) or after.lstrip()[:1] in ".。,，?？"
    ends_there = ends_there or bool(phrase("statement").fullmatch(after.strip(" .。")))  # The verb may come last.
    return bool(said and ends_there and (key_word("title").search(before) or phrase("announcement").search(before)))


def _reads_as_title(text: str) -> bool:
    title = talk.bare(text)
    if _width(title) > 100 or len(title.split()) > 14 or _CODE.search(title) or talk.is_sign_off(title):
        return False
    if len(re.findall(r"[。！]|[a-z]{3}[.!] [A-Z]", title.rstrip("。！"))) > 0 and _width(title) > 30:
        return False
    # A sentence with a verb and a full stop answers the message; a title only names it.
    is_sentence = title.endswith((".", "。", "!", "！")) and (
        phrase("statement", "inability").search(title) or key_word("title").search(title)
    )
    return not (is_sentence and not title.istitle() and not phrase("asking").search(title))


def _only_comments(rest: list[str], title_line: str) -> bool:
    """Whether the lines after a title are about the title, and not the body of an answer under its heading."""
    if all(talk.is_remark(line) or not talk.bare(line) or line == title_line for line in rest):
        return after_marker(title_line) is None or not rest
    if key_word("title").search(" ".join(rest)[:400]) or talk.is_remark(rest[0]):
        return True
    is_heading = title_line.startswith("#") or after_marker(title_line) is not None
    return not is_heading and len(rest) == 1 and _width(rest[0]) < 160 and after_marker(rest[0]) is None


def _width(text: str) -> int:
    """Columns on a screen: a Chinese character says about as much as two or three letters."""
    return sum(2 if unicodedata.east_asian_width(sign) == "W" else not unicodedata.combining(sign) for sign in text)
