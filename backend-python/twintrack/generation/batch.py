"""Many tasks, as fast as the provider takes them. Only those in flight are in memory."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, cast

from twintrack.chat.faults import is_in_setup, loggable, may_be_outage
from twintrack.chat.request import ChatRequest
from twintrack.errors import InputError, TwintrackError
from twintrack.events import DoneEvent
from twintrack.generation.clock import Clock
from twintrack.generation.jobs import Job, reply_job, task_job
from twintrack.generation.loop import Call, StreamChatService
from twintrack.result import Result, S
from twintrack.task import T, Task
from twintrack.usage import Usage

logger = logging.getLogger("twintrack")

_MOST_TRIES = 3  # Of a task that fails while the provider answers others.
_LONGEST_PAUSE = 30
_SECONDS_FOR_A_FIRST_ANSWER = 30  # A provider that has never answered is likelier misconfigured than down.
_PROBE = ChatRequest(messages=[{"role": "user", "content": "Say OK."}], max_tokens=16, think=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome(Generic[T, S]):
    """What came of one task of `Client.map`: a `result`, or else an `error`."""

    key: Any  # The one that the task was paired with, or else its position.
    task: Task[T, S]
    result: Result[T, S] | None = None
    error: Exception | None = None
    usage: Usage  # Of all its tries.


@dataclass
class _Entry:
    key: Any
    task: Task[Any]
    tries: int = 0
    usage: Usage = field(default_factory=Usage)


class Batch:
    """The caller adds tasks while it `wants_more`, then awaits `step`. So their iterable is read in their thread."""

    def __init__(self, chat: StreamChatService, deadline: float | None, max_pause: float) -> None:
        self._chat, self._max_pause = chat, max_pause
        self._deadline = Clock(chat.settings.deadline if deadline is None else deadline).seconds
        self._waiting: deque[_Entry] = deque()
        self._running: dict[asyncio.Task[Any], tuple[_Entry, Call]] = {}
        self._ended: asyncio.Queue[asyncio.Task[Any]] = asyncio.Queue()
        self._pause: asyncio.Task[None] | None = None
        self._count, self._has_answered = 0, False
        self._is_fed = False  # The caller's tasks have come to an end.
        self._input_error: Exception | None = None
        # It ends the work, once the outcomes that are ready have been yielded.
        self._fault: BaseException | None = None

    @property
    def _window(self) -> int:
        return max(self._chat.account_at(each).limiter.bulk.at_once for each in self._chat.models)

    @property
    def wants_more(self) -> bool:
        has_room = len(self._waiting) + len(self._running) < self._window
        return has_room and not (self._is_fed or self._pause or self._fault)

    def add(self, item: Any) -> None:
        key, task = item if isinstance(item, tuple) and len(item) == 2 else (self._count, item)
        if not isinstance(task, Task):
            raise InputError("map takes tasks, such as twintrack.tasks.title(chat), or pairs of a key and a task.")
        self._count += 1
        self._waiting.append(_Entry(key, task))

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Around the reading of the caller's iterable. If that raises, the tasks in flight still come to their end."""
        try:
            yield
        except Exception as error:  # noqa: BLE001 - `goes_on` raises it.
            self._is_fed = True
            self._input_error = None if isinstance(error, StopIteration | StopAsyncIteration) else error

    def goes_on(self) -> bool:
        if self._fault:
            raise self._fault
        if self._input_error and not (self._waiting or self._running):
            raise self._input_error
        return bool(self._waiting or self._running or self._pause)

    async def step(self) -> list[Outcome]:
        """Start what may start, and wait until something has ended."""
        while self._waiting and not self._pause and len(self._running) < self._window:
            entry = self._waiting.popleft()
            call = self._call(task_job(entry.task))
            self._running[self._start(call.run())] = (entry, call)
        ended = [await self._ended.get()]
        ended += [self._ended.get_nowait() for _ in range(self._ended.qsize())]
        return [outcome for work in ended if (outcome := self._outcome_of(work))]

    async def aclose(self) -> None:
        if unfinished := [work for work in (*self._running, self._pause) if work and work.cancel()]:
            await asyncio.wait(unfinished)

    def _call(self, job: Job) -> Call:
        return Call(self._chat, job, deadline=self._deadline, fallback=False, is_bulk=True)

    def _start(self, work: Any) -> asyncio.Task[Any]:
        def ended(task: asyncio.Task[Any]) -> None:
            if not task.cancelled():
                task.exception()  # Seen, so that asyncio does not report it for a caller who left.
                self._ended.put_nowait(task)

        started = asyncio.create_task(work)
        started.add_done_callback(ended)
        return started

    def _outcome_of(self, work: asyncio.Task[Any]) -> Outcome | None:
        error = work.exception()
        if work is self._pause:
            self._pause, self._fault = None, self._fault or error
            return None
        entry, call = self._running.pop(work)
        entry.usage += call.spent.usage
        self._has_answered |= error is None and call.spent.attempts > 0
        if not isinstance(error, Exception | None) or (isinstance(error, TwintrackError) and is_in_setup(error)):
            self._fault = self._fault or error
            return None
        if isinstance(error, TwintrackError) and may_be_outage(error) and self._hold_back(entry, error):
            return None
        result: Result[Any] | None = None if error else cast(DoneEvent, work.result()).result
        if result and result.reason:  # A blank chat gets a fallback without any request, and none is handed on.
            error = InputError("There is nothing for a model to go by.", code=result.reason)
            result = None
        return Outcome(key=entry.key, task=entry.task, result=result, error=error, usage=entry.usage)

    def _hold_back(self, entry: _Entry, failure: TwintrackError) -> bool:
        """Pause until the provider answers a harmless request, and then try again. False after the last try."""
        entry.tries += 1
        if entry.tries >= _MOST_TRIES:
            return False
        self._waiting.append(entry)
        self._pause = self._pause or self._start(self._until_provider_is_up())
        return True

    async def _until_provider_is_up(self) -> None:
        patience = self._max_pause if self._has_answered else min(self._max_pause, _SECONDS_FOR_A_FIRST_ANSWER)
        give_up_at, seconds = time.monotonic() + patience, 0.5
        while failure := await self._probe():
            if time.monotonic() + seconds > give_up_at:
                raise failure
            logger.warning("The work is paused until the provider answers again. %s", loggable(failure))
            await asyncio.sleep(seconds)
            seconds = min(2 * seconds, _LONGEST_PAUSE)

    async def _probe(self) -> TwintrackError | None:
        try:
            await self._call(reply_job(_PROBE)).run()
        except TwintrackError as failure:
            if is_in_setup(failure):
                raise
            return failure if may_be_outage(failure) else None
        return None
