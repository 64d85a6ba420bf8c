"""A field that names one of the caller's spaces or agents, or none."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from twintrack.errors import ParseError
from twintrack.fields import labels
from twintrack.fields.base import Field
from twintrack.fields.words import keys, phrase
from twintrack.parsing import non_answers
from twintrack.parsing.checks import Place
from twintrack.parsing.values import Cut, Repeated
from twintrack.parsing.words import WORD_EDGE, fold

_MAX_SENTENCE = 300


@dataclass(frozen=True)
class Offer:
    """The names that a model may give. A label that several records share, without its number, names none of them."""

    names: Sequence[str] = ()
    shared: Sequence[str] = ()

    def match(self, text: str) -> str | None:
        index = labels.match(text, [*self.names, *self.shared])
        return None if index is None or index >= len(self.names) else self.names[index]


@dataclass(frozen=True)
class _Choice(Field):
    offer: Offer = field(default_factory=Offer)
    # Otherwise one that is absent or cut off is none, and the other fields still count.
    is_required: bool = False

    @property
    def is_optional(self) -> bool:  # type: ignore[override]
        return not self.is_required

    def recognize(self, given: Any) -> bool:
        return given in self.offer.names

    def from_prose(self, text: str, place: Place) -> Any:
        """A name alone, a word for "none", or a sentence that names exactly one and denies nothing."""
        if isinstance(text, Cut):
            return None
        if self.offer.match(text := text.strip()) or fold(text.strip(".。\"'`")) in keys("none"):
            return text.strip(".。")
        found = [name for name in self.offer.names if re.search(f"{WORD_EDGE}{re.escape(name)}{WORD_EDGE}", text)]
        # "Refunds Escalation" also mentions "Refunds".
        whole = [name for name in found if text.count(name) > sum(text.count(o) for o in found if name in o != name)]
        return (
            whole[0] if len(whole) == 1 and len(text) < _MAX_SENTENCE and not phrase("negation").search(text) else None
        )

    def apply(self, given: Any, place: Place) -> str | None:
        return self.chosen(given, self.offer, place)

    def chosen(self, given: Any, offer: Offer, place: Place) -> str | None:
        text = self._name_in(given, place)
        name = offer.match(text) if text else None
        if text and name is None and fold(text) not in keys("none"):
            if self.is_required and non_answers.is_slot(text):
                raise ParseError("The reply gives a placeholder in place of a name.", code="echo")
            place.note("unknown_label")
        return name

    def _name_in(self, given: Any, place: Place) -> str | None:
        """The label in whatever a model gave for one. Two are none."""
        if isinstance(given, Cut):
            if self.is_required:
                raise non_answers.cut_off()
            place.note("dropped_cut")
            return None
        if isinstance(given, dict):
            named = [member for key, member in given.items() if fold(key) in keys("text", "space", "agent")]
            if given and not named:
                place.note("unknown_label")
            return self._name_in(named[0], place) if named else None
        if isinstance(given, list):
            if len(given) > 1:
                place.note("dropped_item")
            return self._name_in(given[0], place) if len(given) == 1 or isinstance(given, Repeated) else None
        return None if given is None or isinstance(given, bool) else str(getattr(given, "written", given))


@dataclass(frozen=True)
class SpaceField(_Choice):
    words, slot = "space", '"<space name or null>"'

    @property
    def ask(self) -> str:
        return (
            "The one space below that the conversation belongs in. "
            "Copy its name exactly as it stands between the quotes, untranslated. If no space fits, give null."
        )

    @property
    def weak_keys(self) -> tuple[str, ...]:
        return keys("group")


@dataclass(frozen=True)
class AgentField(_Choice):
    by_space: Mapping[str, Offer] | None = None  # Where the same reply chooses the space, in `space_label`.

    words, slot = "agent", '"<agent name or null>"'

    @property
    def ask(self) -> str:
        return (
            f"The one agent {'below' if self.by_space is None else 'of that space'} that is best suited to answer the "
            "user's latest message. Copy its name exactly, untranslated. If none suits, give null."
        )

    @property
    def weak_keys(self) -> tuple[str, ...]:
        return keys("text") if self.by_space is None else ()

    def recognize(self, given: Any) -> bool:
        return any(given in offer.names for offer in (self.offer, *(self.by_space or {}).values()))

    def apply(self, given: Any, place: Place) -> str | None:
        if self.by_space is None:
            return super().apply(given, place)
        if "space_label" not in place.beside:
            raise ParseError("The agent is of no use without its space.", code="missing_field")
        return self.chosen(given, self.by_space.get(place.beside["space_label"], Offer()), place)
