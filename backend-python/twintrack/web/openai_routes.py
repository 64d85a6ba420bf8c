"""The OpenAI-compatible endpoint, for a chat app that names twintrack as its task model."""

import time
import uuid
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from fastapi import APIRouter, Header, Request, Response
from pydantic_core import to_json

from twintrack.chat.finish_reasons import as_openai
from twintrack.chat.request import ChatRequest
from twintrack.errors import InputError
from twintrack.events import DoneEvent, TextEvent, ThoughtEvent
from twintrack.generation.jobs import reply_job, task_job
from twintrack.generation.loop import Call
from twintrack.generation.off_loop import off_loop
from twintrack.generation.streams import events_of
from twintrack.messages import Message, as_messages
from twintrack.task import Task
from twintrack.tasks.app_tasks import app_task
from twintrack.web.openai_bodies import ERRORS, STREAM, Completion, CompletionBody, ListedModel, ModelList
from twintrack.web.replies import JsonRoute, RefusedError, as_openai_error, explain, json_reply
from twintrack.web.service import schema_of, service_of
from twintrack.web.streams import EventStream, data_line, while_connected

router = APIRouter(prefix="/v1", route_class=JsonRoute, responses=ERRORS, tags=["task model"])

_TITLE_MODEL = "twintrack-title"
_MODELS = {
    name: {"id": name, "object": "model", "created": 0, "owned_by": "twintrack"} for name in ("twintrack", _TITLE_MODEL)
}
# Apps allow a title 50 tokens and an emoji 4, which a reasoning model spends before it has begun.
_FEWEST_TOKENS = 2048
_DONE = b"data: [DONE]\n\n"


@router.get("/models", response_model=ModelList)
async def models() -> Response:
    return json_reply({"object": "list", "data": list(_MODELS.values())})


@router.get("/models/{id}", response_model=ListedModel)
async def model(id: str) -> Response:
    if id not in _MODELS:
        raise RefusedError(404, "model_not_found", f"There is no such model; there are {' and '.join(_MODELS)}.")
    return json_reply(_MODELS[id])


@router.post("/chat/completions", response_model=Completion, responses=STREAM)
async def chat_completions(
    request: Request,
    body: CompletionBody,
    x_task: Annotated[str, Header(description="Open WebUI's task, such as title_generation.")] = "",
) -> Response:
    """The prompt goes to the model as it is, and the reply comes back clean. There is no fallback here."""
    messages = as_messages(body.messages)
    task, bare_key = await _task_for(request, body, x_task, messages)
    if task is None and (body.tools or body.functions):
        raise InputError(
            "twintrack is a task model and no general proxy: it takes no `tools`.", code="tools_not_supported"
        )
    job = task_job(task) if task else reply_job(_passed_through(body, messages), verbatim=True)
    writer = _CompletionWriter(body, Call(service_of(request).chat_for(request), job, fallback=False))
    async with while_connected(request.receive):
        if body.stream and not task:
            return await writer.relayed()
        done = await writer.call.run()
    if task:
        return writer.whole(done.output[bare_key] if bare_key else to_json(done.output).decode())
    return writer.whole(done.content, done.thought, done.finish_reason)


async def _task_for(
    request: Request, body: CompletionBody, x_task: str, messages: list[Message]
) -> tuple[Task[Any] | None, str | None]:
    """The task, and the key whose bare value is the reply. The first rule that applies decides."""
    wanted, limit = body.response_format, body.max_completion_tokens or body.max_tokens
    if wanted and wanted.type != "text":
        schema = {"type": "object"} if (given := wanted.schema_given()) is None else given
        return Task(
            name="custom",
            schema=await schema_of(request, schema),
            messages=messages,
            temperature=body.temperature,
            sampling=body.sampling(),
            max_tokens=limit,
            think=True,
        ), None
    is_title = body.model == _TITLE_MODEL
    name = "title_generation" if is_title else x_task
    task = await off_loop(len(await request.body()), lambda: app_task(name, messages))
    if task is None:
        return None, None
    task = replace(
        task,
        temperature=body.temperature,
        sampling=body.sampling(),
        max_tokens=limit and max(limit, _FEWEST_TOKENS),
        think=bool(body.reasoning_effort),
    )
    return task, "title" if is_title else "emoji" if task.name == "emoji_generation" else None


def _passed_through(body: CompletionBody, messages: list[Message]) -> ChatRequest:
    return ChatRequest(
        messages=messages,
        temperature=body.temperature,
        max_tokens=body.max_completion_tokens or body.max_tokens,
        stop=[body.stop] if isinstance(body.stop, str) else body.stop or (),
        sampling=body.sampling(),
    )


@dataclass
class _CompletionWriter:
    """Writes one call's reply in OpenAI's shapes."""

    body: CompletionBody
    call: Call
    id: str = field(default_factory=lambda: f"chatcmpl-{uuid.uuid4().hex}")
    created: int = field(default_factory=lambda: int(time.time()))

    def whole(self, content: str, thought: str = "", finish_reason: str | None = "stop") -> Response:
        message = {"role": "assistant", "content": content} | ({"reasoning_content": thought} if thought else {})

        async def lines() -> AsyncGenerator[bytes, None]:
            yield self._chunk(message) + self._ending(finish_reason)

        if self.body.stream:
            return EventStream(lines())
        choice = {"index": 0, "message": message, "finish_reason": as_openai(finish_reason)}
        return json_reply(self._envelope("chat.completion", [choice]) | self._usage())

    async def relayed(self) -> Response:
        """The status waits for the model's first word, so that a failure before it is a real HTTP error."""
        lines = self._relay()
        first = await anext(lines)

        async def all_lines() -> AsyncGenerator[bytes, None]:
            try:
                yield self._chunk({"role": "assistant", "content": ""}) + first
                async for line in lines:
                    yield line
            except Exception as error:  # noqa: BLE001 - The status has been sent, so the failure must be told in words.
                yield data_line(as_openai_error(*explain(error)))
            finally:
                await lines.aclose()

        return EventStream(all_lines())

    async def _relay(self) -> AsyncGenerator[bytes, None]:
        async with events_of(self.call.run) as events:
            async for event in events:
                if isinstance(event, TextEvent | ThoughtEvent):
                    yield self._chunk(
                        {"content" if isinstance(event, TextEvent) else "reasoning_content": event.content}
                    )
                elif isinstance(event, DoneEvent):
                    yield self._ending(event.finish_reason)

    def _chunk(self, delta: dict[str, str], finish_reason: str | None = None) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return data_line(self._envelope("chat.completion.chunk", [choice]))

    def _ending(self, finish_reason: str | None) -> bytes:
        counted = self.body.stream_options and self.body.stream_options.include_usage
        usage = data_line(self._envelope("chat.completion.chunk", []) | self._usage()) if counted else b""
        return self._chunk({}, as_openai(finish_reason)) + usage + _DONE

    def _envelope(self, kind: str, choices: list[Any]) -> dict[str, Any]:
        return {"id": self.id, "object": kind, "created": self.created, "model": self.body.model, "choices": choices}

    def _usage(self) -> dict[str, Any]:
        used = self.call.spent.usage
        counts = {"prompt_tokens": used.input_tokens, "completion_tokens": used.output_tokens}
        details = {
            "prompt_tokens_details": {"cached_tokens": used.cached_tokens},
            "completion_tokens_details": {"reasoning_tokens": used.reasoning_tokens},
        }
        known = {name: parts for name, parts in details.items() if any(parts.values())}
        return {"usage": counts | {"total_tokens": used.total_tokens} | known}
