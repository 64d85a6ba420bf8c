"""Every error that twintrack raises, sorted by whose fault it is."""

from twintrack.usage import Usage


class TwintrackError(Exception):
    """The base of all errors. `code` is stable; the message is one sentence for a person."""

    code = "error"
    reply = ""  # The last one, as the model sent it. It is users' text, so neither `str` nor `repr` shows it.
    usage = Usage()  # What the failed call cost.

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        if code is not None:
            self.code = code


class InputError(TwintrackError, ValueError):
    """The caller's fault: an empty message, a space without a label, a schema that is none."""

    code = "bad_input"


class ConfigError(TwintrackError):
    """The operator's fault: a setting is missing or wrong."""

    code = "bad_config"


class ParseError(TwintrackError):
    """The model's fault: its reply holds no answer. The message can be quoted back to it."""

    code = "no_answer"


class ProviderError(TwintrackError):
    """The provider's fault, or its refusal of the key, the model or the request."""

    code = "provider_unavailable"

    def __init__(
        self, message: str, *, code: str | None = None, status: int | None = None, retry_after: float | None = None
    ) -> None:
        super().__init__(message, code=code)
        self.status = status
        self.retry_after = retry_after


class DeadlineError(TwintrackError):
    """No answer came in the time allowed."""

    code = "deadline"
