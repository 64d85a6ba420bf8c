"""`twintrack backfill` against a provider with a rate limit."""

import asyncio
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import titles
from benchmarks.harness.report import Report, Target, table
from benchmarks.harness.servers import Provider, fake_provider

PER_SECOND, SECONDS_A_REPLY = 100, 0.2
SOME, MANY = 5_000, 50_000
BYTES_AN_ID = 200  # A short string, and its places in a set.


class Run(NamedTuple):
    right: int
    share_of_limit: float
    share_refused: float
    megabytes: float


async def measure() -> Report:
    async with fake_provider() as provider:
        some, many = [await _run(provider, count) for count in (SOME, MANY)]
    rows = [
        (
            f"{count:,}",
            f"{run.right:,}",
            f"{run.share_of_limit:.1%}",
            f"{run.share_refused:.2%}",
            f"{run.megabytes:.0f}",
        )
        for count, run in ((SOME, some), (MANY, many))
    ]
    growth = (many.megabytes - some.megabytes) * 1e6 / (MANY - SOME)
    return Report(
        [table(("chats", "right", "of the limit", "refused", "peak memory, MB"), rows)],
        [
            Target(f"{MANY:,} chats: each once, with its own title", f"{many.right:,}", many.right == MANY),
            Target("at least 90% of the limit", f"{many.share_of_limit:.1%}", many.share_of_limit >= 0.9),
            Target("under 3% of requests refused", f"{many.share_refused:.2%}", many.share_refused < 0.03),
            Target(
                f"memory for each further chat: its id, {BYTES_AN_ID} bytes", f"{growth:.0f}", growth <= BYTES_AN_ID
            ),
        ],
    )


async def _run(provider: Provider, count: int) -> Run:
    await provider.script(titles.REPLY, per_second=PER_SECOND, seconds=SECONDS_A_REPLY)
    right, seconds = await asyncio.to_thread(_backfill, provider.base_url, count)
    refused, peak = await provider.calls("refused"), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Run(right, count / seconds / PER_SECOND, refused / await provider.calls(), megabytes)


def _backfill(base_url: str, count: int) -> tuple[int, float]:
    source, out = Path(f"{count}.jsonl"), Path(f"{count}.out.jsonl")
    source.write_text("".join(f"{json.dumps({'id': n, 'message': titles.message(n)})}\n" for n in range(count)))
    settings = {"TWINTRACK_BASE_URL": base_url, "TWINTRACK_MODEL": "bench"}
    command, started = [sys.executable, "-m", "twintrack", "backfill", source, "--out", out], time.monotonic()
    subprocess.run(command, env=os.environ | settings, capture_output=True, check=False)
    seconds, rows = time.monotonic() - started, [json.loads(line) for line in out.read_text("utf-8").splitlines()]
    right = {row["id"] for row in rows if row["title"] == titles.title(row["id"])["title"]}
    return len(right) if len(rows) == count else 0, seconds
