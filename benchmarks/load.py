"""One `twintrack serve` process under load: many streams at once, many calls, and many stored spaces."""

import asyncio
import json
from statistics import median

from benchmarks.harness import titles
from benchmarks.harness.report import Report, Target, table, within
from benchmarks.harness.servers import Provider, Server, fake_provider, twintrack_service

STREAMS = 200
MOST_MEGABYTES = 300
FIRST_CALLS, CALLS = 1_000, 10_000
AT_ONCE = 16
FEW_SPACES, MANY_SPACES = 100, 1_000
ROUTING_ROUNDS = 3
ROUTINGS_A_ROUND = 60


async def measure() -> Report:
    async with fake_provider() as provider, twintrack_service(provider) as service:
        # The streams come after the calls, since the room that they leave in the heap would hide a leak.
        parts = [await part(provider, service) for part in (_many_calls, _many_streams, _many_spaces)]
    rows = [row for rows, _ in parts for row in rows]
    return Report([table(("one process", "measured"), rows)], [target for _, targets in parts for target in targets])


async def _many_calls(provider: Provider, service: Server) -> tuple[list[tuple[str, str]], list[Target]]:
    await provider.script(titles.REPLY)
    right = await titles.count_right(service, FIRST_CALLS, AT_ONCE)
    early = service.megabytes()
    right += await titles.count_right(service, CALLS - FIRST_CALLS, AT_ONCE)
    late = service.megabytes()
    rows = [
        (f"memory after {calls:,} calls", f"{size:.1f} MB") for calls, size in ((FIRST_CALLS, early), (CALLS, late))
    ]
    return rows, [
        Target(f"{CALLS:,} calls: all right", f"{right:,}", right == CALLS),
        within(f"memory after {CALLS:,} calls, against {FIRST_CALLS:,}", late / early, 1.05),
    ]


async def _many_streams(provider: Provider, service: Server) -> tuple[list[tuple[str, str]], list[Target]]:
    await provider.script(titles.REPLY, pause=0.05, together=STREAMS)
    streams, peak = asyncio.create_task(titles.count_right(service, STREAMS, STREAMS)), 0.0
    while not streams.done():
        await asyncio.wait([streams], timeout=0.02)
        peak = max(peak, service.megabytes())
    return [], [
        Target(f"{STREAMS} streams at once: all right", str(streams.result()), streams.result() == STREAMS),
        Target(f"their peak memory: under {MOST_MEGABYTES} MB", f"{peak:.0f} MB", peak < MOST_MEGABYTES),
    ]


async def _many_spaces(provider: Provider, service: Server) -> tuple[list[tuple[str, str]], list[Target]]:
    counts = (FEW_SPACES, MANY_SPACES)
    for count in counts:
        await _store_spaces(service, count)
    rounds = [{count: await _routing_cpu(provider, service, count) for count in counts} for _ in range(ROUTING_ROUNDS)]
    cpu = {count: median(each[count] for each in rounds) for count in counts}
    rows = [(f"CPU of routing among {count:,} spaces", f"{cpu[count] * 1000:.1f} ms") for count in counts]
    claim = f"routing among {MANY_SPACES:,} spaces, against {FEW_SPACES}"
    return rows, [within(claim, cpu[MANY_SPACES] / cpu[FEW_SPACES], 10)]


def _owner(count: int) -> dict[str, str]:
    return {"X-User-Id": f"owner-of-{count}"}


async def _store_spaces(service: Server, count: int) -> None:
    agents = [{"name": "Planner", "description": "Plans the work."}, {"name": "Writer", "description": "Drafts text."}]
    for number in range(1, count + 1):
        space = {"label": f"Project {number}", "description": f"Notes and plans for client {number}.", "agents": agents}
        async with service.http.post("/api/spaces", json=space, headers=_owner(count)):
            pass


async def _routing_cpu(provider: Provider, service: Server, count: int) -> float:
    """The model misspells the last space, so every label has to be compared."""
    said = titles.title(0) | {"space_label": f"Porject {count}", "agent_name": "Writer"}
    await provider.script({"reply": json.dumps(said, ensure_ascii=False)})
    body, cpu_before = {"message": titles.message(0)}, service.cpu_seconds()
    for _ in range(ROUTINGS_A_ROUND):
        async with service.http.post("/api/title-space-agent", json=body, headers=_owner(count)) as response:
            routed = await response.json()
        if (routed["spaceLabel"], routed["agentName"]) != (f"Project {count}", "Writer"):
            raise RuntimeError(f"The message was not routed as scripted: {routed}")
    return (service.cpu_seconds() - cpu_before) / ROUTINGS_A_ROUND
