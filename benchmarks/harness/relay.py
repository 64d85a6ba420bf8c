"""The least that a title service can be: FastAPI hands on the SDK's deltas, and parses and stores nothing."""

import json
import sys
from collections.abc import AsyncIterator

import uvicorn
from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from openai import AsyncOpenAI
from pydantic import BaseModel


class TitleRequest(BaseModel):
    message: str


def relay(base_url: str, instructions: str) -> FastAPI:
    app, sdk = FastAPI(), AsyncOpenAI(base_url=base_url, api_key="unused")

    async def events(message: str) -> AsyncIterator[str]:
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": message}]
        text = ""
        async for chunk in await sdk.chat.completions.create(model="bench", messages=messages, stream=True):
            if chunk.choices and (delta := chunk.choices[0].delta.content):
                text += delta
                yield f"data: {json.dumps({'type': 'text', 'content': delta})}\n\n"
        yield f"data: {json.dumps({'type': 'done', 'output': json.loads(text)})}\n\n"

    @app.post("/api/title")
    async def title(body: TitleRequest) -> StreamingResponse:
        return StreamingResponse(events(body.message), media_type="text/event-stream")

    return app


if __name__ == "__main__":
    base_url, instructions, port = sys.argv[1:]
    uvicorn.run(relay(base_url, instructions), host="127.0.0.1", port=int(port), access_log=False)
