"""The calls, blocking. They are safe from any thread, and from a notebook whose own event loop is running."""

import asyncio
import contextvars
import functools
import inspect
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, AbstractContextManager, contextmanager
from typing import Any, Concatenate

from twintrack.base_client import BaseClient
from twintrack.client import Client as AsyncClient
from twintrack.client import Keyed, Method, P, R, default_client, described_as
from twintrack.events import TaskEvent
from twintrack.forking import after_fork
from twintrack.generation.batch import Batch, Outcome
from twintrack.generation.report import Observer, Report
from twintrack.result import S
from twintrack.task import T, Task

__all__ = [
    "Client",
    "choose_agent",
    "describe_chat",
    "extract",
    "generate",
    "generate_daily_tip",
    "generate_tags",
    "generate_title",
    "generate_title_and_space",
    "generate_title_space_and_agent",
    "related_questions",
    "run_agent",
    "run_tool",
    "starter_questions",
]

_THREAD = "twintrack-sync"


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
                threading.Thread(target=self._loop.run_forever, name=_THREAD, daemon=True).start()
            return self._loop


_background = _Background()


def _wait_for(work: Coroutine[Any, Any, R]) -> R:
    if threading.current_thread().name.startswith(_THREAD):
        work.close()
        raise RuntimeError("A blocking call cannot be made from within another; await the async one here.")
    future = asyncio.run_coroutine_threadsafe(work, _background.loop())
    try:
        return future.result()
    finally:
        future.cancel()  # After Ctrl-C, this closes the provider's connection.


@contextmanager
def _iterating(block: AbstractAsyncContextManager[AsyncIterator[R]]) -> Iterator[Iterator[R]]:
    """An async block around an async iterator, as a plain one. Neither may yield None."""

    async def next_of(items: AsyncIterator[R]) -> R | None:
        return await anext(items, None)

    items = _wait_for(block.__aenter__())
    try:
        yield iter(lambda: _wait_for(next_of(items)), None)
    finally:
        _wait_for(block.__aexit__(None, None, None))


def _method(method: Method[P, R]) -> Callable[Concatenate["Client", P], R]:
    @functools.wraps(method, updated=())  # Without the mark that makes frameworks await it.
    def call(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return _wait_for(method(self._async, *args, **kwargs))

    return call


class Client(BaseClient):
    """`twintrack.Client`, blocking. It can be shared between threads, and needs no closing."""

    @property
    def _async(self) -> AsyncClient:
        twin = object.__new__(AsyncClient)
        vars(twin).update(vars(self))
        return twin

    def _observer(self, observer: Observer) -> Observer:
        """All blocking clients share one event loop, which an observer must not hold up. Its calls take turns."""
        turns = threading.Lock()

        async def in_a_thread(report: Report) -> None:
            def observe() -> object:
                with turns:
                    return observer(report)

            thread = ThreadPoolExecutor(1, _THREAD)
            observed = thread.submit(contextvars.copy_context().run, observe)
            thread.shutdown(wait=False)
            if inspect.isawaitable(pending := await asyncio.wrap_future(observed)):
                await pending

        return in_a_thread

    def stream(
        self, task: Task[T, S], *, deadline: float | None = None, fallback: bool = True
    ) -> AbstractContextManager[Iterator[TaskEvent[T, S]]]:
        """A task's events, ending in a `DoneEvent`. Leaving the block closes the provider's connection."""
        return _iterating(self._async.stream(task, deadline=deadline, fallback=fallback))

    def map(
        self, tasks: Iterable[Keyed[T, S]], *, deadline: float | None = None, max_pause: float = 900
    ) -> Generator[Outcome[T, S], None, None]:
        """Run many tasks at the provider's limit, and yield an `Outcome` for each as it ends.

        The arguments are those of `twintrack.Client.map`. The tasks are read in the caller's thread.
        """
        batch, items = Batch(self._chat, deadline, max_pause), iter(tasks)
        try:
            while True:
                with batch.reading():
                    while batch.wants_more:
                        batch.add(next(items))
                if not batch.goes_on():
                    return
                yield from _wait_for(batch.step())
        finally:
            # Not waited for: a generator that was dropped is closed in any thread, or as the interpreter exits.
            asyncio.run_coroutine_threadsafe(batch.aclose(), _background.loop())

    run = _method(AsyncClient.run)
    describe_chat = _method(AsyncClient.describe_chat)
    generate_title = _method(AsyncClient.generate_title)
    generate_title_and_space = _method(AsyncClient.generate_title_and_space)
    generate_title_space_and_agent = _method(AsyncClient.generate_title_space_and_agent)
    choose_agent = _method(AsyncClient.choose_agent)
    related_questions = _method(AsyncClient.related_questions)
    generate_tags = _method(AsyncClient.generate_tags)
    starter_questions = _method(AsyncClient.starter_questions)
    generate_daily_tip = _method(AsyncClient.generate_daily_tip)
    generate = _method(AsyncClient.generate)
    extract = _method(AsyncClient.extract)
    run_agent = _method(AsyncClient.run_agent)
    run_tool = _method(AsyncClient.run_tool)


def _function(method: Method[P, R]) -> Callable[P, R]:
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        return _wait_for(method(default_client(), *args, **kwargs))

    return described_as(method, call)


describe_chat = _function(AsyncClient.describe_chat)
generate_title = _function(AsyncClient.generate_title)
generate_title_and_space = _function(AsyncClient.generate_title_and_space)
generate_title_space_and_agent = _function(AsyncClient.generate_title_space_and_agent)
choose_agent = _function(AsyncClient.choose_agent)
related_questions = _function(AsyncClient.related_questions)
generate_tags = _function(AsyncClient.generate_tags)
starter_questions = _function(AsyncClient.starter_questions)
generate_daily_tip = _function(AsyncClient.generate_daily_tip)
generate = _function(AsyncClient.generate)
extract = _function(AsyncClient.extract)
run_agent = _function(AsyncClient.run_agent)
run_tool = _function(AsyncClient.run_tool)
