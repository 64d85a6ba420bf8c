"""One request: it waits for its turn, and its reply is read until it ends, runs away, or runs out of time."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import AsyncExitStack, aclosing, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from twintrack.chat.model import ChatModel
from twintrack.chat.request import Body, ChatRequest, Chunk
from twintrack.generation.clock import Clock
from twintrack.generation.early_end import EarlyEnd
from twintrack.generation.off_loop import is_short, off_loop
from twintrack.generation.reply import Reply
from twintrack.generation.runaway import RunawayWatch
from twintrack.generation.tracing import request_span
from twintrack.parsing.limits import MAX_BYTES
from twintrack.usage import Usage

T = TypeVar("T")

_SECONDS_TO_PARSE_LATE = 0.1  # For a reply that stalled after its answer.


@dataclass
class Tally:
    """The requests that a call has sent, their tokens, and the last text that came back."""

    attempts: int = 0
    usage: Usage = field(default_factory=Usage)
    last_reply: str = ""


@dataclass(frozen=True)
class Attempt:
    model: ChatModel
    request: ChatRequest
    body: Body
    clock: Clock
    tally: Tally
    early_end: EarlyEnd | None = None  # None hangs up as soon as the reply begins.
    traces_text: bool = False

    async def receive(self, reply: Reply) -> None:
        """Fill the reply. If it had begun when a task's deadline came, it is marked as stalled."""
        clock, throttle = self.clock, self.model.state.throttle
        by = time.monotonic() + clock.left if clock.counts_queue else math.inf
        async with AsyncExitStack() as held:
            with nullcontext() if clock.counts_queue else clock.stopped():
                accepted = await held.enter_async_context(throttle.turn(by, first=self.tally.attempts > 0))
            with request_span(self.model, self.body, reply, self.traces_text):
                await self._send(reply, accepted)
        reply.end()

    async def _send(self, reply: Reply, accepted: Callable[[], None]) -> None:
        self.tally.attempts += 1
        try:
            async with aclosing(self.model.stream(self.request, self.body)) as chunks:
                await self._read(chunks, reply, accepted)
        except TimeoutError:
            reply.has_stalled = reply.finish_reason is None
            may_be_whole = reply.raw.rstrip().endswith(("}", "]", "```")) and not self.clock.bounds_silence
            if reply.has_stalled and not may_be_whole:
                raise self.clock.expired(self.model.name) from None
        finally:
            self.tally.usage += reply.usage
            if self.early_end and reply.raw_length:
                self.tally.last_reply = reply.raw

    async def parse(self, length: int, read: Callable[[], T]) -> T:
        """Run a parse of the reply, within the deadline."""
        if is_short(length):
            return read()
        try:
            async with asyncio.timeout(max(self.clock.left, _SECONDS_TO_PARSE_LATE)):
                return await off_loop(length, read)
        except TimeoutError:
            raise self.clock.expired(self.model.name) from None

    async def _read(self, chunks: AsyncGenerator[Chunk, None], reply: Reply, accepted: Callable[[], None]) -> None:
        watch, has_begun = RunawayWatch(), False
        async with asyncio.timeout(self.clock.left) as limit:
            async for chunk in chunks:
                if not has_begun:
                    has_begun = True
                    accepted()
                reply.add(chunk)
                if self.clock.bounds_silence and (chunk.text or chunk.reasoning):
                    limit.reschedule(asyncio.get_running_loop().time() + self.clock.left)
                if self.early_end is None or await _has_run_away(reply, watch, self.early_end):
                    return


async def _has_run_away(reply: Reply, watch: RunawayWatch, early_end: EarlyEnd) -> bool:
    if reply.length > MAX_BYTES:
        reply.cut(reply.raw)
        return True
    while reply.raw_length >= watch.due and (runaway := watch.look(reply.raw)):
        if (kept := await off_loop(len(runaway.text), partial(early_end, runaway))) is not None:
            reply.cut(kept)
            return True
    return False
