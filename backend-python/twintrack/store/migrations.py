"""Brings a database's tables up to this release."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection
from sqlalchemy.exc import SQLAlchemyError

from twintrack.errors import ConfigError
from twintrack.store.tables import VERSION_TABLE
from twintrack.store.transactions import migration_engine, take_turn
from twintrack.store.urls import sqlite_file, unavailable

# Alembic keeps the running migration in module globals.
_one_at_a_time = threading.Lock()


def migrate(url: URL) -> None:
    config = Config()
    config.set_main_option("script_location", str(_scripts()).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    with migration_connection(url) as connection:
        _refuse_newer(connection, known)
        config.attributes["connection"] = connection
        with _one_at_a_time:
            command.upgrade(config, "head")


@contextmanager
def migration_connection(url: URL) -> Iterator[Connection]:
    """One transaction, for which a replica that starts at the same moment waits."""
    try:
        if file := sqlite_file(url):
            file.parent.mkdir(parents=True, exist_ok=True)
        with migration_engine(url).begin() as connection:
            take_turn(connection, "migrations")
            yield connection
    except (SQLAlchemyError, OSError, UnicodeError) as error:
        raise unavailable(url, error) from None


def _scripts() -> Path:
    in_wheel = Path(__file__).with_name("_migrations")
    return in_wheel if in_wheel.is_dir() else Path(__file__).resolve().parents[3] / "alembic"


def _refuse_newer(connection: Connection, known: set[str]) -> None:
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    if unknown := set(context.get_current_heads()) - known:
        raise ConfigError(
            f"The database is from a newer release of twintrack (revision {min(unknown)}); "
            "upgrade twintrack, or set TWINTRACK_DATABASE_URL to another database."
        )
