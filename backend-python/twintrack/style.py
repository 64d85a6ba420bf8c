"""What an app asks of a task beside its subject: a language, and a house style."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from twintrack.errors import InputError
from twintrack.fields.subject import Subject
from twintrack.messages import Message
from twintrack.parsing.syntax.strict import whole_characters

_LONGEST_INSTRUCTIONS = 10_000


@dataclass(frozen=True)
class Style:
    language: str | None = None
    instructions: str = ""

    @classmethod
    def of(cls, language: str | None, instructions: str | None) -> "Style":
        if not isinstance(instructions, str | None) or len(instructions or "") > _LONGEST_INSTRUCTIONS:
            raise InputError(f"The instructions must be text, of at most {_LONGEST_INSTRUCTIONS:,} characters.")
        return cls(setting(language, "language"), whole_characters(instructions or "").strip())

    def with_also(self, other: "Style") -> "Style":
        return Style(other.language or self.language, f"{self.instructions}\n{other.instructions}".strip())

    def subject(self, words: str, **more: Any) -> Subject:
        return Subject(words, language=self.language, instructions=self.instructions, **{"secrets": (), **more})

    def system_message(self, task: str, default_language: str, form: str) -> Message:
        language = f"Write in this language: {self.language}." if self.language else f"Write in {default_language}."
        return {"role": "system", "content": f"{task}\n{language}{self.addendum}\n\n{form}"}

    @property
    def lines(self) -> str:
        """For a prompt that names no language of its own."""
        keep = "Keys and enumerated values stay as the schema has them."
        return (f"\nWrite in this language: {self.language}. {keep}" if self.language else "") + self.addendum

    @property
    def addendum(self) -> str:
        lead = "\n\nFollow the app's own wishes too. Where they differ from the above, they come first:\n"
        return lead + self.instructions if self.instructions else ""


def setting(text: str | None, name: str) -> str | None:
    """A caller's free text for the instructions, such as a language or a category, as one short line."""
    if text is not None and not isinstance(text, str):
        raise InputError(f"The {name} must be text.")
    return " ".join(whole_characters(text or "").split())[:200] or None


def texts(given: Any, name: str) -> list[str]:
    """A caller's list of texts, without the blank ones."""
    items: list[Any] = list(given) if isinstance(given, Iterable) and not isinstance(given, str | dict) else [None]
    if not all(isinstance(item, str) for item in items):
        raise InputError(f"`{name}` must be a list of strings.")
    return [whole_characters(item) for item in items if item.strip()]
