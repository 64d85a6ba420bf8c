"""CPU for a whole streamed title call, from the request to the validated object."""

import gc
import statistics
import time
from collections.abc import Awaitable, Callable

from agno.agent import Agent
from agno.models.openai.like import OpenAILike
from agno.run.agent import RunContentEvent
from agno.utils.string import parse_response_model_str
from pydantic import BaseModel

from benchmarks.harness import clients, titles
from benchmarks.harness.report import Report, table, within
from benchmarks.harness.servers import Provider, fake_provider
from twintrack import Client, tasks

ROUNDS = 9
CALLS_A_ROUND = 30
SDK, AGNO = "openai SDK", "Agno"
TRACK_ONE, TRACK_TWO, WITH_EVENTS = "twintrack", "twintrack, broken reply", "twintrack, with partial events"
OWN_MODEL = "twintrack, the user's Agno model"

Caller = Callable[[str], Awaitable[BaseModel]]

_BROKEN_REPLY = {"reply": "{title: 'Fixing Dense Sourdough $TICKET', emojis: ['🍞'],}"}


class Title(BaseModel):
    title: str
    emojis: list[str]


async def measure() -> Report:
    async with fake_provider() as provider:
        callers = {name: make(provider.base_url) for name, make in CALLERS.items()}
        await _round(provider, callers)  # Connects, and finishes the lazy imports.
        gc.freeze()  # One library's modules are not there to be walked at another's expense.
        rounds = [await _round(provider, callers) for _ in range(ROUNDS)]
    cost = {name: statistics.median(each[name] for each in rounds) for name in callers}
    rows = [(name, f"{seconds * 1000:.2f}", f"{seconds / cost[SDK]:.2f}x") for name, seconds in cost.items()]
    targets = [
        within(f"{ours}, against {peer}", cost[ours] / cost[peer], limit)
        for peer, limit in ((AGNO, 1), (SDK, 1.4))
        for ours in (TRACK_ONE, OWN_MODEL, TRACK_TWO)
    ]
    return Report([table(("caller", "CPU, ms a call", "against the SDK"), rows)], targets)


async def _round(provider: Provider, callers: dict[str, Caller]) -> dict[str, float]:
    seconds = {}
    for name, call in callers.items():
        await provider.script(_BROKEN_REPLY if name == TRACK_TWO else titles.REPLY)
        started = time.process_time()
        values = [await call(titles.message(ticket)) for ticket in range(CALLS_A_ROUND)]
        seconds[name] = (time.process_time() - started) / CALLS_A_ROUND
        if [value.model_dump() for value in values] != [titles.title(ticket) for ticket in range(CALLS_A_ROUND)]:
            raise RuntimeError(f"{name} did not give the scripted titles: {values[0]!r}")
    return seconds


def _messages(message: str) -> list[dict[str, str]]:
    return [{"role": "system", "content": titles.INSTRUCTIONS}, {"role": "user", "content": message}]


def _sdk(base_url: str) -> Caller:
    create = clients.sdk(base_url).chat.completions.create
    wanted = {"type": "json_schema", "json_schema": {"name": "Title", "schema": Title.model_json_schema()}}

    async def call(message: str) -> BaseModel:
        chunks = await create(model=clients.MODEL, messages=_messages(message), response_format=wanted, stream=True)
        deltas = [chunk.choices[0].delta.content or "" async for chunk in chunks if chunk.choices]
        return Title.model_validate_json("".join(deltas))

    return call


def _twintrack(base_url: str, is_own_model: bool = False) -> Caller:
    own = OpenAILike(id=clients.MODEL, base_url=base_url, api_key="unused")
    client = Client(model=own) if is_own_model else clients.twintrack_client(base_url)

    async def call(message: str) -> BaseModel:
        return (await client.generate_title(message)).value

    return call


def _twintrack_with_events(base_url: str) -> Caller:
    client = clients.twintrack_client(base_url)

    async def call(message: str) -> BaseModel:
        async with client.stream(tasks.title(message)) as events:
            return [event async for event in events][-1].result.value

    return call


def _agno(base_url: str) -> Caller:
    model = OpenAILike(id=clients.MODEL, base_url=base_url, api_key="unused")
    # With `parse_response` on, Agno does not stream from the provider.
    agent = Agent(
        model=model, instructions=titles.INSTRUCTIONS, output_schema=Title, parse_response=False, telemetry=False
    )

    async def call(message: str) -> BaseModel:
        events = agent.arun(message, stream=True)
        deltas = [event.content or "" async for event in events if isinstance(event, RunContentEvent)]
        return parse_response_model_str("".join(deltas), Title)

    return call


def _instructor(base_url: str) -> Caller:
    client = clients.instructor_client(base_url)

    async def call(message: str) -> BaseModel:
        partials = client.create_partial(model=clients.MODEL, messages=_messages(message), response_model=Title)
        return [each async for each in partials][-1]

    return call


def _pydantic_ai(base_url: str) -> Caller:
    agent = clients.pydantic_ai_agent(clients.pydantic_ai_model(base_url), Title, titles.INSTRUCTIONS)

    async def call(message: str) -> BaseModel:
        async with agent.run_stream(message) as run:
            return await run.get_output()

    return call


CALLERS = {
    SDK: _sdk,
    TRACK_ONE: _twintrack,
    OWN_MODEL: lambda base_url: _twintrack(base_url, is_own_model=True),
    TRACK_TWO: _twintrack,
    WITH_EVENTS: _twintrack_with_events,
    AGNO: _agno,
    "Instructor": _instructor,
    "Pydantic AI": _pydantic_ai,
}
