"""One attempt's reply as it arrives, and the events that it gives."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from twintrack.chat.request import Chunk
from twintrack.events import DoneEvent, Event, PartialEvent, TextEvent, ThoughtEvent
from twintrack.parsing.endings import is_natural
from twintrack.parsing.loose_json import safe_json_parse
from twintrack.parsing.reasoning import unopened_reasoning
from twintrack.parsing.reasoning_stream import Delta, ReasoningSplitter, without_unopened_reasoning
from twintrack.parsing.syntax.strict import whole_characters
from twintrack.result import Result
from twintrack.usage import Usage

Emit = Callable[[Event], None]

_LONGEST_PARTIAL = 50_000
_HALF_ESCAPE = re.compile(r"(?:\\u[dD][89abAB]\w\w)?(?:\\(?:u\w{0,3})?)?\Z")


class Reply:
    def __init__(
        self,
        emit: Emit | None = None,
        *,
        partials: bool = False,
        verbatim: bool = False,
        starts_in_reasoning: bool = False,
    ) -> None:
        """With `verbatim`, a reasoning block stays in the text."""
        self._emit, self._partials = emit, partials
        self._splitter = None if verbatim else ReasoningSplitter(starts_in_reasoning)
        self._raw: list[str] = []
        self._reasoning: list[str] = []
        self._texts: list[str] = []
        self._thoughts: list[str] = []
        self._half = ""
        self._next_partial = 0
        self._partial: Any = None
        self.length = 0  # Of text and reasoning together.
        self.raw_length = 0
        self.finish_reason: str | None = None
        self.usage: Usage | None = None
        self.origin: Mapping[str, Any] = {}
        self.has_stalled = False  # The deadline came before its end.
        self.omitted_opener: bool | None = None  # Whether it began with unmarked reasoning. None: it cannot tell.

    @property
    def raw(self) -> str:
        """The content as the provider sent it."""
        return "".join(self._raw)

    @property
    def reasoning(self) -> str:
        """The provider's separate channel."""
        return "".join(self._reasoning)

    @property
    def content(self) -> str:
        return "".join(self._texts)

    @property
    def thought(self) -> str:
        return "".join(self._thoughts)

    def add(self, chunk: Chunk) -> None:
        self.finish_reason = chunk.finish_reason or self.finish_reason
        self.usage = chunk.usage or self.usage  # Some providers send running totals, so the last one counts.
        self.origin = chunk.origin or self.origin
        self.length += len(chunk.text) + len(chunk.reasoning)
        if chunk.reasoning:
            if self._splitter:
                self._splitter.stop_holding()
            self._reasoning.append(whole_characters(chunk.reasoning))
            self._pass_on(Delta(thought=self._reasoning[-1]))
        if text := self._whole(chunk.text):
            self._raw.append(text)
            self.raw_length += len(text)
            self._pass_on(self._splitter.feed(text) if self._splitter else Delta(text=text))

    def cut(self, raw: str) -> None:
        """End a reply that the provider has not ended, keeping this much of it."""
        self._raw, self.raw_length, self.finish_reason = [raw], len(raw), "length"

    @property
    def has_shown(self) -> bool:
        """Whether the caller has had text. A verbatim reply's reasoning counts, since its client knows no retries."""
        return self._emit is not None and bool(self._texts or (self._splitter is None and self._thoughts))

    def done(self, output: Any, result: Result[Any] | None = None) -> DoneEvent:
        return DoneEvent(self.content, self.thought, output, result, self.finish_reason)

    def end(self) -> None:
        if not self._splitter:
            return
        self._pass_on(self._splitter.feed("", last=True))
        is_whole = is_natural(self.finish_reason or "")
        self.omitted_opener = True if unopened_reasoning(self.raw) else False if is_whole else None
        if self.omitted_opener and not self._thoughts:  # It went out as text, which `DoneEvent` can still correct.
            thought, text = without_unopened_reasoning(self.content)
            self._thoughts, self._texts = [thought], [text]

    def _whole(self, text: str) -> str:
        """A chunk may end between the two halves of an emoji."""
        text, self._half = self._half + text, ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._half = text[:-1], text[-1]
        return whole_characters(text)

    def _pass_on(self, delta: Delta) -> None:
        if delta.thought:
            self._thoughts.append(delta.thought)
        if delta.text:
            self._texts.append(delta.text)
        if self._emit and delta.thought:
            self._emit(ThoughtEvent(delta.thought))
        if self._emit and delta.text:
            self._emit(TextEvent(delta.text))
            if self._partials and self._next_partial <= self.raw_length < _LONGEST_PARTIAL:
                self._emit_partial(self._emit)

    def _emit_partial(self, emit: Emit) -> None:
        # Each look reads the whole text again, so they grow further apart as it grows.
        self._next_partial = self.raw_length * 11 // 10 if self.raw_length > 200 else 0
        text = self.content
        half = _HALF_ESCAPE.search(text, max(0, len(text) - 11))
        fields = safe_json_parse(text[: half.start()] if half else text, partial=True)
        if fields and isinstance(fields, dict | list) and fields != self._partial:
            self._partial = fields
            emit(PartialEvent(fields))
