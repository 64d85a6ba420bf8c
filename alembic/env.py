"""Runs migrations on the connection that twintrack hands over or, from the command line, on the configured database."""

from typing import Any

from alembic import context
from alembic.util import CommandError

from twintrack import settings
from twintrack.errors import TwintrackError
from twintrack.store.migrations import migration_connection
from twintrack.store.tables import PREFIX, VERSION_TABLE, metadata
from twintrack.store.urls import database_url


def is_ours(name: str | None, kind: str, _: object) -> bool:
    """Else `--autogenerate` would drop the tables of an app that shares the database."""
    return kind != "table" or (name or "").startswith(PREFIX)


def run(**target: Any) -> None:
    context.configure(
        target_metadata=metadata, version_table=VERSION_TABLE, include_name=is_ours, render_as_batch=True, **target
    )
    with context.begin_transaction():
        context.run_migrations()


def run_from_command_line() -> None:
    try:
        url = database_url(settings.load().database())
        if context.is_offline_mode():
            run(url=url, literal_binds=True)
        else:
            with migration_connection(url) as connection:
                run(connection=connection)
    except TwintrackError as error:
        raise CommandError(str(error)) from None


if "connection" in context.config.attributes:
    run(connection=context.config.attributes["connection"])
else:
    run_from_command_line()
