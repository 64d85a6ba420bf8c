"""A title, the space that the chat belongs to, and the agent of that space that should answer."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from twintrack.messages import Chat
from twintrack.result import Result, S
from twintrack.task import Task
from twintrack.tasks import spaces as space_task
from twintrack.tasks import titles
from twintrack.tasks.agent_choice import agent_hint
from twintrack.tasks.common import built_in, json_only
from twintrack.tasks.conversation import Conversation
from twintrack.tasks.records import Record, chosen, listing, name_of, read_spaces, source_of

_INSTRUCTIONS = (
    f"{space_task.INSTRUCTIONS} Last, choose the agent of that same space that is best suited to answer, "
    "and copy its name in the same way. If the space has no suitable agent, give null."
)
_FORM = json_only(f'{{{space_task.FIELDS}, "agent_name": "<agent name or null>"}}')


class TitleSpaceAgentResponse(space_task.TitleSpaceResponse):
    agent_name: str | None = None


def title_space_agent(
    chat: Chat, spaces: Iterable[S], *, language: str | None = None
) -> Task[TitleSpaceAgentResponse, S]:
    """A title, an emoji, one of the given spaces or none, and one of that space's agents or none."""
    conversation, offered = Conversation.of(chat, language), read_spaces(spaces, with_agents=True)

    def choice(response: TitleSpaceAgentResponse) -> tuple[Record | None, Record | None]:
        space = chosen(response.space_label, offered, "space_label")
        return space, chosen(response.agent_name, space.agents if space else (), "agent_name")

    def normalize(response: TitleSpaceAgentResponse) -> TitleSpaceAgentResponse:
        space, agent = choice(response)
        names = {"space_label": name_of(space), "agent_name": name_of(agent)}
        return titles.with_clean_title(response, conversation.subject).model_copy(update=names)

    def records(response: TitleSpaceAgentResponse) -> tuple[Any, Any]:
        space, agent = choice(response)
        return source_of(space), source_of(agent)

    return built_in(
        name="title_space_agent",
        schema=TitleSpaceAgentResponse,
        messages=conversation.prompt(f"{_INSTRUCTIONS}\n\nSpaces:\n{listing(offered)}\n\n{_FORM}"),
        from_text=partial(titles.title_from_prose, subject=conversation.subject),
        normalize=normalize,
        fallback=lambda: TitleSpaceAgentResponse(title=titles.title_from_message(conversation)),
        hints=space_task.space_hints(offered)
        | {"agent_name": agent_hint(each for one in offered for each in one.agents)},
        for_small_model=partial(space_task.small_routing, TitleSpaceAgentResponse, conversation, offered),
        records=records,
        wire=_wire,
    )


def with_ids(task: Task[TitleSpaceAgentResponse]) -> Task[TitleSpaceAgentResponse]:
    """The task for stored spaces, whose reply also has the records' ids."""

    def wire(result: Result[TitleSpaceAgentResponse]) -> dict[str, Any]:
        return _wire(result) | {
            "spaceId": result.space and result.space.id,
            "agentId": result.agent and result.agent.id,
        }

    return replace(task, wire=wire)


def _wire(result: Result[TitleSpaceAgentResponse]) -> dict[str, Any]:
    value = result.value
    return {
        "title": value.title,
        "emojis": value.emojis,
        "spaceLabel": value.space_label,
        "agentName": value.agent_name,
    }
