"""The title call that the measures of whole calls share. Its ticket shows that a reply reached the right caller."""

import asyncio
import json
from typing import Any

from benchmarks.harness.servers import Server
from twintrack import tasks


def message(ticket: int | str) -> str:
    return f"My sourdough keeps coming out dense. What am I doing wrong? This is ticket {ticket}."


def title(ticket: int | str) -> dict[str, Any]:
    return {"title": f"Fixing Dense Sourdough {ticket}", "emojis": ["🍞"]}


REPLY = {"reply": json.dumps(title("$TICKET"), ensure_ascii=False)}
INSTRUCTIONS = tasks.title(message(0)).messages[0]["content"]  # The peers send twintrack's own.


def request(ticket: int) -> dict[str, Any]:
    return {"message": message(ticket), "stream": True}


async def streams_right(server: Server, ticket: int) -> bool:
    async with server.http.post("/api/title", json=request(ticket)) as response:
        last = (await response.text()).rstrip().rpartition("\n")[2]
    return json.loads(last.removeprefix("data: ")).get("output") == title(ticket)


async def count_right(server: Server, calls: int, at_once: int) -> int:
    """Each of `at_once` callers starts its next stream when its last one ends."""
    tickets = iter(range(calls))

    async def caller() -> int:
        return sum([await streams_right(server, ticket) for ticket in tickets])

    return sum(await asyncio.gather(*(caller() for _ in range(at_once))))
