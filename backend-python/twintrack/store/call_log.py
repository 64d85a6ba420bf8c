"""Logs calls to the database in the background, so that no request waits for it."""

import asyncio
import logging
import math
import time
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Self

from sqlalchemy import Connection, delete, func, insert, select

from twintrack.errors import TwintrackError
from twintrack.store.database import Database
from twintrack.store.records import LONGEST_OWNER, UNSTORABLE
from twintrack.store.tables import calls

if TYPE_CHECKING:
    from twintrack.generation.report import Report

logger = logging.getLogger("twintrack")

MOST_ROWS = 100_000
MOST_WAITING = 5_000
LONGEST_TEXT = 2_000
_LONGEST_NAME = 200
_LARGEST_INTEGER = 2**31 - 1
_BATCH = 500
_PAUSE_SECONDS = 0.5
_SECONDS_BETWEEN_WARNINGS = 60


class CallLog:
    """Inside `async with`, recorded calls are written within a second. Any that remain are written on exit."""

    def __init__(self, database: Database, *, keep_text: bool, most_rows: int = MOST_ROWS) -> None:
        self._database = database
        self._keep_text = keep_text
        self._most_rows = most_rows
        self._waiting: deque[dict[str, Any]] = deque()
        self._dropped = 0
        self._warned_at = -math.inf

    async def __aenter__(self) -> Self:
        self._closing = asyncio.Event()
        self._writer = asyncio.create_task(self._keep_writing())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._closing.set()
        await self._writer

    def record(self, report: "Report") -> None:
        """Never blocks and never raises, in whichever thread."""
        if len(self._waiting) < MOST_WAITING:
            self._waiting.append(_row(report, keep_text=self._keep_text))
        else:
            self._drop(1, "Calls come faster than the database takes them.")

    async def _keep_writing(self) -> None:
        while not self._closing.is_set() or self._waiting:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), _PAUSE_SECONDS)
            while self._waiting:
                await self._write_batch()

    async def _write_batch(self) -> None:
        rows = self._take(_BATCH)
        try:
            await self._database.write("calls", lambda connection: self._append(connection, rows))
        except TwintrackError as error:
            # Drop the queue too: each batch would wait for the database again, and hold up a shutdown.
            self._drop(len(rows) + len(self._take(MOST_WAITING)), str(error))

    def _take(self, most: int) -> list[dict[str, Any]]:
        return [self._waiting.popleft() for _ in range(min(most, len(self._waiting)))]

    def _append(self, connection: Connection, rows: list[dict[str, Any]]) -> None:
        connection.execute(insert(calls), rows)
        newest = connection.execute(select(func.max(calls.c.id))).scalar_one()
        connection.execute(delete(calls).where(calls.c.id <= newest - self._most_rows))

    def _drop(self, count: int, why: str) -> None:
        self._dropped += count
        if time.monotonic() - self._warned_at >= _SECONDS_BETWEEN_WARNINGS:
            self._warned_at = time.monotonic()
            logger.warning("The call log is dropping calls (%d so far). %s", self._dropped, why)


def _row(report: "Report", *, keep_text: bool) -> dict[str, Any]:
    """Names and counts come from callers and providers, and one odd value must not cost a whole batch."""
    return {
        "at": datetime.now(UTC).replace(tzinfo=None),
        "owner": (owner := report.metadata.get("owner")) and _clipped(owner, LONGEST_OWNER),
        "task": _clipped(report.task, _LONGEST_NAME),
        "model": _clipped(report.model, _LONGEST_NAME),
        "track": report.track,
        "reason": report.reason and _clipped(report.reason, _LONGEST_NAME),
        "repairs": list(dict.fromkeys(report.repairs)),
        "attempts": _count(report.attempts),
        "input_tokens": _count(report.usage.input_tokens),
        "output_tokens": _count(report.usage.output_tokens),
        "ms": _count(report.ms),
        "message": _clipped(report.message, LONGEST_TEXT) if keep_text else None,
        "reply": _clipped(report.reply, LONGEST_TEXT) if keep_text else None,
    }


def _clipped(text: str, longest: int) -> str:
    return UNSTORABLE.sub("\ufffd", text if len(text) <= longest else f"{text[: longest - 1]}…")


def _count(number: object) -> int:
    return number if isinstance(number, int) and 0 <= number <= _LARGEST_INTEGER else 0
