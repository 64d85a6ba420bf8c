"""The agent of a space that should answer a chat."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from twintrack.messages import Chat
from twintrack.parsing.fitting.shapes import Hint
from twintrack.parsing.words import WORD_EDGE, fold, keys, phrase
from twintrack.task import BuiltInTask, Settled, Task
from twintrack.tasks.common import Inputs, Response, json_only
from twintrack.tasks.conversation import Conversation
from twintrack.tasks.records import Record, listing, name_hint, name_of, named, read_space, source_of

_INSTRUCTIONS = (
    "You route messages in a chat app. Choose the one agent below that is best suited to answer the user's latest "
    "message. Copy the agent's name exactly as it stands between the quotes, untranslated. If none suits, give null."
)
_FORM = json_only('{"agent_name": "<agent name or null>"}')


class AgentResponse(Response):
    agent_name: str | None


def agent(chat: Chat, space: Any, *, language: str | None = None) -> Task[AgentResponse]:
    """One of the space's agents, or none."""
    conversation, record = Conversation.of(chat, language), read_space(space, with_agents=True)

    def normalize(response: AgentResponse) -> AgentResponse:
        if (
            response.agent_name
            and response.agent_name.startswith("<")
            and not named(response.agent_name, record.agents)
        ):
            raise ValueError("it is a placeholder in place of an agent's name")
        return AgentResponse(agent_name=name_of(named(response.agent_name, record.agents)))

    return BuiltInTask(
        name="agent",
        schema=AgentResponse,
        messages=conversation.prompt(f"{_INSTRUCTIONS}\n\nThe space and its agents:\n{listing([record])}\n\n{_FORM}"),
        from_text=lambda text: _agent_from_prose(text, record.agents),
        normalize=normalize,
        fallback=lambda: AgentResponse(agent_name=None),
        hints=agent_hints(record.agents, keys("text")),
        settled=None if record.agents else Settled(AgentResponse(agent_name=None), "no_agents"),
        inputs=Inputs(conversation=conversation, spaces=(record,)),
        records=lambda response: (space, source_of(named(response.agent_name, record.agents))),
        wire=lambda result: {"agentName": result.value.agent_name},
    )


def agent_hints(agents: Iterable[Record], weak_keys: tuple[str, ...] = ()) -> dict[str, Hint]:
    return {"agent_name": name_hint(keys("agent"), weak_keys, agents)}


def _agent_from_prose(text: str, agents: Sequence[Record]) -> dict[str, Any] | None:
    """A name alone, a word for "none", or a sentence that names exactly one agent and denies nothing."""
    if chosen := named(text, agents):
        return {"agent_name": chosen.name}
    if fold(text.strip(".。\"'`")) in keys("none"):
        return {"agent_name": None}
    mentioned = [each.name for each in agents if re.search(f"{WORD_EDGE}{re.escape(each.name)}{WORD_EDGE}", text)]
    # "Refunds Escalation" also mentions "Refunds".
    whole = [
        name for name in mentioned if text.count(name) > sum(text.count(o) for o in mentioned if name in o != name)
    ]
    is_plain_choice = len(whole) == 1 and len(text) < 300 and not phrase("negation").search(text)
    return {"agent_name": whole[0]} if is_plain_choice else None
