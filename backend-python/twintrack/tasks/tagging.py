"""Tags for a chat: free ones, or some of the app's own."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from twintrack import fields
from twintrack.errors import InputError
from twintrack.fields.tags import TagsField
from twintrack.messages import Chat
from twintrack.style import texts
from twintrack.task import Task
from twintrack.tasks.built_in import Response
from twintrack.tasks.conversation import Conversation
from twintrack.tasks.description import Description
from twintrack.tasks.parameters import MAX_SPACES, Count, Instructions, Language, Outside, Short, checked_count

_CHOICES = Outside(
    "The only tags that may be given.", Annotated[list[Short], Field(max_length=MAX_SPACES)], option=("--choice",)
)


class TagsResponse(Response):
    tags: fields.Tags


def tags(
    chat: Chat,
    *,
    count: Count = 3,
    choices: Annotated[Iterable[str] | None, _CHOICES] = None,
    language: Language = None,
    instructions: Instructions = None,
) -> Task[TagsResponse]:
    """Tags for a chat: free ones, or some of your own."""
    offered = tuple(dict.fromkeys(texts(() if choices is None else choices, "choices")))
    if choices is not None and not offered:
        raise InputError("`choices` is empty. Leave it out for free tags.")
    checks = {"tags": TagsField(checked_count(count, "tags"), choices=offered)}
    return Description(TagsResponse, Conversation.of(chat, language, instructions), checks).task("tags")
