"""Valid JSON, read by the standard library."""

import json
import re
from typing import Any

from twintrack.parsing.limits import MAX_DEPTH, too_deep
from twintrack.parsing.values import Bare, Merged, Number

NOT_JSON: Any = object()


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    return members if len(members) == len(pairs) else Merged(pairs)


_DECODER = json.JSONDecoder(parse_float=Number, parse_constant=Bare, object_pairs_hook=_object)
# Escapes are matched pair by pair, so that the second backslash of `\\` never starts one.
_SURROGATE_ESCAPES = re.compile(r"\\(?:u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F]\w\w)|.)")
_COULD_BEGIN = re.compile(r'\s*+(?:\{\s*+["}]|[\["\d-]|true|false|null)')
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def read_strict(text: str) -> Any:
    """The document, or `NOT_JSON`."""
    if not _COULD_BEGIN.match(text):
        return NOT_JSON  # Much cheaper than the decoder's exception.
    try:
        value = _DECODER.decode(without_half_escapes(text))
    except ValueError:
        return NOT_JSON
    except RecursionError:
        raise too_deep() from None
    _check_depth(value, text, MAX_DEPTH)
    return value


def read_strict_start(text: str, levels: int) -> tuple[Any, int]:
    """The JSON value that a text begins with, or `NOT_JSON`, and its length."""
    try:
        value, length = _DECODER.raw_decode(text)
    except (ValueError, RecursionError):
        return NOT_JSON, 0
    written = text[:length]
    _check_depth(value, written, levels)
    return (value if without_half_escapes(written) is written else read_strict(written)), length


def without_half_escapes(document: str) -> str:
    """JSON text with U+FFFD for each escape that is half of a surrogate pair, alone."""
    if "\\ud" not in document and "\\uD" not in document:
        return document
    return _SURROGATE_ESCAPES.sub(lambda escape: "\\ufffd" if escape[1] else escape[0], document)


def whole_characters(text: str) -> str:
    """Join the halves of surrogate pairs, and replace lone halves, which no encoder accepts."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _check_depth(value: Any, written: str, levels: int) -> None:
    if written.count("[") + written.count("{") <= levels:
        return
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(levels):
        children = (child for parent in level for child in (parent.values() if isinstance(parent, dict) else parent))
        level = [child for child in children if type(child) in (dict, list, Merged)]
        if not level:
            return
    raise too_deep()
