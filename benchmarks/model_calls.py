"""Model calls needed for 100 faulty replies, where asking again always brings a clean one."""

import json
import random
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any

from instructor.core import IncompleteOutputException, InstructorRetryException
from pydantic import BaseModel
from pydantic_ai.exceptions import UnexpectedModelBehavior

import twintrack
from benchmarks.harness import clients
from benchmarks.harness.cases import Case, is_clean, is_value, schema_cases
from benchmarks.harness.report import Report, Target, table
from benchmarks.harness.schemas import model_of
from benchmarks.harness.servers import Provider, fake_provider

REPLIES = 100
PROMPT = "Extract the record."

Caller = Callable[[type[BaseModel]], Awaitable[BaseModel]]

_GAVE_UP = (twintrack.ParseError, InstructorRetryException, IncompleteOutputException, UnexpectedModelBehavior)


async def measure() -> Report:
    faults = _faults()
    async with fake_provider() as provider:
        tallies = {name: await _tally(provider, call, faults) for name, call in _callers(provider.base_url).items()}
    columns = ("model calls", "ended right", "ended wrong", "gave up")
    rows = [(name, *(tally[column] for column in columns)) for name, tally in tallies.items()]
    ours = tallies.pop("twintrack")["model calls"]
    fewest = min(tally["model calls"] for tally in tallies.values())
    target = Target("the fewest model calls", f"{ours} against {fewest}", ours < fewest)
    return Report([table((f"{len(faults)} faulty replies", *columns), rows)], [target])


def _faults() -> list[tuple[Case, Any]]:
    """Faulty cases, each with its right value. One that holds no answer borrows a value of the same schema."""
    cases = schema_cases()
    values = {json.dumps(case["schema"]): case["expect"] for case in cases if case["expect"]}
    paired = [(case, case["expect"] or values.get(json.dumps(case["schema"]))) for case in cases if not is_clean(case)]
    return random.Random(0).sample([(case, value) for case, value in paired if value], REPLIES)


def _callers(base_url: str) -> dict[str, Caller]:
    ours, instructor = clients.twintrack_client(base_url), clients.instructor_client(base_url)
    model = clients.pydantic_ai_model(base_url)

    async def with_twintrack(output: type[BaseModel]) -> BaseModel:
        return (await ours.generate(output, PROMPT)).value

    async def with_instructor(output: type[BaseModel]) -> BaseModel:
        messages = [{"role": "user", "content": PROMPT}]
        return await instructor.create(model=clients.MODEL, messages=messages, response_model=output, max_retries=3)

    async def with_pydantic_ai(output: type[BaseModel]) -> BaseModel:
        return (await clients.pydantic_ai_agent(model, output).run(PROMPT)).output

    return {"twintrack": with_twintrack, "Instructor": with_instructor, "Pydantic AI": with_pydantic_ai}


async def _tally(provider: Provider, call: Caller, faults: list[tuple[Case, Any]]) -> Counter[str]:
    tally: Counter[str] = Counter()
    for case, value in faults:
        await provider.script(case, {"reply": json.dumps(value, ensure_ascii=False)})
        try:
            got = await call(model_of(case["schema"]))
        except _GAVE_UP:
            tally["gave up"] += 1
        else:
            tally["ended right" if is_value(got, value, case["schema"]) else "ended wrong"] += 1
        tally["model calls"] += await provider.calls()
    return tally
