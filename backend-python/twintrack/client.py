"""The library's calls. Each is defined once, on `Client`; the module-level and the blocking ones are derived."""

import asyncio
import functools
import inspect
import sys
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Callable, Coroutine, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, aclosing
from datetime import date
from typing import Any, Concatenate, ParamSpec, TypedDict, TypeVar, Unpack, overload

from typing_extensions import TypeForm

from twintrack import settings, tasks
from twintrack.agent.loop import run_loop, run_single_tool
from twintrack.agent.prompts import Protocol
from twintrack.agent.steps import AgentRun, Step
from twintrack.agent.tool import Tool
from twintrack.base_client import BaseClient
from twintrack.events import DoneEvent, TaskEvent
from twintrack.fields.title import MAX_LENGTH
from twintrack.generation.batch import Batch, Outcome
from twintrack.generation.jobs import task_job
from twintrack.generation.loop import Call
from twintrack.generation.streams import events_of
from twintrack.messages import Chat
from twintrack.parsing.fitting.schemas import SchemaSource
from twintrack.result import Result, S
from twintrack.task import T, Task
from twintrack.tasks.agent_choice import AgentResponse
from twintrack.tasks.chat_description import ChatDescription
from twintrack.tasks.questions import RelatedQuestionsResponse
from twintrack.tasks.tagging import TagsResponse
from twintrack.tasks.tips import DailyTipResponse
from twintrack.tasks.titles import TitleResponse, TitleSpaceAgentResponse, TitleSpaceResponse

P = ParamSpec("P")
R = TypeVar("R")
Space = TypeVar("Space")
F = TypeVar("F", bound=Callable[..., Any])
Pending = Coroutine[Any, Any, Result[T, S]]
Keyed = Task[T, S] | tuple[Any, Task[T, S]]


class GenerateOptions(TypedDict, total=False):
    context: Any
    instructions: str | None
    language: str | None
    deadline: float | None
    fallback: bool


class ExtractOptions(GenerateOptions, total=False):
    today: date | None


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
        """The result of any task.

        Args:
            task: One from `twintrack.tasks`, or a `Task` of your own.
            deadline: Seconds for the whole call. By default, the client's.
            fallback: False makes a failure raise, where it would give a value made locally.
        """
        result = (await Call(self._chat, task_job(task), deadline=deadline, fallback=fallback).run()).result
        assert result
        return result

    def stream(
        self, task: Task[T, S], *, deadline: float | None = None, fallback: bool = True
    ) -> AbstractAsyncContextManager[AsyncIterator[TaskEvent[T, S]]]:
        """A task's events, ending in a `DoneEvent`. Leaving the block closes the provider's connection.

        The arguments are those of `run`.
        """
        return events_of(Call(self._chat, task_job(task), deadline=deadline, fallback=fallback).run)

    async def map(
        self,
        tasks: Iterable[Keyed[T, S]] | AsyncIterable[Keyed[T, S]],
        *,
        deadline: float | None = None,
        max_pause: float = 900,
    ) -> AsyncGenerator[Outcome[T, S], None]:
        """Run many tasks at the provider's limit, and yield an `Outcome` for each as it ends.

        A task that fails gives an outcome with its error, and never a fallback. A fault in the set-up raises at once.

        Args:
            tasks: Tasks, or pairs of a key and a task. They are read only as there is room for them.
            deadline: Seconds for each task, not counting its wait for a turn. By default, the client's.
            max_pause: Seconds for which an outage may pause the work. Past them, its error is raised.
        """
        batch = Batch(self._chat, deadline, max_pause)
        items = aiter(tasks) if isinstance(tasks, AsyncIterable) else iter(tasks)
        async with aclosing(batch):
            while True:
                with batch.reading():
                    while batch.wants_more:
                        batch.add(await anext(items) if isinstance(items, AsyncIterator) else next(items))
                if not batch.goes_on():
                    return
                for outcome in await batch.step():
                    yield outcome

    @_awaitable
    def describe_chat(
        self,
        chat: Chat,
        *,
        spaces: Iterable[S] | None = None,
        tags: int = 3,
        questions: int = 3,
        max_length: int = MAX_LENGTH,
        instructions: str | None = None,
        language: str | None = None,
        deadline: float | None = None,
        fallback: bool = True,
    ) -> Pending[ChatDescription, S]:
        """A title, an emoji, a space, an agent, tags and related questions, in one request.

        A field that is bad or cut off is asked for once more. If it still fails, it falls back alone, and shows in
        `result.failed`.

        Args:
            chat: A string, or OpenAI-style messages.
            spaces: Strings, `Option`s, or mappings or objects with `label`, and perhaps `description` and `agents`.
            tags: The most tags, up to 10. 0 leaves them out.
            questions: The most questions, up to 10. 0 leaves them out.
            max_length: The most characters in the title.
            instructions: Your app's own wishes, such as a house style. They are added to the prompt.
            language: The language of the answer, as free text. By default, the user's.
            deadline: Seconds for the whole call. By default, the client's.
            fallback: False makes the failure of any field raise.
        """
        counts = {"tags": tags, "questions": questions, "max_length": max_length}
        task = tasks.describe_chat(chat, spaces=spaces, instructions=instructions, language=language, **counts)
        return self.run(task, deadline=deadline, fallback=fallback)

    @_awaitable
    def generate_title(
        self,
        chat: Chat,
        *,
        current: str | None = None,
        max_length: int = MAX_LENGTH,
        instructions: str | None = None,
        language: str | None = None,
        deadline: float | None = None,
        fallback: bool = True,
    ) -> Pending[TitleResponse]:
        """A short title and one emoji. When no model answers, the user's own words, marked as `provisional`.

        Args:
            chat: A string, or OpenAI-style messages.
            current: The title that the chat has. It stays, letter for letter, unless the chat has moved on.
            max_length: The most characters in the title.
            instructions: Your app's own wishes, such as a house style. They are added to the prompt.
            language: The language of the answer, as free text. By default, the user's.
            deadline: Seconds for the whole call. By default, the client's.
            fallback: False makes a failure raise, where it would give a value made locally.
        """
        task = tasks.title(chat, current=current, max_length=max_length, instructions=instructions, language=language)
        return self.run(task, deadline=deadline, fallback=fallback)

    @_awaitable
    def generate_title_and_space(
        self,
        chat: Chat,
        spaces: Iterable[S],
        *,
        max_length: int = MAX_LENGTH,
        instructions: str | None = None,
        language: str | None = None,
        deadline: float | None = None,
        fallback: bool = True,
    ) -> Pending[TitleSpaceResponse, S]:
        """A title, and in `result.space` the one of your spaces that fits, or None.

        Args:
            chat: A string, or OpenAI-style messages.
            spaces: Strings, `Option`s, or mappings or objects with `label` and perhaps `description`.
            max_length: The most characters in the title.
            instructions: Your app's own wishes, such as a house style. They are added to the prompt.
            language: The language of the answer, as free text. By default, the user's.
            deadline: Seconds for the whole call. By default, the client's.
            fallback: False makes a failure raise, where it would give a value made locally.
        """
        task = tasks.title_space(chat, spaces, max_length=max_length, instructions=instructions, language=language)
        return self.run(task, deadline=deadline, fallback=fallback)

    @_awaitable
    def generate_title_space_and_agent(
        self,
        chat: Chat,
        spaces: Iterable[S],
        *,
        max_length: int = MAX_LENGTH,
        instructions: str | None = None,
        language: str | None = None,
        deadline: float | None = None,
        fallback: bool = True,
    ) -> Pending[TitleSpaceAgentResponse, S]:
        """A title, a space, and in `result.agent` one of that space's agents, or None.

        Args:
            chat: A string, or OpenAI-style messages.
            spaces: As for `generate_title_and_space`, each with `agents` that have a `name`.
            max_length: The most characters in the title.
            instructions: Your app's own wishes, such as a house style. They are added to the prompt.
            language: The language of the answer, as free text. By default, the user's.
            deadline: Seconds for the whole call. By default, the client's.
            fallback: False makes a failure raise, where it would give a value made locally.
        """
        task = tasks.title_space_agent(
            chat, spaces, max_length=max_length, instructions=instructions, language=language
        )
        return self.run(task, deadline=deadline, fallback=fallback)

    @_awaitable
    def choose_agent(
        self,
        chat: Chat,
        space: Space,
        *,
        instructions: str | None = None,
        language: str | None = None,
        deadline: float | None = None,
        fallback: bool = True,
    ) -> Pending[AgentResponse, Space]:
        """In `result.agent`, the one of the space's agents that should answer, or None.

        Args:
            chat: A string, or OpenAI-style messages.
            space: An `Option`, or a mapping or object with `label` and `agents`.
            instructions: Your app's own wishes, such as a house style. They are added to the prompt.
            language: The language of the answer, as free text. By default, the user's.
            deadline: Seconds for the whole call. By default, the client's.
            fallback: False makes a failure raise, where it would give a value made locally.
        """
        task = tasks.agent(chat, space, instructions=instructions, language=language)
        return self.run(task, deadline=deadline, fallback=fallback)

    @_awaitable
    def generate_tags(
        self,
        chat: Chat,
        *,
        count: int = 3,
        choices: Iterable[str] | None = None,
        instructions: str | None = None,
        language: str | None = None,
        deadline: float | None = None,
        fallback: bool = True,
    ) -> Pending[TagsResponse]:
        """Tags for a chat, without # signs or repeats. When no model answers, none.

        Args:
            chat: A string, or OpenAI-style messages.
            count: The most to give, from 1 to 10.
            choices: The only tags that may be given. They come back letter for letter.
            instructions: Your app's own wishes, such as a house style. They are added to the prompt.
            language: The language of the answer, as free text. By default, the user's.
            deadline: Seconds for the whole call. By default, the client's.
            fallback: False makes a failure raise, where it would give a value made locally.
        """
        task = tasks.tags(chat, count=count, choices=choices, instructions=instructions, language=language)
        return self.run(task, deadline=deadline, fallback=fallback)

    @_awaitable
    def related_questions(
        self,
        chat: Chat,
        *,
        count: int = 3,
        instructions: str | None = None,
        language: str | None = None,
        deadline: float | None = None,
        fallback: bool = True,
    ) -> Pending[RelatedQuestionsResponse]:
        """Questions that the user might ask next. When no model answers, none.

        Args:
            chat: A string, or OpenAI-style messages.
            count: The most to give, from 1 to 10.
            instructions: Your app's own wishes, such as a house style. They are added to the prompt.
            language: The language of the answer, as free text. By default, the user's.
            deadline: Seconds for the whole call. By default, the client's.
            fallback: False makes a failure raise, where it would give a value made locally.
        """
        task = tasks.related_questions(chat, count=count, instructions=instructions, language=language)
        return self.run(task, deadline=deadline, fallback=fallback)

    @_awaitable
    def starter_questions(
        self,
        space: Any,
        *,
        count: int = 3,
        instructions: str | None = None,
        language: str | None = None,
        deadline: float | None = None,
        fallback: bool = True,
    ) -> Pending[RelatedQuestionsResponse]:
        """Questions to show in an empty chat of a space. When no model answers, none.

        Args:
            space: A string, an `Option`, or a mapping or object with `label` and perhaps `description`.
            count: The most to give, from 1 to 10.
            instructions: Your app's own wishes, such as a house style. They are added to the prompt.
            language: The language of the answer, as free text. By default, the user's.
            deadline: Seconds for the whole call. By default, the client's.
            fallback: False makes a failure raise, where it would give a value made locally.
        """
        task = tasks.starter_questions(space, count=count, instructions=instructions, language=language)
        return self.run(task, deadline=deadline, fallback=fallback)

    @_awaitable
    def generate_daily_tip(
        self,
        *,
        category: str | None = None,
        timezone: str | None = None,
        avoid: Iterable[str] | None = None,
        instructions: str | None = None,
        language: str | None = None,
        deadline: float | None = None,
        fallback: bool = True,
    ) -> Pending[DailyTipResponse]:
        """One practical tip. A tip has no honest fallback, so a failure raises.

        Args:
            category: What the tip is about. By default, everyday life.
            timezone: Whose today it is, such as "Asia/Shanghai".
            avoid: Earlier tips, the newest last. One that repeats any of them is asked for again.
            instructions: Your app's own wishes, such as a house style. They are added to the prompt.
            language: The language of the answer, as free text. By default, the user's.
            deadline: Seconds for the whole call. By default, the client's.
            fallback: Has no effect here, since a failure always raises.
        """
        task = tasks.daily_tip(
            category=category, timezone=timezone, avoid=avoid, instructions=instructions, language=language
        )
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
        instructions: str | None = None,
        language: str | None = None,
        deadline: float | None = None,
        fallback: bool = True,
    ) -> Pending[Any]:
        """A value of your own type or JSON Schema. It has no honest fallback, so a failure raises.

        Args:
            schema: A JSON Schema dict, or any type that Pydantic takes, such as a model, `list[Item]` or a `Literal`.
            chat: A string, or OpenAI-style messages.
            context: Reaches the schema's validators as `info.context`.
            instructions: Your app's own wishes, such as a house style. They are added to the prompt.
            language: The language of the answer, as free text. By default, the user's.
            deadline: Seconds for the whole call. By default, the client's.
            fallback: Has no effect here, since a failure always raises.
        """
        task = tasks.custom(schema, chat, context=context, instructions=instructions, language=language)
        return self.run(task, deadline=deadline, fallback=fallback)

    @overload
    def extract(self, schema: Mapping[str, Any], text: str, **options: Unpack[ExtractOptions]) -> Pending[Any]: ...
    @overload
    def extract(self, schema: TypeForm[T], text: str, **options: Unpack[ExtractOptions]) -> Pending[T]: ...
    @_awaitable
    def extract(
        self,
        schema: Any,
        text: str,
        *,
        today: date | None = None,
        context: Any = None,
        instructions: str | None = None,
        language: str | None = None,
        deadline: float | None = None,
        fallback: bool = True,
    ) -> Pending[Any]:
        """A value whose every string, number and date is in the text. `result.evidence` says where.

        Args:
            schema: A JSON Schema dict, or any type that Pydantic takes.
            text: It goes to the model whole.
            today: What "tomorrow" counts from. By default, the real date.
            context: Reaches the schema's validators as `info.context`.
            instructions: Your app's own wishes. They are added to the prompt.
            language: Goes into the prompt. A value that is translated is no longer in the text.
            deadline: Seconds for the whole call. By default, the client's.
            fallback: Has no effect here, since a failure always raises.
        """
        task = tasks.extract(schema, text, today=today, context=context, instructions=instructions, language=language)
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
        """Let the model use tools until it answers.

        Args:
            question: What the user asks.
            tools: Functions, plain or async, whose docstrings and type hints describe them; or `Tool`s.
            protocol: The form in which the model is asked to write its actions. Any form is read.
            max_steps: The most turns of the model. Past them, `StepLimitError` is raised.
            on_step: Sees each `Step` as it ends. It may be a coroutine function.
            instructions: Are added to the prompt.
            deadline: The most seconds that the model may be silent in a step.
        """
        return run_loop(self._chat, question, tools, protocol, max_steps, on_step, instructions, deadline)

    @_awaitable
    def run_tool(
        self, chat: Chat, tool: Tool | Callable[..., Any], *, max_steps: int = 3, deadline: float | None = None
    ) -> Coroutine[Any, Any, Step]:
        """One step whose tool is fixed: the model gives only the arguments.

        Args:
            chat: A string, or OpenAI-style messages.
            tool: A function, or a `Tool`.
            max_steps: The most tries. After each that fails, the model is told why.
            deadline: Seconds for each try.
        """
        return run_single_tool(self._chat, chat, tool, max_steps, deadline)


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


describe_chat = _on_default_client(Client.describe_chat)
generate_title = _on_default_client(Client.generate_title)
generate_title_and_space = _on_default_client(Client.generate_title_and_space)
generate_title_space_and_agent = _on_default_client(Client.generate_title_space_and_agent)
choose_agent = _on_default_client(Client.choose_agent)
related_questions = _on_default_client(Client.related_questions)
generate_tags = _on_default_client(Client.generate_tags)
starter_questions = _on_default_client(Client.starter_questions)
generate_daily_tip = _on_default_client(Client.generate_daily_tip)
generate = _on_default_client(Client.generate)
extract = _on_default_client(Client.extract)
run_agent = _on_default_client(Client.run_agent)
run_tool = _on_default_client(Client.run_tool)


async def run_agent_completion(
    chat: Chat, *, output_schema: SchemaSource | None = None, temperature: float | None = None
) -> DoneEvent:
    """One reply's text, and track one's object or None.

    Args:
        chat: A string, or OpenAI-style messages.
        output_schema: A type or a JSON Schema to ask for. Nothing is recovered, and there is no fallback.
        temperature: Goes to the provider.
    """
    return await default_client()._chat.run_agent_completion(chat, output_schema=output_schema, temperature=temperature)
