"""The words and codes in a provider's error, in whichever envelope it comes."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

LONGEST_BODY = 65_536

# Where providers put an error, and where OpenRouter puts that of the provider behind it (`metadata.raw`).
_ENVELOPES = (
    *("message", "Message", "msg", "status_msg", "error_msg", "detail"),
    *("error", "errors", "Error", "Response", "base_resp", "metadata", "raw"),
)
_CODES = ("code", "Code", "type", "status", "status_code", "error_code", "reason")
_PAGE = re.compile(r"\s*<[!?a-zA-Z]")
_DEEPEST = 8


class ErrorBody:
    def __init__(self, body: Any) -> None:
        self.codes: list[str] = []
        sentences = dict.fromkeys(self._sentences(body, 0))
        self.message = "".join(filter(str.isprintable, " ".join(" ".join(sentences)[:10_000].split())))

    def _sentences(self, body: Any, depth: int) -> Iterator[str]:
        if isinstance(body, str):
            with suppress(ValueError, RecursionError):
                body = json.loads(body)
        if isinstance(body, str) and not _PAGE.match(body):
            yield body
        elif isinstance(body, list) and body and depth < _DEEPEST:
            yield from self._sentences(body[0], depth + 1)
        elif isinstance(body, dict) and depth < _DEEPEST:
            self.codes += [str(body[key])[:100] for key in _CODES if isinstance(body.get(key), str | int)]
            for key in _ENVELOPES:
                yield from self._sentences(body.get(key), depth + 1)
            yield from _field_named(body)


def _field_named(error: dict[str, Any]) -> Iterator[str]:
    """OpenAI's `param`, or the `loc` of a FastAPI server."""
    where = ".".join(map(str, error["loc"])) if isinstance(error.get("loc"), list) else error.get("param")
    if where and isinstance(where, str) and where != "None":
        yield f"({where})"
