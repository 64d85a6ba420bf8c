"""Calls a second, and the delay added before the first event, beside a bare relay."""

import time
from statistics import median
from typing import Any

from benchmarks.harness import titles
from benchmarks.harness.report import Report, table, within
from benchmarks.harness.servers import Provider, Server, bare_relay, fake_provider, twintrack_service

ROUNDS = 5
CALLS_A_ROUND = 200
AT_ONCE = 16
DELAY_SAMPLES = 100
SECONDS_BETWEEN_CHUNKS = 0.002  # Or the first event would wait behind the rest of the reply.
OURS, RELAY = "twintrack", "bare relay"


async def measure() -> Report:
    async with (
        fake_provider() as provider,
        twintrack_service(provider) as ours,
        bare_relay(provider, titles.INSTRUCTIONS) as relay,
    ):
        servers = {OURS: ours, RELAY: relay}
        await provider.script(titles.REPLY)
        rounds = [{name: await _round(server) for name, server in servers.items()} for _ in range(1 + ROUNDS)]
        delay = await _added_delays(provider, servers)
    rate = {name: median(each[name][0] for each in rounds[1:]) for name in servers}  # The first round warms up.
    cpu = {name: median(each[name][1] for each in rounds[1:]) for name in servers}
    rows = [(name, f"{rate[name]:.0f}", f"{cpu[name] * 1000:.2f}", f"{delay[name] * 1000:.2f}") for name in servers]
    targets = [
        within("the relay's calls a second, against twintrack's", rate[RELAY] / rate[OURS], 1.5),
        within("added delay, against the relay's", delay[OURS] / delay[RELAY], 1.5),
    ]
    return Report([table(("server", "calls a second", "CPU, ms a call", "added delay, ms"), rows)], targets)


async def _round(server: Server) -> tuple[float, float]:
    """Calls a second, and the server's CPU seconds a call."""
    started, cpu_before = time.perf_counter(), server.cpu_seconds()
    right = await titles.count_right(server, CALLS_A_ROUND, AT_ONCE)
    if right != CALLS_A_ROUND:
        raise RuntimeError(f"Only {right} of {CALLS_A_ROUND} streams ended in the scripted title.")
    return right / (time.perf_counter() - started), (server.cpu_seconds() - cpu_before) / right


async def _added_delays(provider: Provider, servers: dict[str, Server]) -> dict[str, float]:
    await provider.script(titles.REPLY, pause=SECONDS_BETWEEN_CHUNKS)
    completion = {"model": "bench", "messages": [{"role": "user", "content": titles.message(0)}], "stream": True}
    direct, through = [], {name: [] for name in servers}
    for ticket in range(DELAY_SAMPLES):
        direct.append(await _seconds_to_first_event(provider, "/v1/chat/completions", completion))
        for name, server in servers.items():
            through[name].append(await _seconds_to_first_event(server, "/api/title", titles.request(ticket)))
    return {name: median(samples) - median(direct) for name, samples in through.items()}


async def _seconds_to_first_event(server: Server, path: str, body: dict[str, Any]) -> float:
    started = time.perf_counter()
    async with server.http.post(path, json=body) as response:
        first = await response.content.readline()
        seconds = time.perf_counter() - started
        await response.read()
    if b'"content"' not in first:
        raise RuntimeError(f"The first event holds none of the model's text: {first!r}")
    return seconds
