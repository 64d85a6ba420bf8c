"""What an app asks of a task beside its subject: a language, a house style, a count."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from twintrack.errors import InputError
from twintrack.messages import Message
from twintrack.parsing.syntax.strict import whole_characters
from twintrack.tasks.text.scripts import scripts_of_language
from twintrack.tasks.text.subject import Subject

_LONGEST_INSTRUCTIONS = 10_000
_MOST_ITEMS = 10


@dataclass(frozen=True)
class Wishes:
    language: str | None = None
    instructions: str = ""

    @classmethod
    def of(cls, language: str | None, instructions: str | None) -> "Wishes":
        if not isinstance(instructions, str | None) or len(instructions or "") > _LONGEST_INSTRUCTIONS:
            raise InputError(f"The instructions must be text, of at most {_LONGEST_INSTRUCTIONS:,} characters.")
        return cls(setting(language, "language"), whole_characters(instructions or "").strip())

    def subject(self, words: str) -> Subject:
        """Instructions that name a language may ask for another than the user's."""
        may_differ = not self.language and self.instructions and scripts_of_language(f"in {self.instructions}")
        return Subject(words, self.language, sets_language=not may_differ)

    def system_message(self, task: str, default_language: str, form: str) -> Message:
        language = f"Write in this language: {self.language}." if self.language else f"Write in {default_language}."
        return {"role": "system", "content": f"{task} {language}{self.addendum}\n\n{form}"}

    @property
    def addendum(self) -> str:
        lead = "\n\nFollow the app's own wishes too. Where they differ from the above, they come first:\n"
        return lead + self.instructions if self.instructions else ""


def setting(text: str | None, name: str) -> str | None:
    """A caller's free text for the instructions, such as a language or a category, as one short line."""
    if text is not None and not isinstance(text, str):
        raise InputError(f"The {name} must be text.")
    return " ".join(whole_characters(text or "").split())[:200] or None


def checked_count(count: int, what: str) -> int:
    if not isinstance(count, int) or not 1 <= count <= _MOST_ITEMS:
        raise InputError(f"The count of {what} must be from 1 to {_MOST_ITEMS}.")
    return count


def texts(given: Any, name: str) -> list[str]:
    """A caller's list of texts, without the blank ones."""
    items: list[Any] = list(given) if isinstance(given, Iterable) and not isinstance(given, str | dict) else [None]
    if not all(isinstance(item, str) for item in items):
        raise InputError(f"`{name}` must be a list of strings.")
    return [whole_characters(item) for item in items if item.strip()]
