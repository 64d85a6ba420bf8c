"""All that a chat app wants to know of a chat, in one request."""

from typing import Annotated, Any

from pydantic import Field

from twintrack import fields
from twintrack.fields.questions import QuestionsField
from twintrack.fields.tags import TagsField
from twintrack.fields.title import MAX_LENGTH
from twintrack.messages import Chat
from twintrack.result import S
from twintrack.task import Task
from twintrack.tasks.conversation import Conversation
from twintrack.tasks.description import Description
from twintrack.tasks.parameters import Instructions, Language, MaxLength, Outside, Spaces, checked_count
from twintrack.tasks.records import read_spaces
from twintrack.tasks.titles import TitleSpaceAgentResponse, routing, titling


class ChatDescription(TitleSpaceAgentResponse):
    tags: fields.Tags = Field(default_factory=list)
    questions: fields.Questions = Field(default_factory=list)


def describe_chat(
    chat: Chat,
    *,
    spaces: Spaces[S] | None = None,
    tags: Annotated[int, Outside("The most tags. 0 leaves them out.")] = 3,
    questions: Annotated[int, Outside("The most related questions. 0 leaves them out.")] = 3,
    max_length: MaxLength = MAX_LENGTH,
    language: Language = None,
    instructions: Instructions = None,
) -> Task[ChatDescription, S]:
    """A title, an emoji, a space, an agent, tags and related questions. A field that fails costs only itself."""
    conversation = Conversation.of(chat, language, instructions)
    offered = read_spaces(() if spaces is None else spaces, with_agents=True)
    checks = titling(max_length) | routing(offered, is_required=True)
    checks |= {"tags": TagsField(checked_count(tags, "tags", least=0))}
    checks |= {"questions": QuestionsField(checked_count(questions, "questions", least=0))}
    agents = any(space.agents for space in offered)
    needed: dict[str, Any] = {"space_label": offered, "agent_name": agents, "tags": tags, "questions": questions}
    asked = {name: check for name, check in checks.items() if needed.get(name, True)}
    return Description(ChatDescription, conversation, asked, offered, by_field=True).task("describe_chat")
