"""The module-level calls, on a client that follows the environment."""

import functools
import inspect
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

from twintrack import settings
from twintrack.client import Client

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])
Method = Callable[Concatenate[Client, P], Coroutine[Any, Any, R]]


def default_client() -> Client:
    return _client_for(settings.fingerprint())


@functools.lru_cache(maxsize=1)
def _client_for(fingerprint: tuple[Any, ...]) -> Client:
    return Client()


def described_as(method: Callable[..., Any], function: F) -> F:
    """Give a function the method's name, docstring and signature, without `self`."""
    signature = inspect.signature(method)
    function.__name__ = function.__qualname__ = method.__name__
    function.__doc__ = method.__doc__
    function.__dict__["__signature__"] = inspect.Signature(list(signature.parameters.values())[1:])
    return function


def _on_default_client(method: Method[P, R]) -> Callable[P, Coroutine[Any, Any, R]]:
    async def call(*args: P.args, **kwargs: P.kwargs) -> R:
        return await method(default_client(), *args, **kwargs)

    return described_as(method, call)


generate_title = _on_default_client(Client.generate_title)
generate_title_and_space = _on_default_client(Client.generate_title_and_space)
generate_title_space_and_agent = _on_default_client(Client.generate_title_space_and_agent)
choose_agent = _on_default_client(Client.choose_agent)
related_questions = _on_default_client(Client.related_questions)
generate_daily_tip = _on_default_client(Client.generate_daily_tip)
generate = _on_default_client(Client.generate)
run_agent = _on_default_client(Client.run_agent)
run_tool = _on_default_client(Client.run_tool)
