"""The task routes, `stream-chat` and `parse`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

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
from twintrack.store.records import MOST_RECORDS
from twintrack.task import Task
from twintrack.tasks.by_name import read_reply
from twintrack.tasks.spaces import with_ids
from twintrack.tasks.tips import is_time_zone
from twintrack.web import bodies
from twintrack.web.access import owner_of
from twintrack.web.replies import JsonRoute, explain, json_reply
from twintrack.web.service import schema_of, service_of
from twintrack.web.streams import stream_reply, task_ending, while_connected

Handler = TypeVar("Handler", bound=Callable[..., Any])

router = APIRouter(prefix="/api", route_class=JsonRoute, responses=bodies.ERRORS, tags=["tasks"])


def _task_route(path: str, reply: type[bodies.ReplyBody]) -> Callable[[Handler], Handler]:
    return router.post(path, response_model=reply, responses=bodies.EVENT_STREAM)


@_task_route("/title", bodies.TitleReply)
async def title(request: Request, body: bodies.ChatBody) -> Response:
    """A title and an emoji."""
    return await _answer(request, body, lambda: tasks.title(body.chat(), current=body.current_title, **body.style()))


@_task_route("/title-and-space", bodies.TitleSpaceReply)
async def title_and_space(request: Request, body: bodies.TitleSpaceBody) -> Response:
    """A title, and the space that the message belongs to."""
    spaces = await _spaces(request, body.spaces)
    return await _answer(request, body, lambda: tasks.title_space(body.chat(), spaces, **body.style()), spaces)


@_task_route("/title-space-agent", bodies.TitleSpaceAgentReply)
async def title_space_agent(request: Request, body: bodies.TitleSpaceAgentBody) -> Response:
    """A title, a space, and one of that space's agents."""
    spaces = await _spaces(request, body.spaces)

    def make() -> Task[Any]:
        task = tasks.title_space_agent(body.chat(), spaces, **body.style())
        return with_ids(task) if body.spaces is None else task

    return await _answer(request, body, make, spaces)


@_task_route("/agent-for-auto", bodies.AgentReply)
async def agent_for_auto(request: Request, body: bodies.AgentBody) -> Response:
    """The agent of the current space that should answer."""
    space = _labelled(body.current_space)
    return await _answer(request, body, lambda: tasks.agent(body.chat(), space, **body.style()), [space])


@_task_route("/related-questions", bodies.QuestionsReply)
async def related_questions(request: Request, body: bodies.QuestionsBody) -> Response:
    """What the user might ask next."""
    return await _answer(request, body, lambda: tasks.related_questions(body.chat(), count=body.count, **body.style()))


@_task_route("/tags", bodies.TagsReply)
async def tags(request: Request, body: bodies.TagsBody) -> Response:
    """Tags for a chat: free ones, or some of `choices`."""
    return await _answer(
        request, body, lambda: tasks.tags(body.chat(), count=body.count, choices=body.choices, **body.style())
    )


@_task_route("/starter-questions", bodies.QuestionsReply)
async def starter_questions(request: Request, body: bodies.StartersBody) -> Response:
    """Questions to show in an empty chat of the current space."""
    return await _answer(
        request, body, lambda: tasks.starter_questions(body.current_space, count=body.count, **body.style())
    )


@_task_route("/daily-tip", bodies.TipReply)
async def daily_tip(request: Request, body: bodies.TipBody | None = None) -> Response:
    """A practical tip. Identical requests in flight share one model call; nothing is cached."""
    body = body or bodies.TipBody.model_validate({})
    language = body.language or body.user_locale
    # Browsers report zones such as "Etc/Unknown", which are not worth a user's tip.
    timezone = body.user_timezone if body.user_timezone and is_time_zone(body.user_timezone) else None
    asked = {"category": body.category, "timezone": timezone, "language": language, "instructions": body.instructions}
    return await _answer(request, body, lambda: tasks.daily_tip(avoid=body.avoid, **asked), shared=True)


@router.post("/stream-chat", response_class=StreamingResponse, responses=bodies.EVENT_STREAM, status_code=200)
async def stream_chat(request: Request, body: bodies.StreamChatBody) -> Response:
    """A chat reply as events. With a schema, the last event's `output` is its object, through both tracks."""
    wanted = body.response_format
    schema = body.output_schema if body.output_schema is not None else wanted.schema_given() if wanted else None
    if schema is not None:
        compiled: Any = await schema_of(request, schema)

        def make() -> Task[Any]:
            return replace(tasks.custom(compiled, body.chat(), **body.style()), temperature=body.temperature)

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
    """The value in a model's reply, for a schema or a built-in task. No model is called."""
    if (body.schema_ is None) == (body.task in (None, "custom")):
        raise InputError("Give either a `schema` or the name of a `task`.")
    schema = None if body.schema_ is None else await schema_of(request, body.schema_)
    spaces = body.spaces if body.current_space is None else [_labelled(body.current_space)]

    def read() -> Result[Any]:
        return read_reply(
            body.reply,
            task=body.task,
            schema=schema,
            chat=body.message,
            language=body.language,
            spaces=spaces,
            count=body.count,
            max_length=body.max_length,
            current=body.current_title,
            choices=body.choices,
            avoid=body.avoid,
            reasoning=body.reasoning,
            finish_reason=body.finish_reason,
        )

    warnings = {"warnings": found} if (found := unknown_keywords(body.schema_ or {})) else {}
    try:
        result = await off_loop(len(await request.body()) + _weight(spaces) + (schema.most_ways if schema else 0), read)
    except ParseError as error:
        status, said = explain(error)
        return json_reply({**said, **warnings}, status)
    return json_reply({"value": result.value, "meta": result.meta(), **warnings})


async def _spaces(request: Request, inline: list[Any] | None) -> list[Any]:
    return await service_of(request).spaces.all(owner_of(request)) if inline is None else inline


def _labelled(space: dict[str, Any]) -> dict[str, Any]:
    """Only its agents matter, so a current space may come without a label."""
    return space | {"label": space.get("label") or "Current space"}


def _weight(spaces: Sequence[Any]) -> int:
    """The work of routing among these, as characters of text to parse."""
    agents = (each.get("agents") if isinstance(each, dict) else getattr(each, "agents", None) for each in spaces)
    count = len(spaces) + sum(len(own) for own in agents if isinstance(own, list))
    if count > MOST_RECORDS:
        raise InputError(f"There are more spaces and agents than the limit of {MOST_RECORDS:,} in all.")
    return 10 * count


async def _answer(
    request: Request,
    body: bodies.TaskBody,
    make: Callable[[], Task[Any]],
    spaces: Sequence[Any] = (),
    shared: bool = False,
) -> Response:
    service = service_of(request)
    chat = service.chat_for(request, body)
    request.scope["twintrack.share"].take(30 * (weight := _weight(spaces)))
    task = await off_loop(weight + len(await request.body()) // 10, make)

    async def alone(emit: Emit | None) -> DoneEvent:
        return await Call(chat, task_job(task), fallback=body.fallback).run(emit)

    async def work(emit: Emit | None) -> DoneEvent:
        if not shared:
            return await alone(emit)
        model = chat.models[0]
        return await service.tips.join(
            (getattr(model, "endpoint", model), repr(task.messages), tuple(getattr(body, "avoid", ()))), alone, emit
        )

    if body.stream:
        return stream_reply(events_of(work), lambda done: task_ending(task, done))
    async with while_connected(request.receive):
        ending = task_ending(task, await work(None))
    return json_reply(ending["output"] | {"meta": ending["meta"]})


def _chat_stream(service: StreamChatService, chat: ChatRequest) -> Response:
    call = Call(service, reply_job(chat))

    async def work(emit: Emit) -> DoneEvent:
        done = await call.run(emit)
        if not chat.json_mode:
            return done
        return replace(done, output=await off_loop(len(done.content), lambda: safe_json_parse(done.content)))

    def ending(done: DoneEvent) -> dict[str, Any]:
        spent = counts(call.model.name, call.tally.attempts, call.clock.ms, call.tally.usage)
        return {
            "output": done.output,
            "meta": {"track": None, "repairs": [], "finish_reason": done.finish_reason} | spent,
        }

    return stream_reply(events_of(work), ending)
