"""How the embedded model describes a chat. Its encoder chooses, and its text model writes one thing at a time."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from pydantic import BaseModel, Field, create_model

from twintrack.fields import base, talk
from twintrack.fields.tags import TagsField
from twintrack.fields.title import TitleField
from twintrack.style import Style
from twintrack.task import SmallModel
from twintrack.tasks import few_shot, openings
from twintrack.tasks.conversation import Conversation
from twintrack.tasks.records import Record, closest

_TOKENS_A_QUESTION = 55
_MIN_WORDS_OF_A_NEW_SUBJECT = 5  # A shorter message is likely a follow-up, such as "and how long?".


async def chosen(
    checks: Mapping[str, base.Field],
    conversation: Conversation,
    spaces: Sequence[Record],
    space: Record | None,
    model: SmallModel,
) -> dict[str, Any]:
    """The fields that similarity decides, which it does better than the text model. `space` is one that is known."""
    found: dict[str, Any] = {}
    text = conversation.opening if "space_label" in checks else conversation.latest
    if "space_label" in checks:
        space = await closest(text, spaces, model) if conversation.has_subject else None
        found["space_label"] = space and space.name
    if "agent_name" in checks:
        agent = await closest(text, space.agents if space else (), model)
        found["agent_name"] = agent and agent.name
    if not model.needs_examples:
        return found
    if isinstance(tags := checks.get("tags"), TagsField) and tags.choices:
        nearest = await closest(conversation.opening, [Record(None, choice) for choice in tags.choices], model)
        found["tags"] = [nearest.name] if nearest else []
    if (current := _current_title(checks)) and not await _has_moved_on(conversation, current, model):
        found |= {"title": current, "emojis": []}
    return found


def first_of(names: Sequence[str]) -> Sequence[str]:
    return ["title", "emojis"] if names[:1] in (["title"], ["emojis"]) else names[:1]


def prompt_for(checks: Mapping[str, base.Field], conversation: Conversation) -> dict[str, Any]:
    """The changes to a task that asks for what `first_of` gave."""
    if "questions" in checks:
        return for_questions(conversation.latest, checks["questions"].limit or 3, conversation.style)
    if "tags" in checks:
        messages = few_shot.tag_messages(conversation.opening, conversation.style)
    else:
        text = conversation.latest if _current_title(checks) else conversation.opening
        messages = few_shot.title_messages(text, conversation.style)
    return {"messages": messages, "temperature": 0, "max_tokens": 64}


def for_questions(topic: str, count: int, style: Style) -> dict[str, Any]:
    if few_shot.is_chinese(topic, style.language):
        raise few_shot.too_small("questions in Chinese")
    messages = few_shot.question_messages(topic, count, style)
    return {"messages": messages, "schema": _exactly(count), "temperature": 0, "max_tokens": _TOKENS_A_QUESTION * count}


@cache
def _exactly(count: int) -> type[BaseModel]:
    """Only the grammar holds a small model to a count. Fewer are still accepted, where the reply was cut off."""
    field = Field(json_schema_extra={"minItems": count, "maxItems": count})
    return create_model("Questions", questions=(list[str], field))


def _current_title(checks: Mapping[str, base.Field]) -> str | None:
    """One that names no subject is not worth keeping."""
    title = checks.get("title")
    return (
        title.current
        if isinstance(title, TitleField) and title.current and openings.has_subject(title.current)
        else None
    )


async def _has_moved_on(conversation: Conversation, current: str, model: SmallModel) -> bool:
    opening, latest = conversation.opening, conversation.latest
    if latest == opening or talk.word_count(latest) < _MIN_WORDS_OF_A_NEW_SUBJECT:
        return False
    return not await model.is_about(latest, current, opening)
