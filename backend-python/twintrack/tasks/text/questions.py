"""Related questions: each one clean line, from a list in any notation or from plain text."""

import re
from collections.abc import Iterable
from typing import Any

from twintrack.parsing.loose_json import safe_json_parse
from twintrack.parsing.syntax.lines import after_marker, indent_of
from twintrack.parsing.values import Cut
from twintrack.parsing.words import fold, key_word, keys, phrase
from twintrack.tasks.text import markup, talk
from twintrack.tasks.text.emojis import without_edge_emojis

_MARKS = ("?", "？", "؟")
_BETWEEN_QUESTIONS = re.compile(
    r"(?<=[?？؟])(?![\"”」』)）*?？!！>])[\s,，、;；|/]*(?=[^\sa-z])|(?<=\w\?) (?=[a-z]\w*+ [^?]{1,100}\?)"
    r"|(?<=[?？؟][\"”」>])[\s,，、;；|]+|(?<=>>)(?=<<)"
)
_EXPLANATION = re.compile(
    r"(?<=[?？؟])(\*\*|[\"”])?\s*(?:[-–—:：]+\s?\w.*|[(（][^()（）]*[)）]\.?|(?<=\s)[A-Z][^?]*\.)$"
)
_NUMBERED_LABEL = re.compile(
    r"(?:Q|问|問|质问|质疑)\s?\d{1,2}\s?[.:：、)．]\s*|第[一二三四五\d]个?(?:问题?)?[:：，、]\s*", re.I
)
_TAGGED = re.compile(r"<(\w{1,20})(?: [^<>]{0,60})?>((?:(?!</?\w{1,20}[ >]).){1,400}+)</\1>")
_SEPARATOR = re.compile(r"(?:[,，；]|(?<![\u0370-\u03ff]);)\Z")  # In Greek, ";" is the question mark.
_COUNTED_LABEL = re.compile(r"([^\d:：?？]{1,30})(\d{1,2})(?:\s?[:：]|[)）、]|\. )\s*(?=.)")
_MOST_ITEMS = 50
_LONGEST = 300


def clean_questions(items: list[str]) -> list[str]:
    """One item alone among several has no number: its "一、二线城市" or "1. FC Köln" is text."""
    numbered = len(items) == 1 or sum(after_marker(item.lstrip('*"“')) is not None for item in items) > 1
    return _without_counted_label([_clean(item, numbered) for item in items])


def _without_counted_label(questions: list[str]) -> list[str]:
    """Without "Next message 1:", "Next message 2:": the same words, counted from 1, are a label in any language."""
    labels = [_COUNTED_LABEL.match(question) for question in questions]
    counts = [label and (label[1], int(label[2])) for label in labels]
    if len(labels) < 2 or not labels[0] or counts != [(labels[0][1], number + 1) for number in range(len(labels))]:
        return questions
    return [_clean(question[label.end() :]) for question, label in zip(questions, labels, strict=True) if label]


def _clean(text: str, numbered: bool = True) -> str:
    question = markup.one_line(text[: _LONGEST * 2])
    for _ in range(4):
        before = question
        question = without_edge_emojis(markup.without_markdown(question))[0]
        question = markup.without_quotes(_SEPARATOR.sub("", question))
        if label := _NUMBERED_LABEL.match(question):
            question = question[label.end() :]
        question = _without_item_label((numbered and after_marker(question)) or question)
        if question == before:
            break
    return question


def _without_item_label(question: str) -> str:
    """Without "Question 2:". "Interview questions: which come first?" is itself a question."""
    rest = markup.without_label(question, "questions")
    label = question[: -len(rest)].strip(" :：【】[]")
    return rest if re.search(r"[\d一二三四五]$", label) or fold(label) in keys("questions") else question


def distinct(questions: Iterable[str]) -> list[str]:
    unique: dict[str, str] = {}
    for question in questions:
        unique.setdefault(fold(question).rstrip("?？.。"), question)
    return [question for key, question in unique.items() if key]


def is_question(text: str) -> bool:
    return text.endswith(_MARKS) or bool(phrase("asking").search(text))


def are_questions(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(item, str) and item.endswith(_MARKS) for item in value[:3])
    )


def read_questions(value: Any) -> list[str]:
    """The finished questions in whatever a model gave for the list."""
    if isinstance(value, str):
        return _from_string(value)
    if isinstance(value, dict):
        return read_questions([member for key, member in value.items() if fold(key) not in keys("remark")])
    items = value[:_MOST_ITEMS] if isinstance(value, list) else []
    return [text for item in items for text in _from_item(item)]


def _from_item(item: Any) -> list[str]:
    if isinstance(item, list):
        return read_questions(item)
    if isinstance(item, dict):
        named = (text for table in ("questions", "text") for key, text in item.items() if fold(key) in keys(table))
        asked = (text for text in item.values() if isinstance(text, str) and text.endswith(_MARKS))
        return _from_item(next(named, None) or next(asked, None))
    return [item] if isinstance(item, str) and not isinstance(item, Cut) else []


def _from_string(text: str) -> list[str]:
    if text.lstrip().startswith("[") and isinstance(listed := safe_json_parse(text), list):
        return read_questions(listed)
    if isinstance(text, Cut) and not text.rstrip().endswith(_MARKS):
        text = text[: max(text.rfind(end) for end in ("\n", *_MARKS)) + 1]
    return questions_in(text[:20_000])


def split_questions(text: str) -> list[str]:
    """One string that holds several questions, on its lines or run together."""
    lines = [line for line in text.split("\n") if line.strip()]
    if len(lines) > 1:
        return questions_in(text) or lines
    text = text[1:-1] if text.startswith("[") and text.endswith("?]") else text
    return [part for part in _BETWEEN_QUESTIONS.split(text) if part.strip()]


def questions_from_prose(text: str) -> dict[str, Any] | None:
    return {"questions": questions} if (questions := questions_in(text)) else None


def questions_in(text: str) -> list[str]:
    """The questions of a list, else those that stand alone. An answer that happens to ask something has none."""
    lines = [line for line in markup.content_lines(_TAGGED.sub(r"\n- \2\n", text)) if line.strip()]
    if len(lines) > 1 and (listed := _listed(lines)):
        return listed
    if not lines or talk.is_musing(lines[0]):
        return []
    said = [line for line in map(_without_talk, lines) if line and not talk.is_remark(line)]
    if len(said) == 1:
        said = split_questions(said[0])
    parts = clean_questions([part for part in said if not talk.is_sign_off(part)])
    asked = [part for part in parts if part.endswith(_MARKS) and len(part) < _LONGEST and not _answers_first(part)]
    if len(parts) > 1 and all(is_question(part) and len(part) < 150 for part in parts):
        return parts
    return asked if len(asked) > 1 or len(asked) == len(parts) else []


def _without_talk(line: str) -> str:
    line = markup.without_markdown(line)
    return "" if talk.is_sign_off(line) else talk.without_lead_in(line, "questions")


def _answers_first(text: str) -> bool:
    return any(not sentence.strip().endswith(_MARKS) and len(sentence) > 20 for sentence in talk.sentences(text)[:-1])


def _listed(lines: list[str]) -> list[str]:
    items = [(indent_of(line), content) for line in lines if (content := _item(line))]
    if len(items) == 1 and sum(line.endswith(_MARKS) and not talk.is_sign_off(line) for line in lines) > 2:
        return []
    outermost = min((indent for indent, _ in items), default=0)
    outer = [_question_of(content) for indent, content in items if indent == outermost]
    asked = [question for question in outer if is_question(question)]
    if len(asked) * 2 > len(outer):
        return [question for question in outer if not question.endswith((":", "："))]
    # Headings with the questions under them, or explanations under questions that have no markers.
    marked = [question for _, content in items if (question := _question_of(content)).endswith(_MARKS)]
    if len(marked) > 1:
        return marked
    introduced = (
        not _item(lines[0]) and key_word("questions").search(lines[0]) and talk.announces(lines[0], "questions")
    )
    return outer if introduced and not any(talk.bare(line).endswith(_MARKS) for line in lines[1:-1]) else []


def _item(line: str) -> str | None:
    content = after_marker(line.lstrip("#> "))
    if content is None and line.lstrip().startswith("-") and line.lstrip()[1:2].isalpha():
        return line.lstrip()[1:]
    return content


def _question_of(content: str) -> str:
    """An item without its bold topic before or its explanation after."""
    content = re.sub(r"^\*\*[^*?？]{1,40}(?:[:：]\*\*|\*\*[:：])\s*(?=.*[?？])", "", content)
    return _clean(_EXPLANATION.sub(lambda found: found[1] or "", content))
