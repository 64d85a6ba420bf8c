"""The things that can be said of a chat: a title, a space, tags and so on. Any of them are asked for in one request."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Self

from pydantic import create_model
from pydantic_core import to_jsonable_python

from twintrack.fields.base import Field, ListField
from twintrack.fields.choice import AgentField
from twintrack.fields.tags import TagsField
from twintrack.fields.title import MAX_LENGTH, TitleField
from twintrack.messages import Message
from twintrack.parsing.repairs import Repair
from twintrack.result import Result, S
from twintrack.style import Style
from twintrack.task import Plan, Situation, T, Task
from twintrack.tasks import small_model
from twintrack.tasks.built_in import BuiltInTask, Response, form_of, lines_for
from twintrack.tasks.conversation import Conversation, quoted
from twintrack.tasks.listing import ROOM, Listing, listing, searched_text
from twintrack.tasks.records import Record, named, offer_of, weight_of

SHORTLIST = 50
_SMALL_ROOM = 2500  # For a model that found the prompt too long.

_ROLE = "You describe conversations for a chat app. For the one below, give:"
# Only where it applies, since a small model that reads of these languages may answer in one.
_IN_CHARACTERS = "In Chinese or Japanese, a title has 4 to 14 characters."
_RETITLING = (
    "The conversation already has the title in <current_title>. Users find their chats by it, so give it back exactly "
    "as it is, unless the latest messages have moved on to another subject or it does not name the subject at all."
)


@dataclass(frozen=True)
class Description:
    """What one request asks about a chat."""

    response: type[Response]
    conversation: Conversation
    checks: Mapping[str, Field]  # The response's fields that are asked for.
    spaces: Sequence[Record] = ()
    known: Mapping[str, Any] = field(default_factory=dict)  # Its other fields.
    by_field: bool = False
    shortlist: Sequence[Record] | None = None  # The spaces that the prompt is made from, if not all.
    room: int = ROOM

    def task(self, name: str) -> Task[Any]:
        return DescribingTask(name=name, fallback=self._fallback, **self.request())

    def request(self) -> dict[str, Any]:
        """The fields of a task that asks for it."""
        conversation, own = self.conversation, self.response.model_fields
        is_unanswerable = list(self.checks) == ["agent_name"] and not self.by_field and not self._agents
        plan = Plan(
            fields=list(self.checks) if self.by_field else (),
            known=self.known,
            needs_model=bool(self.checks),
            reason="no_subject" if conversation.is_blank else "no_agents" if is_unanswerable else None,
            is_provisional=conversation.is_blank or ("title" in own and not conversation.has_subject),
            repairs=tuple(
                Repair("fewer_spaces", f"$.{name}") for name, each in self._listings.items() if not each.is_whole
            ),
            weight=weight_of([*self.spaces, *self._choices]),
        )
        schema = self.response if self.checks.keys() == own.keys() else _part_of(self.response, *self.checks)
        subject = replace(conversation.subject, prompt=f"{_ROLE} {conversation.subject.prompt}")
        reading = {"schema": schema, "checks": self.checks, "subject": subject}
        return {"description": self, "messages": self._messages(), "plan": plan, **reading}

    @property
    def space(self) -> Record | None:
        """The one that the chat is known to be in."""
        return named(self.known.get("space_label"), self.spaces)

    def narrowed(self, wanted: Sequence[str], known: Mapping[str, Any]) -> "Description":
        """It asks only for the wanted fields. Once the space is known, only its agents are offered."""
        checks = {name: check for name, check in self.checks.items() if name in wanted and name not in known}
        rest = replace(self, checks=checks, known={**self.known, **known})
        if "agent_name" not in checks or "space_label" not in rest.known or "space_label" not in self.checks:
            return rest
        if not rest._agents:
            return rest.narrowed(wanted, {"agent_name": None})
        return replace(rest, checks=checks | {"agent_name": AgentField(offer=offer_of(rest._agents), is_required=True)})

    def shorter(self) -> "Description | None":
        """First fewer spaces and less of the chat, then no spaces: a long prompt must not cost the title."""
        short, listed = self.conversation.shortened(), len(self._listings.get("space_label", ("",))[0])
        if not short and (self.room == 0 or listed <= _SMALL_ROOM / 10):
            return None
        room = _SMALL_ROOM if short or listed > _SMALL_ROOM else 0
        return replace(self, conversation=short or self.conversation, room=room)

    @property
    def _agents(self) -> Sequence[Record]:
        return self.space.agents if self.space else ()

    @cached_property
    def _choices(self) -> list[Record]:
        tags = self.checks.get("tags")
        return [Record(None, choice) for choice in tags.choices] if isinstance(tags, TagsField) else []

    @cached_property
    def _listings(self) -> dict[str, Listing]:
        """What each field chooses from."""
        words, listings = self.conversation.users_words, {}
        if "space_label" in self.checks:
            listings["space_label"] = listing(self.shortlist or self.spaces, words, self.room)
        elif "agent_name" in self.checks:
            listings["agent_name"] = listing(self._agents, self.conversation.latest)
        return listings | ({"tags": listing(self._choices, words)} if self._choices else {})

    def _messages(self) -> list[Message]:
        title, parts = self.checks.get("title"), [f"{_ROLE}\n{lines_for(self.checks)}"]
        current = title.current if isinstance(title, TitleField) else None
        if title and self.conversation.subject.expected.scripts & {"Han", "Japanese"}:
            parts[0] += f"\n{_IN_CHARACTERS}"
        parts += [_RETITLING] if current else []
        if "agent_name" in self._listings and self.space:
            parts.append(f"The space:\n{listing([replace(self.space, agents=())], '').text}")
        headings = {"space_label": "Spaces", "agent_name": "Its agents", "tags": "Tags"}
        parts += [f"{headings[name]}:\n{each.text}" for name, each in self._listings.items()]
        beside = f"\n{quoted('current_title', current[:500])}" if current else ""
        return self.conversation.prompt("\n\n".join(parts), form_of(self.checks), beside)

    def _fallback(self) -> Response:
        """The user's own words for a title, which cannot be mistaken for a model's work, and nothing for the rest."""
        values: dict[str, Any] = {
            name: [] if isinstance(check, ListField) else None for name, check in self.checks.items()
        }
        if isinstance(title := self.checks.get("title"), TitleField):
            values |= {"title": title.current or self.conversation.own_title(title.limit or MAX_LENGTH), "emojis": []}
        return self.response.model_validate({**self.known, **values})


@cache
def _part_of(response: type[Response], *names: str) -> type[Response]:
    own = response.model_fields
    members: dict[str, Any] = {name: (own[name].annotation, own[name]) for name in names}
    return create_model(response.__name__, __base__=Response, **members)


@dataclass(frozen=True, kw_only=True)
class DescribingTask(BuiltInTask[T, S]):
    description: Description = field(repr=False)

    def styled(self, style: Style) -> Self:
        asked = self.description
        return replace(self, **replace(asked, conversation=asked.conversation.styled(style)).request())

    async def adapted(self, situation: Situation) -> Self | None:
        asked: Description | None = await self._description_for(situation)
        for _ in range(situation.shrink):
            asked = asked and await asyncio.to_thread(asked.shorter)
        if asked is None:
            return None
        # Thousands of spaces take a while to list.
        request = {} if asked is self.description else await asyncio.to_thread(asked.request)
        if situation.small and situation.small.needs_examples and asked.checks:
            request |= small_model.prompt_for(asked.checks, asked.conversation)
        return replace(self, **request) if request else self

    async def _description_for(self, situation: Situation) -> Description:
        asked = self.description
        if asked.by_field and list(situation.wanted) != list(asked.checks):
            asked = asked.narrowed(situation.wanted, situation.known)
        if small := situation.small:
            chosen = await small_model.chosen(asked.checks, asked.conversation, asked.spaces, asked.space, small)
            rest = [name for name in asked.checks if name not in chosen]
            return asked.narrowed(small_model.first_of(rest) if small.needs_examples else rest, chosen)
        if situation.rank and "space_label" in asked.checks and len(asked.spaces) > SHORTLIST:
            texts = await asyncio.to_thread(lambda: [searched_text(each) for each in asked.spaces])
            if order := await situation.rank(asked.conversation.users_words, texts):
                return replace(asked, shortlist=[asked.spaces[index] for index in order[:SHORTLIST]])
        return asked

    def resolved(self, value: Any) -> tuple[T, S | None, Any]:
        asked = self.description
        values = {**dict(value), **asked.known}
        space = named(values.get("space_label"), asked.spaces)
        agent = named(values.get("agent_name"), space.agents if space else ())
        labels = {"space_label": space and space.label, "agent_name": agent and agent.label}
        final: Any = asked.response.model_validate(values | labels)
        return final, space.source if space else None, agent.source if agent else None

    def shown(self, name: str, value: Any) -> Any:
        spaces = self.description.spaces
        among = {"space_label": spaces, "agent_name": [agent for space in spaces for agent in space.agents]}
        return record.label if name in among and (record := named(value, among[name])) else value

    def wire(self, result: Result[T]) -> Any:
        reply: dict[str, Any] = super().wire(result)
        if "spaceLabel" not in reply:
            return reply
        # An ORM row has no JSON, so its label stands for it.
        space = {"space": to_jsonable_python(result.space, fallback=lambda _: reply["spaceLabel"])}
        if "agentName" not in reply:
            return {"title": reply["title"], "emojis": reply["emojis"], **space}
        # A label that two spaces share does not say which is meant.
        is_shared = any(each.number and each.source is result.space for each in self.description.spaces)
        return reply | space if is_shared else reply
