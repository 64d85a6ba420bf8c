"""A PostgreSQL database, in a read-only transaction that is never committed."""

import math
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg import errors
from sqlalchemy import URL

from twintrack.store.errors import QueryError
from twintrack.store.read_only import ONLY_SELECT, Rows, too_slow
from twintrack.store.urls import unavailable

_MOST_TABLES = 100_000
# A name comes out as a query must write it: quoted, and with its schema, where it needs them.
_TABLES = """
    SELECT t.oid::regclass::text, array(
        SELECT concat(quote_ident(attname), ' ', format_type(atttypid, atttypmod),
            CASE WHEN attnotnull THEN ' NOT NULL' END)
        FROM pg_attribute WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum
    ) || array(
        SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = t.oid AND contype <> 'n' ORDER BY oid
    )
    FROM pg_class t JOIN pg_namespace s ON s.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND nspname !~ '^(pg_|information_schema$)'
        AND has_schema_privilege(s.oid, 'USAGE') AND has_any_column_privilege(t.oid, 'SELECT')
    ORDER BY 1
"""
# A superuser's SELECT can read the server's files and end its sessions, so it runs as a role that only reads. That
# role keeps the user's search path, and gets an error where row security would silently hide rows from it.
_DROP_PRIVILEGES = """
    SELECT
        set_config('search_path', (SELECT string_agg(quote_ident(s), ',') FROM unnest(current_schemas(false)) s), true),
        set_config('row_security', 'off', true),
        set_config('role', rolname, true)
    FROM pg_roles WHERE rolname = 'pg_read_all_data' AND current_setting('is_superuser')::boolean
"""


@dataclass(frozen=True)
class PostgresReader:
    url: URL
    timeout: float

    def tables(self) -> dict[str, str]:
        return {name: f"CREATE TABLE {name} ({', '.join(parts)})" for name, parts in self.rows(_TABLES, _MOST_TABLES)}

    def rows(self, query: str, most: int) -> Rows:
        with closing(self._connect()) as connection:
            try:
                self._guard(connection)
                # The server declares a cursor only for one query: not for COPY, DO, SET, COMMIT or two statements.
                with connection.cursor("twintrack") as cursor:
                    # A single fetch, so that its timeout starts before the query could change the setting.
                    rows = cursor.execute(query.encode()).fetchmany(most)
            except psycopg.Error as error:
                raise self._explained(error) from None
        yield from rows

    def _connect(self) -> psycopg.Connection[Any]:
        arguments, keywords = self.url.get_dialect()().create_connect_args(self.url)
        try:
            return psycopg.connect(*arguments, **keywords)
        except (psycopg.Error, UnicodeError) as error:
            raise unavailable(self.url, error) from None

    def _guard(self, connection: psycopg.Connection[Any]) -> None:
        connection.read_only = True
        connection.execute("SELECT set_config('statement_timeout', %s, true)", [str(math.ceil(self.timeout * 1000))])
        connection.execute(_DROP_PRIVILEGES)

    def _explained(self, error: psycopg.Error) -> QueryError:
        if isinstance(error, errors.QueryCanceled):
            return too_slow(self.timeout)
        parts = [f"PostgreSQL says: {error.diag.message_primary or error}.", error.diag.message_hint or ""]
        if isinstance(error, errors.SyntaxError | errors.ReadOnlySqlTransaction | errors.FeatureNotSupported):
            parts.append(ONLY_SELECT)
        return QueryError(" ".join(" ".join(parts).split()))
