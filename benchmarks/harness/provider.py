"""An OpenAI-compatible server that plays back a script. It runs alone, so its CPU is nobody's cost."""

import asyncio
import json
import math
import re
import sys
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from aiohttp import web

_CHARACTERS_A_CHUNK = 4  # About one token.
_USAGE = {"prompt_tokens": 90, "completion_tokens": 14, "total_tokens": 104}
_HEAD = {"id": "c", "created": 1, "model": "bench"}

Reply = dict[str, str]


class Playback:
    """`Provider.script` in servers.py says what a script holds."""

    async def set_script(self, request: web.Request) -> web.Response:
        script = await request.json()
        self.replies, self.pause, self.calls = script["replies"], script["pause"], 0
        self.barrier = asyncio.Barrier(script["together"])
        self.at_once, self.busy, self.refused = script["at_once"] or math.inf, 0, 0
        self.taken = deque([-math.inf] * script["per_second"], script["per_second"])
        self.seconds, self.hung = script["seconds"], script["hung"]
        return web.Response()

    async def count(self, request: web.Request) -> web.Response:
        return web.json_response({"calls": self.calls, "refused": self.refused})

    async def complete(self, request: web.Request) -> web.StreamResponse:
        body = await request.json()
        reply = self.replies[min(self.calls, len(self.replies) - 1)]
        self.calls += 1
        if not self._takes_one():
            self.refused += 1
            return web.json_response({"error": {"message": "Too many requests."}}, status=429)
        self.busy += 1
        try:
            await asyncio.sleep(3600 if body["model"] == self.hung else self.seconds)
        finally:
            self.busy -= 1
        if ticket := re.search(r"ticket (\d+)", str(body["messages"][-1])):
            reply = reply | {"reply": reply["reply"].replace("$TICKET", ticket[1])}
        return await self._stream(request, reply) if body.get("stream") else web.json_response(_completion(reply))

    def _takes_one(self) -> bool:
        if self.busy >= self.at_once or (self.taken and self.taken[0] > time.monotonic() - 1):
            return False
        self.taken.append(time.monotonic())
        return True

    async def _stream(self, request: web.Request, reply: Reply) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        if self.barrier.parties > 1:
            response.force_close()  # Otherwise only a small crowd would find its connections open.
        await response.prepare(request)
        for index, chunk in enumerate(_chunks(reply)):
            await response.write(f"data: {json.dumps(chunk)}\n\n".encode())
            if index == 0:
                await self.barrier.wait()
            if self.pause:
                await asyncio.sleep(self.pause)
        await response.write_eof(b"data: [DONE]\n\n")
        return response


def _completion(reply: Reply) -> dict[str, Any]:
    message = {"role": "assistant", "content": reply["reply"], "reasoning_content": reply.get("reasoning")}
    choice = {"index": 0, "message": message, "finish_reason": reply.get("finish_reason", "stop")}
    return _HEAD | {"object": "chat.completion", "choices": [choice], "usage": _USAGE}


def _chunks(reply: Reply) -> Iterator[dict[str, Any]]:
    for key, text in (("reasoning_content", reply.get("reasoning", "")), ("content", reply["reply"])):
        for start in range(0, len(text), _CHARACTERS_A_CHUNK):
            yield _chunk({key: text[start : start + _CHARACTERS_A_CHUNK]})
    yield _chunk({}, reply.get("finish_reason", "stop"))
    yield _chunk({}) | {"choices": [], "usage": _USAGE}


def _chunk(delta: dict[str, str], finish_reason: str | None = None) -> dict[str, Any]:
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return _HEAD | {"object": "chat.completion.chunk", "choices": [choice]}


def main() -> None:
    playback, app = Playback(), web.Application()
    app.router.add_put("/script", playback.set_script)
    app.router.add_get("/calls", playback.count)
    app.router.add_post("/v1/chat/completions", playback.complete)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[-1]), backlog=4096, access_log=None, print=None)


if __name__ == "__main__":
    main()
