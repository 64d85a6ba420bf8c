"""The way of a request.

    for each model that is thought usable:
        for each attempt:
            reply = breaker(downgrade(limiter(Agno's model)))   # accounts.py
            value = track one's object, or track two's          # reading.py, with the task's checks
            on a failure: wait, ask again with the reason, or go to the next model
    a flagged fallback, or the error

Tasks, plain chat and an agent's steps all go this way. Plain chat has no value to read, and no fallback.
"""

import asyncio
import copy
import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

from opentelemetry.trace import Span

from twintrack.chat.fake import active_fake
from twintrack.chat.faults import is_in_setup, loggable
from twintrack.chat.options import NO_OPTIONS, RequestOptions
from twintrack.errors import ConfigError, DeadlineError, ParseError, ProviderError, TwintrackError
from twintrack.events import DoneEvent, Event, RetryEvent, TextEvent
from twintrack.generation.accounts import Account, Accounts, GuardedModel
from twintrack.generation.answer import WHOLE, Answer
from twintrack.generation.breaker import ModelDownError
from twintrack.generation.clock import Clock
from twintrack.generation.early_end import is_complete
from twintrack.generation.exchange import Exchange, Spent
from twintrack.generation.jobs import Job, chat_job, task_job
from twintrack.generation.models import Models
from twintrack.generation.off_loop import is_short, off_loop
from twintrack.generation.reading import may_end_a_field, read, whole_fields
from twintrack.generation.reply import Emit, Reply
from twintrack.generation.report import Observer, log, notify, report_of
from twintrack.generation.retries import Retries
from twintrack.generation.streams import events_of
from twintrack.generation.tracing import describe_call, span_of
from twintrack.messages import Chat, text_of
from twintrack.parsing.choice import Reading
from twintrack.parsing.fitting.schemas import SchemaSource, compiled
from twintrack.result import Result, Track
from twintrack.task import Situation

logger = logging.getLogger("twintrack")

_SHARE_FOR_EMBEDDING = 0.4  # Of the time that is left.
_SECONDS_TO_PARSE_LATE = 0.1  # For a reply that stalled after its answer.


class StreamChatService:
    """The chat layer: a request goes down with its schema, and the reply comes back as events."""

    def __init__(self, **settings: Any) -> None:
        """Each keyword overrides the `TWINTRACK_` setting of its name."""
        self.known = Models(**settings)
        self.settings, self.models = self.known.settings, self.known.configured
        self.options = NO_OPTIONS
        self.metadata: Mapping[str, Any] = {}
        self.observers: Sequence[Observer] = ()

    def options_for(self, model: GuardedModel) -> RequestOptions:
        return self.options if model.address == self.models[0].address else self.options.without_headers()

    def account_at(self, model: GuardedModel) -> Account:
        return model.accounts.of(self.options_for(model))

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
        is_bulk: bool = False,
    ) -> None:
        self._chat, self._given, self._may_fall_back = chat, job, fallback
        self._job = job  # As the current model gets it.
        self._answer = Answer(job.task.plan.fields if job.task else ())
        self._emit: Emit | None = None
        self._validator_fault: BaseException | None = None
        self._has_backup = False
        self.clock = Clock(chat.settings.deadline if deadline is None else deadline, is_bulk)
        self.model, self.reply, self.spent = chat.models[0], Reply(), Spent()

    async def run(self, emit: Emit | None = None) -> DoneEvent:
        self._emit = emit
        self.clock.start()
        with span_of("invoke_workflow", self._given.name) as span:
            try:
                done = await self._ask_each_model()
            except (Exception, asyncio.CancelledError) as error:
                if isinstance(error, TwintrackError):
                    error.reply, error.usage = self.spent.last_reply, self.spent.usage
                await self._report(span, None, error)
                raise
            await self._report(span, done.result, None)
        return done

    async def _ask_each_model(self) -> DoneEvent:
        if self._given.task and self._given.task.plan.reason:
            return self._done(self._given.task.plan.reason)
        fake = active_fake.get()
        models = [GuardedModel(fake, Accounts(self._chat.settings))] if fake else self._chat.models
        failures: list[TwintrackError] = []
        for self.model in models:
            self._account, self._has_backup = self._chat.account_at(self.model), self.model is not models[-1]
            try:
                await self._ask_for_each_part()
            except ModelDownError as down:
                failures.append(down.outage)
            except (ParseError, ProviderError, DeadlineError, ConfigError) as failure:
                failures.append(failure)
                if not self._has_backup or self._is_past_retrying(failure):
                    break
                self._announce_retry(failure)
            else:
                for fault in filter(is_in_setup, failures):
                    logger.warning("A backup model answered. %s", loggable(fault), extra=self._log_fields(fault))
                return self._done()
        return self._fall_back(next(filter(is_in_setup, failures), failures[-1]))

    async def _ask_for_each_part(self) -> None:
        """Usually one request asks for all. The embedded model writes one thing at a time."""
        if self._given.task:
            self.clock.start_share(is_last_model=not self._has_backup)
        answer, objection = self._answer, None
        wanted = answer.missing
        while wanted:
            try:
                await self._ask_until_answered(wanted)
            except ParseError as error:
                objection = objection or error
            except TwintrackError as failure:
                answer.fail(wanted, failure)
                raise
            wanted = [name for name in answer.missing if name in wanted and name not in self._asked]
        if objection:
            raise objection

    async def _ask_until_answered(self, wanted: list[str]) -> None:
        retries = Retries(self.clock, self._account.limiter.is_crowded)
        situation = Situation(wanted, self._answer.values)
        await self._adapt_patiently(situation, retries)
        while True:
            try:
                return await self._attempt(self._job, retries)
            except (ParseError, ProviderError) as failure:
                self._keep_cause(failure)
                if self._is_past_retrying(failure):
                    raise
                is_ready = await retries.make_ready(failure, self.reply.content)
                # Some providers say "too long" in words that are not known here, so a rejection may be that too.
                shrinks = not is_ready and failure.code in ("too_long", "request_rejected")
                missing = [name for name in self._asked if name in self._answer.missing]
                is_changed = shrinks or missing != self._asked
                situation = Situation(missing, self._answer.values, situation.shrink + shrinks)
                if not (is_ready or shrinks) or (is_changed and not await self._adapt(situation)):
                    raise
                if self._needs_model:
                    self._announce_retry(failure)

    async def _adapt_patiently(self, situation: Situation, retries: Retries) -> None:
        """The embedded model's process may die as it loads, and is then started again."""
        while True:
            try:
                await self._adapt(situation)
                return
            except ProviderError as failure:
                if not await retries.make_ready(failure, ""):
                    raise

    async def _adapt(self, situation: Situation) -> bool:
        """Make the job that the model gets next. False if it should be shorter, and cannot be."""
        if (task := self._given.task) is None:
            with self.clock.stopped():
                await self.model.model.load()
            return not situation.shrink
        if (embedder := self._chat.known.embedder) and not active_fake.get():
            situation = replace(situation, rank=partial(embedder.rank, seconds=self.clock.left * _SHARE_FOR_EMBEDDING))
        if adapted := await self.model.model.adapt(task, situation, self.clock.stopped):
            self._job = self._given if adapted is task else task_job(adapted)
            self._answer.know(dict(adapted.plan.known) | ({} if adapted.plan.needs_model else {WHOLE: {}}))
        return adapted is not None

    @property
    def _asked(self) -> list[str]:
        return list(self._job.task.plan.fields if self._job.task else ()) or [WHOLE]

    @property
    def _needs_model(self) -> bool:
        return self._job.task is None or self._job.task.plan.needs_model

    async def _attempt(self, job: Job, retries: Retries) -> None:
        if not self._needs_model:
            return
        await self._receive(job, retries)
        try:
            reading, track = await self._read(job)
        except ParseError as error:
            self._answer.fail(self._asked, error)
            raise
        may_ask_again = retries.may_object and not (job.task and job.task.plan.is_provisional)
        objection = self._answer.take(reading, track, may_ask_again)
        self._send_fields()
        if objection:
            raise objection

    async def _receive(self, job: Job, retries: Retries) -> None:
        # Plain chat's deadline goes by each piece, and so does what is kept of a description that breaks off.
        is_watched = bool(self._emit or not job.task or job.task.plan.fields)
        exchange = Exchange(
            self.model.model,
            retries.with_objection(job.request.with_options(self._chat.options_for(self.model), is_watched)),
            self.clock,
            self.spent,
            job.early_end,
            self._new_reply(),
            self._restart,
            retries.steps,
            has_backup=self._has_backup,
            is_last_try=retries.is_last_try,
            traces_text=self._chat.settings.log_text,
        )
        try:
            await self._account.send(exchange)
        except (ProviderError, DeadlineError) as failure:
            # What was made from a part of the prompt is worth nothing.
            if failure.code != "too_long" and (early := whole_fields(job.task, self.reply)):
                self._answer.salvage(early)
            raise
        if self.reply.omitted_opener is not None:
            self._account.omits_opener[job.request.think] = self.reply.omitted_opener

    def _new_reply(self) -> Reply:
        self.reply = Reply(
            self._emit and self._pass_on,
            partials=self._job.request.output_schema is not None,
            verbatim=self._job.verbatim,
            starts_in_reasoning=self._account.omits_opener.get(self._job.request.think, False),
        )
        return self.reply

    def _restart(self, rejection: ProviderError) -> Reply:
        """Sending again without a rejected parameter needs no event, unless text was already streamed."""
        if self._is_past_retrying(rejection):
            raise rejection
        if self.reply.length:
            self._announce_retry(rejection)
        return self._new_reply()

    def _pass_on(self, event: Event) -> None:
        assert self._emit
        self._emit(event)
        if isinstance(event, TextEvent) and may_end_a_field(event.content):
            self._send_fields(whole_fields(self._job.task, self.reply))

    async def _read(self, job: Job) -> tuple[Reading, Track]:
        reply, task = self.reply, job.task
        weight, reader = (
            reply.length + (task.plan.weight if task else 0),
            partial(read, reply, job.request.output_schema, task),
        )
        try:
            async with asyncio.timeout(None if is_short(weight) else max(self.clock.left, _SECONDS_TO_PARSE_LATE)):
                reading, track = await off_loop(weight, reader)
        except TimeoutError:
            raise self.clock.expired(self.model.name) from None
        except ParseError:
            if reply.finish_reason is None:
                raise self._ended_early() from None
            raise
        is_whole = task and (
            not reply.has_stalled or task.plan.fields or is_complete(task, reading.repairs, has_ended=False)
        )
        if reply.finish_reason is None and not is_whole:
            raise self._ended_early()
        return reading, track

    def _send_fields(self, early: Reading | None = None, is_last: bool = False) -> None:
        if self._emit and (task := self._job.task):
            for event in self._answer.events(early, is_last):
                self._emit(replace(event, value=task.shown(event.name, event.value)))

    def _fall_back(self, failure: TwintrackError) -> DoneEvent:
        task = self._given.task
        self._answer.settle()
        if task and not self._answer.missing and not is_in_setup(failure):
            return self._done()
        if not (task and task.fallback and self._may_fall_back) or is_in_setup(failure):
            raise failure
        logger.warning("The task %s fell back. %s", task.name, loggable(failure), extra=self._log_fields(failure))
        return self._done(failure.code)

    def _is_past_retrying(self, failure: TwintrackError) -> bool:
        """A task's stream can take its text back, with a `RetryEvent`. Plain chat's cannot."""
        if (task := self._given.task) is None:
            return self.reply.has_shown
        return task.plan.is_provisional and isinstance(failure, ParseError)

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

    def _done(self, reason: str | None = None) -> DoneEvent:
        """`reason` says why the fallback stands in for whatever is missing."""
        answer, task = self._answer, self._job.task
        if task is None:
            return self.reply.done(answer.values[WHOLE])
        self._send_fields(is_last=True)
        stand_in = task.fallback() if reason and task.fallback else None
        by_field = WHOLE not in (*answer.missing, *answer.values)
        value, space, agent = task.resolved(
            dict(stand_in or {}) | answer.values if by_field else answer.values.get(WHOLE, stand_in)
        )
        has_failed = reason is not None and not task.plan.reason
        names = answer.missing if by_field else list(compiled(task.schema).shape.fields)
        result = Result(
            value=value,
            track=answer.track,
            repairs=(*answer.repairs, *(task.plan.repairs if answer.values else ())),
            reason=reason if answer.track == "fallback" else None,
            failed={name: getattr(answer.failures.get(name), "code", reason or "") for name in names if has_failed},
            provisional=has_failed or task.plan.is_provisional,
            space=cast(Any, space),
            agent=cast(Any, agent),
            reply=self.spent.last_reply,
            **self._counts(),
        )
        return self.reply.done(value, task.completed(result, answer.values.get(WHOLE)))

    async def _report(self, span: Span, result: Result[Any] | None, error: BaseException | None) -> None:
        message = text_of(self._given.request.messages[-1])
        report = report_of(
            result,
            error,
            message,
            self.spent.last_reply,
            metadata=dict(self._chat.metadata),
            requests=tuple(self.spent.requests),
            **self._counts(),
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
        spent = {"attempts": self.spent.attempts, "usage": self.spent.usage, "ms": self.clock.ms}
        return {"task": self._given.name, "model": self.model.name, **spent}
