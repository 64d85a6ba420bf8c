"""Runs a model's SQL so that the database itself refuses any write. Each query has a connection of its own."""

from collections.abc import Generator, Sequence
from typing import Any, Protocol

from twintrack.store.errors import QueryError

Rows = Generator[Sequence[Any], None, None]

ONLY_SELECT = "The database is read-only: send one SELECT statement."


class Reader(Protocol):
    def tables(self) -> dict[str, str]:
        """The name of each table and view, with the SQL that defines it."""

    def rows(self, query: str, most: int) -> Rows:
        """The first rows of the result, or QueryError."""


def too_slow(seconds: float) -> QueryError:
    return QueryError(f"The query was stopped after {seconds:g} seconds; send one that does less work.")
