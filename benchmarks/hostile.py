"""Requests that are small to send and large to serve, against one service with a cap on its memory and its files."""

import asyncio
import json
import resource
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import aiohttp
import psutil

from benchmarks.harness import titles
from benchmarks.harness.report import Report, Target, table
from benchmarks.harness.servers import Server, fake_provider, twintrack_service

MOST_MEGABYTES, OPEN_FILES = 1000, 1024
LONGEST_STALL, SECONDS_TO_STOP = 0.25, 30

Statuses = Counter[str]
_JSON = {"Content-Type": "application/json"}
_HEAD = b"POST /api/title HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"


async def _post(service: Server, path: str, *bodies: Any) -> Statuses:
    """All at once. A fallback counts apart from an answer."""

    async def one(data: bytes) -> str:
        try:
            async with service.http.post(path, data=data, headers=_JSON, raise_for_status=False) as reply:
                return "fallback" if b'"track":"fallback"' in await reply.read() else str(reply.status)
        except aiohttp.ClientError:
            return "dropped"

    encoded = await asyncio.to_thread(
        lambda: [each if isinstance(each, bytes) else json.dumps(each).encode() for each in bodies]
    )
    return Counter(await asyncio.gather(*map(one, encoded)))


async def _nested_alternatives(service: Server) -> Statuses:
    args = {"type": "array", "items": {"$ref": "#"}}
    branches = [{"type": "object", "properties": {"op": {"const": op}, "args": args}} for op in "abcd"]
    schema = {"anyOf": [*branches, {"type": "number", "minimum": 0}]}
    replies = ['{"op": "d", "args": [' * depth + "-1" + "]}" * depth for depth in (4, 8, 90)]
    return await _post(service, "/api/parse", *({"schema": schema, "reply": reply} for reply in replies))


def _patterns(count: int) -> Callable[[Server], Awaitable[Statuses]]:
    async def send(service: Server) -> Statuses:
        statuses: Statuses = Counter()
        for number in range(12):
            fields = {f"f{n}": {"pattern": rf"^[\p{{L}} ]{{1,{100 + number + n}}}x$"} for n in range(count)}
            statuses += await _post(service, "/api/parse", {"schema": {"properties": fields}, "reply": '{"f0": "ax"}'})
        return statuses

    return send


async def _crowd(service: Server) -> Statuses:
    return await _post(service, "/api/title", *({"message": titles.message(n)} for n in range(1000)))


def _spaces(count: int, agents: int) -> list[dict[str, Any]]:
    return [{"label": f"Project {n}", "agents": [f"{each}" for each in range(agents)]} for n in range(count)]


def _routing(count: int, agents: int) -> Callable[[Server], Awaitable[Statuses]]:
    body = json.dumps({"message": titles.message(0), "spaces": _spaces(count, agents)}).encode()
    return lambda service: _post(service, "/api/title-space-agent", body)


async def _stored_routing(service: Server) -> Statuses:
    for space in _spaces(149, 200):
        await _post(service, "/api/spaces", space)
    return await _post(service, "/api/title-space-agent", {"message": titles.message(0)})


def _large(filling: bytes, count: int) -> Callable[[Server], Awaitable[Statuses]]:
    body = b'{"message": "ticket 1", "ignored": [%b0]}' % filling
    return lambda service: _post(service, "/api/title", *[body] * count)


async def _slow_senders(service: Server) -> Statuses:
    writers = await _half_requests(service, 512)
    try:
        return await _post(service, "/api/title", {"message": titles.message(0)})
    finally:
        for writer in writers:
            writer.close()


async def _half_requests(service: Server, count: int) -> list[asyncio.StreamWriter]:
    port, writers = int(service.url.rpartition(":")[2]), []
    for number in range(count):
        writers.append((await asyncio.open_connection("127.0.0.1", port))[1])
        writers[-1].write(_HEAD + b"Content-Length: 99\r\n\r\n{" * (number % 2))
    return writers


# What is sent, the statuses that may come back, and whether other callers should feel nothing of it.
CASES = {
    "nested alternatives, 4 to 90 deep": (_nested_alternatives, {"502"}, True),
    "12 schemas of 20 large patterns": (_patterns(20), {"400"}, True),
    "12 schemas of 3 large patterns": (_patterns(3), {"200"}, True),
    "1,000 titles at once": (_crowd, {"200", "503"}, False),
    "a title beside 512 half requests": (_slow_senders, {"200"}, True),
    "5,000 spaces of 200 agents": (_routing(5000, 200), {"400", "413"}, True),
    "5,000 spaces of 5 agents": (_routing(5000, 5), {"200"}, True),
    "149 stored spaces of 200 agents": (_stored_routing, {"200"}, True),
    "4 bodies of 10 MB of `{}`": (_large(b"{}," * 3_400_000, 4), {"413", "503"}, False),
    "40 bodies of 10 MB of text": (_large(b'"%b",' % (b"x" * 10_000_000), 40), {"200", "503"}, False),
}


async def _watched(service: Server, work: Awaitable[Statuses]) -> tuple[Statuses, float, float]:
    """With the slowest answer to a health check meanwhile, and the most memory."""
    running, stall, megabytes = asyncio.ensure_future(work), 0.0, 0.0
    while not running.done():
        started = time.monotonic()
        with suppress(aiohttp.ClientError):
            async with service.http.get("/api/health"):
                stall = max(stall, time.monotonic() - started)
        megabytes = max(megabytes, service.megabytes())
        await asyncio.sleep(0.005)
    return running.result(), stall, megabytes


async def measure() -> Report:
    resource.setrlimit(resource.RLIMIT_NOFILE, (8192, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    caps = f"ulimit -n {OPEN_FILES}; ulimit -d {MOST_MEGABYTES * 1000}"
    async with fake_provider() as provider, twintrack_service(provider, caps) as service:
        await provider.script(titles.REPLY, seconds=0.5)
        await _post(service, "/api/title", {"message": titles.message(0)})
        runs = {name: await _watched(service, send(service)) for name, (send, _, _) in CASES.items()}
        seconds = await _seconds_to_stop(service)
    rows = [
        (
            name,
            ", ".join(f"{count} × {status}" for status, count in sorted(statuses.items())),
            f"{stall:.2f}",
            f"{size:.0f}",
        )
        for name, (statuses, stall, size) in runs.items()
    ]
    right = sum(runs[name][0].keys() <= allowed for name, (_, allowed, _) in CASES.items())
    stall = max(runs[name][1] for name, (_, _, is_single) in CASES.items() if is_single)
    return Report(
        [table(("sent", "answers", "slowest health check, s", "memory, MB"), rows)],
        [
            Target("only the statuses that the limits name", f"{right} of {len(CASES)}", right == len(CASES)),
            Target(f"no single request stalls others for {LONGEST_STALL} s", f"{stall:.2f} s", stall <= LONGEST_STALL),
            Target(
                f"SIGTERM beside half requests: under {SECONDS_TO_STOP} s",
                f"{seconds:.1f} s",
                seconds < SECONDS_TO_STOP,
            ),
        ],
    )


async def _seconds_to_stop(service: Server) -> float:
    writers = await _half_requests(service, 2)
    await asyncio.sleep(0.5)
    started = time.monotonic()
    service.process.terminate()
    with suppress(psutil.TimeoutExpired):
        await asyncio.to_thread(service.process.wait, 2 * SECONDS_TO_STOP)
    for writer in writers:
        writer.close()
    return time.monotonic() - started
