"""Whether a model is down, so that calls go to a backup at once instead of each waiting to find out."""

import copy
import logging
import time

from twintrack.chat.faults import is_in_setup, is_temporary, loggable
from twintrack.chat.throttle import NoTurnError
from twintrack.errors import DeadlineError, TwintrackError

logger = logging.getLogger("twintrack")

_FAILURES_IN_A_ROW = 3
_FIRST_COOLDOWN, _LONGEST_COOLDOWN = 8.0, 30.0


class CircuitBreaker:
    """It takes no lock: at worst, two threads both make the one trial call."""

    def __init__(self) -> None:
        self.outage: TwintrackError | None = None  # The last failure, while the model is thought to be down.
        self._failures = 0
        self._cooldown = _FIRST_COOLDOWN
        self._trial_at = 0.0

    @property
    def is_cooling_down(self) -> bool:
        return self.outage is not None and time.monotonic() < self._trial_at

    def reason_to_skip(self) -> TwintrackError | None:
        """None if a call should ask the model: it is up, or this call is the one to try it again."""
        if self.outage is None or self.is_cooling_down:
            return copy.copy(self.outage)  # A copy, since raising it attaches a traceback.
        self._cooldown = min(2 * self._cooldown, _LONGEST_COOLDOWN)
        self._trial_at = time.monotonic() + self._cooldown
        return None

    def answered(self) -> None:
        self.outage, self._failures, self._cooldown = None, 0, _FIRST_COOLDOWN

    def failed(self, failure: TwintrackError) -> None:
        """Record a call that failed after all its retries. A bad reply shows that the model is up."""
        if isinstance(failure, NoTurnError):
            return
        if not (isinstance(failure, DeadlineError) or is_temporary(failure) or is_in_setup(failure)):
            self.answered()
            return
        self._failures += 1
        if self._failures == _FAILURES_IN_A_ROW:
            logger.warning("A model is down, after %d failed calls in a row. %s", self._failures, loggable(failure))
        if self._failures >= _FAILURES_IN_A_ROW:
            # A copy, since the failure's traceback holds its call, and with it a user's chat and key.
            self.outage = type(failure)(loggable(failure), code=failure.code)
            self._trial_at = time.monotonic() + self._cooldown
