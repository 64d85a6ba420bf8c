"""Some gateways repeat a reply: their last delta holds all of it, or each holds all of it so far."""

from twintrack.errors import ProviderError

_MAX_CHANCE_REPEAT = 12  # A model does not begin a delta with more characters than these of what it has just said.
_MAX_HELD = 4
_MAX_DOUBLED = 2  # "谢" and "谢" are a word, and "1" and "1" a number.


class RepeatedTextError(ProviderError):
    code = "bad_response"


class Repeats:
    """Takes deltas and gives each piece of text once. A delta that may be a repeat is held until the next one tells."""

    def __init__(self) -> None:
        self._given: list[str] = []
        self._length = 0
        self._held: list[str] = []
        self._is_cumulative = False

    def new_in(self, delta: str) -> str:
        if not delta:
            return ""
        if self._is_cumulative:
            return self.rest_of(delta)
        if not self._may_repeat(delta):
            held, self._held = self._held, []
            return self._give("".join([*held, delta]))
        self._held.append(delta)
        grew = len({"".join(self._given), *self._held}) - 1
        self._is_cumulative = grew > (self._length < _MAX_CHANCE_REPEAT) and len(set(delta)) > 1
        return self.rest_of(delta) if self._is_cumulative else ""

    def rest_of(self, whole: str) -> str:
        """For a text that is known to be all of the reply so far."""
        given, self._held = "".join(self._given), []
        if not whole.startswith(given) and whole.strip() != given.strip():
            raise RepeatedTextError("The provider sent its reply again, and with another text.")
        return self._give(whole[len(given) :] if whole.startswith(given) else "")

    def end(self) -> str:
        """The text that is still held, if it is no repeat."""
        given, held, self._held = "".join(self._given), self._held, []
        is_same = held == [given]
        is_run = len(set("".join(held))) <= 1 or (len(held) > 1 and set(held) == {given})  # "ha ", "ha ", "ha ".
        if is_run or (is_same and len(self._given) == 1 and len(given) <= _MAX_DOUBLED):
            return self._give("".join(held))
        # A model that needed several deltas for a text does not then write it in one.
        if is_same and (len(given) >= _MAX_CHANCE_REPEAT or (len(self._given) > 1 and not given.isdigit())):
            return ""
        raise RepeatedTextError("The provider's stream may have repeated its text.")

    def _may_repeat(self, delta: str) -> bool:
        if not 0 < self._length <= len(delta) or len(self._held) == _MAX_HELD:
            return False
        if self._held:
            return delta.startswith(self._held[-1])
        given = "".join(self._given)
        return delta == given or (len(self._given) == 1 and delta.startswith(given))

    def _give(self, text: str) -> str:
        self._given += [text] if text else []
        self._length += len(text)
        return text
