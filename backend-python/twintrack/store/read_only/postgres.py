"""A PostgreSQL database, in a read-only transaction that is never committed."""

import math
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg import errors
from sqlalchemy import URL

from twintrack.errors import ConfigError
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
# What the role can do beside reading, itself or as any role that it can become. A read-only transaction is no guard
# against these: a SELECT can call functions that read the server's files, or end the sessions of its own role.
_POWERS = """
    WITH own AS (SELECT * FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER'))
    SELECT 'is a superuser' FROM own WHERE rolsuper
    UNION ALL SELECT 'can create roles or databases, or replicate' FROM own
        WHERE rolcreaterole OR rolcreatedb OR rolreplication
    UNION ALL SELECT 'is a member of ' || rolname FROM own
        WHERE rolname ~ '^pg_' AND rolname !~ '^pg_(read_all_|monitor|stat_scan_tables|database_owner)'
    UNION ALL SELECT 'can write to ' || t.oid::regclass FROM own, pg_class t JOIN pg_namespace s ON s.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'v', 'f') AND nspname !~ '^(pg_|information_schema$)' AND (
            has_table_privilege(own.oid, t.oid, 'DELETE, TRUNCATE')
            OR has_any_column_privilege(own.oid, t.oid, 'INSERT, UPDATE'))
    UNION ALL SELECT 'owns a database, a table or another object' FROM own JOIN pg_shdepend ON refobjid = own.oid
        WHERE deptype = 'o'
    UNION ALL SELECT 'can call ' || proname FROM own, pg_proc f
        WHERE proname ~ '^(pg_read_(binary_)?file|pg_ls_dir|lo_(im|ex)port|pg_reload_conf|dblink_connect_u)$'
            AND has_function_privilege(own.oid, f.oid, 'EXECUTE')
    LIMIT 1
"""
_CREATE_A_READER = """Create one that can only read, and put it in the URL:
  CREATE ROLE asker LOGIN PASSWORD '...';
  GRANT USAGE ON SCHEMA public TO asker;
  GRANT SELECT ON ALL TABLES IN SCHEMA public TO asker;"""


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
        if power := connection.execute(_POWERS).fetchone():
            raise ConfigError(f"A model's queries must not run as this role, which {power[0]}. {_CREATE_A_READER}")

    def _explained(self, error: psycopg.Error) -> QueryError:
        if isinstance(error, errors.QueryCanceled):
            return too_slow(self.timeout)
        parts = [f"PostgreSQL says: {error.diag.message_primary or error}.", error.diag.message_hint or ""]
        if isinstance(error, errors.SyntaxError | errors.ReadOnlySqlTransaction | errors.FeatureNotSupported):
            parts.append(ONLY_SELECT)
        return QueryError(" ".join(" ".join(parts).split()))
