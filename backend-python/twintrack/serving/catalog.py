"""The tasks on offer: the built-in ones, and those that the operator names."""

import inspect
import os
import pkgutil
import sys
from collections.abc import Iterable, Iterator
from functools import cache

from twintrack import tasks
from twintrack.errors import ConfigError, InputError
from twintrack.serving.served import ServedTask, TaskFunction

# Where Qurio's frontend expects another route than the task's name.
_ROUTES = {"title_space": "title-and-space", "agent": "agent-for-auto"}
_OTHER_NAMES = {route.replace("-", "_"): name for name, route in _ROUTES.items()} | {
    "route": "title_space_agent",
    "questions": "related_questions",
    "starters": "starter_questions",
    "tip": "daily_tip",
}
_OTHER_ROUTES = {"custom", "health", "parse", "ready", "spaces", "stream_chat", "tasks"}
_MAKERS: tuple[TaskFunction, ...] = (tasks.about_chat, tasks.custom)  # They make tasks, and are none themselves.

_served = cache(ServedTask)


class Catalog:
    def __init__(self, own: Iterable[str | TaskFunction] = ()) -> None:
        """Each of `own` is a function, or `module:function`. They come from the operator, never from a request."""
        built_in = (each for each in vars(tasks).values() if inspect.isfunction(each) and each not in _MAKERS)
        self._functions: dict[str, TaskFunction] = {each.__name__: each for each in built_in}
        for task in map(loaded, own):
            name = _own_name(task.name)
            if name in _OTHER_ROUTES or self._functions.setdefault(name, task.function) is not task.function:
                raise ConfigError(f"The task {task.name} has the name of another task or route; rename its function.")

    def __iter__(self) -> Iterator[ServedTask]:
        return map(_served, self._functions.values())

    def named(self, name: str) -> ServedTask:
        """By its own name, its route's or its command's."""
        if function := self._functions.get(_own_name(name)):
            return _served(function)
        raise InputError(f"There is no task named {name[:60]!r}; choose one of {', '.join(self._functions)}.")


def loaded(source: str | TaskFunction) -> ServedTask:
    if not isinstance(source, str):
        return _served(source)
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # As for uvicorn, the module may be a file in the current folder.
    try:
        function = pkgutil.resolve_name(source)
    except Exception as error:  # A module's own code may raise anything.
        raise ConfigError(f"The task {source} cannot be imported as module:function: {error!r}.") from error
    return ServedTask(function)


def route_of(task: ServedTask) -> str:
    return _ROUTES.get(task.name, task.name.replace("_", "-"))


def _own_name(given: str) -> str:
    name = given.strip().lower().replace("-", "_")
    return _OTHER_NAMES.get(name, name)
