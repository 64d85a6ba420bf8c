"""The embedded model on booking messages with five optional fields, before and after `extract`'s check."""

import json
import time
from collections import Counter
from datetime import date
from pathlib import Path

from pydantic import BaseModel

import twintrack
from benchmarks.harness.report import Report, Target, table
from twintrack.testing import fake_model

MESSAGES = Path(__file__).with_name("harness") / "bookings.jsonl"
TODAY = date(2026, 3, 4)


class Booking(BaseModel):
    guest_name: str | None = None
    check_in: date | None = None
    adults: int | None = None
    children: int | None = None
    rooms: int | None = None


async def measure() -> Report:
    cases = [json.loads(line) for line in MESSAGES.read_text("utf-8").splitlines()]
    client, counts = twintrack.Client(deadline=600), {"as the model gave them": Counter(), "from `extract`": Counter()}
    for case in cases:
        result = await client.extract(Booking, case["text"], today=TODAY)
        values = twintrack.safe_json_parse(result.reply), result.value.model_dump(mode="json")
        for count, value in zip(counts.values(), values, strict=True):
            given = {name: each for name, each in value.items() if each is not None}
            count.update("right" if each == case["expect"].get(name) else "wrong" for name, each in given.items())
    stated, seconds = sum(len(case["expect"]) for case in cases), await _cpu_for(cases)
    rows = [(name, count["right"], count["wrong"]) for name, count in counts.items()]
    return Report(
        [table((f"{len(cases)} messages that state {stated} fields", "right", "wrong"), rows)],
        [Target("400,000 characters: under 2 s of CPU", f"{seconds:.1f} s", seconds < 2)],
    )


async def _cpu_for(cases: list[dict]) -> float:
    text, started = ("\n".join(case["text"] for case in cases) * 1000)[:400_000], time.process_time()
    with fake_model(json.dumps(cases[0]["expect"])):
        await twintrack.extract(Booking, text, today=TODAY)
    return time.process_time() - started
