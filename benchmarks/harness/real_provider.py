"""A real model on llama.cpp, behind a server that ignores `response_format`, as GLM does."""

import hashlib
import json
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import aiohttp
from aiohttp import web

from tests.support.service import free_port
from twintrack.local.server import serve_text

_MOST_TOKENS = 200


class RealProvider:
    """It samples at temperature 0, so a completion is kept on disk and a second run takes seconds."""

    def __init__(self, gguf: Path, http: aiohttp.ClientSession) -> None:
        self._gguf, self._http, self._kept = gguf, http, gguf.with_suffix(".completions")
        self._kept.mkdir(exist_ok=True)
        self.port = free_port()
        self.base_url = f"http://127.0.0.1:{self.port}/v1"
        self.counts: Counter[str] = Counter()

    async def complete(self, request: web.Request) -> web.Response:
        body = await request.json()
        completion = await self._completion(body["messages"])
        self.counts.update(calls=1, tokens=completion["usage"]["total_tokens"])
        if not body.get("stream"):
            return web.json_response(completion)
        (choice,) = completion["choices"]
        chunk = completion | {"object": "chat.completion.chunk", "choices": [choice | {"delta": choice["message"]}]}
        return web.Response(text=f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", content_type="text/event-stream")

    async def _completion(self, messages: list[dict[str, Any]]) -> dict[str, Any]:
        asked = {"messages": messages, "temperature": 0, "max_tokens": _MOST_TOKENS}
        kept = self._kept / hashlib.sha256(json.dumps(asked).encode()).hexdigest()
        if not kept.exists():
            server = serve_text(self._gguf)
            headers = {"Authorization": f"Bearer {server.api_key}"}
            async with self._http.post(f"{server.base_url}/chat/completions", json=asked, headers=headers) as reply:
                kept.write_bytes(await reply.read())
        return json.loads(kept.read_bytes())


@asynccontextmanager
async def real_provider(gguf: Path) -> AsyncIterator[RealProvider]:
    async with aiohttp.ClientSession(raise_for_status=True) as http:
        provider, app = RealProvider(gguf, http), web.Application()
        app.router.add_post("/v1/chat/completions", provider.complete)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", provider.port).start()
        try:
            yield provider
        finally:
            await runner.cleanup()
