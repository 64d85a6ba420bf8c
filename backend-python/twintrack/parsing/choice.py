"""The one place that chooses among a reply's candidates: by price, and never by guessing between equals."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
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
# These errors are not reported for a stray bracket in prose, since they say nothing about the reply as a whole.
_MERE_MISFITS = ("no_answer", "missing_field", "invalid_value", "cut_off", "ambiguous")


@dataclass(slots=True)
class Reading:
    """The value of a candidate that fits the schema, and the repairs that it needed."""

    value: Any
    repairs: list[Repair]
    doubts: Mapping[str, ParseError] = field(default_factory=dict)  # By path: why a checked field looks odd.
    failures: Mapping[str, ParseError] = field(default_factory=dict)  # By name, where each field stands alone.


class Chooser:
    def __init__(
        self, read: Callable[[Candidate], Reading], is_attempt: Callable[[Candidate], bool], first_will_do: bool
    ) -> None:
        """`read` raises `ParseError` if a candidate does not fit. `is_attempt` says if it was meant as the answer.

        With `first_will_do`, a tie goes to the first value, as suits two titles for one text. Without it, a tie
        between different values is an error, since nothing says which is right.
        """
        self._read, self._is_attempt, self._first_will_do = read, is_attempt, first_will_do
        self._readings: list[tuple[int, Reading]] = []
        self._ceiling = NEVER  # Nothing at this price or above can be the answer any more.
        self.objection: ParseError | None = None  # The error of the likeliest candidate that failed.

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
        # Added only after the fit: a cut-off value is less certain, but just as likely to be meant as the answer.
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
