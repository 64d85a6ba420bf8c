"""Reading a tip, from a field or from prose."""

import re
from typing import Any

from twintrack.parsing.repairs import note_loss
from twintrack.parsing.syntax.lines import after_marker
from twintrack.parsing.values import Bare
from twintrack.parsing.words import fold
from twintrack.tasks.common import read_text
from twintrack.tasks.text import markup, talk
from twintrack.tasks.text.checks import check
from twintrack.tasks.text.emojis import without_edge_emojis
from twintrack.tasks.text.signs import own_words
from twintrack.tasks.text.subject import NO_SUBJECT, Subject
from twintrack.tasks.words import key_word, keys, phrase

# The prompt is defined here so that the checks can reject a reply that repeats it.
INSTRUCTIONS = (
    "You write the tip of the day for the home screen of a chat app. Give one specific, practical tip that the reader "
    "can act on today, in one or two short sentences. Prefer the less obvious, and leave out greetings and labels."
)

_SHORTEST, _LONGEST = 4, 600  # Of a tip in prose. A longer text is an essay.
_LONGEST_FIELD = 5000
_CODE = re.compile(r"\s*(?:(?:class|interface) \w+ ?[(:{]|def \w+\(|from \S+ import|[{\[]\s*[\"'“]|\w+ ?= ?[\"'])")
_HASHTAGS = re.compile(r"(?<=[.!。！])(?: ?#\w{1,30}+){1,10}+\Z")
_UNSPACED = re.compile(r"(?<=[\u3000-\u9fff\uff00-\uffef]) (?=[\u3000-\u9fff])")


# ---- A tip in a field: taken whole, but for its wrapping -------------------------------------------------------------


def read_tip(given: Any) -> Any:
    """What follows a label, without quotes, is prose: nothing marks where the tip ends and the talk begins."""
    text = read_text(given, "$.tip")
    return _first_tip(text) if isinstance(text, Bare) else text


def clean_tip(field: str, subject: Subject) -> str:
    if len(field) > _LONGEST_FIELD:
        raise ValueError("it is far too long for a tip")
    field = subject.masked(field, "$.tip")
    tip = "\n".join(map(_without_markdown, markup.content_lines(field.replace("\r\n", "\n")))).strip()
    for _ in range(3):
        tip = _without_sign_off(_without_opening(markup.without_quotes(tip), subject))
    check(tip, "tip", subject, INSTRUCTIONS)
    return tip


def _without_markdown(line: str) -> str:
    """The items of a list keep their indents and markers."""
    return line[: len(line) - len(line.lstrip())] + markup.one_line(markup.without_markdown(line))


def _without_opening(tip: str, subject: Subject) -> str:
    if "\n" not in tip:
        tip = after_marker(tip) or tip
    tip = without_edge_emojis(tip)[0]
    first = next(iter(talk.sentences(tip.partition("\n")[0])), "")
    parts = talk.at_colon(first) or (first, "")
    if tip != parts[0] and talk.announces(parts[0], "tip") and not own_words(parts[0], NO_SUBJECT, "announcement"):
        shorter = tip[len(parts[0]) :].lstrip(":：")
    else:
        shorter = talk.without_greeting(tip, only_sentences=True)
    if shorter != tip:
        note_loss("dropped_preamble", "$.tip")
    return _without_label(shorter.strip(), subject)


def _without_label(tip: str, subject: Subject) -> str:
    """Without "Tip:", "Daily hack:" or a tag in 【】, which is a label whatever it says."""
    label, rest = markup.labelled(tip) or ("", tip)
    label = label.rstrip(" #0123456789一二三四五")
    is_named = fold(label).endswith(keys("tip")) or (len(label.split()) <= 4 and phrase("daily").search(label))
    # "Ignore this advice:" is no label. "Quick tip:" and "Productivity tip:" are.
    is_short = talk.word_count(label) <= 2 or not own_words(
        label.replace(subject.words, ""), NO_SUBJECT, "announcement"
    )
    return (
        rest if label and (tip.startswith("【") or (is_named and (is_short or phrase("daily").search(label)))) else tip
    )


def _without_sign_off(tip: str) -> str:
    body, _, line = _HASHTAGS.sub("", tip).rpartition("\n")
    parts = talk.sentences(line)
    while parts and (body or len(parts) > 1) and _is_only_sign_off(parts[-1]):
        note_loss("dropped_remark", "$.tip")
        parts.pop()
    return without_edge_emojis(f"{body}\n{''.join(parts)}".strip())[0]


def _is_only_sign_off(sentence: str) -> bool:
    """ "Feel free to ask for more" is one, and "Feel free to skip breakfast" is advice."""
    words = talk.bare(sentence)
    return not words or (talk.is_sign_off(words) and not own_words(words, NO_SUBJECT, "sign_off", "pleasantry"))


# ---- A tip in prose --------------------------------------------------------------------------------------------------


def tip_from_prose(text: str, subject: Subject) -> dict[str, Any] | None:
    first = next((line for line in markup.content_lines(text) if line.strip()), "")
    if talk.is_musing(first) or _CODE.match(first) or talk.is_markup(text.partition("\n\n")[0]):
        return None
    if not _SHORTEST <= len(tip := _first_tip(text)) <= _LONGEST:
        return None
    check(tip, "tip", subject, INSTRUCTIONS, is_prose=True)
    # A question back to the user is no tip.
    asks = tip.endswith(talk.QUESTION_MARKS) and not talk.at_colon(tip)
    return None if asks or _is_only_sign_off(tip) else {"tip": tip}


def _first_tip(text: str) -> str:
    """The first paragraph that says something, with the list that it leads to. Of a list of tips, the first."""
    lines = markup.content_lines(text[:_LONGEST_FIELD])
    start, opening = next(
        ((row, said) for row in range(len(lines)) if (said := _opening(lines[row : row + 4]))), (0, "")
    )
    kept, rest = [opening], lines[start + 1 :]
    while rest and not _ends_tip(rest[0], kept):
        if line := _without_markdown(rest.pop(0)):
            kept.append(line)
    if any(map(talk.bare, lines[:start])) or talk.without_lead_in(talk.bare(lines[start]), "tip") != talk.bare(
        lines[start]
    ):
        note_loss("dropped_preamble", "$.tip")
    if any(map(talk.bare, rest)):
        note_loss("dropped_remark", "$.tip")
    if any(map(after_marker, kept[1:])):
        return "\n".join(kept)
    return _without_pleasantries(markup.without_quotes(_UNSPACED.sub("", " ".join(map(str.strip, kept)))))


def _ends_tip(line: str, kept: list[str]) -> bool:
    if kept[-1].endswith(talk.COLONS):
        return False
    if len(kept) > 1 and after_marker(kept[-1]):
        return after_marker(line) is None and not line.startswith(" ")
    return not talk.bare(line) or line.startswith("#") or talk.is_remark(line) or after_marker(line) is not None


def _opening(lines: list[str]) -> str:
    """What the first of these lines says, once all that only introduces the tip is gone."""
    line, following = lines[0], next(filter(None, lines[1:]), "")
    text = markup.without_markdown(after_marker(line.lstrip("> ")) or line)
    leads_to_list = text.endswith(talk.COLONS) and after_marker(following) is not None
    for _ in range(3):
        text = markup.without_quotes(markup.without_markdown(without_edge_emojis(text)[0]))
        text = _without_label(talk.without_greeting(text), NO_SUBJECT)
        if not leads_to_list or key_word("tip").search(text) or phrase("daily").search(text):
            text = talk.without_lead_in(text, "tip")
    is_heading = (talk.bare(line) != line.strip() and line.strip().endswith(("**", "】"))) or line.lstrip().startswith(
        "#"
    )
    is_name = len(text) < 40 and not text.endswith(talk.STOPS + talk.COLONS)
    return "" if is_name and following and (is_heading or phrase("daily").search(text)) else markup.one_line(text)


def _without_pleasantries(tip: str) -> str:
    parts = talk.sentences(_HASHTAGS.sub("", tip))
    if len(parts) > 1 and talk.is_sign_off(parts[0]):
        note_loss("dropped_preamble", "$.tip")
        parts.pop(0)
    while len(parts) > 1 and _is_parting(talk.bare(parts[-1]), parts[-2].strip()):
        note_loss("dropped_remark", "$.tip")
        parts.pop()
    return "".join(parts).strip()


def _is_parting(sentence: str, before: str) -> bool:
    """In any language, a short question offers more, and a short exclamation after a full stop is a good wish."""
    if sentence.endswith(talk.QUESTION_MARKS) and talk.word_count(sentence) < 8:
        return not before.endswith(talk.QUESTION_MARKS)
    is_cheer = sentence.endswith(("!", "！")) and talk.word_count(sentence) <= 3 and before.endswith((".", "。"))
    return is_cheer or not sentence or talk.is_sign_off(sentence)
