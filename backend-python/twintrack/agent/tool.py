"""A typed function as a tool."""

import asyncio
import contextvars
import inspect
import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future
from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, Field, PydanticUserError, create_model

from twintrack.errors import InputError
from twintrack.parsing.fitting.schemas import compiled


class Tool:
    """Its name, description and `parameters` (a JSON Schema) come from the function. It also works as a decorator."""

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        description: str | None = None,
        timeout: float = 30,
    ) -> None:
        """Make a tool of a function.

        Args:
            function: Plain or async, with a type hint for each parameter.
            name: By default, the function's.
            description: By default, its docstring.
            timeout: Seconds. A sync function that takes longer keeps running, since a thread cannot be stopped.
        """
        self.function, self.timeout = function, timeout
        self.name: str = name or getattr(function, "__name__", "")
        if not self.name.strip() or self.name == "<lambda>":
            raise InputError("This tool's function has no name; give one with Tool(function, name=...).")
        self.description = description or inspect.getdoc(function) or ""
        self._signature = inspect.signature(function)
        self._model = self._arguments_model()
        self.parameters = compiled(self._model).document

    def __repr__(self) -> str:
        return f"Tool({self.name})"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def _arguments_model(self) -> type[BaseModel]:
        hints = get_type_hints(self.function, include_extras=True) if inspect.isroutine(self.function) else {}
        fields: dict[str, Any] = {}
        for index, (name, parameter) in enumerate(self._signature.parameters.items()):
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise InputError(f"The tool {self.name} takes *{name}; each of a tool's parameters needs a name.")
            kind = hints.get(name, Any if parameter.annotation is parameter.empty else parameter.annotation)
            default = ... if parameter.default is parameter.empty else parameter.default
            # Under an alias, since a parameter may be called `schema`, `json` or `_id`, and a field may not.
            fields[f"field_{index}"] = (Annotated[kind, Field(alias=name)], default)
        try:
            return create_model(self.name, **fields)
        except PydanticUserError as error:
            raise InputError(f"The tool {self.name} has a parameter that JSON cannot give: {error.message}") from None

    def are_same(self, first: dict[str, Any], second: dict[str, Any]) -> bool:
        """Whether two sets of arguments make one call, once defaults are filled in."""
        build = compiled(self._model).build
        return first == second or vars(build(first)) == vars(build(second))

    async def run(self, args: dict[str, Any]) -> Any:
        """Call the function with the arguments as its own types: dates, enums, models."""
        values = vars(compiled(self._model).build(args)).values()
        bound = inspect.BoundArguments(
            self._signature, OrderedDict(zip(self._signature.parameters, values, strict=True))
        )
        if inspect.iscoroutinefunction(self.function):
            return await self.function(*bound.args, **bound.kwargs)
        result = await _in_thread(lambda: self.function(*bound.args, **bound.kwargs))
        return await result if inspect.isawaitable(result) else result


def _in_thread(work: Callable[[], Any]) -> asyncio.Future[Any]:
    """A daemon thread of its own: in the loop's pool, a tool that hangs would keep the process from exiting."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # noqa: BLE001 - It is raised again in the awaiting task.
            future.set_exception(RuntimeError(error) if isinstance(error, StopIteration) else error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return asyncio.wrap_future(future)
