"""A circuit breaker: while a model is down, calls go to a backup at once instead of each waiting to find out.

Failed calls only raise the suspicion, since they may have had a tiny deadline or a blocked chat. A probe decides.
"""

import asyncio
import copy
import logging
import time
from dataclasses import replace

from twintrack.chat.faults import is_in_setup, is_temporary, loggable, may_be_outage
from twintrack.errors import TwintrackError
from twintrack.generation.clock import SHARE_BEFORE_BACKUP, Clock
from twintrack.generation.exchange import Exchange, Sender
from twintrack.generation.limiter import NoTurnError

logger = logging.getLogger("twintrack")

_FAILURES_IN_A_ROW = 3
_FIRST_COOLDOWN, _MAX_COOLDOWN = 8.0, 30.0
_SECONDS_FOR_A_QUICK_PROBE = 1  # A slower one goes on without the call that began it.


class ModelDownError(Exception):
    def __init__(self, outage: TwintrackError) -> None:
        self.outage = copy.copy(outage)  # Raising it attaches a traceback.


class Breaker:
    """It takes no lock: at worst, two threads both make the one trial call."""

    def __init__(self, inner: Sender, deadline: float) -> None:
        self._inner, self._patience = inner, deadline * SHARE_BEFORE_BACKUP
        self._probe: asyncio.Task[None] | None = None
        self._reset()

    def _reset(self) -> None:
        self._outage: TwintrackError | None = None
        self._failures, self._cooldown, self._trial_at = 0, _FIRST_COOLDOWN, 0.0

    @property
    def outage(self) -> TwintrackError | None:
        """How the probe failed, while the model cools down."""
        return self._outage if time.monotonic() < self._trial_at else None

    async def send(self, exchange: Exchange) -> None:
        if self._outage and exchange.has_backup:
            if self.outage:
                raise ModelDownError(self._outage)
            self._cooldown = min(2 * self._cooldown, _MAX_COOLDOWN)  # This call is the one to try it again.
            self._trial_at = time.monotonic() + self._cooldown
        try:
            await self._inner.send(exchange)
        except TwintrackError as failure:
            if _speaks_of_outage(failure) and (exchange.is_last_try or not is_temporary(failure)):
                await self._suspect(exchange)
            raise
        self._reset()

    async def _suspect(self, exchange: Exchange) -> None:
        self._failures += 1
        is_probing = self._probe and not self._probe.done() and self._probe.get_loop().is_running()
        if self._failures >= _FAILURES_IN_A_ROW and not (is_probing or self.outage):
            self._probe = asyncio.create_task(self._confirm(replace(exchange.probe(), clock=Clock(self._patience))))
            await asyncio.wait([self._probe], timeout=min(_SECONDS_FOR_A_QUICK_PROBE, exchange.clock.left))

    async def _confirm(self, probe: Exchange) -> None:
        try:
            await self._inner.send(probe)
        except TwintrackError as failure:
            if _speaks_of_outage(failure) and self._failures:  # Or a call was answered meanwhile.
                if not self._outage:
                    logger.warning("A model is down. %s", loggable(failure))
                # A new one, since the failure's traceback holds its request, and with it a key.
                self._outage = type(failure)(loggable(failure), code=failure.code)
                self._trial_at = time.monotonic() + self._cooldown
                return
        finally:
            self._probe = None
        self._reset()


def _speaks_of_outage(failure: TwintrackError) -> bool:
    return (may_be_outage(failure) or is_in_setup(failure)) and not isinstance(failure, NoTurnError)
