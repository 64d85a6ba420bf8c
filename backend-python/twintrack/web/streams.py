"""Event streams, and stopping work when its caller leaves."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, suppress
from typing import Any

from fastapi import Response
from fastapi.responses import StreamingResponse
from pydantic.alias_generators import to_camel
from pydantic_core import to_json
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from twintrack.client import Client, default_client
from twintrack.events import DoneEvent, Event, FieldEvent
from twintrack.result import Result
from twintrack.task import Task
from twintrack.web.replies import explain

Events = AbstractAsyncContextManager[AsyncIterator[Event]]

KEEP_ALIVE_SECONDS = 10

# JSON allows these three in a string, but many clients split lines at them.
_LINE_BREAKS = [(sign.encode(), f"\\u{ord(sign):04x}".encode()) for sign in "\x85\u2028\u2029"]


def event_stream(task: Task[Any], *, client: Client | None = None) -> Response:
    """One task's events, as the response of your own FastAPI route.

    Args:
        task: One from `twintrack.tasks`, or a `Task` of your own.
        client: Runs it. By default, the one that follows the environment.
    """
    return stream_reply((client or default_client()).stream(task), lambda done: task_ending(done, task.wire))


def task_ending(done: DoneEvent, output_of: Callable[[Result[Any]], Any]) -> dict[str, Any]:
    assert done.result
    return {"output": output_of(done.result), "meta": done.result.meta(), "reply": done.result.reply}


def stream_reply(events: Events, ending: Callable[[DoneEvent], dict[str, Any]]) -> Response:
    """`ending` gives the `output` and `meta` of the last event."""
    return EventStream(_lines(events, ending))


async def _lines(events: Events, ending: Callable[[DoneEvent], dict[str, Any]]) -> AsyncGenerator[bytes, None]:
    try:
        async with events as each:
            async for event in each:
                if isinstance(event, DoneEvent):
                    yield data_line(
                        {"type": "done", "content": event.content, "thought": event.thought} | ending(event)
                    )
                elif isinstance(event, FieldEvent):
                    yield data_line({"type": event.type, "name": to_camel(event.name), "value": event.value})
                else:
                    yield data_line({"type": event.type} | {name: getattr(event, name) for name in event.__slots__})
    except Exception as error:  # noqa: BLE001 - The status has been sent, so any failure must end the stream in words.
        yield data_line({"type": "error"} | explain(error)[1])


def data_line(data: Any) -> bytes:
    line = to_json(data, inf_nan_mode="null")
    if not line.isascii():
        for sign, escape in _LINE_BREAKS:
            line = line.replace(sign, escape)
    return b"data: " + line + b"\n\n"


class EventStream(StreamingResponse):
    """Starlette's own leaves a generator suspended when its client goes, and with it the provider's connection."""

    media_type = "text/event-stream"

    def __init__(self, lines: AsyncGenerator[bytes, None]) -> None:
        super().__init__(lines, headers={"Cache-Control": "no-cache", "X-Accel-Buffering": "no"})
        self._lines = lines

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(ClientDisconnect, OSError):
            async with aclosing(self._lines), while_connected(receive):
                await self._send_all(send)
        if self.background:
            await self.background()

    async def _send_all(self, send: Send) -> None:
        """With a comment in every silence, so that a proxy does not take a slow stream for a dead one."""
        sending, last_sent = asyncio.Lock(), time.monotonic()

        async def write(data: bytes, more: bool = True) -> None:
            nonlocal last_sent
            async with sending:
                await send({"type": "http.response.body", "body": data, "more_body": more})
                last_sent = time.monotonic()

        async def keep_alive() -> None:
            with suppress(OSError):
                while True:
                    await asyncio.sleep(last_sent + KEEP_ALIVE_SECONDS - time.monotonic())
                    if time.monotonic() - last_sent >= KEEP_ALIVE_SECONDS:
                        await write(b": keep-alive\n\n")

        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        keeping = asyncio.create_task(keep_alive())
        try:
            async for line in self._lines:
                await write(line)
        finally:
            keeping.cancel()
        await write(b"", more=False)


@asynccontextmanager
async def while_connected(receive: Receive) -> AsyncIterator[None]:
    """Cancel the block, with `ClientDisconnect`, as soon as the caller leaves."""

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        limit.reschedule(0)

    try:
        async with asyncio.timeout(None) as limit:
            watcher = asyncio.create_task(watch())
            try:
                yield
            finally:
                watcher.cancel()
    except TimeoutError:
        if limit.expired():
            raise ClientDisconnect from None
        raise
