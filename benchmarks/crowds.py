"""Many calls at once: against a provider's limit, against none, and with the main model hung."""

import asyncio
import gc
import resource
import time
from statistics import median

import twintrack
from benchmarks.call_cpu import CALLERS, SDK, TRACK_ONE, Caller
from benchmarks.harness import clients, titles
from benchmarks.harness.report import Report, Target, table, within
from benchmarks.harness.servers import Provider, fake_provider

AT_ONCE, SECONDS_A_REPLY, DEADLINE = 20, 0.2, 12
SOME, MANY = 400, 5_000
CROWDS = (100, 2_000)
CPU_ROUNDS = 7


async def measure() -> Report:
    resource.setrlimit(resource.RLIMIT_NOFILE, (8192, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    async with fake_provider() as provider:
        parts = [await part(provider) for part in (_under_a_limit, _shared, _cpu_in_a_crowd, _with_a_hung_model)]
    return Report([each for tables, _ in parts for each in tables], [each for _, targets in parts for each in targets])


async def _under_a_limit(provider: Provider) -> tuple[list[str], list[Target]]:
    runs = {count: await _gathered(provider, count) for count in (SOME, MANY)}
    rows = [
        (f"{count:,}", f"{answers:,}", f"{requests:,}", f"{last:.1f}")
        for count, (answers, requests, last) in runs.items()
    ]
    (answers, requests, _), (many_answers, _, last) = runs.values()
    used = many_answers / (AT_ONCE / SECONDS_A_REPLY * DEADLINE)
    return [table(("gathered calls", "answers", "requests", "longest call, s"), rows)], [
        Target(f"{SOME} calls: at least 380 answers", str(answers), answers >= 380),
        Target(f"{SOME} calls: under 800 requests", str(requests), requests < 800),
        within(f"{MANY:,} calls: the longest, against the deadline", last / DEADLINE, 1.05),
        Target(f"{MANY:,} calls: 90% of the provider's capacity", f"{used:.0%}", used >= 0.9),
    ]


async def _gathered(provider: Provider, count: int) -> tuple[int, int, float]:
    await provider.script(titles.REPLY, at_once=AT_ONCE, seconds=SECONDS_A_REPLY)
    client = clients.twintrack_client(provider.base_url)
    results = await asyncio.gather(*(client.generate_title(titles.message(ticket)) for ticket in range(count)))
    answers = sum(result.value.model_dump() == titles.title(ticket) for ticket, result in enumerate(results))
    return answers, await provider.calls(), max(result.ms for result in results) / 1000


async def _shared(provider: Provider) -> tuple[list[str], list[Target]]:
    """One limit for three replicas, and one for a back-fill and live calls."""
    await provider.script(titles.REPLY, per_second=10, seconds=SECONDS_A_REPLY)
    replicas = [clients.twintrack_client(provider.base_url) for _ in range(3)]
    results = await asyncio.gather(
        *(replicas[ticket % 3].generate_title(titles.message(ticket)) for ticket in range(60))
    )
    fallbacks = sum(result.track == "fallback" for result in results)

    await provider.script(titles.REPLY)
    client, waits = twintrack.Client(base_url=provider.base_url, model=clients.MODEL, per_minute=600), []
    async for outcome in client.map(twintrack.tasks.title(titles.message(ticket)) for ticket in range(40)):
        if outcome.key % 10 == 5:
            waits.append((await client.generate_title(titles.message(0), fallback=False)).ms)
    return [], [
        Target("60 calls on three replicas, at 10 a second: no fallback", str(fallbacks), fallbacks == 0),
        within("a live call beside `map`, in turns", max(waits) / 100, 1.5),
    ]


async def _cpu_in_a_crowd(provider: Provider) -> tuple[list[str], list[Target]]:
    ours = twintrack.Client(base_url=provider.base_url, model=clients.MODEL, deadline=600)

    async def titled(message: str) -> object:
        return (await ours.generate_title(message, fallback=False)).value

    sdk = CALLERS[SDK](provider.base_url)
    runs = [*((TRACK_ONE, titled, count) for count in CROWDS), (SDK, sdk, CROWDS[0])]
    rounds = [[await _cpu(provider, call, count) for _, call, count in runs] for _ in range(CPU_ROUNDS)]
    costs = few, many, sdk_cost = [median(samples) for samples in zip(*rounds, strict=True)]
    rows = [
        (f"{name}, {count:,} at once", f"{cost * 1000:.2f}") for (name, _, count), cost in zip(runs, costs, strict=True)
    ]
    return [table(("caller", "CPU, ms a call"), rows)], [
        within(f"CPU with {CROWDS[1]:,} at once, against {CROWDS[0]}", many / few, 1.25),
        within(f"CPU with {CROWDS[1]:,} at once, against the SDK with {CROWDS[0]}", many / sdk_cost, 1.4),
    ]


async def _cpu(provider: Provider, call: Caller, count: int) -> float:
    await provider.script(titles.REPLY, together=count)
    gc.collect()
    started = time.process_time()
    await asyncio.gather(*(call(titles.message(ticket)) for ticket in range(count)))
    return (time.process_time() - started) / count


async def _with_a_hung_model(provider: Provider) -> tuple[list[str], list[Target]]:
    await provider.script(titles.REPLY, hung="main", seconds=SECONDS_A_REPLY)
    client = twintrack.Client(base_url=provider.base_url, model="main", backup_models=clients.MODEL)
    times = [(await client.generate_title(titles.message(0), fallback=False)).ms for _ in range(6)]
    alone = (await clients.twintrack_client(provider.base_url).generate_title(titles.message(0))).ms
    return [], [within("the sixth call behind a hung model, against the backup alone", times[-1] / alone, 1.1)]
