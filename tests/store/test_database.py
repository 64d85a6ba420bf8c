import asyncio
import sys
import traceback
from contextlib import AsyncExitStack, closing, suppress

import psycopg
import pytest

from tests.support.postgres import PASSWORD
from twintrack.errors import ConfigError
from twintrack.store.database import Database
from twintrack.store.errors import StoreUnavailableError
from twintrack.store.records import NewSpace
from twintrack.store.spaces import SpaceStore
from twintrack.store.urls import database_url


@pytest.mark.parametrize(
    "written",
    [
        "hunter2",
        "mysql://ann:hunter2@127.0.0.1/app",
        "postgresql://ann:hunter2@127.0.0.1:port/app",
        "postgresql://ann:my@hunter2@127.0.0.1/app",
        "sqlite://",
        "sqlite://app.db",
        "sqlite:///:memory:",
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(written):
    with pytest.raises(ConfigError) as raised:
        Database(written)
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


def test_a_missing_driver_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(ConfigError, match=r"twintrack\[postgres\]"):
        Database("postgresql://127.0.0.1/app")


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+asyncpg"])
async def test_other_spellings_of_postgresql_work(postgres, scheme):
    async with Database(postgres.new_database().replace("postgresql", scheme)) as database:
        assert await SpaceStore(database).all("ann") == []


async def test_the_default_is_a_file_in_the_users_data_folder(monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_data_path", lambda name: tmp_path / "new" / name)
    async with Database(None):
        assert (tmp_path / "new" / "twintrack" / "twintrack.db").is_file()


@pytest.mark.parametrize("path", ["notes.txt", "notes.txt/app.db", ""])
async def test_a_path_that_can_hold_no_database_is_unavailable(tmp_path, path):
    (tmp_path / "notes.txt").write_text("Not a database. " * 20)
    with pytest.raises(StoreUnavailableError):
        await Database(f"sqlite:///{tmp_path}/{path}").start()
    assert (tmp_path / "notes.txt").read_text() == "Not a database. " * 20


async def test_a_password_is_in_no_error(postgres):
    with pytest.raises(StoreUnavailableError, match="does not exist") as raised:
        await Database(postgres.url(database=PASSWORD)).start()
    assert PASSWORD not in "".join(traceback.format_exception(raised.value))


async def test_it_heals_after_an_outage_at_the_start_and_later(postgres):
    database = Database(postgres.new_database())
    store = SpaceStore(database)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(database.close)
        with postgres.down():
            for operation in (database.start(), store.all("ann")):
                with pytest.raises(StoreUnavailableError):
                    await operation
        space = await store.create("ann", NewSpace(label="Travel"))
        with postgres.down(), pytest.raises(StoreUnavailableError):
            await store.delete("ann", space.id)
        assert await store.all("ann") == [space]
        with postgres.down():
            pass  # A restart between two operations is not noticed at all.
        assert await store.all("ann") == [space]


class Relay:
    """Carries bytes to the server, unless it is told to hang."""

    def __init__(self, port):
        self.port = port
        self.flowing = asyncio.Event()
        self.flowing.set()

    async def __call__(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self.port)
        await asyncio.gather(self.carry(from_client, to_server), self.carry(from_server, to_client))

    async def carry(self, reader, writer):
        with closing(writer), suppress(ConnectionError):
            while data := await reader.read(65536):
                await self.flowing.wait()
                writer.write(data)


async def test_a_hung_server_fails_operations_and_leaks_no_connection(postgres):
    relay = Relay(postgres.port)
    async with await asyncio.start_server(relay, "127.0.0.1", 0) as server:
        url = postgres.new_database().replace(f":{postgres.port}/", f":{server.sockets[0].getsockname()[1]}/")
        async with Database(url, timeout=2) as database:
            store = SpaceStore(database)
            await asyncio.gather(*(store.all("ann") for _ in range(5)))
            relay.flowing.clear()
            outcomes = await asyncio.gather(*(store.all("ann") for _ in range(30)), return_exceptions=True)
            assert {type(outcome) for outcome in outcomes} == {StoreUnavailableError}
            await asyncio.wait_for(database.close(), 30)
            assert not database._running
            relay.flowing.set()
            assert await store.all("ann") == []


async def test_a_caller_that_leaves_does_not_break_its_write(store, database):
    create = asyncio.create_task(store.create("ann", NewSpace(label="Travel", agents=["Guide"])))
    await asyncio.sleep(0)
    create.cancel()
    await database.close()
    assert [len(space.agents) for space in await store.all("ann")] == [1]


@pytest.mark.parametrize(
    ("query", "mode"),
    [
        ("ssl=require", "require"),
        ("ssl=true&prepared_statement_cache_size=0", "require"),
        ("sslmode=prefer&schema=public", "prefer"),
    ],
)
def test_an_app_s_own_driver_and_its_options_are_translated(query, mode):
    url = database_url(f"postgresql+asyncpg://me@db/app?{query}")
    assert url.query["sslmode"] == mode
    assert psycopg.conninfo.make_conninfo(**url.query)  # It raises for an option that libpq does not know.


def test_prisma_s_schema_becomes_the_search_path():
    assert database_url("postgresql://me@db/app?schema=chat").query["options"] == '-c search_path="chat"'
