"""The agent of a space that should answer a chat."""

from twintrack.fields.choice import AgentField
from twintrack.messages import Chat
from twintrack.task import Task
from twintrack.tasks.built_in import Response
from twintrack.tasks.conversation import Conversation
from twintrack.tasks.description import Description
from twintrack.tasks.parameters import Instructions, Language, Space, V
from twintrack.tasks.records import offer_of, read_space


class AgentResponse(Response):
    agent_name: str | None


def agent(
    chat: Chat, space: Space[V], *, language: Language = None, instructions: Instructions = None
) -> Task[AgentResponse, V]:
    """The one of the space's agents that should answer, or none."""
    conversation, record = Conversation.of(chat, language, instructions), read_space(space, with_agents=True)
    checks = {"agent_name": AgentField(offer=offer_of(record.agents), is_required=True)}
    return Description(AgentResponse, conversation, checks, [record], {"space_label": record.name}).task("agent")
