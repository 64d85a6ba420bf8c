"""Long parses run in threads, where they hold up no other request."""

import asyncio
from bisect import bisect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from twintrack.forking import after_fork

T = TypeVar("T")

_LONGEST_INLINE = 2000  # A shorter parse costs less than the hop to a thread.
_SIZE_CLASSES = (20_000, 200_000, 1_000_000)


class _Threads:
    """One for each size of text. A parse waits only behind its like, and many cannot starve the event loop."""

    def __init__(self) -> None:
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self._by_size = [ThreadPoolExecutor(1, "twintrack-parse") for _ in range(len(_SIZE_CLASSES) + 1)]

    def for_length(self, length: int) -> ThreadPoolExecutor:
        return self._by_size[bisect(_SIZE_CLASSES, length)]


_threads = _Threads()


def is_short(length: int) -> bool:
    return length < _LONGEST_INLINE


async def off_loop(length: int, parse: Callable[[], T]) -> T:
    if is_short(length):
        return parse()
    return await asyncio.get_running_loop().run_in_executor(_threads.for_length(length), parse)
