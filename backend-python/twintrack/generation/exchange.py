"""One request and its reply, which is read until it ends, runs away, or runs out of time.

A policy, such as the limiter, has the same `send` as the `Receiver`, and wraps another sender.
"""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from twintrack.chat.capabilities import Steps
from twintrack.chat.model import ChatModel
from twintrack.chat.request import Body, ChatRequest, Chunk
from twintrack.errors import ProviderError
from twintrack.generation.clock import Clock
from twintrack.generation.early_end import EarlyEnd
from twintrack.generation.off_loop import off_loop
from twintrack.generation.reply import Reply
from twintrack.generation.runaway import RunawayWatch
from twintrack.generation.tracing import request_span
from twintrack.parsing.limits import MAX_BYTES
from twintrack.usage import SentRequest, Usage

HARMLESS_CHAT = ({"role": "system", "content": "Be brief, in JSON."}, {"role": "user", "content": "Say OK."})


@dataclass
class Spent:
    """The requests that a call has sent, and the last text that came back."""

    requests: list[SentRequest] = field(default_factory=list)
    last_reply: str = ""

    @property
    def attempts(self) -> int:
        return len(self.requests)

    @property
    def usage(self) -> Usage:
        return sum((each.usage for each in self.requests if each.usage), Usage())


@dataclass
class Exchange:
    model: ChatModel
    request: ChatRequest
    clock: Clock
    spent: Spent
    early_end: EarlyEnd | None = None  # None makes it a probe, which hangs up as soon as the reply begins.
    reply: Reply = field(default_factory=Reply)
    # Gives the reply for another try. It raises if the caller has had text that cannot be taken back.
    restart: Callable[[ProviderError], Reply] = lambda _: Reply()
    steps: Steps = field(default_factory=dict)  # The downgrades that this call has needed.
    body: Body = field(default_factory=dict)
    on_begin: Callable[[], None] = lambda: None
    has_backup: bool = False
    is_last_try: bool = False
    traces_text: bool = False

    def probe(self, **parts: Any) -> "Exchange":
        """A harmless request with the same credentials. Of the caller's, it has nothing but these parts."""
        own: dict[str, Any] = {"messages": HARMLESS_CHAT, "options": self.request.options.only_credentials()}
        request = ChatRequest(think=self.request.think, **own | parts)
        return Exchange(self.model, request, self.clock, self.spent, steps=dict(self.steps))


class Sender(Protocol):
    async def send(self, exchange: Exchange) -> None:
        """Fill the exchange's reply, or raise."""


class Receiver:
    async def send(self, exchange: Exchange) -> None:
        """A reply that had begun when a task's deadline came is marked as stalled."""
        model, reply, clock = exchange.model, exchange.reply, exchange.clock
        exchange.spent.requests.append(sent := SentRequest(model.name))
        with request_span(model, exchange.body, reply, exchange.traces_text):
            try:
                async with aclosing(model.stream(exchange.request, exchange.body)) as chunks:
                    await _read(chunks, exchange)
            except TimeoutError:
                reply.has_stalled = reply.finish_reason is None
                may_be_whole = reply.raw.rstrip().endswith(("}", "]", "```")) and not clock.bounds_silence
                if reply.has_stalled and not may_be_whole:
                    raise clock.expired(model.name) from None
            finally:
                sent.usage = reply.usage
                if exchange.early_end and reply.raw_length:
                    exchange.spent.last_reply = reply.raw
        reply.end()


async def _read(chunks: AsyncGenerator[Chunk, None], exchange: Exchange) -> None:
    watch, has_begun, reply, clock = RunawayWatch(), False, exchange.reply, exchange.clock
    async with asyncio.timeout(clock.left) as limit:
        async for chunk in chunks:
            if not has_begun:
                has_begun = True
                exchange.on_begin()
            reply.add(chunk)
            if clock.bounds_silence and (chunk.text or chunk.reasoning):
                limit.reschedule(asyncio.get_running_loop().time() + clock.left)
            if exchange.early_end is None or await _has_run_away(reply, watch, exchange.early_end):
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
