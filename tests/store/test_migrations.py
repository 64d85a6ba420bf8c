import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import inspect

from twintrack import Report, Usage
from twintrack.errors import ConfigError
from twintrack.store.call_log import CallLog
from twintrack.store.call_summary import summarize
from twintrack.store.database import Database
from twintrack.store.spaces import SpaceStore
from twintrack.store.tables import VERSION_TABLE, calls, metadata

ALEMBIC_INI = Path(__file__).parents[2] / "alembic.ini"
EVERY_TABLE = {*metadata.tables, VERSION_TABLE}

START_ON_CUE = """
import asyncio, sys
from twintrack.store.database import Database
database = Database(sys.argv[1])
print("ready", flush=True)
sys.stdin.read()
asyncio.run(database.start())
"""


async def test_migrations_give_exactly_the_declared_tables(database, engine):
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
    assert set(inspect(engine).get_table_names()) == EVERY_TABLE
    assert all(name.startswith("twintrack_") for name in EVERY_TABLE)


def test_processes_that_start_together_all_succeed(url, sql):
    command = [sys.executable, "-c", START_ON_CUE, url]
    replicas = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(3)]
    for replica in replicas:
        with replica.stdout:
            replica.stdout.readline()
    for replica in replicas:
        replica.stdin.close()
    assert [replica.wait(timeout=60) for replica in replicas] == [0, 0, 0]
    assert len(sql(f"SELECT * FROM {VERSION_TABLE}")) == 1


async def test_databases_that_start_together_in_one_process_all_succeed(url, engine, tmp_path):
    await asyncio.gather(*(Database(each).start() for each in (url, url, url, f"sqlite:///{tmp_path}/other.db")))
    assert set(inspect(engine).get_table_names()) == EVERY_TABLE


async def test_a_database_from_a_newer_release_is_refused(database, url, sql):
    sql(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(ConfigError, match=r"newer release .*9999"):
        await Database(url).start()


def test_alembic_works_from_the_checkout_and_leaves_an_apps_tables_alone(url, engine, sql, tmp_path):
    def alembic(*arguments):
        command = [sys.executable, "-m", "alembic", "-c", ALEMBIC_INI, *arguments]
        subprocess.run(command, cwd=tmp_path, env=os.environ | {"TWINTRACK_DATABASE_URL": url}, check=True)
        return set(inspect(engine).get_table_names())

    sql("CREATE TABLE alembic_version (version_num TEXT)")
    sql("INSERT INTO alembic_version VALUES ('of the app')")
    assert alembic("upgrade", "head") == alembic("check") == {*EVERY_TABLE, "alembic_version"}
    assert alembic("downgrade", "base") == {VERSION_TABLE, "alembic_version"}


async def test_a_database_of_the_first_release_opens_whole(url, engine, sql):
    dump = (Path(__file__).with_name("released") / f"0001.{engine.dialect.name}.sql").read_text("utf-8")
    for statement in filter(str.strip, dump.replace("BEGIN TRANSACTION;", "").replace("COMMIT;", "").split(";\n")):
        sql(statement)
    tables = [
        f"SELECT {', '.join(c.name for c in table.c if c is not calls.c.owner)} FROM {table}"
        for table in metadata.sorted_tables
    ]
    before = list(map(sql, tables))
    async with Database(url, timeout=60) as database:
        assert all(before) and list(map(sql, tables)) == before
        (travel,), (study,) = [await SpaceStore(database).all(owner) for owner in ("default", "ann")]
        assert ([agent.name for agent in travel.agents], travel.emoji, study.label) == (
            ["Guide", "Clerk"],
            "🚋",
            "学习",
        )
        async with CallLog(database, keep_text=False) as log:
            counts = {"attempts": 1, "usage": Usage(5, 2), "ms": 1}
            log.record(Report(task="title", model="m", track="text", reason=None, metadata={"owner": "ann"}, **counts))
        totals = [tuple(dict(each).values()) for each in (await summarize(database)).owners]
    assert totals == [(None, 2, 33, 21), ("ann", 1, 5, 2)]
