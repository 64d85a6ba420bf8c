"""Requests wait their turn here, so that together they keep to the provider's limit. Live calls go before bulk work."""

import asyncio
import math
import threading
import time
from collections import OrderedDict
from contextlib import nullcontext, suppress
from functools import partial

from twintrack.errors import DeadlineError, ProviderError
from twintrack.forking import after_fork
from twintrack.generation.exchange import Exchange, Sender
from twintrack.generation.limit import BulkLimit, Limit, Permit

_TIMER_RESOLUTION = 0.001
_SECONDS_OF_A_CROWD = 2  # So long after an answer, a 429 is taken for a lost race.


class NoTurnError(DeadlineError):
    """The time ran out in the queue, which says nothing about the model."""


class _Waiter:
    def __init__(self, by: float) -> None:
        self.by, self.max_margin = by, (by - time.monotonic()) / 2
        self._loop = asyncio.get_running_loop()
        self.woken = asyncio.Event()

    def wake(self) -> bool:
        """False if its event loop has been closed."""
        with suppress(RuntimeError):
            if not self.woken.is_set():
                self._loop.call_soon_threadsafe(self.woken.set)
            return True
        return False


class Limiter:
    """One queue for all threads and event loops. Only the waiter at its head watches the clock."""

    def __init__(self, inner: Sender, max_concurrency: int | None, per_minute: float | None, learns: bool) -> None:
        """One that `learns` also slows down for a 429."""
        self._inner, self._learns = inner, learns
        self._new_limit = partial(Limit, max_concurrency or math.inf, (per_minute or math.inf) / 60)
        self.bulk = BulkLimit(max_concurrency)
        self._reset()
        after_fork(self._reset)  # The parent's requests will never end in the child.

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._limit = self._new_limit()
        self._live: OrderedDict[_Waiter, None] = OrderedDict()
        self._bulk: OrderedDict[_Waiter, None] = OrderedDict()
        self._usual_seconds, self._answered_at = 0.0, -math.inf
        self.in_flight = self._bulk_in_flight = 0

    @property
    def waiting(self) -> int:
        return len(self._live) + len(self._bulk)

    def is_crowded(self) -> bool:
        return bool(self.in_flight or self.waiting) or time.monotonic() < self._answered_at + _SECONDS_OF_A_CROWD

    async def send(self, exchange: Exchange) -> None:
        clock, is_bulk, on_begin = exchange.clock, exchange.clock.is_bulk, exchange.on_begin
        by = math.inf if is_bulk else time.monotonic() + clock.left
        with clock.stopped() if is_bulk else nullcontext():
            turn = self._take_if_free(by, is_bulk) or await self._wait(by, is_bulk, exchange.spent.attempts > 0)
        exchange.on_begin, share = partial(self._accepted, turn) if self._learns else on_begin, None
        try:
            await self._inner.send(exchange)
        except NoTurnError:
            raise
        except DeadlineError:
            share = 1.0
            raise
        except ProviderError as error:
            if error.code == "rate_limited" and self._learns:
                with self._lock:
                    self._limit.refused(turn, time.monotonic(), self.in_flight, error.retry_after)
            raise
        else:
            self._usual_seconds += (time.monotonic() - turn.at - self._usual_seconds) / 8
            share = clock.ms / 1000 / clock.seconds
        finally:
            self._release(turn, is_bulk, share)

    def _accepted(self, turn: Permit) -> None:
        with self._lock:
            self._answered_at = time.monotonic()
            self._limit.accepted(turn, self._answered_at)
            self._wake_head()

    def _release(self, turn: Permit, is_bulk: bool, share_of_deadline: float | None) -> None:
        with self._lock:
            if is_bulk and share_of_deadline is not None:
                self.bulk.ended(share_of_deadline, self._bulk_in_flight)
            self.in_flight, self._bulk_in_flight = self.in_flight - 1, self._bulk_in_flight - is_bulk
            if not (self.in_flight or self.waiting or turn.refused):
                self._limit.forget()  # The burst is over, and the provider's limit may differ by the next one.
            self._wake_head()

    def _take_if_free(self, by: float, is_bulk: bool) -> Permit | None:
        with self._lock:
            if self._limit.paused_until < by:
                is_next = not (self.waiting if is_bulk else self._live)
                return self._take(is_bulk) if is_next and self._seconds_to_wait(is_bulk) == 0 else None
            if not (self.in_flight or self.waiting):
                return self._take(is_bulk)  # A lone request finds out whether a long pause still holds.
            seconds = self._limit.paused_until - time.monotonic()
        message = f"The provider has asked for no requests in the next {seconds:.0f} seconds."
        raise ProviderError(message, code="rate_limited", retry_after=seconds)

    async def _wait(self, by: float, is_bulk: bool, is_retry: bool) -> Permit:
        waiter, seconds, queue = _Waiter(by), by - time.monotonic(), self._bulk if is_bulk else self._live
        with self._lock:
            queue[waiter] = None
            queue.move_to_end(waiter, last=not is_retry)
        try:
            async with asyncio.timeout(None if is_bulk else seconds * 0.98):
                return await self._reach_head(waiter, is_bulk)
        except TimeoutError:
            raise NoTurnError("The request waited for its turn until the deadline.") from None
        finally:
            with self._lock:
                queue.pop(waiter, None)
                self._wake_head()

    async def _reach_head(self, waiter: _Waiter, is_bulk: bool) -> Permit:
        while True:
            with self._lock:
                if waiter not in (self._bulk if is_bulk else self._live):
                    raise TimeoutError
                waiter.woken.clear()
                seconds = self._seconds_to_wait(is_bulk) if waiter is next(iter(self._live or self._bulk)) else None
                if seconds == 0:
                    return self._take(is_bulk)
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await waiter.woken.wait()

    def _seconds_to_wait(self, is_bulk: bool) -> float | None:
        if is_bulk and self._bulk_in_flight >= self.bulk.at_once:
            return None
        seconds = self._limit.seconds_to_wait(time.monotonic(), self.in_flight)
        return seconds and max(seconds, _TIMER_RESOLUTION)

    def _take(self, is_bulk: bool) -> Permit:
        turn = self._limit.take(time.monotonic(), self.in_flight)
        self.in_flight, self._bulk_in_flight = self.in_flight + 1, self._bulk_in_flight + is_bulk
        return turn

    def _wake_head(self) -> None:
        while queue := self._live or self._bulk:
            head = next(iter(queue))
            # A request sent at its last moment would take a place and still miss its deadline.
            is_too_late = time.monotonic() > head.by - min(1.5 * self._usual_seconds, head.max_margin)
            if head.wake() and not is_too_late:
                return
            del queue[head]
