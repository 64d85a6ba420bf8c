"""The checks that a text is a real title, question, tip or tag. They run on the result of either track."""

import re
from collections.abc import Mapping
from typing import Literal

from twintrack.errors import ParseError
from twintrack.parsing import non_answers
from twintrack.tasks.text import talk
from twintrack.tasks.text.signs import own_words, signs_in
from twintrack.tasks.text.subject import Subject
from twintrack.tasks.words import key_word, phrase

Kind = Literal["title", "question", "tip", "term", "text"]

# A text is rejected as talk (the model addressing the user) when the weights of its signs add up to this.
# Only "musing" (thinking aloud), and "offer" in a question, reach it alone.
_TALK = 6
# fmt: off
_WEIGHTS: Mapping[str, tuple[int, int, int]] = {
    #                   title  question  tip
    # Shape. A title is a phrase, a tip is a sentence, and a question is in the user's own voice.
    "finished":           (3,     2,      0),
    "sentences":          (3,     0,      0),
    "clauses":            (1,     0,      0),
    "long":               (3,     0,      0),
    "statement":          (3,     0,      0),
    "question":           (1,    -6,      4),
    "title_case":        (-2,     0,      0),
    "colon":             (-3,     0,     -5),
    "heading":           (-2,     0,      0),
    "condition":          (0,     0,     -2),
    # Who speaks, and of what.
    "greeting":           (3,     3,      3),
    "speaker":            (2,     1,      5),
    "listener":           (2,     1,      0),
    "offer":              (4,    11,      3),
    "asking_for_input":   (4,     3,      4),
    "musing":             (6,     6,      6),
    "apology":            (2,     2,      3),
    "opens_with_apology": (0,     0,      3),
    "inability":          (2,     2,      2),
    "helping":            (2,     1,      1),
    "matter":             (2,     2,      1),
    "error":              (2,     2,      3),
    "service":            (1,     1,      2),
    "retry":              (3,     3,      3),
    "error_label":        (3,     3,      3),
    # The chat, and where the text came from: see `_evidence`.
    "on_subject":        (-2,    -2,      0),
    "off_subject":        (3,     2,      1),
    "no_subject":         (1,     1,      1),
    "in_field":          (-1,     0,     -2),
}
# fmt: on
_COLUMNS: Mapping[Kind, int] = {"title": 0, "term": 0, "question": 1, "text": 1, "tip": 2}
_OF_REFUSAL = {"apology", "inability", "asking_for_input"}
_OF_ERROR = {"error", "retry", "error_label"}

_CONTINUATION = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
# Control characters, the replacement character, and UTF-8 that was read as Windows-1252 or as GBK.
_CORRUPT = re.compile(f"[\x00-\x08\x0e-\x1f\x7f-\x9f\ufffd]|[ÂÃÐÑ]{_CONTINUATION}|[à-ð]{_CONTINUATION}{{2}}|锟斤拷")
_LOOP = re.compile(r"([^\W\d].{0,40}?)\1{3,}")
_STAND_IN = re.compile(r"\A(?:str|string|list\[str\]) ?[=;#/]|goes here\W*\Z|\A(?:[A-Z]\w+Response|\w+_\w+\(\w+\))\Z")
_SHORTEST_LOOP = 8  # Laughter and "ZZZZ" are shorter.
_SHORTEST_ECHO = 20
_LONGEST = 400  # Only this many characters are checked, which is enough to detect talk.


def check(text: str, kind: Kind, subject: Subject, instructions: str = "", *, is_prose: bool = False) -> None:
    """Raise `ParseError`, with a reason for the model, unless the text can be a value of its kind.

    `is_prose` says that it came as a plain reply. A provider's error text arrives that way, never in a field.
    """
    check_characters(text, subject)
    text = text[:_LONGEST]
    if is_prose and non_answers.is_error_page(text):
        raise non_answers.error_text()
    if not subject.says(text.rstrip(".。?？")):
        _check_filled_in(text, subject, instructions)
        for part in _parts_to_judge(text, kind):
            _check_not_talk(part, kind, subject, is_prose)
    if not subject.is_language_of(text):
        wanted = subject.language or "the language that the user writes in"
        raise ParseError(f"The {kind} is in the wrong language; write it in {wanted}.", code="wrong_language")


def passing(texts: list[str], kind: Kind, subject: Subject) -> list[str]:
    """Those that pass `check`. Where none does, the first objection is raised."""
    kept, objection = [], None
    for text in texts:
        try:
            check(text, kind, subject)
        except ParseError as error:
            objection = objection or error
        else:
            kept.append(text)
    if objection and not kept:
        raise objection
    return kept


def check_characters(text: str, subject: Subject) -> None:
    if any(found[0] not in subject.words for found in _CORRUPT.finditer(text)):
        raise ParseError("The reply holds corrupt characters; write it again.", code="corrupt_text")
    loops = (found[0] for found in _LOOP.finditer(f"{text[:_LONGEST]} ") if len(found[0]) >= _SHORTEST_LOOP)
    if not all(map(subject.says, loops)):
        raise ParseError("The reply repeats itself instead of answering.", code="repetition")


def _check_filled_in(text: str, subject: Subject, instructions: str) -> None:
    if non_answers.is_slot(text) or _STAND_IN.search(text) or _names_no_subject(text, subject):
        raise ParseError("The reply gives a placeholder in place of a real value.", code="echo")
    if text.startswith(('{"', "{'")) and text.endswith("}"):
        raise ParseError("The reply gives an object where plain words belong.", code="invalid_value")
    if len(text) >= _SHORTEST_ECHO and text.casefold().rstrip(".") in instructions.casefold():
        raise ParseError("The reply repeats the instructions instead of following them.", code="echo")


def _names_no_subject(text: str, subject: Subject) -> bool:
    """ "Your title here" and "Question 1" speak only of the task. "It" and "Question 67" may well be titles."""
    if not any(map(str.isalnum, text)):
        return True
    speaks_of_task = phrase("placeholder", "matter").search(text) or key_word("title", "tip", "questions").search(text)
    return bool(speaks_of_task) and sum(map(str.isdigit, text)) < 2 and not own_words(text, subject)


def _parts_to_judge(text: str, kind: Kind) -> list[str]:
    if kind == "question":
        # Else a closing question would excuse the refusal before it.
        *leading, last = talk.sentences(text)
        clause = last.rpartition("，")[0]
        return [part for part in (*(each.strip(" .。") for each in leading), clause) if talk.word_count(part) > 2] + [
            last
        ]
    # After "Ask yourself:" a tip speaks in the reader's voice.
    lead = kind == "tip" and talk.at_colon(text)
    return [f"{lead[0]}:"] if lead and talk.word_count(lead[0]) > 1 and not phrase("error").search(lead[0]) else [text]


def _check_not_talk(text: str, kind: Kind, subject: Subject, is_prose: bool) -> None:
    signs = signs_in(text, subject)
    signs.update(_evidence(text, signs, subject, is_prose))
    weight = sum(_WEIGHTS[sign][_COLUMNS[kind]] for sign in signs)
    if weight < _TALK and not _is_stock_notice(text, signs, subject, is_prose):
        return
    if signs & _OF_ERROR and not {"speaker", "inability"} <= signs:
        raise non_answers.error_text()
    if signs & _OF_REFUSAL:
        raise non_answers.refusal()
    raise ParseError(f"The reply talks to the user, or answers them, where a {kind} was asked for.", code="talk")


def _evidence(text: str, signs: set[str], subject: Subject, is_prose: bool) -> list[str]:
    """Sharing no word with the chat proves nothing alone. Nor does sharing many: a refusal names what it refuses."""
    if not signs & {*_OF_REFUSAL, *_OF_ERROR, "question"}:
        return []
    share = subject.share_of(text)
    if share > 1 / 3 and signs & {*_OF_ERROR, "question"}:
        return ["on_subject"]
    if not is_prose:
        return ["in_field"] if signs & _OF_ERROR else []
    is_foreign = not share and signs & (_OF_REFUSAL | _OF_ERROR)
    return [] if not is_foreign else ["off_subject"] if subject.is_known else ["no_subject"]


def _is_stock_notice(text: str, signs: set[str], subject: Subject, is_prose: bool) -> bool:
    """Whether it is only stock words, like "Service Unavailable". In a field, an error counts only if the chat is
    known, since only the chat can show that it is not the subject.
    """
    if "question" in signs or any(map(subject.says, re.findall(r"\d{3,}", text))):
        return False
    tables = ["apology", "inability", "speaker"] if signs & _OF_REFUSAL else []
    # In a field, "Rate Limiting" and "Timeout" name a subject, where "Limit Exceeded" reports an event.
    reports = is_prose or (subject.is_known and phrase("error", "retry").search(phrase("trouble").sub(" ", text)))
    tables += ["error", "service", "retry"] if signs & _OF_ERROR and reports else []
    return bool(tables) and not own_words(text, subject, *tables)
