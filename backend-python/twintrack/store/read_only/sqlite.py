"""A SQLite file, opened read-only."""

import sqlite3
import time
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from twintrack.store.errors import QueryError
from twintrack.store.read_only import ONLY_SELECT, Rows, too_slow

_LARGEST_VALUE_BYTES = 16 * 2**20
_STEPS_BETWEEN_CLOCK_CHECKS = 100
_TABLES = r"""
    SELECT name, sql FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name
"""
# These pragmas only read, whatever their argument. Full-text search asks for data_version by itself.
_DESCRIBING_PRAGMAS = frozenset(
    {
        "data_version",
        "foreign_key_list",
        "index_info",
        "index_list",
        "index_xinfo",
        "table_info",
        "table_list",
        "table_xinfo",
    }
)


@dataclass(frozen=True)
class SqliteReader:
    file: Path
    timeout: float

    def tables(self) -> dict[str, str]:
        return {row[0]: row[1] for row in self.rows(_TABLES, None)}

    def rows(self, query: str, most: int | None) -> Rows:
        try:
            with closing(sqlite3.connect(f"{self.file.as_uri()}?mode=ro", uri=True)) as connection:
                self._guard(connection)
                cursor = connection.execute(query)  # It refuses a second statement.
                if cursor.description is None:
                    raise QueryError(ONLY_SELECT)
                yield from islice(cursor, most)
        except sqlite3.Error as error:
            raise self._explained(error) from None

    def _guard(self, connection: sqlite3.Connection) -> None:
        connection.text_factory = lambda raw: raw.decode(errors="replace")
        connection.execute("PRAGMA query_only = ON")  # The mode covers the file; this covers temporary tables too.
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LARGEST_VALUE_BYTES)
        connection.set_authorizer(_authorize)
        end = time.monotonic() + self.timeout
        connection.set_progress_handler(lambda: time.monotonic() > end, _STEPS_BETWEEN_CLOCK_CHECKS)

    def _explained(self, error: sqlite3.Error) -> QueryError:
        code = getattr(error, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_INTERRUPT:
            return too_slow(self.timeout)
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_AUTH):
            return QueryError(ONLY_SELECT)
        return QueryError(f"SQLite says: {' '.join(str(error).split())}")


def _authorize(action: int, subject: str | None, *_: str | None) -> int:
    """Denies what the read-only mode lets through. VACUUM INTO attaches its target, so it is denied too."""
    sets_pragma = action == sqlite3.SQLITE_PRAGMA and (subject or "").lower() not in _DESCRIBING_PRAGMAS
    return sqlite3.SQLITE_DENY if sets_pragma or action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK
