"""A title and an emoji for a chat."""

from typing import Any, TypeVar

from pydantic import Field, field_validator

from twintrack.messages import Chat
from twintrack.parsing.fitting.shapes import Hint
from twintrack.parsing.words import keys
from twintrack.task import BuiltInTask, Task
from twintrack.tasks.common import Inputs, Response, check_answer, first_finished_line, json_only, read_text
from twintrack.tasks.conversation import Conversation
from twintrack.tasks.text import markup, talk
from twintrack.tasks.text.emojis import first_emoji, without_edge_emojis
from twintrack.tasks.text.titles import clean_title, shortened, title_from_prose

INSTRUCTIONS = (
    "You name conversations for the sidebar of a chat app. Give the conversation a title that says what it is about, "
    "in two to six words (in Chinese or Japanese, 4 to 14 characters), without quotes or a full stop. "
    "Also pick the one emoji that suits its subject best."
)
FIELDS = '"title": "<title>", "emojis": ["<emoji>"]'


class TitleResponse(Response):
    title: str
    emojis: list[str] = Field(default_factory=list)

    @field_validator("emojis", mode="before")
    @classmethod
    def _one_whole_emoji(cls, given: Any) -> list[str]:
        """Models give a string for the list, several emoji, a shortcode, an escape or a word."""
        return _read_emojis(given)


Titled = TypeVar("Titled", bound=TitleResponse)


def title(chat: Chat, *, language: str | None = None) -> Task[TitleResponse]:
    """A short title and one emoji."""
    return title_of(Conversation.of(chat, language))


def title_of(conversation: Conversation) -> BuiltInTask[TitleResponse]:
    return BuiltInTask(
        name="title",
        schema=TitleResponse,
        messages=conversation.prompt(f"{INSTRUCTIONS}\n\n{json_only(f'{{{FIELDS}}}')}"),
        from_text=title_from_prose,
        normalize=with_clean_title,
        fallback=lambda: TitleResponse(title=title_from_message(conversation)),
        hints=title_hints(),
        inputs=Inputs(conversation=conversation),
    )


def title_hints() -> dict[str, Hint]:
    return {
        "title": Hint(keys("title"), keys("topic"), lambda given: first_finished_line(read_text(given)), _is_title),
        "emojis": Hint(keys("emojis"), read=_read_emojis, recognize=_is_emoji),
    }


def _read_emojis(given: Any) -> list[str]:
    return [emoji] if (emoji := first_emoji(given)) else []


def _is_title(given: Any) -> bool:
    return isinstance(given, str) and "\n" not in given and title_from_prose(given) is not None


def _is_emoji(given: Any) -> bool:
    first = given[0] if isinstance(given, list) and given else given
    return isinstance(first, str) and bool(first) and not without_edge_emojis(first)[0]


def with_clean_title(response: Titled) -> Titled:
    text, edge_emoji = clean_title(response.title)
    # The floor sees the title before it is shortened, too: the end of a long refusal may be what gives it away.
    check_answer(markup.one_line(response.title[:400]), INSTRUCTIONS)
    check_answer(text, INSTRUCTIONS)
    return response.model_copy(update={"title": text, "emojis": response.emojis or _read_emojis(edge_emoji)})


def title_from_message(conversation: Conversation) -> str:
    """The start of the user's own words, which cannot be mistaken for a model's work."""
    lines = markup.content_lines(conversation.opening[:1000])
    words = markup.one_line(" ".join(map(markup.without_markdown, lines)))
    first = next(iter(talk.sentences(words)), "").strip()
    return shortened(first if len(first) > 10 else words).rstrip(".。") or "…"
