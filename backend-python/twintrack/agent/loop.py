"""The agent's loop: ask, read the action, run it, and tell the model what came of it."""

import asyncio
import inspect
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, get_args

from pydantic_core import to_jsonable_python

from twintrack import credentials
from twintrack.agent import prompts
from twintrack.agent.prompts import Protocol
from twintrack.agent.steps import AgentRun, Step, StepLimitError
from twintrack.agent.tool import Tool
from twintrack.chat.request import ChatRequest
from twintrack.errors import InputError, ParseError, TwintrackError
from twintrack.generation.jobs import reply_job, task_job
from twintrack.generation.loop import Call, StreamChatService
from twintrack.generation.off_loop import off_loop
from twintrack.generation.tracing import span_of
from twintrack.messages import Chat, Message, as_messages, with_instructions
from twintrack.parsing.actions.read import Action, FinalAnswer, RefusedActionError, parse_action
from twintrack.parsing.syntax.strict import whole_characters
from twintrack.parsing.words import fold
from twintrack.task import Task
from twintrack.usage import Usage

MAX_OBSERVATION = 4000
_LONGEST_QUOTED_REPLY = 2000
_TIMED_OUT = "tool_timeout"
_MAY_HAVE_RUN = (
    "Its outcome is unknown: it may have taken effect. Do not repeat it; check its result, or tell the user."
)
_NO_ANSWER = re.compile("Timeout|ConnectionReset|Disconnected|RemoteProtocol|ReadError")

Tools = Iterable[Tool | Callable[..., Any]]


class _Spent:
    """What the steps of one run have cost."""

    def __init__(self) -> None:
        self.usage, self.reply = Usage(), ""

    def add(self, call: Call) -> None:
        self.usage, self.reply = self.usage + call.spent.usage, call.spent.last_reply


@contextmanager
def _run() -> Iterator[_Spent]:
    """Open a run's tracing span. An error that ends the run gets the token usage of all its steps."""
    spent = _Spent()
    with span_of("invoke_agent", "twintrack"):
        try:
            yield spent
        except TwintrackError as error:
            error.usage, error.reply = spent.usage + error.usage, error.reply or spent.reply
            raise


async def run_loop(
    service: StreamChatService,
    question: str,
    given_tools: Tools,
    protocol: Protocol,
    max_steps: int,
    on_step: Callable[[Step], object] | None,
    instructions: str,
    deadline: float | None,
) -> AgentRun:
    if protocol not in get_args(Protocol):
        raise InputError(f"The protocol must be one of {', '.join(get_args(Protocol))}.")
    if not isinstance(question, str):
        raise InputError("The question must be a string.")
    tools = _by_name(given_tools)
    messages = with_instructions(as_messages(question), prompts.instructions(protocol, [*tools.values()], instructions))
    steps: list[Step] = []
    with _run() as spent:
        for _ in _step_numbers(max_steps):
            call, move = await _next_move(service, messages, tools, deadline)
            spent.add(call)
            if isinstance(move, FinalAnswer):
                return AgentRun(question, steps, move.text, move.thought, spent.usage)
            if isinstance(move, Action):
                # The model is shown its action as it was read, without whatever it made up after it.
                step, said = await _perform(tools[move.name], move, steps), prompts.turn(protocol, move)
            else:
                step, said = _unusable(move), call.reply.content.partition(prompts.STOP)[0][:_LONGEST_QUOTED_REPLY]
            steps.append(step)
            if on_step and inspect.isawaitable(pending := on_step(step)):
                await pending
            messages = [*messages, *_exchange(said, step)]
        raise StepLimitError(f"The agent had no answer after {max_steps} steps.", steps)


async def run_single_tool(
    service: StreamChatService,
    chat: Chat,
    given: Tool | Callable[..., Any],
    max_steps: int,
    deadline: float | None,
) -> Step:
    (tool,) = _by_name([given]).values()
    asked = f"Give the arguments for this tool.\n{prompts.describe([tool])}\nReply with only their JSON object."
    messages = with_instructions(as_messages(chat), asked)
    steps: list[Step] = []
    with _run() as spent:
        for _ in _step_numbers(max_steps):
            task: Task[Any] = Task(
                name="tool_arguments", schema=tool.parameters, messages=messages, schema_in_prompt=True, think=True
            )
            call = Call(service, task_job(task), deadline=deadline)
            try:
                steps.append(await _perform(tool, Action(tool.name, (await call.run()).output), steps))
            except ParseError as error:
                steps.append(Step(None, None, f"Error: {error} Nothing was run.", error.code))
            spent.add(call)
            if steps[-1].error is None:
                return steps[-1]
            if steps[-1].error == _TIMED_OUT:
                raise StepLimitError(
                    f"The tool {tool.name} timed out, and may have taken effect; it is not retried.", steps
                )
            messages = [*messages, *_exchange(call.reply.content, steps[-1])]
        raise StepLimitError(f"The tool {tool.name} still failed after {max_steps} steps.", steps)


def _step_numbers(max_steps: int) -> range:
    if not isinstance(max_steps, int) or max_steps < 1:
        raise InputError("max_steps must be 1 or more.")
    return range(max_steps)


def _by_name(given: Tools) -> dict[str, Tool]:
    if not isinstance(given, Iterable):
        raise InputError("The tools must be a list.")
    tools = [tool if isinstance(tool, Tool) else Tool(tool) for tool in given]
    if len({fold(tool.name) for tool in tools}) < len(tools):
        raise InputError("Two tools have the same name.")
    return {tool.name: tool for tool in tools}


async def _next_move(
    service: StreamChatService, messages: list[Message], tools: dict[str, Tool], deadline: float | None
) -> tuple[Call, Action | FinalAnswer | ParseError]:
    def read(text: str, reasoning: str, finish_reason: str | None) -> Action | FinalAnswer | ParseError:
        try:
            return parse_action(text, tools.values(), reasoning=reasoning, finish_reason=finish_reason)
        except ParseError as error:
            return error

    request = ChatRequest(messages=messages, stop=[prompts.STOP])
    job = reply_job(request, holds_answer=lambda text: not isinstance(read(text, "", "length"), ParseError))
    call = Call(service, job, deadline=deadline)
    await call.run()
    reply = call.reply
    return call, await off_loop(reply.length, lambda: read(reply.raw, reply.reasoning, reply.finish_reason))


def _unusable(error: ParseError) -> Step:
    # A small model that has its answer tends to just say it, and copies a label more readily than a JSON form.
    advice = 'Reply with one action, or if you know the answer, begin your reply with "Final Answer:".'
    observation = f"Error: {error} Nothing was run. {advice}"
    tried = error.attempted if isinstance(error, RefusedActionError) else None
    return Step(tried.thought if tried else None, tried, observation, error.code)


async def _perform(tool: Tool, action: Action, earlier: list[Step]) -> Step:
    step = Step(action.thought, action, "")
    unsettled = (each.action for each in earlier if each.action and each.error == _TIMED_OUT)
    if any(each.name == action.name and tool.are_same(each.args, action.args) for each in unsettled):
        return replace(
            step,
            observation=f"Error: This call was made before, and was not run again. {_MAY_HAVE_RUN}",
            error="repeated_call",
        )
    try:
        async with asyncio.timeout(tool.timeout) as limit:
            output = await tool.run(action.args)
        return replace(step, observation=_shortened(_as_text(output)), output=output)
    except Exception as error:  # noqa: BLE001 - A tool's error is shown to the model, which may then do better.
        if limit.expired():
            problem, code = f"{tool.name} did not finish within {tool.timeout:g} seconds. {_MAY_HAVE_RUN}", _TIMED_OUT
        elif isinstance(error, ParseError):
            problem, code = str(error), "bad_arguments"
        elif _leaves_outcome_unknown(error):
            problem, code = f"{_described(error)}. {_MAY_HAVE_RUN}", _TIMED_OUT
        else:
            problem, code = _described(error), "tool_error"
        return replace(step, observation=_shortened(f"Error: {problem}"), error=code)


def _described(error: Exception) -> str:
    """An HTTP client's message quotes its URL, with any key in it."""
    return credentials.mask(f"{type(error).__name__}: {error}"[: 2 * MAX_OBSERVATION])


def _leaves_outcome_unknown(error: Exception) -> bool:
    """Whether the tool's own request went out and got no answer. By name, since each library has its own errors."""
    names = " ".join(kind.__name__ for kind in type(error).__mro__)
    return bool(_NO_ANSWER.search(names)) and "ConnectTimeout" not in names


def _as_text(output: Any) -> str:
    if isinstance(output, str):
        return output
    return json.dumps(to_jsonable_python(output, fallback=str, bytes_mode="base64"), ensure_ascii=False)


def _shortened(text: str) -> str:
    note = (
        f"\n[shortened: the first {MAX_OBSERVATION} of {len(text)} characters]" if len(text) > MAX_OBSERVATION else ""
    )
    return whole_characters(text[:MAX_OBSERVATION]) + note


def _exchange(said: str, step: Step) -> list[Message]:
    return [
        {"role": "assistant", "content": said.strip() or "(no answer)"},
        {"role": "user", "content": f"Observation: {step.observation}"},
    ]
