"""A title, and the space that the chat belongs to."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from twintrack.messages import Chat
from twintrack.parsing.fitting.shapes import Hint
from twintrack.result import Result, S
from twintrack.task import SmallModel, Task
from twintrack.tasks import titles
from twintrack.tasks.common import built_in, json_only
from twintrack.tasks.conversation import Conversation
from twintrack.tasks.records import Record, chosen, closest, listing, name_hint, name_of, named, read_spaces, source_of
from twintrack.tasks.words import keys

INSTRUCTIONS = (
    f"{titles.INSTRUCTIONS} Then file the conversation in the one space below that fits it. "
    "Copy the space's name exactly as it stands between the quotes, untranslated. If no space fits, give null."
)
FIELDS = f'{titles.FIELDS}, "space_label": "<space name or null>"'


class TitleSpaceResponse(titles.TitleResponse):
    space_label: str | None = None


Routed = TypeVar("Routed", bound=TitleSpaceResponse)


def title_space(chat: Chat, spaces: Iterable[S], *, language: str | None = None) -> Task[TitleSpaceResponse, S]:
    """A title, an emoji, and one of the given spaces or none."""
    conversation, offered = Conversation.of(chat, language), read_spaces(spaces, with_agents=False)

    def normalize(response: TitleSpaceResponse) -> TitleSpaceResponse:
        label = name_of(chosen(response.space_label, offered, "space_label"))
        return titles.with_clean_title(response, conversation.subject).model_copy(update={"space_label": label})

    return built_in(
        name="title_space",
        schema=TitleSpaceResponse,
        messages=conversation.prompt(f"{INSTRUCTIONS}\n\nSpaces:\n{listing(offered)}\n\n{json_only(f'{{{FIELDS}}}')}"),
        from_text=partial(titles.title_from_prose, subject=conversation.subject),
        normalize=normalize,
        fallback=lambda: TitleSpaceResponse(title=titles.title_from_message(conversation)),
        hints=space_hints(offered),
        for_small_model=partial(small_routing, TitleSpaceResponse, conversation, offered),
        records=lambda response: (source_of(named(response.space_label, offered)), None),
        wire=_wire,
    )


async def small_routing(
    response: type[Routed], conversation: Conversation, offered: Sequence[Record], model: SmallModel
) -> Task[Any]:
    """The small model writes only the title. Its encoder chooses the space and the agent, which it does better."""
    space = await closest(conversation.opening, offered, model)
    agent = await closest(conversation.opening, space.agents, model) if space else None
    titled: Task[Any] = await titles.small_title(conversation, model)
    normalize, fallback = titled.normalize, titled.fallback
    assert normalize and fallback

    def routed(title: titles.TitleResponse) -> Routed:
        return response.model_validate(
            title.model_dump() | {"space_label": name_of(space), "agent_name": name_of(agent)}
        )

    return replace(titled, normalize=lambda title: routed(normalize(title)), fallback=lambda: routed(fallback()))


def space_hints(offered: Iterable[Record]) -> dict[str, Hint]:
    return titles.title_hints() | {"space_label": name_hint("space_label", keys("space"), keys("group"), offered)}


def _wire(result: Result[TitleSpaceResponse]) -> dict[str, Any]:
    return {"title": result.value.title, "emojis": result.value.emojis, "space": result.space}
