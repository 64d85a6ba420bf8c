"""A route for each task, and `stream-chat`, `parse` and `tasks`."""

from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from twintrack import tasks
from twintrack.chat.request import ChatRequest
from twintrack.errors import InputError, ParseError
from twintrack.events import DoneEvent
from twintrack.generation.jobs import reply_job, task_job
from twintrack.generation.loop import Call, StreamChatService
from twintrack.generation.off_loop import off_loop
from twintrack.generation.reply import Emit
from twintrack.generation.streams import events_of
from twintrack.messages import as_messages, with_instructions
from twintrack.parsing.fitting.keywords import unknown_keywords
from twintrack.parsing.loose_json import safe_json_parse
from twintrack.result import Result, counts
from twintrack.serving.catalog import route_of
from twintrack.serving.replies import fields_of, read_reply, task_for_reply
from twintrack.serving.served import REQUIRED, ServedTask
from twintrack.store.records import MOST_RECORDS
from twintrack.task import Task
from twintrack.web import bodies
from twintrack.web.access import owner_of
from twintrack.web.replies import JsonRoute, explain, json_reply
from twintrack.web.service import schema_of, service_of
from twintrack.web.streams import stream_reply, task_ending, while_connected
from twintrack.web.task_shapes import body_of, reply_of

router = APIRouter(prefix="/api", route_class=JsonRoute, responses=bodies.ERRORS, tags=["tasks"])


def router_for(catalog: Iterable[ServedTask]) -> APIRouter:
    routes = APIRouter(prefix="/api", route_class=JsonRoute, responses=bodies.ERRORS, tags=["tasks"])
    for task in catalog:
        routes.post(
            f"/{route_of(task)}",
            name=route_of(task).replace("-", "_"),
            description=task.description,
            response_model=reply_of(task),
            responses=bodies.EVENT_STREAM,
        )(_handler_for(task))
    return routes


def _handler_for(served: ServedTask) -> Callable[..., Any]:
    shape = body_of(served)

    async def handle(request: Request, body: Any) -> Response:
        body = body or shape.model_validate({})
        chat, arguments = body.chat() if served.chat else None, served.arguments_in(body)
        are_stored = served.spaces is not None and served.spaces.name not in arguments
        if served.spaces and are_stored:
            arguments[served.spaces.name] = await service_of(request).spaces.all(owner_of(request))
        if served.function is tasks.extract:
            arguments["schema"] = await schema_of(request, bodies.within_limit(arguments["schema"]))
        # Many users open a home screen at once, and one tip serves them all.
        sharing = repr(arguments) if served.function is tasks.daily_tip else None
        weight = _weight(arguments.values())
        return await _answer(request, body, lambda: served.task(chat, arguments), weight, are_stored, sharing)

    needs_body = served.chat or any(each.default is REQUIRED for each in served.parameters)
    handle.__annotations__["body"], handle.__defaults__ = (shape, None) if needs_body else (shape | None, (None,))
    return handle


@router.get("/tasks", name="tasks", response_model=bodies.TasksReply)
async def list_tasks(request: Request) -> Any:
    """The tasks that are served, with their parameters."""
    return {
        "tasks": [
            {
                "name": task.name,
                "route": f"/api/{route_of(task)}",
                "description": task.description,
                "inputs": task.inputs.model_json_schema(),
            }
            for task in service_of(request).catalog
        ]
    }


@router.post("/stream-chat", response_class=StreamingResponse, responses=bodies.EVENT_STREAM, status_code=200)
async def stream_chat(request: Request, body: bodies.StreamChatBody) -> Response:
    """A chat reply as events. With a schema, the last event's `output` is its object, through both tracks."""
    wanted = body.response_format
    schema = body.output_schema if body.output_schema is not None else wanted.schema_given() if wanted else None
    if schema is not None:
        compiled: Any = await schema_of(request, schema)

        def make() -> Task[Any]:
            task = tasks.custom(compiled, body.chat(), language=body.language, instructions=body.instructions)
            return replace(task, temperature=body.temperature)

        return await _answer(request, body.model_copy(update={"stream": True}), make)
    json_mode = wanted is not None and wanted.type == "json_object"
    messages = as_messages(body.chat())
    asked = ["Reply in JSON."] * json_mode + [f"Write in this language: {body.language}."] * bool(body.language)
    asked += [body.instructions] if body.instructions else []
    messages = with_instructions(messages, " ".join(asked)) if asked else messages
    chat = ChatRequest(messages=messages, json_mode=json_mode, temperature=body.temperature)
    return _chat_stream(service_of(request).chat_for(request, body), chat)


@router.post("/parse", response_model=bodies.ParseReply)
async def parse(request: Request, body: bodies.ParseBody) -> Response:
    """The value in a model's reply, for a schema or a task. No model is called."""
    if (body.schema_ is None) == (body.task in (None, "custom", "extract")):
        raise InputError("Give either a `schema` or the name of a `task`.")
    schema = None if body.schema_ is None else await schema_of(request, body.schema_)
    served = None if body.task in (None, "custom") else service_of(request).catalog.named(body.task or "")
    given = (body.model_extra or {}) | {"schema": body.schema_}

    def read() -> Result[Any]:
        source = task_for_reply(served, body.messages or body.message, given) if served else schema
        return read_reply(body.reply, source, body.reasoning, body.finish_reason)

    weight = len(await request.body()) + _weight(given.values()) + (schema.most_ways if schema else 0)
    warnings = {"warnings": found} if (found := unknown_keywords(body.schema_ or {})) else {}
    try:
        result = await off_loop(weight, read)
    except ParseError as error:
        status, said = explain(error)
        return json_reply({**said, **warnings}, status)
    return json_reply({"value": result.value, "meta": result.meta(), **warnings})


def _weight(arguments: Collection[Any]) -> int:
    """The work of choosing among the spaces, agents and tags that these hold, as characters of text to parse."""
    offered = [each for argument in arguments for each in (argument if isinstance(argument, list) else [argument])]
    agents = (each.get("agents") if isinstance(each, dict) else getattr(each, "agents", None) for each in offered)
    count = sum(len(own) for own in (*arguments, *agents) if isinstance(own, list))
    if count > MOST_RECORDS:
        raise InputError(f"There are more spaces and agents than the limit of {MOST_RECORDS:,} in all.")
    return 10 * count


async def _answer(
    request: Request,
    body: bodies.TaskBody,
    make: Callable[[], Task[Any]],
    weight: int = 0,
    has_ids: bool = False,
    sharing: Hashable = None,
) -> Response:
    """Requests in flight with the same `sharing` and model share one call."""
    service = service_of(request)
    chat = service.chat_for(request, body)
    request.scope["twintrack.share"].take(30 * weight)
    task = await off_loop(weight + len(await request.body()) // 10, make)

    async def alone(emit: Emit | None) -> DoneEvent:
        return await Call(chat, task_job(task), fallback=body.fallback).run(emit)

    async def work(emit: Emit | None) -> DoneEvent:
        if sharing is None:
            return await alone(emit)
        return await service.tips.join((chat.models[0].accounts, sharing), alone, emit)

    def reply(result: Result[Any]) -> Any:
        return task.wire(result) if task.name == "custom" else fields_of(task, result, has_ids=has_ids)

    if body.stream:
        return stream_reply(events_of(work), lambda done: task_ending(done, reply))
    async with while_connected(request.receive):
        ending = task_ending(await work(None), reply)
    return json_reply(ending["output"] | {"meta": ending["meta"]})


def _chat_stream(service: StreamChatService, chat: ChatRequest) -> Response:
    call = Call(service, reply_job(chat))

    async def work(emit: Emit) -> DoneEvent:
        done = await call.run(emit)
        if not chat.json_mode:
            return done
        return replace(done, output=await off_loop(len(done.content), lambda: safe_json_parse(done.content)))

    def ending(done: DoneEvent) -> dict[str, Any]:
        spent = counts(call.model.name, call.spent.attempts, call.clock.ms, call.spent.usage)
        return {
            "output": done.output,
            "meta": {"track": None, "repairs": [], "finish_reason": done.finish_reason} | spent,
        }

    return stream_reply(events_of(work), ending)
