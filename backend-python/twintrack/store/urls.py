"""Database URLs as users write them. No message here repeats one, since it may hold a password."""

import importlib.util
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import platformdirs
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from twintrack.errors import ConfigError
from twintrack.store.errors import StoreUnavailableError

_FORMS = "write sqlite:///path/to/file.db or postgresql://user:password@host/database"
_POSTGRES_DEFAULTS = {
    "connect_timeout": "3",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "10",
    "application_name": "twintrack",
}
_RENAMED = {"ssl": "sslmode", "timeout": "connect_timeout"}
_SSL_MODES = {"true": "require", "1": "require", "false": "disable", "0": "disable"}
# These tune asyncpg, SQLAlchemy's wrapper of it, or Prisma. None of them says where the data is.
_OTHER_DRIVERS_OPTIONS = {
    *("prepared_statement_cache_size", "statement_cache_size", "max_cached_statement_lifetime", "command_timeout"),
    *("max_cacheable_statement_size", "async_fallback", "pgbouncer", "connection_limit", "pool_timeout"),
}


def database_url(written: str | None) -> URL:
    """The URL with a driver that we ship, whichever the user's own app names in it."""
    if not written:
        return sqlite_url(platformdirs.user_data_path("twintrack") / "twintrack.db")
    try:
        url = make_url(written.strip())
    except (ArgumentError, ValueError):
        raise ConfigError(f"The database URL cannot be read; {_FORMS}.") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return _postgres_url(url)
    if url.get_backend_name() != "sqlite":
        raise ConfigError(f"The database must be SQLite or PostgreSQL; {_FORMS}.")
    if url.host or url.username or not url.database or url.database == ":memory:":
        raise ConfigError("A SQLite URL must name a file: sqlite:///relative.db, or sqlite:////absolute/path.db.")
    return sqlite_url(Path(url.database))


def sqlite_url(file: Path) -> URL:
    try:
        return URL.create("sqlite", database=str(file.expanduser().resolve()))
    except (ValueError, RuntimeError):
        raise ConfigError(f"{str(file)!r} cannot be the path of a SQLite file.") from None


def sqlite_file(url: URL) -> Path | None:
    return Path(url.database) if url.get_backend_name() == "sqlite" and url.database else None


def _postgres_url(url: URL) -> URL:
    # The rest of such a password would be looked up as a host, and then be shown in the error.
    if "@" in f"{url.host}{url.database}":
        raise ConfigError("The database URL has more than one @; write an @ in the password as %40.")
    if importlib.util.find_spec("psycopg") is None:
        raise ConfigError("PostgreSQL needs a driver; install it with: pip install 'twintrack[postgres]'.")
    query = {**_POSTGRES_DEFAULTS, **_for_libpq(url.query), "client_encoding": "utf8"}
    return url.set(drivername="postgresql+psycopg", query=query)


def _for_libpq(query: Mapping[str, Any]) -> dict[str, Any]:
    """An app's URL may hold the options of its own driver, which ours would refuse."""
    kept = {_RENAMED.get(name, name): value for name, value in query.items() if name not in _OTHER_DRIVERS_OPTIONS}
    if (schema := kept.pop("schema", "public")) != "public":  # Prisma's.
        if not re.fullmatch(r"[\w$-]+", str(schema)):
            raise ConfigError("The schema in the database URL must be one plain name.")
        kept["options"] = f'{kept.get("options", "")} -c search_path="{schema}"'.strip()
    if "sslmode" in kept:
        mode = str(query.get("sslmode", kept["sslmode"])).lower()
        kept["sslmode"] = _SSL_MODES.get(mode, mode.replace("_", "-"))
    return kept


def unavailable(url: URL, error: BaseException) -> StoreUnavailableError:
    """Says why in the driver's first line, without the statement, its values or the password."""
    cause = getattr(error, "orig", None) or error
    reason = str(cause).strip().partition("\n")[0] or type(cause).__name__
    for password in filter(None, (url.password, *url.normalized_query.get("password", ()))):
        reason = reason.replace(password, "***")
    return StoreUnavailableError(f"The database is unavailable: {' '.join(reason.split()).rstrip('.')}.")
