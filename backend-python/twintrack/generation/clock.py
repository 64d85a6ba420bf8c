"""The time that a call has left."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from twintrack.errors import DeadlineError, InputError

_LONGEST_DEADLINE = 1e9
# A model with a backup behind it gets this share of the time that is left.
SHARE_BEFORE_BACKUP = 0.6


class Clock:
    """A task's deadline is for all of it. A long answer is no fault in plain chat, so there it bounds silence."""

    def __init__(self, seconds: float, is_bulk: bool = False) -> None:
        """In bulk work a request waits behind all others, and that time is free."""
        if not isinstance(seconds, int | float) or not 0 < seconds < _LONGEST_DEADLINE:
            raise InputError("The deadline is a number of seconds above zero.")
        self.seconds, self.is_bulk = seconds, is_bulk
        self._started = time.monotonic()
        self._share: float | None = None  # Seconds from the start until the current model's time is up.

    def start(self) -> None:
        self._started = time.monotonic()

    @property
    def ms(self) -> int:
        return round(self._elapsed * 1000)

    @property
    def bounds_silence(self) -> bool:
        return self._share is None

    @property
    def left(self) -> float:
        return self.seconds if self._share is None else self._share - self._elapsed

    @property
    def _elapsed(self) -> float:
        return time.monotonic() - self._started

    def start_share(self, is_last_model: bool) -> None:
        left = self.seconds - self._elapsed
        self._share = self._elapsed + left * (1 if is_last_model else SHARE_BEFORE_BACKUP)

    @contextmanager
    def stopped(self) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        finally:
            self._started += time.monotonic() - began

    def expired(self, model: str) -> DeadlineError:
        if self.bounds_silence:
            return DeadlineError(f"{model} said nothing for {self.seconds:g} seconds.")
        return DeadlineError(f"No answer came from {model} within {self.seconds:g} seconds.")
