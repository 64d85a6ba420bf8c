"""Tags for a chat: free ones, or some of the app's own."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from twintrack.errors import InputError
from twintrack.messages import Chat
from twintrack.parsing.repairs import note_loss
from twintrack.task import Settled, SmallModel, Task
from twintrack.tasks import few_shot
from twintrack.tasks.common import Response, built_in, json_only, on_chat
from twintrack.tasks.conversation import Conversation
from twintrack.tasks.listing import listing
from twintrack.tasks.records import Record, closest, weight_of
from twintrack.tasks.text.tag_reading import tags_among, tags_from_prose, tags_hint, usable_tags
from twintrack.tasks.wishes import checked_count, texts

_INSTRUCTIONS = "You tag conversations in a chat app, to find them by later. Give up to {count} tags, the best first."
_FREE = " Each names a subject of the conversation in one to three words, without a # sign."
_CHOSEN = (
    " Use only the tags below, copied exactly as they stand between the quotes, untranslated. "
    "Leave out any that does not fit, even if that leaves none.\n\nTags:\n"
)
_FORM = json_only('{"tags": ["<tag>", ...]}')


class TagsResponse(Response):
    tags: list[str]


def tags(
    chat: Chat,
    *,
    count: int = 3,
    choices: Iterable[str] | None = None,
    language: str | None = None,
    instructions: str | None = None,
) -> Task[TagsResponse]:
    """Up to `count` tags. `Client.generate_tags` explains the arguments."""
    offered = None if choices is None else list(dict.fromkeys(texts(choices, "choices")))
    if offered == []:
        raise InputError("`choices` is empty. Leave it out for free tags.")
    make = partial(_task, count=checked_count(count, "tags"), choices=offered)
    return on_chat(Conversation.of(chat, language, instructions), make)


def _task(conversation: Conversation, count: int, choices: list[str] | None) -> Task[TagsResponse]:
    subject, records = conversation.subject, [Record(None, choice) for choice in choices or ()]
    listed = listing(records, conversation.users_words)
    rule = _CHOSEN + listed.text if choices else _FREE

    def normalize(response: TagsResponse) -> TagsResponse:
        found = tags_among(response.tags, choices) if choices else usable_tags(response.tags, subject)
        if not listed.is_whole:
            note_loss("fewer_spaces", "$.tags")
        if len(found) > count:
            note_loss("dropped_item", "$.tags")
        return TagsResponse(tags=found[:count])

    async def for_small_model(model: SmallModel) -> Task[Any]:
        if not model.needs_examples:
            return task
        if choices:
            nearest = await closest(conversation.opening, records, model)
            return replace(task, settled=Settled(TagsResponse(tags=[nearest.name] if nearest else [])))
        messages = few_shot.tag_messages(conversation.opening, conversation.wishes)
        return replace(task, messages=messages, temperature=0, max_tokens=64)

    task: Task[TagsResponse] = built_in(
        name="tags",
        schema=TagsResponse,
        messages=conversation.prompt(_INSTRUCTIONS.format(count=count) + rule, _FORM),
        from_text=partial(tags_from_prose, subject=replace(subject, sets_language=False)),
        normalize=normalize,
        fallback=lambda: TagsResponse(tags=[]),
        hints={"tags": tags_hint()},
        weight=weight_of(records),
        for_small_model=for_small_model,
    )
    return task
