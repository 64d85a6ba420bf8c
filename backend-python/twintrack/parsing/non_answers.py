"""Detects replies that are no answer under any schema: refusals, service errors and unfilled templates."""

import re
from itertools import islice
from typing import Any

from twintrack.errors import ParseError
from twintrack.parsing.words import fold, phrase

_OPENING = 300
_ERROR_PAGE = re.compile(
    r"\s*+(?:<\?xml[^<>]*+>\s*+)?(?:<!doctype html|<html[^<>]*+>\s*+<|<head>\s*+<|<\w*?(?:error|fault)\w*+[^<>]*+>\s*+<"
    r"|data: (?:\[done\]|\{\s*+\"(?:id|error|choices|object|type)\"))",
    re.IGNORECASE,
)
_STATUS_CODE = re.compile(r"(?<![\w.,$])[45]\d\d(?![\w%]|[.,]\d)")
_HTML_ELEMENT = re.compile(
    r"</?(?:[abipu]|br|hr|div|span|img|html|body|script|style|table|think|h\d)(?: ?/?>| \w+=)", re.IGNORECASE
)
_SLOT = re.compile(r"(?<!<)<[^<>\n]{1,80}>|\{\{?[\w ]{1,40}\}\}?|\[(?:[^\W\d][\w ,'/{}-]{1,60})\]|\.{3}|…+|_+")
_TYPE_NAMES = {"string", "str", "number", "integer", "boolean", "字符串"}


def objection_to(prose: str) -> ParseError | None:
    """An error if the prose opens with a refusal or an error message. Each needs two signs: one is often chance."""
    opening = prose[:_OPENING].strip().partition("\n\n")[0]
    if phrase("inability").search(opening) and phrase("speaker", "apology").search(opening):
        return refusal()
    has_second_sign = phrase("service", "retry").search(opening) or has_status_code(opening)
    return error_text() if has_second_sign and phrase("error").search(opening) else None


def is_error_page(text: str) -> bool:
    """Whether the whole reply is a web page, an XML error or a raw event stream, which no model wrote."""
    return bool(_ERROR_PAGE.match(text[:_OPENING]))


def has_status_code(text: str) -> bool:
    return bool(_STATUS_CODE.search(text))


def is_slot(text: str) -> bool:
    """Whether a text is only a gap to fill: `<name>`, `{{name}}`, `[your name]`, `...` or `___`."""
    if len(text) > 200 or text[:1].isalnum() or _HTML_ELEMENT.match(text) or not _SLOT.search(text):
        return False
    return not any(character.isalnum() for character in _SLOT.sub("", text))


def placeholder_share(data: Any) -> float:
    """How much of an object's text is placeholders, from 0 to 1."""
    texts = _texts(data)
    slots = sum(text in _TYPE_NAMES or is_slot(text) or _names(key, text) for key, text in texts)
    return slots / len(texts) if slots else 0


def _names(key: str, text: str) -> bool:
    """Whether a value is "your summary here" for the key "summary"."""
    if not key or text[-4:].lower() != "here":
        return False
    return fold(text) in (fold(f"{key} here"), fold(f"your {key} here"), fold(f"{key} goes here"))


def _texts(data: Any) -> list[tuple[str, str]]:
    """An object's first strings, each with its key. An example is short, so a few are enough."""
    met = [("", data)]
    for key, value in met:
        if len(met) > 100:
            break
        if isinstance(value, dict):
            met += islice(value.items(), 50)
        elif isinstance(value, list):
            met += [(key, item) for item in value[:50]]
    return [(key, value) for key, value in met if isinstance(value, str)]


def no_answer() -> ParseError:
    return ParseError("The reply holds no value in the format that was asked for.")


def refusal() -> ParseError:
    return ParseError("The reply declines the task instead of doing it.", code="refusal")


def error_text() -> ParseError:
    return ParseError("The reply is an error message.", code="error_text")


def echo() -> ParseError:
    return ParseError("The reply shows an example of the format instead of the answer.", code="echo")


def cut_off() -> ParseError:
    return ParseError("The reply was cut off before its answer was complete.", code="cut_off")
