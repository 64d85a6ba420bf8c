"""Tags for a chat: free ones, or some of the app's own."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from twintrack.errors import InputError
from twintrack.messages import Chat
from twintrack.parsing import non_answers
from twintrack.parsing.fitting.shapes import Hint
from twintrack.parsing.repairs import note_loss
from twintrack.parsing.syntax.lines import after_marker
from twintrack.parsing.values import Bare, Cut
from twintrack.parsing.words import fold
from twintrack.task import Settled, SmallModel, Task
from twintrack.tasks import few_shot, labels
from twintrack.tasks.common import Response, built_in, json_only, on_chat, read_text
from twintrack.tasks.conversation import Conversation
from twintrack.tasks.listing import listing
from twintrack.tasks.records import Record, closest, weight_of
from twintrack.tasks.text import markup, talk
from twintrack.tasks.text.checks import check, passing
from twintrack.tasks.text.subject import NO_SUBJECT, Subject
from twintrack.tasks.wishes import checked_count, texts
from twintrack.tasks.words import keys

_INSTRUCTIONS = "You tag conversations in a chat app, to find them by later. Give up to {count} tags, the best first."
_FREE = " Each names a subject of the conversation in one to three words, without a # sign."
_CHOSEN = (
    " Use only the tags below, copied exactly as they stand between the quotes, untranslated. "
    "Leave out any that does not fit, even if that leaves none.\n\nTags:\n"
)
_FORM = json_only('{"tags": ["<tag>", ...]}')
_SEPARATOR = re.compile(r"\s*[,，、;；|\n]\s*|\s+(?=[#＃]\w)")
_MOST_READ = 100
_MOST_WORDS = 6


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
    rule = _CHOSEN + listing(records, conversation.users_words).text if choices else _FREE

    def normalize(response: TagsResponse) -> TagsResponse:
        found = _among(response.tags, choices) if choices else usable_tags(response.tags, subject)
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


def tags_hint() -> Hint:
    def read(given: Any) -> Any:
        if isinstance(given, Cut) and not isinstance(given, list):
            raise non_answers.cut_off()
        if isinstance(given, Bare) and "\n" in given.strip():  # A list under a label.
            given = [
                after_marker(line) or line for line in given.split("\n") if line.strip() and not talk.is_remark(line)
            ]
        items = given[:_MOST_READ] if isinstance(given, list) else [given]
        whole = [read_text(item, "$.tags") for item in items if not isinstance(item, Cut)]
        if isinstance(given, Cut):
            note_loss("dropped_cut", "$.tags")
            if not whole:
                raise non_answers.cut_off()
        return [item for item in whole if item is not None]

    return Hint(keys("tags"), read=read)


def usable_tags(given: list[str], subject: Subject) -> list[str]:
    """Each once, without its # sign. A bad tag drops only itself."""
    if len(given) == 1 and _SEPARATOR.search(given[0]) and not subject.says(given[0]):
        _check_whole(given[0], subject)
        given = _SEPARATOR.split(given[0][:2000])
    distinct: dict[str, str] = {}
    for tag in (_bare(each, subject) for each in given[:_MOST_READ]):
        distinct.setdefault(fold(tag), tag)
    kept = passing([tag for tag in distinct.values() if tag], "term", subject)
    if len(kept) < len(given):
        note_loss("dropped_item", "$.tags")
    return kept


def _among(given: list[str], choices: list[str]) -> list[str]:
    def index_of(tag: str) -> int | None:
        index = labels.match(tag, choices)
        return labels.match(_bare(tag), choices) if index is None else index

    is_run_together = len(given) == 1 and given[0] not in choices
    parts = _SEPARATOR.split(given[0][:2000]) if is_run_together else given[:_MOST_READ]
    named = [tag for tag in parts if tag in choices or fold(tag) not in ("", *keys("none"))]
    found = [choices[index] for index in map(index_of, named) if index is not None]
    if len(found) < len(named):
        if not found:
            raise ValueError("none of these tags is among those offered")
        note_loss("unknown_label", "$.tags")
    return list(dict.fromkeys(found))


def _bare(tag: str, subject: Subject = NO_SUBJECT) -> str:
    """The # of "C#" stays."""
    text = markup.one_line(tag[:200])
    if not subject.says(text):
        text = markup.without_quotes(markup.without_markdown(text).rstrip("。"))
    text = text[1:-1] if len(text) > 2 and text[0] == text[-1] == "#" and not text.isascii() else text  # As on Weibo.
    return text.lstrip("#＃ ")


def _check_whole(line: str, subject: Subject) -> None:
    """Split at its commas, "Sorry, no idea" would give two tags."""
    if objection := non_answers.objection_to(line):
        raise objection
    if talk.without_greeting(line) != line or line.endswith((*talk.STOPS, *talk.QUESTION_MARKS)):
        check(line, "term", replace(subject, sets_language=False), is_prose=True)


def tags_from_prose(text: str, subject: Subject) -> dict[str, Any] | None:
    """A list, or one line of short items. A sentence holds no tags."""
    lines = [talk.without_lead_in(line.strip(), "tags") for line in markup.content_lines(text)]
    lines = [line for line in lines if line and not talk.is_remark(line)]
    if len(lines) == 1:
        _check_whole(lines[0], subject)
        items = _SEPARATOR.split((after_marker(lines[0]) or lines[0]).rstrip(".。"))
    else:
        items = [after_marker(line) or line for line in lines]
    if not items or any(
        talk.word_count(item) > _MOST_WORDS or item.endswith(talk.STOPS + talk.QUESTION_MARKS) for item in items
    ):
        return None
    if len(items) == 1:
        check(_bare(items[0]), "term", subject, is_prose=True)
    return {"tags": items}
