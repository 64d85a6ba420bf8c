"""What makes the two databases alike: durable commits, foreign keys, and writers that take turns."""

import zlib
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, func, select
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from twintrack.store.urls import sqlite_file

_SQLITE_WAIT_SECONDS = 4
_LOCK_CLASS = 0x7477696E  # "twin": keeps our advisory locks apart from those of an app in the same database.


def pooled_engine(url: URL) -> AsyncEngine:
    if not sqlite_file(url):
        return create_async_engine(url, pool_pre_ping=True, **_options(url))
    engine = create_async_engine(url.set(drivername="sqlite+aiosqlite"), **_options(url))
    event.listen(engine.sync_engine, "connect", _set_up_sqlite)
    return engine


def migration_engine(url: URL) -> Engine:
    """SQLite's foreign keys stay off here: a migration that rebuilds a table must not delete its children."""
    return create_engine(url, poolclass=NullPool, **_options(url))


def _options(url: URL) -> dict[str, Any]:
    if sqlite_file(url):
        return {"connect_args": {"timeout": _SQLITE_WAIT_SECONDS}}
    # A writer must see what was committed while it awaited its turn. Poolers may not carry prepared statements.
    return {"isolation_level": "READ COMMITTED", "connect_args": {"prepare_threshold": None}}


def _set_up_sqlite(connection: Any, _: object) -> None:
    cursor = connection.cursor()
    cursor.execute("PRAGMA foreign_keys = ON")
    cursor.execute("PRAGMA synchronous = EXTRA")
    cursor.close()


def take_turn(connection: Connection, subject: str) -> None:
    """Until this transaction ends, every other writer of `subject` waits, in whichever process it is."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        return
    # If this replica freezes while it holds the lock, the server ends the transaction.
    limit = func.set_config("idle_in_transaction_session_timeout", "30s", True)
    connection.execute(select(limit, func.pg_advisory_xact_lock(_LOCK_CLASS << 32 | zlib.crc32(subject.encode()))))
