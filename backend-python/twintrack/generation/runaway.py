"""Notices a reply that has run away into endless whitespace or a loop."""

from dataclasses import dataclass

_STEP = 32
_WHITESPACE = 64
_SHORTEST_LOOP = 96
_WINDOW = 4000
_PROBE = 24


@dataclass(frozen=True, slots=True)
class Runaway:
    """A point where a reply seems stuck. A grid of zeros or a deep indent looks the same, so it is only a suspicion."""

    text: str  # Up to that point.
    is_blank: bool
    is_long: bool  # It has done nothing else for thousands of characters.


class RunawayWatch:
    """Looks at fixed lengths of the text, so what it finds never depends on where chunks end."""

    def __init__(self) -> None:
        self.due = _WHITESPACE

    def look(self, text: str) -> Runaway | None:
        """The next point where the text is stuck, if it has reached one."""
        while self.due <= len(text):
            end = self.due
            self.due += max(_STEP, end // 16)
            tail = text[max(0, end - _WINDOW) : end]
            is_blank, period = tail[-_WHITESPACE:].isspace(), _period(tail)
            if is_blank or period:
                # The caller will parse this, so the next look must be further off.
                self.due = end + max(_STEP, end // 2)
                fills_tail = tail.isspace() if is_blank else tail[period:] == tail[:-period]
                return Runaway(text[:end], is_blank, is_long=fills_tail and len(tail) == _WINDOW)
        return None


def _period(tail: str) -> int:
    """The length of what the text's end repeats, or 0."""
    earlier = tail.rfind(tail[-_PROBE:], 0, len(tail) - 1)
    period = len(tail) - _PROBE - earlier
    span = max(3 * period, _SHORTEST_LOOP)
    return period if earlier >= 0 and span <= len(tail) and tail[period - span :] == tail[-span:-period] else 0
