"""The store's errors. Database drivers' exceptions are always converted to these."""

from twintrack.errors import TwintrackError


class NotFoundError(TwintrackError):
    """The owner has no such record, whether another owner has it or not."""

    code = "not_found"


class ConflictError(TwintrackError):
    """The write clashes with what is stored: the label is taken, or the owner has no room left."""

    code = "conflict"


class StoreUnavailableError(TwintrackError):
    """The database is down, hung or refuses us. A write that fails this way may or may not have been stored."""

    code = "database_unavailable"


class QueryError(TwintrackError):
    """The model's fault: its SQL was wrong, slow or a write. The message can be quoted back to it."""

    code = "bad_query"
