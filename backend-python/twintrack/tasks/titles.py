"""A title and an emoji for a chat; with them, perhaps its space, and the agent of that space that should answer."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from twintrack import credentials, fields
from twintrack.errors import InputError
from twintrack.fields import base
from twintrack.fields.choice import AgentField, SpaceField
from twintrack.fields.emoji import EmojisField
from twintrack.fields.title import MAX_LENGTH, TitleField
from twintrack.messages import Chat
from twintrack.parsing.syntax.strict import whole_characters
from twintrack.result import S
from twintrack.task import Task
from twintrack.tasks.built_in import Response
from twintrack.tasks.conversation import Conversation
from twintrack.tasks.description import Description
from twintrack.tasks.parameters import Instructions, Language, MaxLength, Outside, Spaces
from twintrack.tasks.records import Record, offer_of, read_spaces

_LENGTHS = range(4, 501)
_CURRENT = Outside("The chat's title, which stays unless the chat has moved on.", keys=("currentTitle",))


class TitleResponse(Response):
    title: fields.Title
    emojis: fields.Emojis = Field(default_factory=list)


class TitleSpaceResponse(TitleResponse):
    space_label: str | None = None


class TitleSpaceAgentResponse(TitleSpaceResponse):
    agent_name: str | None = None


def title(
    chat: Chat,
    *,
    language: Language = None,
    instructions: Instructions = None,
    max_length: MaxLength = MAX_LENGTH,
    current: Annotated[str | None, _CURRENT] = None,
) -> Task[TitleResponse]:
    """A short title and one emoji."""
    if not isinstance(current, str | None):
        raise InputError("The current title must be text.")
    current = credentials.mask(whole_characters(current)) if current and current.strip() else None
    conversation = Conversation.of(chat, language, instructions)
    return Description(TitleResponse, conversation, titling(max_length, current)).task("title")


def title_space(
    chat: Chat,
    spaces: Spaces[S],
    *,
    language: Language = None,
    instructions: Instructions = None,
    max_length: MaxLength = MAX_LENGTH,
) -> Task[TitleSpaceResponse, S]:
    """A title, an emoji, and the space that the chat belongs in, or none."""
    conversation, offered = Conversation.of(chat, language, instructions), read_spaces(spaces, with_agents=False)
    checks = titling(max_length) | {"space_label": SpaceField(offer=offer_of(offered))}
    return Description(TitleSpaceResponse, conversation, checks, offered).task("title_space")


def title_space_agent(
    chat: Chat,
    spaces: Spaces[S],
    *,
    language: Language = None,
    instructions: Instructions = None,
    max_length: MaxLength = MAX_LENGTH,
) -> Task[TitleSpaceAgentResponse, S]:
    """A title, an emoji, a space or none, and one of that space's agents or none."""
    conversation, offered = Conversation.of(chat, language, instructions), read_spaces(spaces, with_agents=True)
    checks = titling(max_length) | routing(offered)
    return Description(TitleSpaceAgentResponse, conversation, checks, offered).task("title_space_agent")


def titling(max_length: int, current: str | None = None) -> dict[str, base.Field]:
    if not isinstance(max_length, int) or max_length not in _LENGTHS:
        raise InputError(f"The title's greatest length must be from {_LENGTHS[0]} to {_LENGTHS[-1]} characters.")
    return {"title": TitleField(max_length, current=current), "emojis": EmojisField()}


def routing(spaces: Sequence[Record], is_required: bool = False) -> dict[str, base.Field]:
    agents = {space.name: offer_of(space.agents) for space in spaces if space.agents}
    return {
        "space_label": SpaceField(offer=offer_of(spaces), is_required=is_required),
        "agent_name": AgentField(by_space=agents, is_required=is_required),
    }
