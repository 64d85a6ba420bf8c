"""Plain chat. A long answer is no fault here, so the deadline bounds silence instead."""

import asyncio
from collections.abc import Callable

from twintrack.chat.model import ChatRequest
from twintrack.chat.track_one import trusted_parse
from twintrack.errors import DeadlineError, ParseError
from twintrack.events import DoneEvent, Event, TextEvent, ThoughtEvent
from twintrack.generation.call import Call, broke_off
from twintrack.generation.reply import Reply
from twintrack.generation.runaway import Runaway
from twintrack.generation.tracks import off_loop
from twintrack.parsing.loose_json import safe_json_parse

Settles = Callable[[str], bool]

_LONGEST_RUNAWAY = 50_000
_LONGEST_BLANK = 4000


async def converse(
    request: ChatRequest, call: Call, *, verbatim: bool = False, settles: Settles | None = None
) -> DoneEvent:
    """One reply. It is asked for again only while none of its text has gone to the caller.

    A `verbatim` reply is relayed to a client that knows no retries, so its reasoning counts as text. With
    `settles`, a reply that runs away is ended, as cut off, once that says it holds enough.
    """

    def emit(event: Event) -> None:
        call.committed = (
            call.committed or isinstance(event, TextEvent) or (verbatim and isinstance(event, ThoughtEvent))
        )
        assert call.emit
        call.emit(event)

    async def attempt() -> Reply:
        reply = Reply(emit if call.emit else None, partials=request.output_schema is not None, verbatim=verbatim)
        await _receive(request, call, reply, settles)
        if reply.finish_reason is None:
            raise broke_off(call)
        return reply

    if settles is None and request.output_schema is not None:
        settles = _holds_json
    reply = await call.first_answer(lambda: call.with_retries(attempt))
    output = await off_loop(reply.raw_length, lambda: _track_one(request, reply))
    return DoneEvent(reply.content, reply.thought, output, finish_reason=reply.finish_reason)


async def _receive(request: ChatRequest, call: Call, reply: Reply, settles: Settles | None) -> None:
    clock, heard, runaway = asyncio.get_running_loop().time, 0, Runaway()

    async def enough() -> bool:
        nonlocal heard
        if reply.length > heard:
            heard = reply.length
            silence.reschedule(clock() + call.seconds)
        stuck = runaway.stuck_prefix(reply.raw) if reply.raw_length >= runaway.due else None
        if stuck is None:
            return False
        if await off_loop(len(stuck), lambda: _is_spent(stuck, settles)):
            reply.finish_reason = "length"
            return True
        return False

    try:
        async with asyncio.timeout(call.seconds) as silence:
            await call.receive(request, reply, enough)
    except TimeoutError:
        if reply.finish_reason is None:
            raise DeadlineError(f"{call.model.name} said nothing for {call.seconds:g} seconds.") from None
        reply.end()


def _is_spent(stuck: str, settles: Settles | None) -> bool:
    """Plain text may repeat itself on purpose, but thousands of blanks say nothing."""
    if stuck[-_LONGEST_BLANK:].isspace() and len(stuck) > _LONGEST_BLANK:
        return True
    return settles is not None and (len(stuck) > _LONGEST_RUNAWAY or settles(stuck))


def _holds_json(text: str) -> bool:
    return safe_json_parse(text) is not None


def _track_one(request: ChatRequest, reply: Reply) -> object:
    try:
        return None if request.output_schema is None else trusted_parse(reply.content, request.output_schema)
    except ParseError:
        return None
