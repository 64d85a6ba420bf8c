"""`fields.Emojis`."""

from dataclasses import dataclass
from typing import Any

from twintrack.fields.base import Field
from twintrack.fields.emoji_text import count_emojis, first_emoji, without_edge_emojis
from twintrack.parsing.checks import Place

FROM_TITLE = object()  # Under this key in `Place.beside`, a title leaves the emoji that stood at its end.


@dataclass(frozen=True)
class EmojisField(Field):
    words, slot, is_optional = "emojis", '["<emoji>"]', True

    @property
    def ask(self) -> str:
        return "The one emoji that suits the subject best."

    def recognize(self, given: Any) -> bool:
        first = given[0] if isinstance(given, list) and given else given
        return isinstance(first, str) and bool(first) and not without_edge_emojis(first)[0]

    def from_prose(self, text: str, place: Place) -> Any:
        return text if first_emoji(text) else None

    def apply(self, given: Any, place: Place) -> list[str]:
        kept, spare = at_most_one(given), place.beside.get(FROM_TITLE)
        parts = [part for part in (given if isinstance(given, list) else [given]) if part]
        has_more = len(parts) > 1 or (parts and (not kept or count_emojis(str(parts[0])) > 1))
        if has_more or (kept and spare not in (None, *kept)):
            place.note("dropped_emoji")
        return kept or ([spare] if spare else [])


def at_most_one(given: Any) -> list[str]:
    """Models give a string for the list, several emoji, a shortcode, an escape or a word."""
    return [emoji] if (emoji := first_emoji(given)) else []
