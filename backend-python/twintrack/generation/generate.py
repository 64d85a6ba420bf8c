"""A task's way: ask, read, ask again with the reason, try the backups, and last the fallback or the error."""

import logging
from dataclasses import replace
from typing import Any

from twintrack.chat.model import ChatRequest
from twintrack.errors import DeadlineError, ParseError, ProviderError
from twintrack.events import DoneEvent
from twintrack.generation.call import Call, Failure, broke_off, is_lasting
from twintrack.generation.reply import Reply
from twintrack.generation.runaway import Runaway
from twintrack.generation.tracks import Answer, off_loop, read
from twintrack.result import Result
from twintrack.task import Task

logger = logging.getLogger("twintrack")

_LONGEST_QUOTED_REPLY = 1500
_LONGEST_RUNAWAY = 4000


async def generate(task: Task[Any], call: Call, *, fallback: bool) -> DoneEvent:
    generation = _Generation(task, call)
    try:
        answer = _settled(task) or await call.first_answer(generation.answer, task)
    except (ParseError, ProviderError, DeadlineError) as failure:
        if not fallback or is_lasting(failure) or generation.task.fallback is None:
            raise
        _log_fallback(task, failure)
        answer = Answer(generation.task.fallback(), "fallback", reason=failure.code)
    result = _result(task, answer, call)
    return DoneEvent(call.reply.content, call.reply.thought, result.value, result, call.reply.finish_reason)


def _settled(task: Task[Any]) -> Answer | None:
    if task.settled is None:
        return None
    return Answer(task.settled.value, "fallback" if task.settled.reason else "structured", reason=task.settled.reason)


def _log_fallback(task: Task[Any], failure: Failure) -> None:
    # A parse error may quote the reply, and users' text stays out of logs.
    cause = f"No reply held an answer ({failure.code})." if isinstance(failure, ParseError) else failure
    logger.warning("The task %s fell back. %s", task.name, cause)


def _result(task: Task[Any], answer: Answer, call: Call) -> Result[Any]:
    space, agent = task.records(answer.value) if task.records else (None, None)
    return Result(
        value=answer.value,
        track=answer.track,
        task=task.name,
        repairs=answer.repairs,
        reason=answer.reason,
        attempts=call.attempts,
        model=call.model.name,
        usage=call.usage,
        ms=call.ms,
        space=space,
        agent=agent,
    )


class _Generation:
    def __init__(self, task: Task[Any], call: Call) -> None:
        self._given = self.task = task
        self._call = call

    async def answer(self) -> Answer:
        """The current model's answer."""
        earlier = self._call.reply
        try:
            return await self._call.in_time(self._ask_twice())
        except DeadlineError:
            # A provider may stall after the answer's last character.
            reply = self._call.reply
            at_an_end = reply.finish_reason or reply.raw.rstrip().endswith(("}", "]", "```"))
            if reply is not earlier and at_an_end and (answer := await self._read_early(reply.raw, whole=True)):
                return answer
            raise

    async def _ask_twice(self) -> Answer:
        self.task = task = await self._call.model.adapt(self._given)
        if settled := _settled(task):
            return settled
        request = ChatRequest(
            messages=task.messages,
            output_schema=task.schema,
            temperature=task.temperature,
            max_tokens=task.max_tokens,
            sampling=task.sampling,
            think=task.think,
        )
        try:
            return await self._ask(request)
        except ParseError as objection:
            self._call.announce_retry(objection)
            return await self._ask(_with_objection(request, self._call.reply, objection))

    async def _ask(self, request: ChatRequest) -> Answer:
        async def attempt() -> Answer:
            return await self._attempt(request)

        return await self._call.with_retries(attempt)

    async def _attempt(self, request: ChatRequest) -> Answer:
        reply, runaway = Reply(self._call.emit, partials=True), Runaway()
        early: Answer | None = None

        async def enough() -> bool:
            nonlocal early
            while reply.raw_length >= runaway.due and (stuck := runaway.stuck_prefix(reply.raw)):
                # An answer that is short by nature has said all it will. A caller's schema may hold a run of zeros.
                blank, short = stuck[-20:].isspace(), self.task.from_text is not None
                early = await self._read_early(f"{stuck.rstrip()}\n" if blank else stuck, whole=not (blank or short))
                if early or ((blank or short) and len(stuck) > _LONGEST_RUNAWAY):
                    reply.finish_reason = "length"
                    return True
            return False

        await self._call.receive(request, reply, enough)
        try:
            return early or await self._read(reply.raw, reply.reasoning, reply.finish_reason)
        except ParseError:
            if reply.finish_reason is None:
                raise broke_off(self._call) from None
            raise

    async def _read(self, text: str, reasoning: str, finish_reason: str | None) -> Answer:
        return await off_loop(len(text) + len(reasoning), lambda: read(self.task, text, reasoning, finish_reason))

    async def _read_early(self, text: str, whole: bool) -> Answer | None:
        """The answer in a reply that has not ended. If `whole`, only one that nothing more could add to."""
        try:
            answer = await self._read(text, "", self._call.reply.finish_reason)
        except ParseError:
            return None
        unfinished = {"dropped_cut"} if self.task.from_text is None else set()
        if whole and self._call.reply.finish_reason is None:
            unfinished |= {"missing_bracket", "plain_text", "labelled_lines", "assignment", "yaml", "tags", "table"}
        return None if any(repair.kind in unfinished for repair in answer.repairs) else answer


def _with_objection(request: ChatRequest, reply: Reply, objection: ParseError) -> ChatRequest:
    said = reply.content.strip()[:_LONGEST_QUOTED_REPLY] or "(no answer)"
    again = f"That cannot be used. {objection} Reply again with only the answer, in the form that was asked for."
    turns = [{"role": "assistant", "content": said}, {"role": "user", "content": again}]
    return replace(request, messages=[*request.messages, *turns])
