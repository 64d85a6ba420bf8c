"""Checked fields, as the parser sees them. `twintrack.fields` has the types themselves.

The fitter leaves such a field's value as the model gave it, in an `Unchecked`. A `Review` then runs the checks, so that
only the reading that fits is judged, and the schema's own validators get the tidied text.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from twintrack.errors import ParseError
from twintrack.parsing.non_answers import cut_off
from twintrack.parsing.repairs import Repair, path_to
from twintrack.parsing.values import Cut


@dataclass(slots=True)
class Place:
    """Where a value stands, and where its check reports."""

    path: str
    subject: Any  # What the value should be about. The parser only hands it on.
    repairs: list[Repair]
    doubts: list[ParseError] = field(default_factory=list)  # Reasons to ask again, if that is possible.
    beside: dict[Any, Any] = field(default_factory=dict)  # The checked fields of the same object, by name.

    def note(self, kind: str) -> None:
        self.repairs.append(Repair(kind, self.path))


class Check(ABC):
    is_optional = False  # A reply may leave it out, and the check is then given None.

    @property
    def keys(self) -> tuple[str, ...]:
        """Other keys for the field, folded. They also count as the end of a key: "conversationTitle"."""
        return ()

    @property
    def weak_keys(self) -> tuple[str, ...]:
        """Keys that count only as they are, and only when no better one came."""
        return ()

    def named(self, name: str) -> Self:
        """This check, for a field of that name."""
        return self

    def recognize(self, given: Any) -> bool:
        """Whether a value is plainly of this kind, under a key in any language."""
        return False

    def from_prose(self, text: str, place: Place) -> Any:
        """What `apply` should be given for a reply in no notation, or None. A `Cut` text may have gone on."""
        return None

    @abstractmethod
    def apply(self, given: Any, place: Place) -> Any:
        """The field's value, from whatever the model gave, or `ParseError`."""


class Unchecked(NamedTuple):
    check: Check
    given: Any


class Review:
    """Runs the checks of one reading."""

    def __init__(self, subject: Any) -> None:
        self._subject = subject
        self.repairs: list[Repair] = []
        self.doubts: dict[str, ParseError] = {}  # By path.
        self.failures: dict[str, ParseError] = {}  # By field, of `each_field`.

    def place(self, path: str) -> Place:
        return Place(path, self._subject, self.repairs)

    def whole(self, data: Any, path: str = "$", beside: dict[Any, Any] | None = None) -> Any:
        if isinstance(data, Unchecked):
            return self._checked(data, Place(path, self._subject, [], beside={} if beside is None else beside))
        if isinstance(data, list):
            return [self.whole(item, path_to(path, index)) for index, item in enumerate(data)]
        if not isinstance(data, dict):
            return data
        checked: dict[Any, Any] = {}
        for name in _in_checking_order(data):
            checked[name] = self.whole(data[name], path_to(path, name), checked)
        return {name: checked[name] for name in data}

    def each_field(self, data: Mapping[str, Unchecked]) -> dict[str, Any]:
        """The fields that pass. The others' errors are in `failures`."""
        checked: dict[Any, Any] = {}
        for name in _in_checking_order(data):
            try:
                checked[name] = self.whole(data[name], path := path_to("$", name), checked)
                if isinstance(data[name].given, Cut):  # What there is of it may serve, but the whole would be better.
                    self.doubts[path] = cut_off()
            except ParseError as error:
                self.failures[name] = error
        return {name: checked[name] for name in data if name in checked}

    def _checked(self, leaf: Unchecked, place: Place) -> Any:
        value = leaf.check.apply(leaf.given, place)
        if value != leaf.given and (value or leaf.given):
            place.note("normalized")
        self.repairs += place.repairs
        if place.doubts:
            self.doubts[place.path] = place.doubts[0]
        return value


def _in_checking_order(data: Mapping[str, Any]) -> list[str]:
    """An optional field may follow from the others, as an emoji does from the end of a title."""
    return sorted(data, key=lambda name: isinstance(leaf := data[name], Unchecked) and leaf.check.is_optional)
