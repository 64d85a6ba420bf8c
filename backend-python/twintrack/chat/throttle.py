"""Requests to one model wait their turn here, so that together they keep to the provider's limit."""

import asyncio
import math
import threading
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from twintrack.chat.limit import Limit, Permit
from twintrack.errors import DeadlineError, ProviderError
from twintrack.forking import after_fork

_TIMER_RESOLUTION = 0.001


class NoTurnError(DeadlineError):
    """The time ran out in the queue, which says nothing about the model."""


class _Waiter:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self.woken = asyncio.Event()

    def wake(self) -> bool:
        """False if its event loop has been closed."""
        with suppress(RuntimeError):
            if not self.woken.is_set():
                self._loop.call_soon_threadsafe(self.woken.set)
            return True
        return False


class Throttle:
    """One queue for all threads and event loops. Only the waiter at its head watches the clock."""

    def __init__(self, max_concurrency: int | None = None, per_minute: float | None = None) -> None:
        self._new_limit = partial(Limit, max_concurrency or math.inf, (per_minute or math.inf) / 60)
        self._reset()
        after_fork(self._reset)  # The parent's requests will never end in the child.

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._limit = self._new_limit()
        self._queue: OrderedDict[_Waiter, None] = OrderedDict()
        self._usual_seconds = 0.0
        self.in_flight = self.answers = 0

    @property
    def waiting(self) -> int:
        return len(self._queue)

    @asynccontextmanager
    async def turn(self, by: float, *, first: bool = False) -> AsyncIterator[Callable[[], None]]:
        """Hold a slot for one request, whose deadline is `by`. With `first`, as for a retry, it skips the queue.

        Call the yielded function as soon as the reply begins.
        """
        turn = self._take_if_free(by) or await self._wait(by, first)
        try:
            yield partial(self._accepted, turn)
        except ProviderError as error:
            if error.code == "rate_limited":
                with self._lock:
                    self._limit.refused(turn, time.monotonic(), self.in_flight, error.retry_after)
            raise
        else:
            self._usual_seconds += (time.monotonic() - turn.at - self._usual_seconds) / 8
        finally:
            self._release(turn)

    def _accepted(self, turn: Permit) -> None:
        with self._lock:
            self.answers += 1
            self._limit.accepted(turn, time.monotonic())
            self._wake_head()

    def _release(self, turn: Permit) -> None:
        with self._lock:
            self.in_flight -= 1
            if not (self.in_flight or self._queue or turn.refused):
                self._limit.forget()  # The burst is over, and the provider's limit may differ by the next one.
            self._wake_head()

    def _take_if_free(self, by: float) -> Permit | None:
        with self._lock:
            if self._limit.paused_until < by:
                return self._take() if not self._queue and self._seconds_to_wait() == 0 else None
            if not (self.in_flight or self._queue):
                return self._take()  # A lone request finds out whether a long pause still holds.
            seconds = self._limit.paused_until - time.monotonic()
        message = f"The provider has asked for no requests in the next {seconds:.0f} seconds."
        raise ProviderError(message, code="rate_limited", retry_after=seconds)

    async def _wait(self, by: float, first: bool) -> Permit:
        waiter, seconds = _Waiter(), by - time.monotonic()
        with self._lock:
            self._queue[waiter] = None
            self._queue.move_to_end(waiter, last=not first)
        try:
            # Under overload, a request sent at its last moment would take a place and still miss its deadline.
            margin = min(max(2 * self._usual_seconds, seconds / 10), seconds / 2)
            async with asyncio.timeout(None if by == math.inf else seconds - margin):
                return await self._reach_head(waiter)
        except TimeoutError:
            raise NoTurnError("The request waited for its turn until the deadline.") from None
        finally:
            with self._lock:
                self._queue.pop(waiter, None)
                self._wake_head()

    async def _reach_head(self, waiter: _Waiter) -> Permit:
        while True:
            with self._lock:
                waiter.woken.clear()
                seconds = self._seconds_to_wait() if waiter is next(iter(self._queue)) else None
                if seconds == 0:
                    return self._take()
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await waiter.woken.wait()

    def _seconds_to_wait(self) -> float | None:
        seconds = self._limit.seconds_to_wait(time.monotonic(), self.in_flight)
        return seconds and max(seconds, _TIMER_RESOLUTION)

    def _take(self) -> Permit:
        turn = self._limit.take(time.monotonic(), self.in_flight)
        self.in_flight += 1
        return turn

    def _wake_head(self) -> None:
        while self._queue and not next(iter(self._queue)).wake():
            self._queue.popitem(last=False)
