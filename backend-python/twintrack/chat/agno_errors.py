"""What an Agno model or its SDK raises, as a `ProviderError`."""

from collections.abc import Iterator
from typing import Any

from agno.exceptions import AgnoError

from twintrack.chat.faults import Diagnosis
from twintrack.errors import ProviderError, TwintrackError

# By name, since httpx, httpx2 and aiohttp each have their own, and any of them may be missing.
_NETWORK_ERRORS = {"OSError", "TransportError", "APIConnectionError", "ClientConnectionError", "ClientPayloadError"}
_NETWORK_ERRORS |= {"JSONDecodeError"}
_BODIES = ("body", "details", "error")  # As the SDKs of OpenAI and Anthropic, of Google, and of Ollama call it.
_BEFORE_SENDING = (TypeError, ValueError, ImportError)


def provider_error(error: Exception, diagnosis: Diagnosis) -> TwintrackError:
    """Agno's own error has lost the body and the headers, so the SDK's error behind it is read where there is one."""
    if own := next((cause for cause in _chain(error) if isinstance(cause, TwintrackError)), None):
        return own
    for cause in _chain(error):
        if isinstance(cause, AgnoError):
            continue
        status, body = _attribute(cause, int, "status_code", "code"), _attribute(cause, object, *_BODIES)
        if status or body:
            headers = getattr(getattr(cause, "response", None), "headers", None)
            return diagnosis.of(max(status or 0, 200), body or str(cause), headers, in_stream=(status or 0) <= 200)
        if _NETWORK_ERRORS & {kind.__name__ for kind in type(cause).__mro__}:
            return ProviderError(f"The provider of {diagnosis.model} could not be reached ({type(cause).__name__}).")
        if isinstance(cause, _BEFORE_SENDING):  # Such as a missing key, or a parameter that the SDK does not know.
            return diagnosis.of(None, str(cause))
    return diagnosis.of(error.status_code if isinstance(error, AgnoError) else 502, str(error))


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _attribute(error: BaseException, kind: type, *names: str) -> Any:
    return next((value for name in names if (value := getattr(error, name, None)) and isinstance(value, kind)), None)
