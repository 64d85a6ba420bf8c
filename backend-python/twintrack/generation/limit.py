"""Estimates a provider's rate limit from its 429s.

A provider limits either concurrency or requests per second, and a 429 does not say which. The first 429 is blamed
on concurrency, and so is one that follows a rise in concurrency. Any other is blamed on the rate.
"""

import math
from collections import deque
from dataclasses import dataclass

# Until the first 429, concurrency doubles step by step, so that a 429 arrives before thousands of requests are sent.
_FIRST_AT_ONCE = 32
_SECONDS_TO_DOUBLE = 0.1
_STEP = 1.04
_LEAP = 1.5  # After several steps up without a refusal, the limit is likely far off.
# A step up may cost a refusal and its Retry-After, so steps are far enough apart to make both a small share.
_REQUESTS_A_STEP, _MOST_SECONDS_A_STEP, _PAUSES_A_STEP = 128, 16, 15
_LEAST_CAUTION = 1 / 64
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 5.0
_FEWEST_TO_MEASURE = 16
_MOST_LOWERINGS = 6
_TIMER_SLACK = 0.02  # Timers fire late, so a request may make up this much lost time.
_FIRST_IN_BULK, _MAX_IN_BULK = 2, 256
_FAST, _SLOW = 0.4, 0.7  # Shares of a call's deadline.


@dataclass(slots=True)
class Permit:
    """One request that was let through."""

    at: float
    at_once: int  # Requests in flight, including this one.
    filled: bool  # It took the last free place.
    refused: bool = False


class Limit:
    def __init__(self, most_at_once: float, most_per_second: float) -> None:
        self._most_at_once, self._most_per_second = most_at_once, most_per_second
        self._next_at = self.paused_until = -math.inf
        self.forget()

    def forget(self) -> None:
        """Start again from the limits that were set."""
        self._at_once = self._most_at_once if self._most_at_once < math.inf else _FIRST_AT_ONCE
        self._before_rise: float | None = None
        self._per_second = self._most_per_second
        self._sent: deque[Permit] = deque(maxlen=1024)
        self._changed_at = self._slowed_at = self._first_slowed_at = -math.inf
        self._slowdowns = self._refusals_in_a_row = 0
        self._lowerings = 0  # How often the rate was lowered since the last step up.
        self._seconds_a_step = 0.0
        self._caution = _LEAST_CAUTION  # The share of `_seconds_a_step` to wait. Low at first: one 429 may be chance.

    def seconds_to_wait(self, now: float, in_flight: int) -> float | None:
        """The wait before the next request may be sent. None means until one in flight has ended."""
        if in_flight < int(self._at_once):
            return max(self.paused_until - now, self._next_at - now, 0)
        if self._slowdowns or self._most_at_once < math.inf:
            return None
        if self._sent and (left := self._sent[-1].at + _SECONDS_TO_DOUBLE - now) > 0:
            return left
        self._at_once *= 2
        return self.seconds_to_wait(now, in_flight)

    def take(self, now: float, in_flight: int) -> Permit:
        self._next_at = max(self._next_at, now - _TIMER_SLACK) + 1 / self._per_second
        if self._refusals_in_a_row > 1:
            self.paused_until = now + self._pause()  # While everything is refused, requests go out singly.
        self._sent.append(Permit(now, in_flight + 1, filled=in_flight + 1 >= int(self._at_once)))
        return self._sent[-1]

    def accepted(self, turn: Permit, now: float) -> None:
        if turn.at < self._changed_at or not self._slowdowns:
            return
        self._refusals_in_a_row, self.paused_until = 0, min(self.paused_until, turn.at)
        if now >= max(self._changed_at, self.paused_until) + self._seconds_a_step * self._caution:
            self._speed_up(turn, _STEP if self._caution > _LEAST_CAUTION else _LEAP)
            self._changed_at, self._caution = now, max(self._caution / 2, _LEAST_CAUTION)

    def refused(self, turn: Permit, now: float, in_flight: int, retry_after: float | None) -> None:
        turn.refused = True
        is_news = turn.at >= self._slowed_at  # False if it was already in flight at the last slowdown.
        if not self._slowdowns:
            self._first_slowed_at = now
        if turn.at <= self._first_slowed_at:
            self._at_once = max(1, min(self._at_once, in_flight - 1))
        if is_news and self._is_chance():
            self.forget()
        elif is_news:
            self._slow_down(turn, now, retry_after)

    def _speed_up(self, turn: Permit, factor: float) -> None:
        self._before_rise, self._lowerings = self._at_once if turn.filled else None, 0
        if turn.filled:
            self._at_once = min(self._most_at_once, max(self._at_once + 1, self._at_once * factor))
        else:
            self._per_second = min(self._most_per_second, self._per_second * factor)

    def _slow_down(self, turn: Permit, now: float, retry_after: float | None) -> None:
        measured = self._accepted_per_second(turn)
        if self._before_rise and turn.at_once > self._before_rise:
            self._at_once = self._before_rise
        elif self._slowdowns and (not self._refusals_in_a_row or self._per_second == math.inf):
            self._per_second = min(self._per_second, measured) / _STEP
            self._at_once = max(1, self._at_once - turn.filled)  # Concurrency may equally have been the cause.
            self._lowerings += 1
        self._slowdowns, self._refusals_in_a_row = self._slowdowns + 1, self._refusals_in_a_row + 1
        self._before_rise, self._changed_at, self._slowed_at = None, now, now
        self.paused_until = now + (self._pause() if retry_after is None else retry_after)
        self._caution = _LEAST_CAUTION * 4 ** min(self._slowdowns, 3)
        self._seconds_a_step = min(
            max(_REQUESTS_A_STEP / measured, _PAUSES_A_STEP * (retry_after or 0)), _MOST_SECONDS_A_STEP
        )

    def _is_chance(self) -> bool:
        """A busy provider refuses a few requests however slowly they come, and slowing down further would not help."""
        recent = list(self._sent)[-64:]
        return self._lowerings >= _MOST_LOWERINGS and sum(turn.refused for turn in recent) < len(recent) / 4

    def _accepted_per_second(self, refused: Permit) -> float:
        """The rate of accepted requests in the second before a 429, or over longer if that second had too few."""
        before = [turn.at for turn in self._sent if turn.at <= refused.at and not turn.refused]
        counted = before[-max(_FEWEST_TO_MEASURE, sum(at > refused.at - 1 for at in before)) :]
        return len(counted) / max(1, refused.at - counted[0]) if counted else math.inf

    def _pause(self) -> float:
        return min(_LONGEST_PAUSE, _FIRST_PAUSE * 2.0 ** min(self._refusals_in_a_row - 1, 10))


class BulkLimit:
    """A local server queues what it cannot take, and never says 429. So bulk work also goes by the time of a call."""

    def __init__(self, max_concurrency: int | None) -> None:
        self.at_once, self._max = max_concurrency or _FIRST_IN_BULK, max_concurrency or _MAX_IN_BULK

    def ended(self, share_of_deadline: float, in_flight: int) -> None:
        has_room = share_of_deadline < _FAST and 2 * in_flight >= self.at_once
        change = -(self.at_once // 2) if share_of_deadline >= 1 else has_room - (share_of_deadline > _SLOW)
        self.at_once = max(1, min(self._max, self.at_once + change))
