"""A provider's failure, as a `ProviderError` whose code says whose fault it is."""

import re
import time
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cache
from pathlib import Path
from typing import Any

from twintrack import credentials
from twintrack.chat.error_body import LONGEST_BODY, ErrorBody
from twintrack.chat.request import ChatRequest
from twintrack.errors import ConfigError, DeadlineError, ParseError, ProviderError, TwintrackError
from twintrack.parsing.fitting.schemas import compiled

_TEMPORARY = {
    "provider_unavailable": "is unavailable",
    "rate_limited": "is limiting requests",
    "bad_response": "sent something other than a completion",
}
_IN_SETUP = {
    "bad_key": "refused the API key; check that it is the right one",
    "unknown_model": "does not know that model; check its name",
    "bad_url": "has no such endpoint; check the model, and the base URL, which often ends in /v1",
    "no_quota": "says that the account has no credit left",
    "bad_setup": "refuses every request; check the account and the settings",
}
_IN_THIS_CHAT = {"request_rejected": "rejected the request", "too_long": "finds the request too long"}
_CAUSES = _TEMPORARY | _IN_SETUP | _IN_THIS_CHAT
_BY_STATUS = {401: "bad_key", 402: "no_quota", 404: "bad_url", 405: "bad_url", 413: "too_long", 429: "rate_limited"}
_BY_STATUS |= dict.fromkeys((408, 409, 425, 498, 499), "provider_unavailable")
# These words mean a rejected request and not an outage, though llama.cpp and some gateways send them with a 500.
_UNSUPPORTED = re.compile(
    r"not support|unsupported|not (?:enabled|allowed|permitted)|only allow|must (?:be|alternate)|grammar|不支持"
)
_WORD_BREAK = re.compile(r"_|(?<=[a-z])(?=[A-Z])")


class HttpError(ProviderError):
    """An error that the provider gave, with its own words kept apart, since they may quote the user."""

    summary = ""
    said = ""
    is_unclear = False  # Nothing says whether the set-up, a parameter or this chat is at fault.


def is_temporary(failure: TwintrackError) -> bool:
    return failure.code in _TEMPORARY


def may_be_outage(failure: TwintrackError) -> bool:
    return is_temporary(failure) or isinstance(failure, DeadlineError)


def is_in_setup(failure: TwintrackError) -> bool:
    """Someone must change a setting or the account, so this never hides behind a fallback."""
    return failure.code in _IN_SETUP or isinstance(failure, ConfigError)


def loggable(failure: TwintrackError) -> str:
    """The failure without any words of the model's or the provider's, which may be the user's."""
    if isinstance(failure, ParseError):
        return f"No reply held an answer ({failure.code})."
    return (failure.summary if isinstance(failure, HttpError) else "") or str(failure)


@dataclass(frozen=True)
class Diagnosis:
    """Reads the errors of one request."""

    model: str
    request: ChatRequest = field(repr=False)
    key: str | None = field(default=None, repr=False)

    def of(
        self, status: int | None, body: Any, headers: Mapping[str, str] | None = None, *, in_stream: bool = False
    ) -> ProviderError:
        """No status means that an SDK would not send the request, which is read as a 400 would be."""
        error = ErrorBody(body)
        if status == 200:  # Once a stream has begun, an error can only come inside it. Some servers always do so.
            status = next((int(code) for code in error.codes if re.fullmatch(r"[45]\d\d", code)), status)
        code = self._code(status or 400, error) or ("bad_response" if in_stream and status == 200 else None)
        said = credentials.mask(error.message, self._secrets())
        fault = _error(self.model, code or ("bad_response" if status == 200 else "request_rejected"), status, said)
        fault.is_unclear, fault.retry_after = code is None, _retry_after(headers or {}, str(body)[:LONGEST_BODY])
        return fault

    def _secrets(self) -> list[str]:
        """A stand-in such as "none", for a server that wants no key, is no secret and may be a word of the message."""
        headers = "\n".join(f"{name}: {value}" for name, value in self.request.options.extra_headers.items())
        return [*credentials.find(headers), *([self.key] if self.key and len(self.key) > 5 else [])]

    def _code(self, status: int, error: ErrorBody) -> str | None:
        codes = (f"code:{code}" if code.isdecimal() else code for code in error.codes)
        words = _as_words(" ; ".join((error.message, *codes)))
        if 300 <= status < 400:
            return "bad_url"
        if (code := self._named_in(words)) and _can_mean(status, code):
            return code
        if status >= 500:
            return None if _UNSUPPORTED.search(words) else "provider_unavailable"
        if status == 404 and error.message and "not found" not in words:
            return None  # OpenRouter answers so where none of its providers takes a parameter, or an image.
        return _BY_STATUS.get(status)

    def _named_in(self, words: str) -> str | None:
        """An error may quote the request, so words that its chat or its schema holds too are ignored."""
        schema = self.request.output_schema
        chat = _as_words(f"{self.request.text()} {'' if schema is None else compiled(schema).document}")
        named = (code for code, pattern in _rules() for match in pattern.finditer(words) if match[0] not in chat)
        return next(named, None)


def as_setup_fault(model: str, fault: HttpError) -> ProviderError:
    """Blame the set-up for an unclear error that even the smallest request gets. A web page means a wrong URL."""
    is_url = fault.status == 404 or (fault.status == 200 and not fault.said)
    return _error(model, "bad_url" if is_url else "bad_setup", fault.status, fault.said)


def as_blocked_chat(model: str, fault: HttpError) -> HttpError:
    return _error(model, "request_rejected", fault.status, fault.said)


def _can_mean(status: int, code: str) -> bool:
    if status == 401:
        return code in _IN_SETUP or code == "rate_limited"
    if status == 429:
        return code in _IN_SETUP or code == "too_long"
    return True


def _error(model: str, code: str, status: int | None, said: str) -> HttpError:
    cause = "redirects, which is never followed; check the base URL" if 300 <= (status or 0) < 400 else _CAUSES[code]
    summary = f"The provider of {model} {cause} ({f'HTTP {status}' if status else 'says its SDK'})"
    error = HttpError(f"{summary}: {said[:300].rstrip('.。')}." if said else f"{summary}.", code=code)
    error.status, error.summary, error.said = status, f"{summary}.", said
    return error


def _as_words(text: str) -> str:
    return _WORD_BREAK.sub(" ", text).lower()


@cache
def _rules() -> list[tuple[str, re.Pattern[str]]]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return [(rule["code"], re.compile("|".join(rule["words"]))) for rule in table["rules"]]


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    """Seconds, from OpenAI's header, from the standard one as a number or a date, or from Gemini's body."""
    value, number = headers.get("retry-after", "").strip(), r"\d{1,9}(?:\.\d+)?"
    if re.fullmatch(number, milliseconds := headers.get("retry-after-ms", "").strip()):
        return float(milliseconds) / 1000
    if found := re.fullmatch(f"({number})", value) or re.search(rf"retryDelay\W{{1,8}}({number})s", body):
        return float(found[1])
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None
