"""The one place that chooses among a reply's candidates: by price, and never by guessing between equals."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from twintrack.errors import ParseError
from twintrack.parsing import non_answers
from twintrack.parsing.limits import MAX_CANDIDATES, LimitError
from twintrack.parsing.prices import NEVER, PRICES, REACH, TIE, price_of
from twintrack.parsing.repairs import Repair
from twintrack.parsing.syntax.candidates import Candidate
from twintrack.parsing.values import Cut

_PRICE = itemgetter(0)
# Of a stray bracket in the prose, these say nothing about the reply as a whole.
_MERE_MISFITS = ("no_answer", "missing_field", "invalid_value", "cut_off", "ambiguous")


@dataclass(slots=True)
class Reading:
    """What came of a candidate that fits."""

    value: Any
    repairs: list[Repair]


class Chooser:
    def __init__(
        self, read: Callable[[Candidate], Reading], is_attempt: Callable[[Candidate], bool], first_will_do: bool
    ) -> None:
        """`read` raises `ParseError` for a misfit. `is_attempt` says whether that one was meant as the answer.

        With `first_will_do`, any good value is as good as another, as two headings for one text are. Without it, one
        of two different values is wrong, and nothing says which.
        """
        self._read, self._is_attempt, self._first_will_do = read, is_attempt, first_will_do
        self._readings: list[tuple[int, Reading]] = []
        self._ceiling = NEVER  # Nothing at this price or above can be the answer any more.
        self.objection: ParseError | None = None  # To the likeliest candidate that failed.

    def is_open(self, price: int) -> bool:
        return price < self._ceiling

    def consider(self, candidates: Iterable[Candidate]) -> None:
        priced = [(price_of([each.notation, *each.doubts]), each) for each in candidates]
        for price, candidate in sorted(priced, key=_PRICE):
            if self.is_open(price) and len(self._readings) < MAX_CANDIDATES:
                self._try(candidate, price)
            elif not self.objection and {"template", "example"}.intersection(candidate.doubts):
                self.objection = non_answers.echo()

    def _try(self, candidate: Candidate, price: int) -> None:
        try:
            reading = self._read(candidate)
        except LimitError:
            raise
        except ParseError as objection:
            is_attempt = self._is_attempt(candidate)
            if is_attempt and objection.code != "echo":
                self._ceiling = min(self._ceiling, price + REACH + 1)
            if is_attempt or candidate.alone or objection.code not in _MERE_MISFITS:
                self.objection = self.objection or objection
            return
        # A cut makes a reading less sure, but not less of an attempt, so it counts only here.
        price += PRICES["cut"] * isinstance(candidate.value, Cut)
        price += price_of({repair.kind for repair in reading.repairs if repair.kind != candidate.notation})
        self._readings.append((price, reading))
        self._ceiling = min(self._ceiling, price + TIE)

    def winner(self) -> Reading | None:
        if len(self._readings) < 2:
            return self._readings[0][1] if self._readings else None
        lowest, best = min(self._readings, key=_PRICE)
        rivals = (reading for price, reading in self._readings if price < lowest + TIE)
        if not self._first_will_do and any(rival.value != best.value for rival in rivals):
            raise ParseError("The reply gives several different answers; give exactly one.", code="ambiguous")
        return best
