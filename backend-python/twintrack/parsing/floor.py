"""The floor: what is never an answer, however well it fits. A refusal, an error text, an echo of the format."""

import re
from itertools import islice
from typing import Any

from twintrack.errors import ParseError
from twintrack.parsing.words import fold, keys, phrase

_OPENING = 400
_SENTENCE_START = re.compile(r"(?:\A|[.!?。！？\n])[\s*_>#\"“¡]*")
_CLAUSE_END = re.compile(r"\s*(?:[,，、.。!！:：،—–-]|\Z)| (?:but|i|that|je|aber|ich|ma|pero|mas|я|nhưng|tôi)\b", re.I)
_FIRST_SENTENCE = re.compile(r"[^\n\"“「:：?？]{1,200}?(?:[.!।](?!\S)|[。！])")
_ERROR_PAGE = re.compile(r"\s*(?:<!doctype html|<html|<head>|data: ?\{)", re.IGNORECASE)
_STATUS_CODE = re.compile(r"\W*(?:HTTP(?:/[\d.]+)? )?(?:[45]\d\d\b\W*)?")
_HTML_ELEMENT = re.compile(
    r"</?(?:[abipu]|br|hr|div|span|img|html|body|script|style|table|think|h\d)(?: ?/?>| \w+=)", re.I
)
_SLOT = re.compile(r"<[^<>\n]{1,80}>|\{\{?[\w ]{1,40}\}\}?|\[(?:[^\W\d][\w ,'/-]{1,60})\]|\.{3}|…+")
_TYPE_NAMES = {"string", "str", "number", "integer", "boolean", "字符串"}
_MAY_STAND_IN = re.compile(rf"\W|.*here$|{'|'.join(_TYPE_NAMES)}", re.IGNORECASE)


def is_refusal(text: str) -> bool:
    """Whether a text begins by declining, or by asking for what it was already given."""
    opening = text[:_OPENING]
    for sentence in list(_SENTENCE_START.finditer(opening))[:2]:
        apology = phrase("apology").match(opening, sentence.end())
        apologizes = apology and _CLAUSE_END.match(opening, apology.end())
        if apology and apologizes and phrase("inability").search(opening, apology.end(), apology.end() + 120):
            return True
        if phrase("refusal").match(opening, sentence.end()):
            return True
    return False


def speaks_of_inability(text: str) -> bool:
    """Whether a plain reply opens with a whole sentence on what its writer cannot do, in whatever words."""
    sentence = _FIRST_SENTENCE.match(text)
    if not sentence or not phrase("first_person").search(sentence[0]):
        return False
    return bool(phrase("inability").search(sentence[0]) or phrase("apology").match(sentence[0]))


def is_prompt_echo(text: str) -> bool:
    return bool(phrase("instruction").match(text[:_OPENING].lstrip("#*> ")))


def is_error_text(text: str) -> bool:
    """Whether a whole plain reply is a service's error, and not a few words about one."""
    opening = text[:_OPENING].strip()
    if _ERROR_PAGE.match(opening) or _reports_failure(opening):
        return True
    code = _STATUS_CODE.match(opening)
    rest = opening[code.end() :] if code else opening
    label, status = phrase("error_label").match(rest), phrase("error_status").match(rest)
    if label and re.match(r"\W?(?: ?[(（]?\d{3,5}[)）]?)?\**(?:[:：\]】]| - |$)", rest[label.end() :]):
        return True
    return bool(status and re.match(r"[.。!！,，]|\s*$|\n| \(", rest[status.end() :]))


def is_refusal_or_error(text: str) -> bool:
    return is_refusal(text) or is_error_text(text)


def _reports_failure(text: str) -> bool:
    """A tip such as "If the site is down, try again later" reports nothing."""
    return bool(phrase("service_error").search(text[:_OPENING])) and not phrase("condition").search(text[:20])


def is_placeholder(text: str) -> bool:
    """Whether a built-in task's value only stands for one: `<title>`, "Your title here"."""
    if len(text) > 200:
        return False
    return _is_slot(text) or bool(phrase("placeholder").fullmatch(text.strip(" .?？。…")))


def _is_slot(text: str) -> bool:
    if _HTML_ELEMENT.match(text) or not _SLOT.search(text):
        return False
    return not any(character.isalnum() for character in _SLOT.sub("", text))


def check_text(text: str) -> None:
    """The floor for one text of a built-in task. It follows either track, since valid JSON can hold these too."""
    if not any(character.isalnum() for character in text) or is_placeholder(text) or fold(text) in keys("none"):
        raise ParseError("The reply gives a placeholder in place of a real value.", code="echo")
    if text.startswith(('{"', "{'")) and text.endswith("}"):
        raise ParseError("The reply gives an object where plain words belong.", code="invalid_value")
    if is_refusal(text):
        raise refusal()
    if _reports_failure(text) and not _gives_advice(text):
        raise error_text()


def _gives_advice(text: str) -> bool:
    """Whether "try again later" ends a tip or a question, and not a short notice."""
    return len(text) > 70 or text.endswith(("?", "？"))


def placeholder_share(data: Any) -> float:
    """How much of an object's text is placeholders, from 0 to 1."""
    texts = _texts(data)
    suspects = [(key, text) for key, text in texts if len(text) < 200 and _MAY_STAND_IN.match(text)]
    slots = sum(_is_slot(text) or text in _TYPE_NAMES or _names(key, text) for key, text in suspects)
    return slots / len(texts) if slots else 0


def _names(key: str, text: str) -> bool:
    """Whether a value is "your summary here" for the key "summary"."""
    return bool(key) and fold(text) in (fold(f"{key} here"), fold(f"your {key} here"), fold(f"{key} goes here"))


def _texts(data: Any) -> list[tuple[str, str]]:
    """An object's first strings, each with its key. An example is short, so a few are enough."""
    met = [("", data)]
    for key, value in met:
        if len(met) > 100:
            break
        if type(value) is dict:
            met += islice(value.items(), 50)
        elif type(value) is list:
            met += [(key, item) for item in value[:50]]
    return [(key, value) for key, value in met if isinstance(value, str)]


def refusal() -> ParseError:
    return ParseError("The reply declines the task instead of doing it.", code="refusal")


def error_text() -> ParseError:
    return ParseError("The reply is an error message.", code="error_text")


def cut_off() -> ParseError:
    return ParseError("The reply was cut off before its answer was complete.", code="cut_off")
