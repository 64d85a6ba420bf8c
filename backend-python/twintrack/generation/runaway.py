"""Notices a reply that has run away into endless whitespace or a loop."""

_STEP = 32
_WHITESPACE = 64
_SHORTEST_LOOP = 96
_WINDOW = 3000
_PROBE = 24


class Runaway:
    """Looks at fixed lengths of the text, so what it finds never depends on where chunks end."""

    def __init__(self) -> None:
        self.due = _WHITESPACE

    def stuck_prefix(self, text: str) -> str | None:
        """The text up to the next point where it is stuck, if it has reached one."""
        while self.due <= len(text):
            end = self.due
            self.due += max(_STEP, end // 16)
            if _is_stuck(text[max(0, end - _WINDOW) : end]):
                # The caller will parse this, so the next look must be further off.
                self.due = end + max(_STEP, end // 2)
                return text[:end]
        return None


def _is_stuck(tail: str) -> bool:
    if tail[-_WHITESPACE:].isspace():
        return True
    earlier = tail.rfind(tail[-_PROBE:], 0, len(tail) - 1)
    period = len(tail) - _PROBE - earlier
    span = max(3 * period, _SHORTEST_LOOP)
    return earlier >= 0 and span <= len(tail) and tail[period - span :] == tail[-span:-period]
