"""What the built-in tasks share."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict

from twintrack.errors import ParseError
from twintrack.parsing import floor
from twintrack.parsing.values import Bare, Cut
from twintrack.parsing.words import fold, keys
from twintrack.tasks.conversation import Conversation
from twintrack.tasks.records import Record
from twintrack.tasks.text import talk


class Response(BaseModel):
    # A reply may leave out a field with a default, but the provider is asked for all of them.
    model_config = ConfigDict(json_schema_serialization_defaults_required=True, defer_build=True)


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """What a built-in task was made from."""

    conversation: Conversation | None = None
    spaces: tuple[Record, ...] = ()
    count: int = 0
    category: str | None = None
    language: str | None = None


def json_only(example: str) -> str:
    return f"Reply with one JSON object and nothing else, in this form:\n{example}"


def read_text(value: Any) -> Any:
    """The text in whatever a model gave for one: of several the first, of an object its text."""
    if isinstance(value, list) and value:
        return read_text(value[0])
    if isinstance(value, dict):
        return read_text(next((member for key, member in value.items() if fold(key) in keys("text")), None))
    return value


def first_finished_line(value: Any) -> Any:
    """A labelled value that the cut came after: its first line is whole if a second had begun."""
    if isinstance(value, Cut) and isinstance(value, str) and "\n" in value.lstrip():
        return Bare(value.lstrip().partition("\n")[0])
    return value


def check_answer(text: str, instructions: str) -> None:
    floor.check_text(text)
    if talk.is_looping(text):
        raise ParseError("The reply repeats itself instead of answering.", code="repetition")
    if len(text) >= 30 and text.casefold().rstrip(".") in instructions.casefold():
        raise ParseError("The reply repeats the instructions instead of following them.", code="echo")
