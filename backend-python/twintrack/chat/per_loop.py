"""One of something for each event loop: an HTTP client works only on the loop that opened its connections."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class PerLoop(Generic[T]):
    def __init__(self, create: Callable[[], T], close: Callable[[T], Awaitable[None]]) -> None:
        self._create, self._close = create, close
        self._kept: dict[asyncio.AbstractEventLoop, tuple[T, AsyncGenerator[None, None]]] = {}

    async def get(self) -> T:
        loop = asyncio.get_running_loop()
        if loop not in self._kept:
            for closed in [other for other in list(self._kept) if other.is_closed()]:
                self._kept.pop(closed, None)
            value = self._create()
            keeper = self._keep(value)
            self._kept[loop] = (value, keeper)
            await anext(keeper)
        return self._kept[loop][0]

    async def _keep(self, value: T) -> AsyncGenerator[None, None]:
        """A loop closes its suspended generators as it shuts down, and asyncio has no other hook for that moment."""
        try:
            yield
        finally:
            self._kept.pop(asyncio.get_running_loop(), None)
            await self._close(value)
