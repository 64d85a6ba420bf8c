"""A database that migrates itself, answers in bounded time and heals after an outage."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from typing import Any, Self, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from twintrack.store.errors import StoreUnavailableError
from twintrack.store.migrations import migrate
from twintrack.store.transactions import pooled_engine, take_turn
from twintrack.store.urls import database_url, sqlite_file, unavailable

T = TypeVar("T")

_CANCEL_AGAIN_SECONDS = 0.2


class Database:
    """It serves one event loop. `timeout` bounds each operation, in seconds."""

    def __init__(self, url: str | None, *, timeout: float = 5) -> None:
        self._url = database_url(url)
        self._timeout = timeout
        self._engine = pooled_engine(self._url)
        # SQLite's writers poll for the file's lock, and many at once would starve one another.
        self._writers_queue = asyncio.Lock() if sqlite_file(self._url) else nullcontext()
        self._migration: asyncio.Task[None] | None = None
        self._running: set[asyncio.Task[Any]] = set()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def start(self) -> None:
        """Apply the migrations. Where that fails, the next operation tries again."""
        migration = self._migration
        if migration is None or (migration.done() and (migration.cancelled() or migration.exception())):
            migration = self._migration = self._spawn(asyncio.to_thread(migrate, self._url))
        await asyncio.shield(migration)

    async def close(self) -> None:
        if self._running:
            await asyncio.wait(self._running, timeout=self._timeout)
        await self._engine.dispose()

    async def read(self, work: Callable[[Connection], T], *, extra_seconds: float = 0) -> T:
        return await self._bounded(self._transaction(work), self._timeout + extra_seconds)

    async def write(self, subject: str, work: Callable[[Connection], T], *, extra_seconds: float = 0) -> T:
        """Run `work` in one transaction and commit it. Writers of one `subject` take turns, across replicas too."""

        def in_turn(connection: Connection) -> T:
            take_turn(connection, subject)
            return work(connection)

        async def queued() -> T:
            async with self._writers_queue:
                return await self._transaction(in_turn)

        return await self._bounded(queued(), self._timeout + extra_seconds)

    async def _transaction(self, work: Callable[[Connection], T]) -> T:
        await self.start()
        try:
            async with self._engine.begin() as connection:
                return await connection.run_sync(work)
        except (SQLAlchemyError, OSError) as error:
            raise unavailable(self._url, error) from None

    async def _bounded(self, operation: Coroutine[Any, Any, T], seconds: float) -> T:
        """Run it in its own task, so that a cancelled caller cannot interrupt it, nor a hung driver block a caller."""
        task = self._spawn(operation)
        overdue = asyncio.get_running_loop().call_later(seconds, _cancel_until_done, task)
        task.add_done_callback(lambda _: overdue.cancel())
        await asyncio.wait([task], timeout=seconds)
        if not task.done() or task.cancelled():
            raise StoreUnavailableError(f"The database did not answer within {seconds:.3g} seconds.")
        return task.result()

    def _spawn(self, operation: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(operation)
        self._running.add(task)
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled():
            task.exception()  # Its caller may have left, and asyncio logs an exception that nobody asked for.


def _cancel_until_done(task: asyncio.Task[Any]) -> None:
    """A cancelled driver asks the server to stop and awaits its answer, which a hung server never gives."""
    if task.cancel():
        task.get_loop().call_later(_CANCEL_AGAIN_SECONDS, _cancel_until_done, task)
