"""The bounds that keep the time and memory of a parse linear in the size of the reply."""

from twintrack.errors import ParseError

MAX_BYTES = 4 * 1024 * 1024
MAX_DEPTH = 200
MAX_CANDIDATES = 50


class LimitError(ParseError):
    """Ends the whole parse, where any other `ParseError` only rules out one reading."""


def check_size(text: str) -> None:
    if len(text) > MAX_BYTES // 4 and len(text.encode("utf-8", "replace")) > MAX_BYTES:
        raise LimitError("The reply is larger than the limit of 4 MB.", code="too_large")


def too_deep() -> LimitError:
    return LimitError(f"The reply is nested deeper than the limit of {MAX_DEPTH} levels.", code="too_deep")


class Budget:
    """Steps of work left for one reply.

    Broken text is sometimes read more than once. Every such loop spends steps, so no input takes quadratic time.
    """

    def __init__(self, text: str) -> None:
        self._steps = max(20_000, len(text) // 7)

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise LimitError("The reply is too tangled to mend within the limit of work.", code="too_tangled")
