"""A title, and the space that the chat belongs to; with it, perhaps the agent of that space that should answer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic_core import to_jsonable_python

from twintrack.messages import Chat
from twintrack.parsing.repairs import note_loss
from twintrack.result import Result, S
from twintrack.task import Ranker, SmallModel, Task
from twintrack.tasks import titles
from twintrack.tasks.agent_choice import agent_hint
from twintrack.tasks.common import json_only, on_chat
from twintrack.tasks.conversation import Conversation
from twintrack.tasks.listing import ROOM, listing, searched_text
from twintrack.tasks.records import (
    Record,
    chosen,
    closest,
    label_of,
    name_hint,
    name_of,
    read_spaces,
    source_of,
    weight_of,
)
from twintrack.tasks.titles import MAX_LENGTH, TitleResponse, Titling
from twintrack.tasks.words import keys

SHORTLIST = 50

_SMALL_ROOM = 2500  # For a model that found the prompt too long.
_SPACE = (
    " Then file the conversation in the one space below that fits it. "
    "Copy the space's name exactly as it stands between the quotes, untranslated. If no space fits, give null."
)
_AGENT = (
    " Last, choose the agent of that same space that is best suited to answer, "
    "and copy its name in the same way. If the space has no suitable agent, give null."
)
_SPACE_FIELDS = f'{titles.FIELDS}, "space_label": "<space name or null>"'
_AGENT_FIELDS = f'{_SPACE_FIELDS}, "agent_name": "<agent name or null>"'


class TitleSpaceResponse(TitleResponse):
    space_label: str | None = None


class TitleSpaceAgentResponse(TitleSpaceResponse):
    agent_name: str | None = None


def title_space(
    chat: Chat,
    spaces: Iterable[S],
    *,
    language: str | None = None,
    instructions: str | None = None,
    max_length: int = MAX_LENGTH,
) -> Task[TitleSpaceResponse, S]:
    """A title, an emoji, and one of the spaces or none. `Client.generate_title_and_space` explains the arguments."""
    conversation, offered = Conversation.of(chat, language, instructions), read_spaces(spaces, with_agents=False)
    return on_chat(conversation, lambda each: _Routing(Titling(each, max_length), offered, offered, False).task())


def title_space_agent(
    chat: Chat,
    spaces: Iterable[S],
    *,
    language: str | None = None,
    instructions: str | None = None,
    max_length: int = MAX_LENGTH,
) -> Task[TitleSpaceAgentResponse, S]:
    """As `title_space`, and one of that space's agents or none."""
    conversation, offered = Conversation.of(chat, language, instructions), read_spaces(spaces, with_agents=True)
    return on_chat(conversation, lambda each: _Routing(Titling(each, max_length), offered, offered, True).task())


def with_ids(task: Task[TitleSpaceAgentResponse]) -> Task[TitleSpaceAgentResponse]:
    """The task for stored spaces, whose reply also has the records' ids."""

    def wire(result: Result[TitleSpaceAgentResponse]) -> dict[str, Any]:
        ids = {"spaceId": result.space and result.space.id, "agentId": result.agent and result.agent.id}
        return _wire_with_agent(result) | ids

    return replace(task, wire=wire)


@dataclass(frozen=True)
class _Routing:
    titling: Titling
    offered: Sequence[Record]
    shortlist: Sequence[Record]  # Those that the prompt is made from.
    with_agents: bool
    room: int = ROOM

    @property
    def _schema(self) -> type[TitleSpaceResponse]:
        return TitleSpaceAgentResponse if self.with_agents else TitleSpaceResponse

    def task(self) -> Task[Any]:
        conversation = self.titling.conversation
        titled: Task[Any] = self.titling.task()
        listed = listing(self.shortlist, conversation.users_words, self.room)
        asked = f"{self.titling.instructions}{_SPACE}{_AGENT if self.with_agents else ''}\n\nSpaces:\n{listed.text}"
        form = json_only(f"{{{_AGENT_FIELDS if self.with_agents else _SPACE_FIELDS}}}")
        hints = {"space_label": name_hint("space_label", keys("space"), keys("group"), self.offered)}
        if self.with_agents:
            hints["agent_name"] = agent_hint(agent for space in self.offered for agent in space.agents)
        can_shrink = self.room > 0 and (len(listed.text) > _SMALL_ROOM / 10 or conversation.shortened())
        return replace(
            titled,
            name="title_space_agent" if self.with_agents else "title_space",
            schema=self._schema,
            messages=conversation.prompt(asked, form),
            normalize=lambda response: self._normalize(response, listed.is_whole),
            fallback=lambda: self._routed(self.titling.fallback(), None, None),
            hints={**titled.hints, **hints},
            for_small_model=self._for_small_model,
            shortlisted=self._shortlisted if len(self.shortlist) > SHORTLIST else None,
            shorter=(lambda: self._shorter(len(listed.text))) if can_shrink else None,
            weight=weight_of(self.offered),
            records=self._records,
            wire=self._wire_with_agent if self.with_agents else _wire,
        )

    def _wire_with_agent(self, result: Result[Any]) -> dict[str, Any]:
        """A label that two spaces share does not say which is meant, so the reply then has the space too."""
        is_shared = any(each.number and each.source is result.space for each in self.offered)
        return _wire_with_agent(result) | (_wire(result) if is_shared else {})

    def _choice(self, response: Any) -> tuple[Record | None, Record | None]:
        space = chosen(response.space_label, self.offered, "space_label")
        return space, chosen(getattr(response, "agent_name", None), space.agents if space else (), "agent_name")

    def _records(self, response: Any) -> tuple[Any, Any, Any]:
        space, agent = self._choice(response)
        labels = {"space_label": label_of(space)} | ({"agent_name": label_of(agent)} if self.with_agents else {})
        return response.model_copy(update=labels), source_of(space), source_of(agent)

    def _normalize(self, response: Any, saw_all: bool) -> TitleSpaceResponse:
        if not saw_all:
            note_loss("fewer_spaces", "$.space_label")
        space, agent = self._choice(response)
        return self._routed(self.titling.normalize(response), space, agent)

    def _routed(self, titled: TitleResponse, space: Record | None, agent: Record | None) -> TitleSpaceResponse:
        names = {"space_label": name_of(space), "agent_name": name_of(agent)}
        return self._schema.model_validate({"title": titled.title, "emojis": titled.emojis, **names})

    async def _shortlisted(self, rank: Ranker) -> Task[Any]:
        order = await rank(self.titling.conversation.users_words, [searched_text(each) for each in self.offered])
        return (replace(self, shortlist=[self.offered[index] for index in order[:SHORTLIST]]) if order else self).task()

    def _shorter(self, listed_length: int) -> Task[Any]:
        """First fewer spaces and less of the chat, then no spaces: a long prompt must not cost the title."""
        conversation = self.titling.conversation
        short = conversation.shortened()
        room = _SMALL_ROOM if short or listed_length > _SMALL_ROOM else 0
        return replace(self, titling=replace(self.titling, conversation=short or conversation), room=room).task()

    async def _for_small_model(self, model: SmallModel) -> Task[Any]:
        """The small model writes only the title. Its encoder chooses the space and the agent, which it does better."""
        text = self.titling.conversation.opening
        space = await closest(text, self.offered, model) if self.titling.conversation.has_subject else None
        agent = await closest(text, space.agents, model) if space else None
        return replace(
            await self.titling.for_small_model(model),
            normalize=lambda response: self._routed(self.titling.normalize(response), space, agent),
            fallback=lambda: self._routed(self.titling.fallback(), space, agent),
        )


def _wire(result: Result[Any]) -> dict[str, Any]:
    # An ORM row has no JSON, so its label stands for it.
    space = to_jsonable_python(result.space, fallback=lambda _: result.value.space_label)
    return {"title": result.value.title, "emojis": result.value.emojis, "space": space}


def _wire_with_agent(result: Result[Any]) -> dict[str, Any]:
    value = result.value
    return {
        "title": value.title,
        "emojis": value.emojis,
        "spaceLabel": value.space_label,
        "agentName": value.agent_name,
    }
