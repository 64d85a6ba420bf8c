"""The calls, blocking. They are safe from any thread, and from a notebook whose own event loop is running."""

import asyncio
import threading
from collections.abc import Callable

from twintrack.client import Client, Method, P, R, default_client, described_as
from twintrack.forking import after_fork

__all__ = [
    "choose_agent",
    "generate",
    "generate_daily_tip",
    "generate_title",
    "generate_title_and_space",
    "generate_title_space_and_agent",
    "related_questions",
    "run_agent",
    "run_tool",
]


class _Background:
    """One long-lived event loop, which keeps connections open between calls."""

    def __init__(self) -> None:
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self._starting = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None

    def loop(self) -> asyncio.AbstractEventLoop:
        with self._starting:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, name="twintrack", daemon=True).start()
            return self._loop


_background = _Background()


def _blocking(method: Method[P, R]) -> Callable[P, R]:
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        work = method(default_client(), *args, **kwargs)
        if threading.current_thread().name == "twintrack":
            work.close()
            raise RuntimeError("A blocking call cannot be made from within another; await the async one here.")
        future = asyncio.run_coroutine_threadsafe(work, _background.loop())
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C, this closes the provider's connection.

    return described_as(method, call)


generate_title = _blocking(Client.generate_title)
generate_title_and_space = _blocking(Client.generate_title_and_space)
generate_title_space_and_agent = _blocking(Client.generate_title_space_and_agent)
choose_agent = _blocking(Client.choose_agent)
related_questions = _blocking(Client.related_questions)
generate_daily_tip = _blocking(Client.generate_daily_tip)
generate = _blocking(Client.generate)
run_agent = _blocking(Client.run_agent)
run_tool = _blocking(Client.run_tool)
