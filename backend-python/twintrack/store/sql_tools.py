"""Read-only tools with which an agent answers questions from a SQLite or PostgreSQL database."""

import json
import math
from collections.abc import Callable
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any

from twintrack.errors import ConfigError
from twintrack.store.errors import QueryError
from twintrack.store.read_only import Reader, Rows
from twintrack.store.read_only.sqlite import SqliteReader
from twintrack.store.records import UNSTORABLE
from twintrack.store.urls import database_url, sqlite_file, sqlite_url

MOST_ROWS = 100
LONGEST_RESULT = 3_500
_LONGEST_VALUE = 1_000


def sql_tools(url: str, *, timeout: float = 10) -> list[Callable[..., str]]:
    """`url` may also be a SQLite file's path. A query is stopped after `timeout` seconds."""
    reader = _reader(url, timeout)
    try:
        reader.tables()  # Fail before any model is asked: only the user can fix an unreadable database.
    except QueryError as error:
        raise ConfigError(f"The database cannot be read. {error}") from None

    def sql_db_list_tables() -> str:
        """List the names of the database's tables."""
        return ", ".join(reader.tables()) or "The database has no tables."

    def sql_db_schema(table_names: str) -> str:
        """Show the columns and keys of tables. `table_names` is one name, or several with commas between them."""
        tables = reader.tables()
        names = [table_names] if table_names in tables else table_names.strip(", ").split(",")
        return "\n".join(_definition(name.strip(), tables) for name in names)

    def sql_db_query(query: str) -> str:
        """Run one read-only SQL SELECT statement and give its rows as JSON."""
        if UNSTORABLE.search(query):
            raise QueryError("The query holds a NUL or a lone surrogate; send it without.")
        with closing(reader.rows(query, MOST_ROWS + 1)) as rows:
            return _as_json(rows)

    return [sql_db_list_tables, sql_db_schema, sql_db_query]


def _reader(written: str, timeout: float) -> Reader:
    url = database_url(written) if "://" in written else sqlite_url(Path(written))
    if file := sqlite_file(url):
        if not file.is_file():
            # With an = or an @, it is more likely a mistyped connection string, password and all.
            where = "that path" if {"=", "@"} & set(written) else file
            raise ConfigError(f"There is no SQLite file at {where}.")
        return SqliteReader(file, timeout)
    from twintrack.store.read_only.postgres import PostgresReader  # Its driver is an extra.

    return PostgresReader(url, timeout)


def _definition(name: str, tables: dict[str, str]) -> str:
    alike = (definition for known, definition in tables.items() if _plain_name(known) == _plain_name(name))
    if definition := tables.get(name) or next(alike, None):
        return definition
    raise QueryError(f"There is no table named {name!r}. The tables are: {', '.join(tables)}.")


def _plain_name(name: str) -> str:
    return name.replace('"', "").strip("'`[]").casefold().removeprefix("public.")


def _as_json(rows: Rows) -> str:
    shown: list[str] = []
    room = LONGEST_RESULT
    for row in rows:
        text = json.dumps([_json_value(value) for value in row], ensure_ascii=False, default=str)
        room -= len(text) + len(", ")
        if room < 0 and not shown:
            return f"[{text[:LONGEST_RESULT]}… (shortened inside the first row; select fewer columns)"
        if room < 0 or len(shown) == MOST_ROWS:
            return f"[{', '.join(shown)}] (shortened to the first {len(shown)} rows; aggregate, filter or use LIMIT)"
        shown.append(text)
    return f"[{', '.join(shown)}]"


def _json_value(value: Any) -> Any:
    if isinstance(value, bytes):
        return f"<{len(value)} bytes>"
    if isinstance(value, str) and len(value) > _LONGEST_VALUE:
        return f"{value[:_LONGEST_VALUE]}… (shortened from {len(value)} characters)"
    if isinstance(value, float | Decimal) and not math.isfinite(value):
        return str(value)
    if isinstance(value, Decimal):
        return _exact_number(value)
    return value


def _exact_number(value: Decimal) -> int | float | str:
    """A number where JSON's readers would keep every digit, else text."""
    if value == int(value):
        return int(value)
    return float(value) if Decimal(str(float(value))) == value else str(value)
