"""A provider's failure, as a `ProviderError` whose code says what to do about it."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from twintrack.errors import ProviderError

# Worth another try in a moment.
PASSING = {"provider_unavailable", "rate_limited", "bad_response"}
# Someone must change a setting, so these never hide behind a fallback.
LASTING = {"bad_key", "unknown_model", "bad_url", "no_quota"}

_BAD_KEY = re.compile(
    r"(?:invalid|incorrect|missing|wrong|expired)\W+(?:\w+ )?api[ _-]?key"
    r"|api[ _-]?key (?:is )?(?:not valid|invalid|missing|expired)"
    r"|unauthori[sz]ed|authenticat|令牌|鉴权|身份验证",
    re.IGNORECASE,
)
_MODERATED = re.compile(r"moderation|flagged|guardrail|content (?:policy|filter)|敏感|不安全", re.IGNORECASE)
_UNKNOWN_MODEL = re.compile(
    r"model\W(?:\S{1,100} ){0,2}(?:is |was )?(?:not (?:found|exist|available)|does ?n.t exist|does not exist)"
    r"|model_not_found|(?:unknown|invalid|no such|not a valid|unsupported) model|模型不存在|not a chat model"
    r"|does not support chat",
    re.IGNORECASE,
)
_NO_QUOTA = re.compile(r"insufficient[ _](?:quota|balance|credit)|余额不足|欠费", re.IGNORECASE)
_TOO_LONG = re.compile(r"context[ _](?:length|size|window)|too long|too many tokens|超长", re.IGNORECASE)


def fault(model: str, status: int, body: Any, headers: Mapping[str, str], key: str | None) -> ProviderError:
    said, own_code = _message(body), _details(body)
    if status == 200 and re.fullmatch(r"[45][0-9][0-9]", own_code):
        status = int(own_code)  # Once a stream has begun, an error can only come inside it.
    code, cause = _diagnosis(status, f"{said} {own_code}")
    # A stand-in such as "none", for a server that wants no key, is no secret and may well be a word of the message.
    if key and len(key) > 5:
        said = said.replace(key, "[key]")
    quoted = f": {said[:300].rstrip('.。')}" if said else ""
    message = f"The provider of {model} {cause} (HTTP {status}){quoted}."
    return ProviderError(message, code=code, status=status, retry_after=_retry_after(headers))


def _diagnosis(status: int, said: str) -> tuple[str, str]:
    """The code and the cause in words, from the first rule that applies."""
    rules = [
        (status == 402 or _NO_QUOTA.search(said), "no_quota", "says that the account has no credit left"),
        (status == 429, "rate_limited", "is limiting requests"),
        (status >= 500 or status in (408, 409), "provider_unavailable", "is unavailable"),
        (300 <= status < 400, "bad_url", "redirects elsewhere, which is never followed; check the base URL"),
        (status != 401 and _UNKNOWN_MODEL.search(said), "unknown_model", "does not know that model; check its name"),
        (_MODERATED.search(said), "request_rejected", "declined this content"),
        (
            status in (401, 403) or _BAD_KEY.search(said),
            "bad_key",
            "refused the API key; check that it is the right one",
        ),
        (
            status in (404, 405),
            "bad_url",
            "has no such endpoint; check the model, and the base URL, which often ends in /v1",
        ),
        (status < 300, "bad_response", "sent something other than a completion"),
        (status == 413 or _TOO_LONG.search(said), "too_long", "finds the request too long"),
    ]
    return next(
        ((code, cause) for applies, code, cause in rules if applies), ("request_rejected", "rejected the request")
    )


def _message(body: Any) -> str:
    """The words of an error body: OpenAI's nested one, a flat `{code, message}`, FastAPI's `detail`, or text."""
    if isinstance(body, list) and body:
        return _message(body[0])
    if isinstance(body, dict):
        said = next((body[key] for key in ("error", "message", "msg", "detail", "base_resp") if body.get(key)), "")
        where = body.get("param") or ".".join(map(str, body["loc"] if isinstance(body.get("loc"), list) else ()))
        return f"{_message(said or body.get('status_msg', ''))}{f' ({where})' if where else ''}"
    text = "" if body is None or str(body).lstrip().startswith("<") else str(body)[:10_000]
    return "".join(sign for sign in " ".join(text.split()) if sign.isprintable())


def _details(body: Any) -> str:
    inner = body.get("error", body) if isinstance(body, dict) else None
    return str(inner.get("code", "")) if isinstance(inner, dict) else ""


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds, from a number or an HTTP date."""
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d{1,9}(?:\.\d+)?", value):
        return float(value)
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None
