"""Models and a deadline, ready to run tasks and chats. The library, the service and the agent all go through here."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from twintrack.chat.fake import active_fake
from twintrack.chat.model import ChatModel, ChatRequest
from twintrack.errors import InputError, TwintrackError
from twintrack.events import DoneEvent
from twintrack.generation.call import Call
from twintrack.generation.converse import Settles, converse
from twintrack.generation.generate import generate
from twintrack.generation.reply import Emit
from twintrack.messages import text_of
from twintrack.result import Result, Usage
from twintrack.task import Task

_LONGEST_DEADLINE = 1e9


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """How a call went, whether it gave a value or not."""

    task: str
    model: str
    track: str  # A result's track, "text" for plain chat, or "error".
    reason: str | None  # The code of a fallback or an error.
    repairs: tuple[str, ...]  # Their kinds.
    attempts: int
    usage: Usage
    ms: int
    message: str  # The last message of the prompt, and the last reply: users' text.
    reply: str


@dataclass(frozen=True)
class Runner:
    models: Sequence[ChatModel]
    deadline: float
    on_report: Callable[[Report], None] | None = None

    def call(self, emit: Emit | None = None, deadline: float | None = None) -> Call:
        seconds = self.deadline if deadline is None else deadline
        if not isinstance(seconds, int | float) or not 0 < seconds < _LONGEST_DEADLINE:
            raise InputError("The deadline is a number of seconds above zero.")
        fake = active_fake.get()
        return Call([fake] if fake else self.models, seconds, emit)

    async def run(self, task: Task[Any], call: Call, *, fallback: bool = True) -> DoneEvent:
        return await self._reported(task.name, task.messages, call, generate(task, call, fallback=fallback))

    async def chat(
        self, request: ChatRequest, call: Call, *, verbatim: bool = False, settles: Settles | None = None
    ) -> DoneEvent:
        work = converse(request, call, verbatim=verbatim, settles=settles)
        return await self._reported("chat", request.messages, call, work)

    async def _reported(self, name: str, messages: Sequence[Any], call: Call, work: Awaitable[DoneEvent]) -> DoneEvent:
        try:
            done = await work
        except TwintrackError as error:
            self._report(name, messages, call, error=error)
            raise
        self._report(name, messages, call, done.result)
        return done

    def _report(
        self,
        name: str,
        messages: Sequence[Any],
        call: Call,
        result: Result[Any] | None = None,
        error: TwintrackError | None = None,
    ) -> None:
        if self.on_report is None:
            return
        report = Report(
            task=name,
            model=call.model.name,
            track=result.track if result else "error" if error else "text",
            reason=result.reason if result else error.code if error else None,
            repairs=tuple(repair.kind for repair in result.repairs) if result else (),
            attempts=call.attempts,
            usage=call.usage,
            ms=call.ms,
            message=text_of(messages[-1]),
            reply=call.reply.raw,
        )
        self.on_report(report)
