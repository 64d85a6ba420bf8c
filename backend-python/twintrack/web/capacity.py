"""How much one process takes on at once: calls, connections, and bytes."""

import sys
from contextlib import suppress

from twintrack.web.replies import RefusedError

MOST_BYTES_IN_FLIGHT = 256 << 20

_FREE_BYTES = 400_000  # Of each request, these are not counted, so a small one is never refused for memory.
_MOST_CONNECTIONS = 4096
_FILES_FOR_THE_REST = 128  # Idle connections to the provider, the database, logs and libraries.
_FILES_WANTED = 65_536


def raise_file_limit() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        for wanted in (10_240, _FILES_WANTED):  # macOS allows the first.
            with suppress(ValueError, OSError):
                if soft != resource.RLIM_INFINITY and soft < wanted:
                    most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
                    resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


def most_calls(wanted: int) -> int:
    """Three files a call: the client's socket, the provider's, and one for answering another client with 503."""
    return max(1, min(wanted, _spare_files() // 3))


def most_connections(calls: int) -> int:
    return max(2, min(max(_MOST_CONNECTIONS, 2 * calls), _spare_files() - calls))


def _spare_files() -> int:
    if sys.platform == "win32":
        return _FILES_WANTED
    import resource

    soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return (_FILES_WANTED if soft == resource.RLIM_INFINITY else soft) - _FILES_FOR_THE_REST


class Memory:
    """The bytes that the requests in flight are reckoned to hold."""

    def __init__(self) -> None:
        self.used = 0


class Share:
    """One request's part of them. It is given back at the end of the `with` block."""

    def __init__(self, memory: Memory) -> None:
        self._memory, self._asked, self._held = memory, 0, 0

    def __enter__(self) -> "Share":
        return self

    def __exit__(self, *_: object) -> None:
        self._memory.used -= self._held

    def take(self, count: int) -> None:
        self._asked += count
        more = min(max(0, self._asked - _FREE_BYTES), MOST_BYTES_IN_FLIGHT) - self._held
        if self._memory.used + more > MOST_BYTES_IN_FLIGHT:
            raise RefusedError(503, "busy", "Too many large requests are in flight; try again in a moment.")
        self._memory.used, self._held = self._memory.used + more, self._held + more
