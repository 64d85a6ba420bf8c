"""The same requests through twintrack and its peers, with a real small model in the loop."""

import json
from collections import Counter
from collections.abc import Awaitable, Callable
from datetime import date
from pathlib import Path
from typing import Any, Literal

import platformdirs
import pydantic_ai
from agno.agent import Agent
from agno.models.openai.like import OpenAILike
from instructor.core import IncompleteOutputException, InstructorRetryException
from pydantic import BaseModel

import twintrack
from benchmarks.harness import clients
from benchmarks.harness.real_provider import real_provider
from benchmarks.harness.report import Report, Target, table
from twintrack.fields.questions import QuestionsField
from twintrack.fields.title import TitleField
from twintrack.local import weights

REQUESTS = Path(__file__).with_name("harness") / "requests.jsonl"
_MOST_WORDS_OF_A_TITLE = 12

Request = dict[str, Any]
Ask = Callable[[Request], Awaitable[BaseModel | None]]  # None is a reported failure.


class Title(BaseModel):
    title: str
    emojis: list[str] = []


class Questions(BaseModel):
    questions: list[str]


class Order(BaseModel):
    item: Literal["notebook", "mug", "cable", "lamp"]
    quantity: int
    express: bool


class Event(BaseModel):
    city: str
    day: date
    guests: int


class Review(BaseModel):
    mood: Literal["positive", "negative"]
    stars: int
    products: list[str]


SCHEMAS = {"title": Title, "questions": Questions, "order": Order, "event": Event, "review": Review}
# The peers get twintrack's own words for its tasks.
_PROMPTS = {"title": f"Give: {TitleField().ask}", "questions": f"Give: {QuestionsField(3).ask}"}


def _prompt(request: Request) -> str:
    return _PROMPTS.get(request["kind"], f"Extract the {request['kind']} that the user's message describes.")


def _messages(request: Request) -> list[dict[str, str]]:
    return [{"role": "system", "content": _prompt(request)}, {"role": "user", "content": request["message"]}]


def _twintrack(base_url: str) -> Ask:
    client = twintrack.Client(base_url=base_url, model=clients.MODEL, deadline=600)
    built_in = {"title": twintrack.tasks.title, "questions": twintrack.tasks.related_questions}

    async def ask(request: Request) -> BaseModel | None:
        make = built_in.get(request["kind"])
        task = (
            make(request["message"]) if make else twintrack.tasks.extract(SCHEMAS[request["kind"]], request["message"])
        )
        try:
            return (await client.run(task, fallback=False)).value
        except twintrack.ParseError:
            return None

    return ask


def _agno(base_url: str) -> Ask:
    model = OpenAILike(id=clients.MODEL, base_url=base_url, api_key="unused")

    async def ask(request: Request) -> BaseModel | None:
        schema = SCHEMAS[request["kind"]]
        agent = Agent(model=model, instructions=_prompt(request), output_schema=schema, use_json_mode=True)
        content = (await agent.arun(request["message"])).content
        return content if isinstance(content, schema) else None

    return ask


def _instructor(base_url: str) -> Ask:
    client = clients.instructor_client(base_url)

    async def ask(request: Request) -> BaseModel | None:
        try:
            return await client.create(SCHEMAS[request["kind"]], _messages(request), model=clients.MODEL)
        except (InstructorRetryException, IncompleteOutputException):
            return None

    return ask


def _pydantic_ai(base_url: str) -> Ask:
    model = clients.pydantic_ai_model(base_url)

    async def ask(request: Request) -> BaseModel | None:
        output = pydantic_ai.PromptedOutput(SCHEMAS[request["kind"]])
        try:
            agent = pydantic_ai.Agent(model, output_type=output, instructions=_prompt(request), name="bench")
            return (await agent.run(request["message"])).output
        except pydantic_ai.UnexpectedModelBehavior:
            return None

    return ask


LIBRARIES = {"twintrack": _twintrack, "Agno": _agno, "Instructor": _instructor, "Pydantic AI": _pydantic_ai}


def is_right(request: Request, value: Any) -> bool:
    if request["kind"] == "title":
        return _is_about(request, value.title) and len(value.title.split()) <= _MOST_WORDS_OF_A_TITLE
    if request["kind"] == "questions":
        asked = [each for each in value.questions if each.endswith("?") and each != request["message"]]
        return asked == value.questions and _is_about(request, " ".join(asked))
    return _comparable(value.model_dump(mode="json")) == _comparable(request["expect"])


def _is_about(request: Request, text: str) -> bool:
    return any(stem in text.lower() for stem in request["about"])


def _comparable(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: sorted(map(str.lower, each)) if isinstance(each, list) else each for key, each in fields.items()}


async def measure() -> Report:
    requests = [json.loads(line) for line in REQUESTS.read_text("utf-8").splitlines()]
    counts: dict[str, Counter[str]] = {}
    async with real_provider(weights.text_model(platformdirs.user_cache_path("twintrack"))) as provider:
        for name, library in LIBRARIES.items():
            ask, provider.counts = library(provider.base_url), counts.setdefault(name, Counter())
            for request in requests:
                value = await ask(request)
                counts[name]["failed" if value is None else "right" if is_right(request, value) else "wrong"] += 1
    columns = ("right", "wrong", "failed", "calls", "tokens")
    rows = [(name, *(f"{each[column]:,}" for column in columns)) for name, each in counts.items()]
    ours, *peers = counts.values()
    most, fewest = max(each["right"] for each in peers), min(each["wrong"] for each in peers)
    return Report(
        [table((f"{len(requests)} requests", "right", "wrong", "failed", "model calls", "tokens"), rows)],
        [
            Target("the most right values", f"{ours['right']} against {most}", ours["right"] >= most),
            Target("the fewest wrong values", f"{ours['wrong']} against {fewest}", ours["wrong"] <= fewest),
        ],
    )
