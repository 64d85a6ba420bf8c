"""A tip alone: without greeting, label, Markdown, wrapping quotes or sign-off."""

import re
from typing import Any

from twintrack.parsing.syntax.lines import after_marker
from twintrack.parsing.words import phrase
from twintrack.tasks.text import markup, talk
from twintrack.tasks.text.emojis import without_edge_emojis

_SHORTEST, _LONGEST = 4, 600
_CODE = re.compile(r"^\s*(?:class \w+[(:]|def \w+\(|from \S+ import|[{\[]\s*[\"'“]|\w+ ?= ?[\"'])")
_TAG = re.compile(r"【[^】]{1,12}】[:：]?(?=.)")
_HASHTAGS = re.compile(r"(?<=[.!。！])(?: ?#\w{1,30}+){1,10}+\Z")
_UNSPACED = re.compile(r"(?<=[\u3000-\u9fff\uff00-\uffef]) (?=[\u3000-\u9fff])")


def clean_tip(text: str) -> str:
    """The first paragraph that says something. Of a list of tips, the first."""
    kept: list[str] = []
    for line in markup.content_lines(text[:5000]):
        if kept and _ends_tip(line, kept):
            break
        content = markup.without_markdown(line) if kept else _opening(line)
        if content:
            kept.append(markup.one_line(content))
    tip = kept[0] if len(kept) == 1 else _UNSPACED.sub("", " ".join(kept))
    return markup.without_quotes(_without_sign_off(markup.without_quotes(tip)))


def _ends_tip(line: str, kept: list[str]) -> bool:
    if kept[-1].endswith((":", "：")):
        return False
    return not talk.bare(line) or line.startswith("#") or talk.is_remark(line) or after_marker(line) is not None


def _opening(line: str) -> str:
    """What a line says once all that introduces the tip is gone."""
    text = markup.without_markdown(after_marker(line.lstrip("> ")) or line)
    for _ in range(3):
        text = markup.without_quotes(markup.without_markdown(without_edge_emojis(text)[0]))
        text = talk.without_lead_in(_without_label(talk.without_greeting(text)), "tip")
    is_heading = line.lstrip().startswith("#") or bool(re.fullmatch(r"\W{0,4}(?:\*\*[^*]+\*\*|【.+】)\W{0,4}", line))
    names_only = is_heading and len(text) < 40 and not text.endswith((".", "。", "!", "！"))
    return "" if names_only or phrase("daily_label").fullmatch(f"{text}:") else text


def _without_label(text: str) -> str:
    """Without "Tip:", "Daily hack:" or a tag in 【】, which is a label whatever it says."""
    label = _TAG.match(text) or phrase("daily_label").match(text)
    return text[label.end() :].strip() if label else markup.without_label(text, "tip")


def _without_sign_off(tip: str) -> str:
    parts = talk.sentences(_HASHTAGS.sub("", tip))
    if len(parts) > 1 and talk.is_sign_off(parts[0]):
        parts.pop(0)  # A pleasantry may as well come first.
    while len(parts) > 1 and (talk.is_sign_off(parts[-1]) or _offers_more(parts[-1]) or not talk.bare(parts[-1])):
        parts.pop()
    return without_edge_emojis("".join(parts).strip())[0]


def _offers_more(sentence: str) -> bool:
    question = talk.bare(sentence)
    return question.endswith(("?", "？")) and len(question) < 40 and bool(phrase("offer").search(question))


def tip_from_prose(text: str) -> dict[str, Any] | None:
    lines = [line for line in markup.content_lines(text) if line.strip()]
    if not lines or talk.is_musing(lines[0]) or _CODE.match(lines[0]) or talk.is_markup(text.partition("\n\n")[0]):
        return None
    tip = _without_closing_cheer(clean_tip(text))
    # A question back to the user is no tip.
    says_nothing = not tip or talk.is_sign_off(tip) or (tip.endswith(("?", "？")) and not re.search("[:：]", tip))
    return None if says_nothing or not _SHORTEST <= len(tip) <= _LONGEST else {"tip": tip}


def _without_closing_cheer(tip: str) -> str:
    """In any language, two or three words with an exclamation mark after a full stop are a good wish."""
    *before, last = talk.sentences(tip) or [""]
    is_cheer = last.endswith(("!", "！")) and (len(last.split()) <= 3 if " " in last else len(last) <= 10)
    return "".join(before).strip() if is_cheer and before and before[-1].rstrip().endswith((".", "。")) else tip
