"""The parameters that the built-in tasks share, and how each is given over HTTP and on the command line."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import Field

from twintrack.errors import InputError

MAX_SPACES = 5_000
MAX_COUNT = 10

V = TypeVar("V")


@dataclass(frozen=True)
class Outside:
    """What a parameter's type does not say about giving it from outside Python."""

    help: str
    type: Any = None  # What JSON gives, where the parameter takes any object.
    keys: tuple[str, ...] = ()  # Its keys in a request, where they are not its name in camel case.
    option: tuple[str, ...] = ()  # Its names on the command line, where they are not its own.


Short = Annotated[str, Field(max_length=500)]
_JSON_SPACE = dict[str, Any] | str

SPACES = Outside(
    "Each has `label`, and may have `description`, `examples` and `agents`. Absent: the stored ones.",
    Annotated[list[_JSON_SPACE], Field(max_length=MAX_SPACES)],
    ("spaces", "spacesWithAgents"),
)
SPACE = Outside("It has `label`, and may have `description`, `examples` and `agents`.", _JSON_SPACE, ("currentSpace",))
TEXT = Outside("The text. In a back-fill, it is all that a chat says.")

Text = Annotated[str, TEXT]
Spaces = Annotated[Iterable[V], SPACES]
Space = Annotated[V, SPACE]
Language = Annotated[str | None, Outside("The language of the answer. By default, the user's.", Short)]
Instructions = Annotated[str | None, Outside("Your app's own wishes, such as a house style.")]
MaxLength = Annotated[int, Outside("The most characters in the title.")]
Count = Annotated[int, Outside("The most to give.")]


def checked_count(count: int, what: str, least: int = 1) -> int:
    if not isinstance(count, int) or not least <= count <= MAX_COUNT:
        raise InputError(f"The count of {what} must be from {least} to {MAX_COUNT}.")
    return count
