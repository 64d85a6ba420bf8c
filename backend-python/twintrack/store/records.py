"""Spaces and agents, as they are given and as they are stored."""

import re
import unicodedata
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, StringConstraints, model_validator
from pydantic_core import PydanticCustomError

DEFAULT_OWNER = "default"

LONGEST_OWNER = 256
LONGEST_NAME = 200
LONGEST_DESCRIPTION = 10_000
LONGEST_EMOJI = 64
MOST_AGENTS = 200
MOST_SPACES = 10_000
# For one owner, or one request: spaces and agents together, and the characters of their descriptions.
MOST_RECORDS, MOST_DESCRIBED = 30_000, 10_000_000

# PostgreSQL cannot store a NUL, and UTF-8 cannot encode a lone surrogate.
UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


def caseless(name: str) -> str:
    """Equal for names that differ only in letter case, spacing or the way their accents are encoded."""
    return " ".join(unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold()).split())


def _storable(text: str) -> str:
    if UNSTORABLE.search(text):
        raise PydanticCustomError("unstorable", "Text must not hold a NUL or a lone surrogate")
    return text


def _visible(name: str) -> str:
    if all(unicodedata.category(character) in ("Cc", "Cf", "Zs", "Zl", "Zp") for character in name):
        raise PydanticCustomError("blank", "Text must not be blank")
    return name


_Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=LONGEST_NAME),
    AfterValidator(_storable),
    AfterValidator(_visible),
]
_Description = Annotated[str, Field(max_length=LONGEST_DESCRIPTION), AfterValidator(_storable)]
_Emoji = Annotated[str, Field(max_length=LONGEST_EMOJI), AfterValidator(_storable)]


class Agent(BaseModel, frozen=True):
    id: str
    name: str
    description: str


class Space(BaseModel, frozen=True):
    id: str
    label: str
    description: str
    emoji: str
    agents: list[Agent]


class _Given(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, given: Any) -> Any:
        return {name: value for name, value in given.items() if value is not None} if isinstance(given, dict) else given


class NewAgent(_Given):
    name: _Name
    description: _Description = ""


def _from_bare_name(agent: Any) -> Any:
    return {"name": agent} if isinstance(agent, str) else agent


def _distinct(agents: list[NewAgent]) -> list[NewAgent]:
    seen = set()
    for agent in agents:
        if caseless(agent.name) in seen:
            raise PydanticCustomError("repeated", "Two agents are named {name}", {"name": repr(agent.name)})
        seen.add(caseless(agent.name))
    return agents


_Agents = Annotated[
    list[Annotated[NewAgent, BeforeValidator(_from_bare_name, json_schema_input_type=NewAgent | str)]],
    Field(max_length=MOST_AGENTS),
    AfterValidator(_distinct),
]


class NewSpace(_Given):
    label: _Name
    description: _Description = ""
    emoji: _Emoji = ""
    agents: _Agents = []


class SpaceChanges(_Given):
    """Only the given fields change. Given `agents` replace the list; an agent whose name stays keeps its id."""

    label: _Name | None = None
    description: _Description | None = None
    emoji: _Emoji | None = None
    agents: _Agents | None = None
