"""Reads the call log back: rates by model and task, and recent failures."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, BaseModel
from sqlalchemy import ColumnElement, Connection, case, func, select, true

from twintrack.store.database import Database
from twintrack.store.tables import calls

TRACKS = ("structured", "recovered", "fallback", "text", "error")


class Rates(BaseModel):
    model: str
    task: str
    calls: int
    rates: dict[str, float]  # Each track's share of the calls, from 0 to 1.
    mean_ms: int
    input_tokens: int
    output_tokens: int


class Failure(BaseModel):
    """A call that ended in a fallback or an error."""

    at: Annotated[datetime, AfterValidator(lambda at: at.replace(tzinfo=UTC))]
    model: str
    task: str
    track: str
    reason: str | None
    attempts: int
    ms: int
    message: str | None
    reply: str | None


class OwnerTotals(BaseModel):
    owner: str | None  # None for calls that were logged before owners were.
    calls: int
    input_tokens: int
    output_tokens: int


class CallSummary(BaseModel):
    rates: list[Rates]
    failures: list[Failure]  # The newest first.
    owners: list[OwnerTotals]  # The most tokens first.


async def summarize(database: Database, *, within: timedelta | None = None, failures: int = 10) -> CallSummary:
    recent = true() if within is None else calls.c.at >= datetime.now(UTC).replace(tzinfo=None) - within
    return await database.read(
        lambda connection: CallSummary(
            rates=_rates(connection, recent),
            failures=_failures(connection, recent, failures),
            owners=_owners(connection, recent),
        )
    )


def _rates(connection: Connection, recent: ColumnElement[bool]) -> list[Rates]:
    totals = select(
        *calls.c["model", "task"],
        func.count().label("calls"),
        func.round(func.avg(calls.c.ms)).label("mean_ms"),
        func.sum(calls.c.input_tokens).label("input_tokens"),
        func.sum(calls.c.output_tokens).label("output_tokens"),
        *(func.count(case((calls.c.track == track, 1))).label(track) for track in TRACKS),
    )
    rows = connection.execute(totals.where(recent).group_by("model", "task").order_by("model", "task")).mappings()
    return [
        Rates.model_validate({**row, "rates": {track: row[track] / row["calls"] for track in TRACKS}}) for row in rows
    ]


def _owners(connection: Connection, recent: ColumnElement[bool]) -> list[OwnerTotals]:
    sent, received = (func.sum(calls.c[name]).label(name) for name in ("input_tokens", "output_tokens"))
    totals = select(calls.c.owner, func.count().label("calls"), sent, received).where(recent).group_by(calls.c.owner)
    rows = connection.execute(totals.order_by((sent + received).desc(), calls.c.owner)).mappings()
    return [OwnerTotals.model_validate(row) for row in rows]


def _failures(connection: Connection, recent: ColumnElement[bool], most: int) -> list[Failure]:
    failed = select(calls).where(recent, calls.c.track.in_(("fallback", "error")))
    rows = connection.execute(failed.order_by(calls.c.at.desc(), calls.c.id.desc()).limit(most)).mappings()
    return [Failure.model_validate(row) for row in rows]
