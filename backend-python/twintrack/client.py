"""The library's calls. Each is defined once, on `Client`; the module-level and the blocking ones are derived."""

import asyncio
import functools
import inspect
import sys
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any, Concatenate, ParamSpec, TypedDict, TypeVar, Unpack, overload

from typing_extensions import TypeForm

from twintrack import settings, tasks
from twintrack.agent.loop import Spent, run_loop, run_single_tool
from twintrack.agent.prompts import Protocol
from twintrack.agent.steps import AgentRun, Step
from twintrack.agent.tool import Tool
from twintrack.base_client import BaseClient
from twintrack.events import DoneEvent, TaskEvent
from twintrack.generation.jobs import task_job
from twintrack.generation.loop import Call
from twintrack.generation.streams import events_of
from twintrack.messages import Chat
from twintrack.parsing.fitting.schemas import SchemaSource
from twintrack.result import Result, S
from twintrack.task import T, Task
from twintrack.tasks.agent_choice import AgentResponse
from twintrack.tasks.questions import RelatedQuestionsResponse
from twintrack.tasks.spaces import TitleSpaceResponse
from twintrack.tasks.spaces_and_agents import TitleSpaceAgentResponse
from twintrack.tasks.tips import DailyTipResponse
from twintrack.tasks.titles import TitleResponse

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])
Pending = Coroutine[Any, Any, Result[T, S]]


class GenerateOptions(TypedDict, total=False):
    context: Any
    language: str | None
    deadline: float | None
    fallback: bool


def _awaitable(method: F) -> F:
    """Mark a method that returns a coroutine as async. FastAPI's `BackgroundTasks` would otherwise never await it."""
    if sys.version_info >= (3, 12):
        return inspect.markcoroutinefunction(method)
    else:  # noqa: RET505 - mypy skips only a branch of this form.
        method.__dict__["_is_coroutine"] = vars(asyncio.coroutines)["_is_coroutine"]
        return method


class Client(BaseClient):
    """Runs tasks on one configuration. It can be shared between threads and event loops, and needs no closing.

    A call reads its arguments at once, in the caller's thread, and asks the model when it is awaited.
    """

    async def run(self, task: Task[T, S], *, deadline: float | None = None, fallback: bool = True) -> Result[T, S]:
        """Any task, built in or your own."""
        result = (await Call(self._chat, task_job(task), deadline=deadline, fallback=fallback).run()).result
        assert result
        return result

    def stream(
        self, task: Task[T, S], *, deadline: float | None = None, fallback: bool = True
    ) -> AbstractAsyncContextManager[AsyncIterator[TaskEvent[T, S]]]:
        """A task's events, ending in a `DoneEvent`. Leaving the block closes the provider's connection."""
        return events_of(Call(self._chat, task_job(task), deadline=deadline, fallback=fallback).run)

    @_awaitable
    def generate_title(
        self, chat: Chat, *, language: str | None = None, deadline: float | None = None, fallback: bool = True
    ) -> Pending[TitleResponse]:
        """A short title and one emoji."""
        return self.run(tasks.title(chat, language=language), deadline=deadline, fallback=fallback)

    @_awaitable
    def generate_title_and_space(
        self,
        chat: Chat,
        spaces: Iterable[S],
        *,
        language: str | None = None,
        deadline: float | None = None,
        fallback: bool = True,
    ) -> Pending[TitleSpaceResponse, S]:
        """A title, and in `result.space` the one of your spaces that fits, or None."""
        return self.run(tasks.title_space(chat, spaces, language=language), deadline=deadline, fallback=fallback)

    @_awaitable
    def generate_title_space_and_agent(
        self,
        chat: Chat,
        spaces: Iterable[S],
        *,
        language: str | None = None,
        deadline: float | None = None,
        fallback: bool = True,
    ) -> Pending[TitleSpaceAgentResponse, S]:
        """A title, a space, and in `result.agent` one of that space's agents, or None."""
        return self.run(tasks.title_space_agent(chat, spaces, language=language), deadline=deadline, fallback=fallback)

    @_awaitable
    def choose_agent(
        self,
        chat: Chat,
        space: S,
        *,
        language: str | None = None,
        deadline: float | None = None,
        fallback: bool = True,
    ) -> Pending[AgentResponse, S]:
        """In `result.agent`, the one of the space's agents that should answer, or None."""
        return self.run(tasks.agent(chat, space, language=language), deadline=deadline, fallback=fallback)

    @_awaitable
    def related_questions(
        self,
        chat: Chat,
        *,
        count: int = 3,
        language: str | None = None,
        deadline: float | None = None,
        fallback: bool = True,
    ) -> Pending[RelatedQuestionsResponse]:
        """Up to `count` questions that the user might ask next."""
        task = tasks.related_questions(chat, count=count, language=language)
        return self.run(task, deadline=deadline, fallback=fallback)

    @_awaitable
    def generate_daily_tip(
        self,
        *,
        category: str | None = None,
        timezone: str | None = None,
        language: str | None = None,
        deadline: float | None = None,
        fallback: bool = True,
    ) -> Pending[DailyTipResponse]:
        """One practical tip. A tip has no honest fallback, so a failure raises."""
        task = tasks.daily_tip(category=category, timezone=timezone, language=language)
        return self.run(task, deadline=deadline, fallback=fallback)

    @overload
    def generate(self, schema: Mapping[str, Any], chat: Chat, **options: Unpack[GenerateOptions]) -> Pending[Any]: ...
    @overload
    def generate(self, schema: TypeForm[T], chat: Chat, **options: Unpack[GenerateOptions]) -> Pending[T]: ...
    @_awaitable
    def generate(
        self,
        schema: Any,
        chat: Chat,
        *,
        context: Any = None,
        language: str | None = None,
        deadline: float | None = None,
        fallback: bool = True,
    ) -> Pending[Any]:
        """A value of your own type or JSON Schema. It has no honest fallback, so a failure raises."""
        task = tasks.custom(schema, chat, language=language, context=context)
        return self.run(task, deadline=deadline, fallback=fallback)

    @_awaitable
    def run_agent(
        self,
        question: str,
        tools: Iterable[Tool | Callable[..., Any]],
        *,
        protocol: Protocol = "chat",
        max_steps: int = 10,
        on_step: Callable[[Step], object] | None = None,
        instructions: str = "",
        deadline: float | None = None,
    ) -> Coroutine[Any, Any, AgentRun]:
        """Let the model use tools until it answers. `deadline` bounds the model's silence in each step."""
        return Spent().around(
            lambda spent: run_loop(
                spent, self._chat, question, tools, protocol, max_steps, on_step, instructions, deadline
            )
        )

    @_awaitable
    def run_tool(
        self, chat: Chat, tool: Tool | Callable[..., Any], *, max_steps: int = 3, deadline: float | None = None
    ) -> Coroutine[Any, Any, Step]:
        """One step whose tool is fixed: the model gives only the arguments, and may correct them."""
        return Spent().around(lambda spent: run_single_tool(spent, self._chat, chat, tool, max_steps, deadline))


Method = Callable[Concatenate[Client, P], Coroutine[Any, Any, R]]


def default_client() -> Client:
    """The client of the module-level calls, which follows the environment."""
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


async def run_agent_completion(
    chat: Chat, *, output_schema: SchemaSource | None = None, temperature: float | None = None
) -> DoneEvent:
    """One reply's text, and track one's object or None."""
    return await default_client()._chat.run_agent_completion(chat, output_schema=output_schema, temperature=temperature)
