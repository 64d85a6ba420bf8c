"""When a call asks the same model again: once for a bad reply, and a few times for a passing fault."""

import asyncio
import random
from collections.abc import Callable
from dataclasses import replace

from twintrack.chat.capabilities import PAST_ALL_FORMS, Steps
from twintrack.chat.faults import is_temporary
from twintrack.chat.repeats import RepeatedTextError
from twintrack.chat.request import ChatRequest
from twintrack.errors import ParseError, ProviderError
from twintrack.generation.clock import Clock

_MAX_TRIES = 3
_MAX_TRIES_IN_A_CROWD = 20
_FIRST_BACKOFF = 0.25
_MAX_QUOTED_REPLY = 1500


class Retries:
    def __init__(self, clock: Clock, is_crowded: Callable[[], bool]) -> None:
        self._clock, self._is_crowded = clock, is_crowded
        self._objection: list[dict[str, str]] = []
        self._tries = self._waits = 0
        self.steps: Steps = {}

    @property
    def may_object(self) -> bool:
        return not self._objection

    @property
    def is_last_try(self) -> bool:
        return self._tries == _MAX_TRIES - 1

    def with_objection(self, request: ChatRequest) -> ChatRequest:
        if not self._objection:
            return request
        request = request.with_schema_in_prompt()  # The provider may have ignored the schema.
        return replace(request, messages=[*request.messages, *self._objection])

    async def make_ready(self, failure: ParseError | ProviderError, reply: str) -> bool:
        """Prepare the next attempt. False if there is none."""
        if isinstance(failure, ParseError):
            return self._object(failure, reply)
        return is_temporary(failure) and await self._wait_out(failure)

    def _object(self, objection: ParseError, reply: str) -> bool:
        if self._objection:
            return False
        said = reply.strip()[:_MAX_QUOTED_REPLY] or "(no answer)"
        again = f"That cannot be used. {objection} Reply again with only the answer, in the form that was asked for."
        self._objection, self._tries = [{"role": "assistant", "content": said}, {"role": "user", "content": again}], 0
        return True

    async def _wait_out(self, failure: ProviderError) -> bool:
        # In a crowd, a 429 means only that this request lost a race, perhaps to another replica's.
        is_limited, self._waits = failure.code == "rate_limited", self._waits + 1
        self._tries += not (is_limited and self._is_crowded())
        if self.is_last_try and failure.status == 500:  # Some servers crash on these, and say no more.
            self.steps |= dict.fromkeys(("json_schema", "json_object", "roles"), PAST_ALL_FORMS)
        if isinstance(failure, RepeatedTextError):
            self.steps["stream"] = PAST_ALL_FORMS
        if self._tries >= _MAX_TRIES or self._waits >= _MAX_TRIES_IN_A_CROWD:
            return False
        if is_limited and self._clock.is_bulk:
            return True  # The limiter delays the retry, and that wait does not count against the deadline.
        seconds = backoff(self._tries) if failure.retry_after is None else failure.retry_after
        if seconds >= self._clock.left:
            return False  # A backup or the fallback has more use for the time.
        await asyncio.sleep(seconds)
        return True


def backoff(tries: int) -> float:
    """With jitter, so that calls that failed together do not all come back together."""
    return _FIRST_BACKOFF * (2.0 ** max(tries - 1, 0) + random.random())
