"""The requests of one call: retries on a model, then the next model, all within the time allowed."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from typing import Any, TypeVar

import tenacity

from twintrack.chat.faults import LASTING, PASSING
from twintrack.chat.model import ChatModel, ChatRequest
from twintrack.errors import ConfigError, DeadlineError, ParseError, ProviderError, TwintrackError
from twintrack.events import RetryEvent
from twintrack.generation.reply import Emit, Reply
from twintrack.parsing.limits import MAX_BYTES
from twintrack.result import Usage, counts
from twintrack.task import Task

logger = logging.getLogger("twintrack")

T = TypeVar("T")
Failure = ParseError | ProviderError | DeadlineError

_MOST_TRIES = 3
_BACKOFF = tenacity.wait_exponential_jitter(multiplier=0.25, jitter=0.25)
# A model with a backup behind it gets this share of the time that is left.
_SHARE_BEFORE_BACKUP = 0.6


class Call:
    def __init__(self, models: Sequence[ChatModel], seconds: float, emit: Emit | None = None) -> None:
        self.models, self.seconds, self.emit = models, seconds, emit
        self.model = models[0]
        self.reply = Reply()
        self.attempts = 0
        self.committed = False  # Text has gone to the caller that no retry could take back.
        self._earlier_usage = Usage()
        self._started = time.monotonic()
        self._retry_by = float("inf")

    @property
    def usage(self) -> Usage:
        return self._earlier_usage + self.reply.usage

    @property
    def ms(self) -> int:
        return round((time.monotonic() - self._started) * 1000)

    def meta(self) -> dict[str, Any]:
        return counts(self.model.name, self.attempts, self.ms, self.usage)

    async def first_answer(self, ask: Callable[[], Awaitable[T]], task: Task[Any] | None = None) -> T:
        """What `ask` gets from the first model that answers. It finds that model in `self.model`."""
        failures: list[TwintrackError] = []
        for model in self.models:
            self.model = model
            if failures:
                self.announce_retry(failures[-1])
            try:
                await self._load(task)
                answer = await ask()
            except (ParseError, ProviderError, DeadlineError, ConfigError) as failure:
                if self.committed:
                    raise
                failures.append(failure)
            else:
                for wrong_setting in filter(is_lasting, failures):
                    logger.warning("A backup model answered. %s", wrong_setting)
                return answer
        raise next(filter(is_lasting, failures), failures[-1])

    async def _load(self, task: Task[Any] | None) -> None:
        """The clock stands still meanwhile."""
        began = time.monotonic()
        try:
            await self.model.load(task)
        finally:
            self._started += time.monotonic() - began

    async def in_time(self, work: Awaitable[T]) -> T:
        """Run one model's work in its share of the deadline."""
        left = self.seconds - (time.monotonic() - self._started)
        share = left if self.model is self.models[-1] else left * _SHARE_BEFORE_BACKUP
        self._retry_by = time.monotonic() + share
        try:
            async with asyncio.timeout(share):
                return await work
        except TimeoutError:
            raise DeadlineError(f"No answer came from {self.model.name} within {self.seconds:g} seconds.") from None

    async def with_retries(self, attempt: Callable[[], Awaitable[T]]) -> T:
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(self._may_pass),
            wait=_pause,
            stop=self._must_stop,
            before_sleep=lambda state: self.announce_retry(_failure_of(state)),
            reraise=True,
        )
        return await retrying(attempt)

    def _may_pass(self, error: BaseException) -> bool:
        return isinstance(error, ProviderError) and error.code in PASSING and not self.committed

    def _must_stop(self, state: tenacity.RetryCallState) -> bool:
        """A wait that would outlast the deadline is not begun: the fallback or a backup is better off with the time."""
        too_late = state.upcoming_sleep >= min(self.seconds, self._retry_by - time.monotonic())
        return too_late or state.attempt_number >= _MOST_TRIES

    def announce_retry(self, failure: TwintrackError) -> None:
        if self.emit:
            self.emit(RetryEvent(failure.code))

    async def receive(self, request: ChatRequest, reply: Reply, enough: Callable[[], Awaitable[bool]]) -> None:
        """Stream one attempt into a reply of its own, until it ends or there is `enough`."""
        self._earlier_usage, self.reply = self.usage, reply
        self.attempts += 1
        async with aclosing(self.model.stream(request)) as chunks:
            async for chunk in chunks:
                self.attempts += chunk.asked_again
                reply.add(chunk)
                if reply.length > MAX_BYTES:
                    reply.finish_reason = "length"
                    break
                if await enough():
                    break
        reply.end()


def is_lasting(failure: TwintrackError) -> bool:
    return failure.code in LASTING or isinstance(failure, ConfigError)


def _failure_of(state: tenacity.RetryCallState) -> ProviderError:
    failure = state.outcome.exception() if state.outcome else None
    assert isinstance(failure, ProviderError)
    return failure


def _pause(state: tenacity.RetryCallState) -> float:
    asked = _failure_of(state).retry_after
    return _BACKOFF(state) if asked is None else asked


def broke_off(call: Call) -> ProviderError:
    return ProviderError(f"The reply of {call.model.name} ended without a finish reason.", code="bad_response")
