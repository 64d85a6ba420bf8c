"""The agent of a space that should answer a chat."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from twintrack.messages import Chat
from twintrack.parsing import non_answers
from twintrack.parsing.fitting.shapes import Hint
from twintrack.parsing.values import Cut
from twintrack.parsing.words import WORD_EDGE, fold
from twintrack.task import Settled, SmallModel, Task
from twintrack.tasks.common import Response, built_in, json_only, on_chat
from twintrack.tasks.conversation import Conversation
from twintrack.tasks.listing import listing
from twintrack.tasks.records import (
    Record,
    chosen,
    closest,
    label_of,
    name_hint,
    name_of,
    named,
    read_name,
    read_space,
    source_of,
    weight_of,
)
from twintrack.tasks.words import keys, phrase

Space = TypeVar("Space")

_INSTRUCTIONS = (
    "You route messages in a chat app. Choose the one agent below that is best suited to answer the user's latest "
    "message. Copy the agent's name exactly as it stands between the quotes, untranslated. If none suits, give null."
)
_FORM = json_only('{"agent_name": "<agent name or null>"}')


class AgentResponse(Response):
    agent_name: str | None


def agent(
    chat: Chat, space: Space, *, language: str | None = None, instructions: str | None = None
) -> Task[AgentResponse, Space]:
    """One of the space's agents, or none. `Client.choose_agent` explains the arguments."""
    record = read_space(space, with_agents=True)
    return on_chat(Conversation.of(chat, language, instructions), lambda conversation: _task(conversation, record))


def _task(conversation: Conversation, record: Record) -> Task[AgentResponse]:
    agents = listing(record.agents, conversation.latest).text
    asked = f"{_INSTRUCTIONS}\n\nThe space:\n{listing([replace(record, agents=())], '').text}\n\nIts agents:\n{agents}"

    def normalize(response: AgentResponse) -> AgentResponse:
        name = response.agent_name
        agent = chosen(name, record.agents, "agent_name")
        if name and not agent and non_answers.is_slot(name):
            raise ValueError("it is a placeholder in place of an agent's name")
        return AgentResponse(agent_name=name_of(agent))

    def records(response: AgentResponse) -> tuple[AgentResponse, Any, Any]:
        agent = named(response.agent_name, record.agents)
        return AgentResponse(agent_name=label_of(agent)), record.source, source_of(agent)

    async def for_small_model(model: SmallModel) -> Task[AgentResponse]:
        nearest = await closest(conversation.latest, record.agents, model)
        return replace(task, settled=Settled(AgentResponse(agent_name=name_of(nearest))))

    task: Task[AgentResponse] = built_in(
        name="agent",
        schema=AgentResponse,
        messages=conversation.prompt(asked, _FORM),
        from_text=lambda text: _agent_from_prose(text, record.agents),
        normalize=normalize,
        fallback=lambda: AgentResponse(agent_name=None),
        hints={"agent_name": replace(agent_hint(record.agents), weak_keys=keys("text"), read=_read_whole_name)},
        settled=None if record.agents else Settled(AgentResponse(agent_name=None), "no_agents"),
        weight=weight_of([record]),
        for_small_model=for_small_model,
        records=records,
        wire=lambda result: {"agentName": result.value.agent_name},
    )
    return task


def agent_hint(agents: Iterable[Record]) -> Hint:
    return name_hint("agent_name", keys("agent"), (), agents)


def _read_whole_name(value: Any) -> str | None:
    """The name is the whole answer here, so one that was cut off must not pass for "none suits"."""
    if isinstance(value, Cut):
        raise non_answers.cut_off()
    return read_name(value, "$.agent_name")


def _agent_from_prose(text: str, agents: Sequence[Record]) -> dict[str, Any] | None:
    """A name alone, a word for "none", or a sentence that names exactly one agent and denies nothing."""
    if record := named(text, agents):
        return {"agent_name": record.name}
    if fold(text.strip(".。\"'`")) in keys("none"):
        return {"agent_name": None}
    mentioned = [each.name for each in agents if re.search(f"{WORD_EDGE}{re.escape(each.name)}{WORD_EDGE}", text)]
    # "Refunds Escalation" also mentions "Refunds".
    whole = [
        name for name in mentioned if text.count(name) > sum(text.count(o) for o in mentioned if name in o != name)
    ]
    is_plain_choice = len(whole) == 1 and len(text) < 300 and not phrase("negation").search(text)
    return {"agent_name": whole[0]} if is_plain_choice else None
