"""A title and an emoji for a chat."""

import re
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from pydantic import Field, field_validator

from twintrack import credentials
from twintrack.errors import InputError
from twintrack.messages import Chat
from twintrack.parsing.fitting.shapes import Hint
from twintrack.parsing.repairs import note_loss
from twintrack.parsing.syntax.strict import whole_characters
from twintrack.task import Settled, SmallModel, Task
from twintrack.tasks import few_shot
from twintrack.tasks.common import Response, built_in, json_only, on_chat
from twintrack.tasks.conversation import Conversation, quoted
from twintrack.tasks.text import markup, openings, talk
from twintrack.tasks.text.emojis import read_emojis
from twintrack.tasks.text.signs import own_words
from twintrack.tasks.text.subject import NO_SUBJECT, Subject
from twintrack.tasks.text.title_reading import INSTRUCTIONS, clean_title, title_from_prose, title_hints
from twintrack.tasks.words import keys, phrase

MAX_LENGTH = 60
FIELDS = '"title": "<title>", "emojis": ["<emoji>"]'

_LENGTHS = range(4, 501)
_RETITLING = (
    " The conversation already has the title in <current_title>. Users find their chats by it, so give it back exactly "
    "as it is, unless the latest messages have moved on to another subject or it does not name the subject at all."
)
_LOOSE_END = re.compile(r"(?: (?:an?|the|and|or|of|to|in|on|at|for|with|from|by|vs\.?|&|[-–—/]))+\Z", re.IGNORECASE)
_UNCLOSED = re.compile(r' ?[(（《“][^)）》”]*\Z| "[^"]*\Z')
_FEWEST_WORDS_OF_A_NEW_SUBJECT = 5  # A shorter message is likely a follow-up, such as "and how long?".


class TitleResponse(Response):
    title: str
    emojis: list[str] = Field(default_factory=list)

    @field_validator("emojis", mode="before")
    @classmethod
    def _one_whole_emoji(cls, given: Any) -> list[str]:
        """Models give a string for the list, several emoji, a shortcode, an escape or a word."""
        return read_emojis(given)


Titled = TypeVar("Titled", bound=TitleResponse)


def title(
    chat: Chat,
    *,
    language: str | None = None,
    instructions: str | None = None,
    max_length: int = MAX_LENGTH,
    current: str | None = None,
) -> Task[TitleResponse]:
    """A short title and one emoji. `Client.generate_title` explains the arguments."""
    if not isinstance(current, str | None):
        raise InputError("The current title must be text.")
    current = credentials.mask(whole_characters(current)) if current and current.strip() else None
    return on_chat(
        Conversation.of(chat, language, instructions), lambda each: Titling(each, max_length, current).task()
    )


@dataclass(frozen=True)
class Titling:
    """How one chat is titled. The routing tasks add their fields to this."""

    conversation: Conversation
    max_length: int = MAX_LENGTH
    current: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.max_length, int) or self.max_length not in _LENGTHS:
            raise InputError(f"The title's greatest length must be from {_LENGTHS[0]} to {_LENGTHS[-1]} characters.")

    @property
    def instructions(self) -> str:
        return f"{INSTRUCTIONS} The title has at most {self.max_length} characters.{_RETITLING if self.current else ''}"

    def task(self) -> Task[TitleResponse]:
        beside = f"\n{quoted('current_title', self.current[:500])}" if self.current else ""
        return built_in(
            name="title",
            schema=TitleResponse,
            messages=self.conversation.prompt(self.instructions, json_only(f"{{{FIELDS}}}"), beside),
            from_text=self._from_prose,
            normalize=self.normalize,
            fallback=self.fallback,
            hints=self._hints(),
            for_small_model=self.for_small_model,
            provisional=not self.conversation.has_subject,
        )

    def _hints(self) -> dict[str, Hint]:
        hints = title_hints()
        # Of "Current title: …" and "New title: …", the second is the answer.
        return hints | {"title": replace(hints["title"], keys=(*keys("new_title"), *hints["title"].keys))}

    def normalize(self, response: Titled) -> Titled:
        if self._is_current(response.title):
            return response.model_copy(update={"title": self.current})
        return with_clean_title(response, self.conversation.subject, self.max_length)

    def fallback(self) -> TitleResponse:
        return TitleResponse(title=self.current or self._from_message())

    def _from_prose(self, text: str) -> dict[str, Any] | None:
        return {"title": text} if self._is_current(text) else title_from_prose(text, self.conversation.subject)

    def _is_current(self, text: str) -> bool:
        """Also in another letter case or punctuation, which would only make the sidebar flicker."""
        if not self.current:
            return False
        words, current = " ".join(_words(text)), " ".join(_words(self.current))
        if text == self.current or (words and words == current):
            return True
        rest = words.replace(current, " ") if current else words  # As in "Dense Bread (unchanged)".
        return bool(phrase("unchanged").search(rest)) and not own_words(rest, NO_SUBJECT, "unchanged", "of_current")

    def _from_message(self) -> str:
        """The user's own words, which cannot be mistaken for a model's work."""
        first = self.conversation.first
        words = openings.gist(self.conversation.opening) or next(filter(None, first.files), "")
        return _cut(words, self.max_length).rstrip(".。") or ("📎" if first.files else "…")

    async def for_small_model(self, model: SmallModel) -> Task[TitleResponse]:
        task, conversation = self.task(), self.conversation
        if not model.needs_examples:
            return task
        is_retitling = self.current is not None and openings.has_subject(self.current)
        if self.current and is_retitling and not await self._has_moved_on(self.current, model):
            return replace(task, settled=Settled(TitleResponse(title=self.current)))
        text = conversation.latest if is_retitling else conversation.opening
        return replace(task, messages=few_shot.title_messages(text, conversation.wishes), temperature=0, max_tokens=64)

    async def _has_moved_on(self, current: str, model: SmallModel) -> bool:
        opening, latest = self.conversation.opening, self.conversation.latest
        if latest == opening or talk.word_count(latest) < _FEWEST_WORDS_OF_A_NEW_SUBJECT:
            return False
        return not await model.is_about(latest, current, opening)


def with_clean_title(response: Titled, subject: Subject, max_length: int = MAX_LENGTH) -> Titled:
    text, edge_emoji = clean_title(response.title, subject)
    if (short := _cut(text, max_length)) != text:
        if (pair := text[len(short) - 1 : len(short) + 1]).isascii() and pair.isalnum():
            raise ValueError(f"the title is longer than {max_length} characters")  # It has no good place for a cut.
        note_loss("shortened", "$.title")
    if edge_emoji and response.emojis not in ([], [edge_emoji]):
        note_loss("dropped_emoji", "$.title")
    return response.model_copy(update={"title": short, "emojis": response.emojis or read_emojis(edge_emoji)})


def _cut(text: str, length: int) -> str:
    if (short := markup.shortened(text, length)) == text:
        return text
    unclosed = _UNCLOSED.search(short)
    return _LOOSE_END.sub("", short[: unclosed.start()] if unclosed and unclosed.start() > length // 3 else short)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+[+#]*", text[:1000].casefold())
