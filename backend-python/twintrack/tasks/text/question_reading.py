"""Reading a list of questions, from a field or from prose."""

import re
from collections.abc import Iterable
from typing import Any

from twintrack.errors import ParseError
from twintrack.parsing import non_answers
from twintrack.parsing.loose_json import safe_json_parse
from twintrack.parsing.repairs import note_loss
from twintrack.parsing.syntax.lines import after_marker, indent_of
from twintrack.parsing.values import Cut
from twintrack.parsing.words import fold
from twintrack.tasks.text import markup, talk
from twintrack.tasks.text.checks import check
from twintrack.tasks.text.emojis import without_edge_emojis
from twintrack.tasks.text.signs import own_words
from twintrack.tasks.text.subject import NO_SUBJECT, Subject
from twintrack.tasks.words import key_word, keys, phrase

# The prompt is defined here so that the checks can reject a reply that repeats it.
INSTRUCTIONS = (
    "You suggest follow-up questions in a chat app. Write the questions that this user is most likely to ask next, "
    "in the user's own voice. Each is one short sentence that makes sense alone, opens a different direction, "
    "and is not already asked or answered."
)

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
_FIRST_LETTERS = ("ab", "ii", "一二", "第第")
_MOST_ITEMS = 50
_LONGEST = 300


# ---- Questions in a field: each taken whole, or dropped --------------------------------------------------------------


def usable_questions(given: list[str], subject: Subject, count: int, asked: str = "") -> list[str]:
    """The first `count` that are real, distinct, and not the one that the user has just `asked`."""
    given = [subject.masked(each[:5000], "$.questions") for each in given[:_MOST_ITEMS]]
    items = split_questions(given[0][:5000]) if len(given) == 1 else _by_line(given[:_MOST_ITEMS])
    cleaned = _cleaned(items, subject)
    questions = _distinct(_real(cleaned, subject), asked)[:count]
    if not questions:
        raise ParseError("The reply only repeats the user's own question.", code="echo")
    if len(questions) < max(len(cleaned), len(given)):
        note_loss("dropped_item", "$.questions")
    return questions


def _by_line(items: list[str]) -> list[str]:
    return [part for item in items for part in re.split(r"(?<=[?？])\s*\n", item[:5000])]


def _real(items: list[str], subject: Subject) -> list[str]:
    questions: list[str] = []
    objection = None
    for item in items:
        try:
            check(item, "question", subject, INSTRUCTIONS)
        except ParseError as error:
            objection = objection or (None if questions else error)
        else:
            questions.append(item)
    if objection and objection.code in ("refusal", "error_text"):
        # Statements, and questions to the user, are then part of the same refusal or error message.
        questions = [each for each in questions if _is_question(each) and not phrase("listener").search(each)]
    # One of several may be "Can you give more details?". Alone, that is the model asking the user.
    if questions and all(_only_asks_for_more(each, subject) for each in questions):
        raise non_answers.refusal()
    # Keywords are no questions.
    if not any(_is_question(each) or talk.word_count(each) > 2 for each in questions):
        raise objection or ParseError("The reply holds no questions.")
    return questions


def _only_asks_for_more(question: str, subject: Subject) -> bool:
    asks_user = phrase("listener").search(question) and not subject.says(question[:-1])
    return bool(asks_user) and not own_words(question, subject, "asking", "speaker")


def _distinct(questions: Iterable[str], asked: str) -> list[str]:
    unique = {fold(asked).rstrip("?？.。"): "", "": ""}
    for question in questions:
        unique.setdefault(fold(question).rstrip("?？.。"), question)
    return list(filter(None, unique.values()))


def _is_question(text: str) -> bool:
    is_greek = text.endswith((";", "\u037e")) and "α" <= text[-2:-1] <= "ώ"
    return text.endswith(talk.QUESTION_MARKS) or is_greek or bool(phrase("asking").search(text))


def _cleaned(items: list[str], subject: Subject = NO_SUBJECT) -> list[str]:
    """Markers are numbering only where they count up, so "C. elegans", "E. coli" and "1. FC Köln" are text."""
    markers = [marker for item in items if (marker := _marker(item))]
    counts_up = (
        len(markers) > 1
        and _marker(items[-1])
        and (not markers[0].isalpha() or "".join(markers[:2]).lower() in _FIRST_LETTERS)
    )
    is_numbered = bool(counts_up) or len(items) == 1
    return _without_counted_label([_clean(item, subject, is_numbered) for item in items])


def _marker(item: str) -> str:
    item = item.lstrip('*"“ ')
    return item[0] if after_marker(item) is not None else ""


def _without_counted_label(questions: list[str]) -> list[str]:
    """Without "Next message 1:", "Next message 2:": the same words, counted from 1, are a label in any language."""
    labels = [_COUNTED_LABEL.match(question) for question in questions]
    counts = [label and (label[1], int(label[2])) for label in labels]
    if len(labels) < 2 or not labels[0] or counts != [(labels[0][1], number + 1) for number in range(len(labels))]:
        return questions
    return [_clean(question[label.end() :]) for question, label in zip(questions, labels, strict=True) if label]


def _clean(text: str, subject: Subject = NO_SUBJECT, is_numbered: bool = True) -> str:
    question = markup.one_line(text)
    for _ in range(4):
        before = question
        if subject.says(question.rstrip("?？")):
            break
        question = without_edge_emojis(markup.without_markdown(question, subject.says))[0]
        question = markup.without_quotes(_SEPARATOR.sub("", question))
        question = _without_item_label((is_numbered and after_marker(question)) or question)
        if question == before:
            break
    return question


def _without_item_label(question: str) -> str:
    """Without "Q2." or "Question:". "Interview questions: which come first?" is itself a question."""
    if numbered := _NUMBERED_LABEL.match(question):
        return question[numbered.end() :]
    label, rest = markup.labelled(question) or ("", question)
    name = label.rstrip(" #0123456789一二三四五")
    is_label = fold(name) in keys("questions") or (name != label and key_word("questions").search(name))
    return rest if is_label else question


def are_questions(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(item, str) and item.endswith(talk.QUESTION_MARKS) for item in value[:3])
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
        asked = (text for text in item.values() if isinstance(text, str) and text.endswith(talk.QUESTION_MARKS))
        return _from_item(next(named, None) or next(asked, None))
    if isinstance(item, str) and not isinstance(item, Cut):
        return [item]
    note_loss("dropped_cut" if isinstance(item, Cut) else "dropped_item", "$.questions")
    return []


def _from_string(text: str) -> list[str]:
    if text.lstrip().startswith("[") and isinstance(listed := safe_json_parse(text), list):
        return read_questions(listed)
    if isinstance(text, Cut) and not text.rstrip().endswith(talk.QUESTION_MARKS):
        note_loss("dropped_cut", "$.questions")
        text = text[: max(text.rfind(end) for end in ("\n", *talk.QUESTION_MARKS)) + 1]
    return questions_in(text[:20_000])


def split_questions(text: str) -> list[str]:
    """One string that holds several questions, on its lines or run together."""
    lines = [line for line in text.split("\n") if line.strip()]
    if len(lines) > 1:
        return questions_in(text) or lines
    text = text[1:-1] if text.startswith("[") and text.endswith("?]") else text
    return [part for part in _BETWEEN_QUESTIONS.split(text) if part.strip()]


# ---- Questions in prose ----------------------------------------------------------------------------------------------


def questions_from_prose(text: str) -> dict[str, Any] | None:
    if not (questions := questions_in(text)):
        return None
    lines = [talk.bare(line) for line in markup.content_lines(text) if line.strip()]
    if questions[0][:20] not in lines[0]:
        note_loss("dropped_preamble", "$.questions")
    if not markup.without_quotes(lines[-1]).rstrip('"”').endswith(questions[-1][-20:]):
        note_loss("dropped_remark", "$.questions")
    return {"questions": questions}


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
    parts = _cleaned([part for part in said if not talk.is_sign_off(part)])
    asked = [
        part
        for part in parts
        if part.endswith(talk.QUESTION_MARKS) and len(part) < _LONGEST and not _answers_first(part)
    ]
    if len(parts) > 1 and all(_is_question(part) and len(part) < 150 for part in parts):
        return parts
    return asked if len(asked) > 1 or len(asked) == len(parts) else []


def _without_talk(line: str) -> str:
    line = markup.without_markdown(line)
    return "" if talk.is_sign_off(line) else talk.without_lead_in(line, "questions")


def _answers_first(text: str) -> bool:
    return any(
        not sentence.strip().endswith(talk.QUESTION_MARKS) and len(sentence) > 20
        for sentence in talk.sentences(text)[:-1]
    )


def _listed(lines: list[str]) -> list[str]:
    items = [(indent_of(line), content) for line in lines if (content := _item(line))]
    if len(items) == 1 and sum(line.endswith(talk.QUESTION_MARKS) and not talk.is_sign_off(line) for line in lines) > 2:
        return []
    outermost = min((indent for indent, _ in items), default=0)
    outer = [_question_of(content) for indent, content in items if indent == outermost]
    asked = [question for question in outer if _is_question(question)]
    if len(asked) * 2 > len(outer):
        return [question for question in outer if not question.endswith((":", "："))]
    # Headings with the questions under them, or explanations under questions that have no markers.
    marked = [question for _, content in items if (question := _question_of(content)).endswith(talk.QUESTION_MARKS)]
    if len(marked) > 1:
        return marked
    introduced = (
        not _item(lines[0]) and key_word("questions").search(lines[0]) and talk.announces(lines[0], "questions")
    )
    return (
        outer if introduced and not any(talk.bare(line).endswith(talk.QUESTION_MARKS) for line in lines[1:-1]) else []
    )


def _item(line: str) -> str | None:
    content = after_marker(line.lstrip("#> "))
    if content is None and line.lstrip().startswith("-") and line.lstrip()[1:2].isalpha():
        return line.lstrip()[1:]
    return content


def _question_of(content: str) -> str:
    """An item without its bold topic before or its explanation after."""
    content = re.sub(r"^\*\*[^*?？]{1,40}(?:[:：]\*\*|\*\*[:：])\s*(?=.*[?？])", "", content)
    return _clean(_EXPLANATION.sub(lambda found: found[1] or "", content))
