"""A request that is rejected for an optional part is sent again with that part's next form, or without it.

Other calls skip the rejected form only once a harmless request, with a value of our own, is rejected too.
"""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from twintrack.chat.capabilities import PAST_ALL_FORMS, Steps
from twintrack.chat.faults import HttpError, as_blocked_chat, as_setup_fault, is_in_setup
from twintrack.errors import DeadlineError, ProviderError
from twintrack.generation import retries
from twintrack.generation.exchange import HARMLESS_CHAT, Exchange, Sender
from twintrack.parsing.fitting.schema import Schema
from twintrack.parsing.fitting.schemas import compiled

SECONDS_REMEMBERED = 3600
_SECONDS_TO_CONFIRM = 3
_FIREWALL_STATUSES = (403, 405)  # Aliyun's firewall answers with 405.

_FORMAT = r"response[_ ]?format|output[_ ](?:format|config)|\bjson\b|json_|structured output|schema|grammar"
_SOME_PARAMETER = re.compile(r"param|argument|unknown field|extra (?:inputs|fields)|参数", re.I)
_OWN_SCHEMA = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
_SAMPLING = {"top_p": 0.9, "top_k": 40, "min_p": 0.1, "presence_penalty": 0.1, "frequency_penalty": 0.1, "seed": 1}
# For each part: how an error names it, and our own value for it. Where an error names none, they are tried in order.
_PARTS: dict[str, tuple[str, dict[str, Any]]] = {
    "thinking": (r"think|reasoning|chat_template|思考", {}),
    "json_schema": (_FORMAT, {"output_schema": _OWN_SCHEMA}),
    "json_object": (_FORMAT, {"json_mode": True}),
    "stream_options": (r"stream_?options|include_?usage", {}),
    "temperature": (r"temperature", {"temperature": 0.5}),
    "max_tokens": (r"max_?(?:completion_?|new_?|output_?)?tokens", {"max_tokens": 1024}),
    "stop": (r"\bstop", {"stop": ["END"]}),
    **{name: (name.replace("_", ".?"), {"sampling": {name: value}}) for name, value in _SAMPLING.items()},
    "roles": (r"\bsystem|developer|\broles?\b|alternat|角色", {"messages": [*HARMLESS_CHAT, HARMLESS_CHAT[-1]]}),
    "stream": (r"\bstream(?:ing|ed)?\b|流式", {}),
}


class Downgrade:
    def __init__(self, inner: Sender) -> None:
        self._inner = inner
        self._learned: dict[str, tuple[int, float]] = {}  # For each part, its step and until when that holds.
        self._rejected_schemas: WeakKeyDictionary[Schema, float] = WeakKeyDictionary()
        self._being_confirmed: set[str] = set()

    @property
    def steps(self) -> Steps:
        return {part: step for part, (step, until) in list(self._learned.items()) if time.monotonic() < until}

    async def send(self, exchange: Exchange) -> None:
        rejections: dict[str, HttpError] = {}
        unexplained = 0
        while True:
            try:
                await self._send(exchange, self._steps_for(exchange))
                break
            except HttpError as rejection:
                if exchange.early_end is None or not (rejection.is_unclear or _may_be_firewall(rejection)):
                    raise
                fault = rejection
            if not fault.is_unclear:
                raise await self._firewall_s_target(exchange, fault)
            if not (part := self._lower_named(exchange, fault.said)):
                unexplained += 1
                part = await self._narrow_down(exchange, fault, unexplained)
            exchange.reply = exchange.restart(fault)
            rejections |= {part: fault} if part else {}
        if rejections:
            await self._learn(exchange, rejections)

    async def _send(self, exchange: Exchange, steps: Steps) -> None:
        exchange.body = exchange.model.capabilities.body(exchange.request, steps)
        await self._inner.send(exchange)

    def _steps_for(self, exchange: Exchange) -> Steps:
        known, schema = self.steps, exchange.request.output_schema
        if self._rejected_schemas and schema is not None:
            known |= {"json_schema": 1} if time.monotonic() < self._rejected_schemas.get(compiled(schema), 0) else {}
        return known | {part: max(step, known.get(part, 0)) for part, step in exchange.steps.items()}

    def _lower_named(self, exchange: Exchange, complaint: str) -> str | None:
        names = {name: re.escape(name) for name in exchange.request.sampling}
        names = {part: name for part, (name, _) in _PARTS.items()} | {n: names[n] for n in names.keys() - _PARTS.keys()}
        named = [part for part, name in names.items() if re.search(name, complaint, re.I)]
        return self._lower(exchange, named + [*names] * bool(_SOME_PARAMETER.search(complaint)))

    def _lower(self, exchange: Exchange, parts: list[str]) -> str | None:
        """Downgrade the first of the parts that this request has, and give its name."""
        steps, write = self._steps_for(exchange), exchange.model.capabilities.body
        for part in parts:
            for step in range(steps.get(part, 0) + 1, PAST_ALL_FORMS + 1):
                if write(exchange.request, steps | {part: step}) != write(exchange.request, steps):
                    exchange.steps[part] = step
                    return part
            # Another call has learned of this rejection meanwhile.
            if write(exchange.request, steps) != exchange.body:
                return part
        return None

    async def _narrow_down(self, exchange: Exchange, fault: HttpError, times: int) -> str | None:
        """Find by trial whether a rejection is about a brief trouble, this chat, the set-up, or some parameter."""
        if times == 1:
            await asyncio.sleep(min(retries.backoff(1), exchange.clock.left / 2))
            return None
        if times == 2:
            like_it = replace(exchange.probe(), request=replace(exchange.request, messages=HARMLESS_CHAT))
            if not await self._rejection_of(like_it, self._steps_for(exchange)):
                raise fault
            smallest = exchange.probe(messages=HARMLESS_CHAT[1:], options=exchange.request.options)
            if lasting := await self._rejection_of(smallest, dict.fromkeys(_PARTS, PAST_ALL_FORMS)):
                raise as_setup_fault(exchange.model.name, lasting)
        if part := self._lower(exchange, [*_PARTS, *exchange.request.sampling]):
            return part
        raise fault

    async def _firewall_s_target(self, exchange: Exchange, fault: HttpError) -> HttpError:
        """A firewall blocks one chat in the same words in which it would block the whole account."""
        with suppress(ProviderError, DeadlineError):
            await self._send(exchange.probe(options=exchange.request.options), self._steps_for(exchange))
            return as_blocked_chat(exchange.model.name, fault)
        return fault

    async def _rejection_of(self, probe: Exchange, steps: Steps) -> HttpError | None:
        """How the provider rejects a probe, if it does. Silence and outages prove nothing."""
        try:
            await self._send(probe, steps)
        except (ProviderError, DeadlineError) as failure:
            if is_in_setup(failure):
                raise
            return failure if isinstance(failure, HttpError) and failure.is_unclear else None
        return None

    async def _learn(self, exchange: Exchange, rejections: dict[str, HttpError]) -> None:
        """The caller's reply is in hand, and nothing here may cost it."""
        parts = [part for part in _PARTS if part in rejections and part not in self._being_confirmed]
        self._being_confirmed.update(parts)
        try:
            with suppress(ProviderError, TimeoutError):
                async with asyncio.timeout(min(_SECONDS_TO_CONFIRM, exchange.clock.left / 2)):
                    for part in parts:
                        await self._confirm(exchange, part, rejections[part].status)
        finally:
            self._being_confirmed.difference_update(parts)

    async def _confirm(self, exchange: Exchange, part: str, status: int | None) -> None:
        accepted, until = self._steps_for(exchange), time.monotonic() + SECONDS_REMEMBERED

        async def is_rejected(step: int, **parts: Any) -> bool:
            rejection = await self._rejection_of(exchange.probe(**parts), accepted | {part: step})
            return rejection is not None and rejection.status == status

        for step in range(self.steps.get(part, 0), exchange.steps.get(part, 0)):
            if await is_rejected(step, **_PARTS[part][1]):
                self._learned[part] = (step + 1, until)
                continue
            schema = exchange.request.output_schema
            if part == "json_schema" and schema is not None and await is_rejected(step, output_schema=schema):
                self._rejected_schemas[compiled(schema)] = until
            return


def _may_be_firewall(fault: HttpError) -> bool:
    return fault.status in _FIREWALL_STATUSES and is_in_setup(fault)
