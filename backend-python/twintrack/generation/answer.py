"""What one call's replies have given so far. A task's value is one part, or one for each field that stands alone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from twintrack.errors import ParseError, TwintrackError
from twintrack.events import FieldEvent
from twintrack.fields.judge import NON_ANSWERS
from twintrack.parsing.choice import Reading
from twintrack.parsing.repairs import Repair, path_to, reported
from twintrack.result import Track

WHOLE = "$"


@dataclass(frozen=True)
class _Part:
    value: Any
    track: Track = "structured"
    repairs: Sequence[Repair] = ()


class Answer:
    def __init__(self, fields: Sequence[str]) -> None:
        self._names = list(fields) or [WHOLE]
        self._kept: dict[str, _Part] = {}
        self._doubtful: dict[str, _Part] = {}  # They serve if asking again brings nothing better.
        self._failures: dict[str, TwintrackError] = {}
        self._sent: set[str] = set()

    @property
    def missing(self) -> list[str]:
        return [name for name in self._names if name not in self._kept]

    @property
    def values(self) -> dict[str, Any]:
        return {name: part.value for name, part in self._kept.items()}

    @property
    def track(self) -> Track:
        tracks = {part.track for part in self._kept.values()}
        return "recovered" if "recovered" in tracks else "structured" if tracks else "fallback"

    @property
    def repairs(self) -> tuple[Repair, ...]:
        return reported(repair for part in self._kept.values() for repair in part.repairs)

    @property
    def failures(self) -> dict[str, TwintrackError]:
        return {name: self._failures[name] for name in self.missing if name in self._failures}

    def know(self, values: Mapping[str, Any]) -> None:
        """Keep values that needed no model."""
        self._kept |= {name: _Part(value) for name, value in values.items() if name in self.missing}

    def take(self, reading: Reading, track: Track, may_ask_again: bool) -> ParseError | None:
        """Keep what a reply gave. The result is the reason to ask again, if there is one."""
        objections = dict(reading.failures)
        for name, part in self._parts(reading, track).items():
            doubt = _doubt_of(name, reading)
            # A second odd value is as good as it will get.
            if doubt and may_ask_again and name not in self._doubtful:
                self._doubtful[name], objections[name] = part, doubt
            else:
                self._kept[name] = part
        for name, failure in reading.failures.items():
            self.fail([name], failure)
        return _together({name: objections[name] for name in self._names if name in objections})

    def salvage(self, reading: Reading) -> None:
        """Keep the fields that were whole and good before a reply broke off."""
        parts = self._parts(reading, "recovered")
        self._kept |= {name: part for name, part in parts.items() if not _doubt_of(name, reading)}

    def fail(self, names: Iterable[str], failure: TwintrackError) -> None:
        for name in names:
            self._failures[name] = failure
            if failure.code in NON_ANSWERS:  # Then the odd value before it was likely none either.
                self._doubtful.pop(name, None)

    def settle(self) -> None:
        """Nobody can be asked any more."""
        self._kept = self._doubtful | self._kept

    def events(self, early: Reading | None = None, is_last: bool = False) -> list[FieldEvent]:
        """The fields that have not been sent: those kept, and the sure ones of a reply that is still arriving."""
        if self._names == [WHOLE]:
            return []
        ready = self.values | ({n: v for n, v in early.value.items() if not _doubt_of(n, early)} if early else {})
        if not (is_last or self._names[0] in ready or self._sent):
            return []  # The title comes first.
        new = [name for name in self._names if name in ready and name not in self._sent]
        self._sent.update(new)
        return [FieldEvent(name, ready[name]) for name in new]

    def _parts(self, reading: Reading, track: Track) -> dict[str, _Part]:
        if self._names == [WHOLE]:
            return {WHOLE: _Part(reading.value, track, reading.repairs)}
        paths = {path_to("$", name) for name in self._names}
        return {
            name: _Part(
                value, track, [each for each in reading.repairs if each.path not in paths - {path_to("$", name)}]
            )
            for name, value in reading.value.items()
        }


def _doubt_of(name: str, reading: Reading) -> ParseError | None:
    return next(iter(reading.doubts.values()), None) if name == WHOLE else reading.doubts.get(path_to("$", name))


def _together(objections: Mapping[str, ParseError]) -> ParseError | None:
    if not objections or WHOLE in objections:
        return objections.get(WHOLE)
    reasons = " ".join(f'"{name}": {objection}' for name, objection in objections.items())
    return ParseError(reasons, code=next(iter(objections.values())).code)
