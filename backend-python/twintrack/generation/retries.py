"""What to do about a failed attempt: ask again with the reason, step down, wait, or give up on the model."""

import asyncio
import random
from contextlib import suppress
from dataclasses import replace

from twintrack.chat.dialect import Writer
from twintrack.chat.faults import HttpError, as_blocked_chat, as_setup_fault, is_in_setup, is_temporary
from twintrack.chat.model import ChatModel
from twintrack.chat.request import Body, ChatRequest
from twintrack.errors import DeadlineError, ParseError, ProviderError
from twintrack.generation.clock import Clock
from twintrack.generation.early_end import EarlyEnd
from twintrack.generation.receive import Attempt, Tally
from twintrack.generation.reply import Reply

_MOST_TRIES = 3
_MOST_TRIES_IN_A_CROWD = 10
_FIRST_BACKOFF = 0.25
_LONGEST_QUOTED_REPLY = 1500
_FIREWALL_STATUSES = (403, 405)  # Aliyun's firewall answers with 405.
_HARMLESS_CHAT = ({"role": "system", "content": "Be brief, in JSON."}, {"role": "user", "content": "Say OK."})


class Retries:
    """One call's attempts on one model."""

    def __init__(self, model: ChatModel, clock: Clock, tally: Tally) -> None:
        self._model, self._clock, self._tally = model, clock, tally
        self._writer = Writer(model.state.dialect)
        self._last: Attempt | None = None
        self._objection: list[dict[str, str]] = []
        self._left_out: tuple[str, ...] = ()
        self._tries = self._waits = 0
        self._answers_seen = model.state.throttle.answers
        self._has_repeated = self._is_guessing = False

    def attempt(self, request: ChatRequest, early_end: EarlyEnd, traces_text: bool) -> Attempt:
        """The request as it should be sent now."""
        if self._objection:
            # The provider may have ignored the schema, so now the prompt has it too.
            request = request.with_schema_in_prompt()
            request = replace(request, messages=[*request.messages, *self._objection])
        body = self._writer.body(request, self._left_out)
        self._last = Attempt(self._model, request, body, self._clock, self._tally, early_end, traces_text)
        return self._last

    @property
    def may_object(self) -> bool:
        return not self._objection

    def accepted(self) -> None:
        """The provider took the last request, whatever the reply is worth."""
        if self._last and not self._left_out:
            self._writer.accepted(self._last.request, self._last.body)

    async def make_ready(self, failure: ParseError | ProviderError, reply: Reply) -> bool:
        """Prepare the next attempt. False if there is none, and a fault found to be in the set-up is raised."""
        if isinstance(failure, ParseError):
            return self._object(failure, reply)
        if isinstance(failure, HttpError) and failure.is_unclear and self._last:
            return await self._narrow_down(failure, self._last.request)
        if isinstance(failure, HttpError) and failure.status in _FIREWALL_STATUSES and is_in_setup(failure):
            await self._blame_chat_if_others_pass(failure)
        return is_temporary(failure) and await self._wait_out(failure)

    async def _blame_chat_if_others_pass(self, fault: HttpError) -> None:
        """A firewall blocks one chat in the same words in which it would block the whole account."""
        assert self._last
        harmless = replace(self._last.request, messages=_HARMLESS_CHAT)
        with suppress(ProviderError, DeadlineError):
            await Attempt(self._model, harmless, self._writer.body(harmless), self._clock, self._tally).receive(Reply())
            fault = as_blocked_chat(self._model.name, fault)
        raise fault from None

    def _object(self, objection: ParseError, reply: Reply) -> bool:
        if self._objection:
            return False
        said = reply.content.strip()[:_LONGEST_QUOTED_REPLY] or "(no answer)"
        again = f"That cannot be used. {objection} Reply again with only the answer, in the form that was asked for."
        self._objection, self._tries = [{"role": "assistant", "content": said}, {"role": "user", "content": again}], 0
        return True

    async def _wait_out(self, failure: ProviderError) -> bool:
        # A 429 while others are being answered means only that this request lost a race.
        answers, self._waits = self._model.state.throttle.answers, self._waits + 1
        self._tries += failure.code != "rate_limited" or answers == self._answers_seen
        self._answers_seen = answers
        if self._tries == _MOST_TRIES - 1 and failure.status == 500:
            self._left_out = ("json_schema", "json_object", "roles")  # Some servers crash on these, and say no more.
        if self._tries >= _MOST_TRIES or self._waits >= _MOST_TRIES_IN_A_CROWD:
            return False
        if failure.code == "rate_limited" and not self._clock.counts_queue:
            return True  # The throttle delays the retry, and that wait does not count against the deadline.
        return await self._sleep(backoff(self._tries) if failure.retry_after is None else failure.retry_after)

    async def _sleep(self, seconds: float) -> bool:
        """A wait that would outlast the deadline is not begun: a backup or the fallback has more use for the time."""
        if seconds >= self._clock.left:
            return False
        await asyncio.sleep(seconds)
        return True

    async def _narrow_down(self, rejection: HttpError, request: ChatRequest) -> bool:
        """Find by trial whether a rejection is about a parameter, a brief trouble, this chat, or the set-up."""
        if self._writer.step_down(request, rejection.said):
            return True
        if not self._has_repeated:
            self._has_repeated = True
            await self._sleep(backoff(1))
            return True
        if not self._is_guessing:
            harmless = replace(request, messages=_HARMLESS_CHAT)
            if not await self._rejection_of(harmless, self._writer.body(harmless)):
                return False
            smallest = replace(harmless, messages=_HARMLESS_CHAT[1:], output_schema=None)
            if lasting := await self._rejection_of(smallest, self._writer.plainest_body(smallest)):
                raise as_setup_fault(self._model.name, lasting)
            self._is_guessing = True
        return self._writer.guess(request)

    async def _rejection_of(self, request: ChatRequest, body: Body) -> HttpError | None:
        """How the provider rejects a trial request, if it does. Silence and outages prove nothing."""
        try:
            await Attempt(self._model, request, body, self._clock, self._tally).receive(Reply())
        except DeadlineError:
            return None
        except ProviderError as failure:
            if is_in_setup(failure):
                raise
            return failure if isinstance(failure, HttpError) and failure.is_unclear else None
        return None


def backoff(tries: int) -> float:
    """With jitter, so that calls that failed together do not all come back together."""
    return _FIRST_BACKOFF * (2.0 ** max(tries - 1, 0) + random.random())
