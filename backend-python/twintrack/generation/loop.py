"""The way of a request.

    for each model that is thought usable:
        for each attempt:
            reply = the chat layer(request, output_schema)   # events, then a DoneEvent with track one's object
            value = track one's object, or track two's       # then the task's checks
            on a failure: step down, wait, ask again with the reason, or go to the next model
    a flagged fallback, or the error

Tasks, plain chat and an agent's steps all go this way. Plain chat has no value to read, and no fallback.
"""

import asyncio
import copy
import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from functools import partial
from typing import Any, cast

from opentelemetry.trace import Span

from twintrack.chat.fake import active_fake
from twintrack.chat.faults import is_in_setup, loggable
from twintrack.chat.finish_reasons import REFUSAL
from twintrack.chat.model import ChatModel
from twintrack.chat.options import NO_OPTIONS
from twintrack.chat.track_one import track_one
from twintrack.errors import ConfigError, DeadlineError, ParseError, ProviderError, TwintrackError
from twintrack.events import DoneEvent, Event, RetryEvent
from twintrack.generation.clock import Clock
from twintrack.generation.early_end import is_complete
from twintrack.generation.jobs import Job, chat_job, task_job
from twintrack.generation.models import Models
from twintrack.generation.off_loop import off_loop
from twintrack.generation.receive import Attempt, Tally
from twintrack.generation.reply import Emit, Reply
from twintrack.generation.report import Observer, log, notify, report_of
from twintrack.generation.retries import Retries
from twintrack.generation.streams import events_of
from twintrack.generation.tracing import describe_call, span_of
from twintrack.messages import Chat, text_of
from twintrack.parsing.fitting.schemas import SchemaSource
from twintrack.parsing.recover import recover
from twintrack.parsing.repairs import Losses, Repair, reported
from twintrack.result import Result, Track
from twintrack.task import Task, target_of

logger = logging.getLogger("twintrack")

_SHARE_FOR_EMBEDDING = 0.4  # Of the time that is left.


class StreamChatService:
    """The chat layer: a request goes down with its schema, and the reply comes back as events."""

    def __init__(self, **settings: Any) -> None:
        """Each keyword overrides the `TWINTRACK_` setting of its name."""
        self.known = Models(**settings)
        self.settings, self.models = self.known.settings, self.known.configured
        self.options = NO_OPTIONS
        self.metadata: Mapping[str, Any] = {}
        self.observers: Sequence[Observer] = ()

    async def stream_chat(
        self, chat: Chat, *, output_schema: SchemaSource | None = None, temperature: float | None = None
    ) -> AsyncIterator[Event]:
        """One reply's events. The last is a `DoneEvent`, whose `output` is track one's object, or None.

        Args:
            chat: A string, or OpenAI-style messages.
            output_schema: A type or a JSON Schema to ask for. Nothing is recovered, and there is no fallback.
            temperature: Goes to the provider.
        """
        async with events_of(Call(self, chat_job(chat, output_schema, temperature)).run) as events:
            async for event in events:
                yield event

    async def run_agent_completion(
        self, chat: Chat, *, output_schema: SchemaSource | None = None, temperature: float | None = None
    ) -> DoneEvent:
        """Just the `DoneEvent` of `stream_chat`."""
        return await Call(self, chat_job(chat, output_schema, temperature)).run()


def variant(chat: StreamChatService, **changes: Any) -> StreamChatService:
    """A copy with other `settings`, `models`, `options`, `metadata` or `observers`."""
    other = copy.copy(chat)
    vars(other).update(changes)
    return other


class Call:
    """One job, from its first request to its report."""

    def __init__(
        self,
        chat: StreamChatService,
        job: Job,
        *,
        deadline: float | None = None,
        fallback: bool = True,
        counts_queue: bool = True,
    ) -> None:
        self._chat, self._given, self._may_fall_back = chat, job, fallback
        self._job = job  # As the current model gets it.
        self._emit: Emit | None = None
        self._validator_fault: BaseException | None = None
        self.clock = Clock(chat.settings.deadline if deadline is None else deadline, counts_queue)
        self.model, self.reply, self.tally = chat.models[0], Reply(), Tally()

    async def run(self, emit: Emit | None = None) -> DoneEvent:
        self._emit = emit
        self.clock.start()
        with span_of("invoke_workflow", self._given.name) as span:
            try:
                done = await self._ask_each_model()
            except (Exception, asyncio.CancelledError) as error:
                if isinstance(error, TwintrackError):
                    error.reply, error.usage = self.tally.last_reply, self.tally.usage
                await self._report(span, None, error)
                raise
            await self._report(span, done.result, None)
        return done

    async def _ask_each_model(self) -> DoneEvent:
        fake = active_fake.get()
        models: Sequence[ChatModel] = [fake] if fake else self._chat.models
        failures: list[TwintrackError] = []
        for model in models:
            health, is_last = model.state.health, model is models[-1]
            if not is_last and (outage := health.reason_to_skip()):
                failures.append(outage)
                continue
            self.model = model
            try:
                done = await self._ask_until_answered(is_last)
            except (ParseError, ProviderError, DeadlineError, ConfigError) as failure:
                health.failed(failure)
                failures.append(failure)
                if is_last or self._is_past_retrying(failure):
                    break
                self._announce_retry(failure)
            else:
                health.answered()
                for fault in filter(is_in_setup, failures):
                    logger.warning("A backup model answered. %s", loggable(fault), extra=self._log_fields(fault))
                return done
        return self._fall_back(next(filter(is_in_setup, failures), failures[-1]))

    async def _ask_until_answered(self, is_last_model: bool) -> DoneEvent:
        if self._given.task:
            self.clock.start_share(is_last_model)
        retries, job = Retries(self.model, self.clock, self.tally), None
        while True:
            try:
                self._job = job = job or await self._adapted_job()
                return await self._attempt(job, retries)
            except (ParseError, ProviderError) as failure:
                self._keep_cause(failure)
                if self._is_past_retrying(failure):
                    raise
                if not await retries.make_ready(failure, self.reply) and not (job := await self._shorter_job(failure)):
                    raise
                # Sending again without a rejected parameter needs no event, unless text was already streamed.
                if failure.code != "request_rejected" or self.reply.length:
                    self._announce_retry(failure)

    async def _attempt(self, job: Job, retries: Retries) -> DoneEvent:
        if (task := job.task) and task.settled:
            track: Track = "fallback" if task.settled.reason else "structured"
            return self._done(task.settled.value, track, reason=task.settled.reason)
        is_at_main_address = self.model.address == self._chat.models[0].address
        options = self._chat.options if is_at_main_address else self._chat.options.without_headers()
        attempt = retries.attempt(job.request.with_options(options), job.early_end, self._chat.settings.log_text)
        habits = self.model.state.omits_opener
        self.reply = reply = Reply(
            self._emit,
            partials=job.request.output_schema is not None,
            verbatim=job.verbatim,
            starts_in_reasoning=habits.get(job.request.think, False),
        )
        done = await _send(attempt, reply, job)
        retries.accepted()
        if reply.omitted_opener is not None:
            habits[job.request.think] = reply.omitted_opener
        if task is None:
            if reply.finish_reason is None:
                raise self._ended_early()
            return done
        try:
            value, track, repairs = await attempt.parse(reply.length + task.weight, lambda: _read(task, done, reply))
        except ParseError:
            if reply.finish_reason is None:
                raise self._ended_early() from None
            raise
        if reply.has_stalled and not is_complete(task, repairs, has_ended=False):
            raise self._ended_early()
        return self._done(value, track, repairs)

    def _fall_back(self, failure: TwintrackError) -> DoneEvent:
        task = self._job.task
        if not (task and task.fallback and self._may_fall_back) or is_in_setup(failure):
            raise failure
        logger.warning("The task %s fell back. %s", task.name, loggable(failure), extra=self._log_fields(failure))
        return self._done(task.fallback(), "fallback", reason=failure.code)

    async def _adapted_job(self) -> Job:
        task = self._given.task
        if task and task.settled:
            return self._given
        with self.clock.stopped():
            if task is None:
                await self.model.load()
                return self._given
            task = await self.model.adapt(task)
        if task.shortlisted and (embedder := self._chat.known.embedder) and not active_fake.get():
            task = await task.shortlisted(partial(embedder.rank, seconds=self.clock.left * _SHARE_FOR_EMBEDDING))
        return task_job(task)

    async def _shorter_job(self, failure: TwintrackError) -> Job | None:
        task = self._job.task
        # Some providers say "too long" in words that are not known here, so a rejection of this chat may be that too.
        may_be_too_long = failure.code in ("too_long", "request_rejected") and not is_in_setup(failure)
        return (
            task_job(await off_loop(task.weight, task.shorter)) if task and task.shorter and may_be_too_long else None
        )

    def _is_past_retrying(self, failure: TwintrackError) -> bool:
        """A task's stream can take its text back, with a `RetryEvent`. Plain chat's cannot."""
        if (task := self._given.task) is None:
            return self.reply.has_shown
        return task.provisional and isinstance(failure, ParseError)

    def _keep_cause(self, failure: TwintrackError) -> None:
        """Keep a validator's exception as the cause, even if a later attempt fails for another reason."""
        if isinstance(failure, ParseError):
            failure.__cause__ = self._validator_fault = failure.__cause__ or self._validator_fault

    def _announce_retry(self, failure: TwintrackError) -> None:
        if self._emit:
            self._emit(RetryEvent(failure.code))

    def _ended_early(self) -> TwintrackError:
        if self.reply.has_stalled:
            return self.clock.expired(self.model.name)
        return ProviderError(f"The reply of {self.model.name} ended without a finish reason.", code="bad_response")

    def _done(self, value: Any, track: Track, repairs: tuple[Repair, ...] = (), reason: str | None = None) -> DoneEvent:
        task = self._given.task
        value, space, agent = task.records(value) if task and task.records else (value, None, None)
        has_failed = track == "fallback" and not (task and task.settled)
        result = Result(
            provisional=has_failed or bool(task and task.provisional),
            value=value,
            track=track,
            repairs=repairs,
            reason=reason,
            space=cast(Any, space),
            agent=cast(Any, agent),
            reply=self.tally.last_reply,
            **self._counts(),
        )
        return self.reply.done(value, result)

    async def _report(self, span: Span, result: Result[Any] | None, error: BaseException | None) -> None:
        message = text_of(self._given.request.messages[-1])
        report = report_of(
            result, error, message, self.tally.last_reply, metadata=dict(self._chat.metadata), **self._counts()
        )
        describe_call(span, report)
        log(report)
        await notify(self._chat.observers, report)

    def _log_fields(self, failure: TwintrackError) -> dict[str, Any]:
        return {
            "task": self._given.name,
            "model": self.model.name,
            "reason": failure.code,
            "metadata": dict(self._chat.metadata),
        }

    def _counts(self) -> dict[str, Any]:
        spent = {"attempts": self.tally.attempts, "usage": self.tally.usage, "ms": self.clock.ms}
        return {"task": self._given.name, "model": self.model.name, **spent}


async def _send(attempt: Attempt, reply: Reply, job: Job) -> DoneEvent:
    await attempt.receive(reply)
    output = None
    if (schema := attempt.request.output_schema) is not None:
        text = reply.raw if job.task else reply.content  # For a task, setting reasoning aside is a repair.
        context = job.task.context if job.task else None
        output, reply.losses = await attempt.parse(len(text), lambda: track_one(text, schema, context))
    return reply.done(output)


def _read(task: Task[Any], done: DoneEvent, reply: Reply) -> tuple[Any, Track, tuple[Repair, ...]]:
    """Track one's object, or else track two's. The task's own checks follow either."""
    if reply.finish_reason == REFUSAL:
        raise ParseError("The reply declines the task.", code="refusal")
    target = target_of(task)
    if done.output is None:
        parsed = recover(reply.raw, target, reply.reasoning, reply.finish_reason)
        return parsed.value, "recovered", parsed.repairs
    with Losses() as losses:
        value, repairs = target.finish(done.output)
    return value, "structured", reported([*reply.losses, *losses, *repairs])
