"""Stage one for a reply that is still arriving: splits its chunks into reasoning and answer text."""

from functools import cache
from typing import NamedTuple

import regex

from twintrack.parsing.reasoning import closer_pattern, control_pattern, lone_closer, opener_pattern, unopened_reasoning


class Delta(NamedTuple):
    thought: str = ""
    text: str = ""


@cache
def _start() -> regex.Pattern[str]:
    return regex.compile(f"(?P<opener>{opener_pattern()})|{control_pattern()}")


_LONGEST_MARKER = 100


def without_unopened_reasoning(text: str) -> Delta:
    closer = unopened_reasoning(text)
    return Delta(text[: closer.start()], text[closer.end() :].lstrip()) if closer else Delta(text=text)


class ReasoningSplitter:
    """Holds back whatever may be the beginning of a marker, so the result never depends on where chunks end.

    Only a block before the answer counts: sent text cannot be taken back, and the answer may be about such tags.
    """

    def __init__(self, starts_in_reasoning: bool = False) -> None:
        """With `starts_in_reasoning`, text is held back until a closing marker or the end shows what it is."""
        self._undecided: list[str] | None = [] if starts_in_reasoning else None
        self._tail = ""
        self._held = ""
        self._closer: regex.Pattern[str] | None = None
        self._answering = False
        self._after_marker = self._has_opened = False

    def feed(self, chunk: str, *, last: bool = False) -> Delta:
        self._held += chunk
        thought = ""
        while not self._answering:
            if self._closer:
                thought += self._take_thought(self._closer, last)
            if self._closer or not self._leave_start(last):
                return Delta(thought)
        text, self._held = self._held, ""
        if self._undecided is None or self._has_opened:
            return Delta(thought, text)
        return self._hold(self._undecided, text, last)

    def _hold(self, undecided: list[str], text: str, last: bool) -> Delta:
        undecided.append(text)
        self._tail = self._tail[-_LONGEST_MARKER:] + text
        closer = lone_closer().search(self._tail)
        if not (last or (closer and self._tail[closer.end() + 1 :].strip())):
            return Delta()
        self._undecided = None
        return without_unopened_reasoning("".join(undecided))

    def stop_holding(self) -> None:
        """For a reply whose reasoning comes on a channel of its own."""
        self._undecided = self._undecided or None

    def _take_thought(self, closer: regex.Pattern[str], last: bool) -> str:
        found = closer.search(self._held) or (None if last else closer.search(self._held, partial=True))
        if found and not found.partial:
            thought, self._held, self._closer = self._held[: found.start()], self._held[found.end() :], None
        else:
            end = found.start() if found else len(self._held)
            thought, self._held = self._held[:end], self._held[end:]
        return thought

    def _leave_start(self, last: bool) -> bool:
        """Pass a marker, or begin the answer. False while the text so far could be either."""
        start = self._held.lstrip()
        if not last and len(self._held) < _LONGEST_MARKER * 10 and self._may_grow(start):
            return False
        if marker := _start().match(start):
            self._held, self._after_marker = start[marker.end() :], True
            self._closer = regex.compile(closer_pattern(marker[0])) if marker["opener"] else None
            self._has_opened |= bool(marker["opener"])
        else:
            self._held = start if self._after_marker else self._held
            self._answering = True
        return True

    def _may_grow(self, start: str) -> bool:
        return not start or (len(start) < _LONGEST_MARKER and bool(_start().fullmatch(start, partial=True)))
