"""A task of your own that sees the chat as the built-in ones do."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, overload

from pydantic.alias_generators import to_snake
from typing_extensions import TypeForm

from twintrack.errors import InputError
from twintrack.messages import Chat
from twintrack.parsing.fitting.schemas import compiled
from twintrack.parsing.repairs import Repair
from twintrack.result import S
from twintrack.style import Style
from twintrack.task import Plan, Situation, T, Task
from twintrack.tasks.built_in import BuiltInTask
from twintrack.tasks.conversation import Conversation
from twintrack.tasks.custom_schema import form_for, without_slots


@overload
def about_chat(
    schema: Mapping[str, Any],
    chat: Chat,
    *,
    prompt: str,
    language: str | None = ...,
    instructions: str | None = ...,
    notes: str | None = ...,
    max_chars: int | None = ...,
) -> Task[Any]: ...
@overload
def about_chat(
    schema: TypeForm[T],
    chat: Chat,
    *,
    prompt: str,
    language: str | None = ...,
    instructions: str | None = ...,
    notes: str | None = ...,
    max_chars: int | None = ...,
) -> Task[T]: ...
def about_chat(
    schema: Any,
    chat: Chat,
    *,
    prompt: str,
    language: str | None = None,
    instructions: str | None = None,
    notes: str | None = None,
    max_chars: int | None = None,
) -> Task[Any]:
    """A value about a chat, which is shortened, masked and quoted as data. It has no fallback, so a failure raises.

    Args:
        schema: A JSON Schema dict, or any type that Pydantic takes. Its checked fields are checked against the chat.
        chat: A string, or OpenAI-style messages.
        prompt: What the model should do. The schema is added to it.
        language: The language of the answer, as free text. By default, the user's.
        instructions: Your app's own wishes, such as a house style.
        notes: Further text for the model to work on. It is masked and quoted too, between <notes> tags.
        max_chars: Shows every message that fits in so many characters. By default, the first and the last seven.
    """
    if not isinstance(prompt, str) or not prompt.strip() or not isinstance(notes, str | None):
        raise InputError("The prompt is the text that tells the model what to do, and the notes are text too.")
    conversation = Conversation.of(chat, language, instructions).widened(max_chars)
    asking = _Asking(schema, prompt, notes or "")
    name = to_snake(compiled(schema).name.removesuffix("Response"))
    return _AboutChat(
        name=name, schema=schema, asking=asking, normalize=without_slots(""), **asking.about(conversation)
    )


@dataclass(frozen=True)
class _Asking:
    schema: Any
    prompt: str
    notes: str

    def about(self, conversation: Conversation) -> dict[str, Any]:
        """The fields of a task that depend on how much of the chat it shows."""
        subject = conversation.subject
        others = f"{subject.others}\n{self.notes}"
        return {
            "conversation": conversation,
            "messages": conversation.prompt(
                self.prompt, form_for(compiled(self.schema)), conversation.quoted("notes", self.notes)
            ),
            "subject": replace(
                subject, others=others, instructions=f"{subject.instructions}\n{self.prompt}", request=self.prompt
            ),
            "plan": Plan(repairs=() if conversation.is_whole else (Repair("clipped_chat"),)),
        }


@dataclass(frozen=True, kw_only=True)
class _AboutChat(BuiltInTask[T, S]):
    asking: _Asking = field(repr=False)
    conversation: Conversation = field(repr=False)

    def styled(self, style: Style) -> Self:
        return replace(self, **self.asking.about(self.conversation.styled(style)))

    async def adapted(self, situation: Situation) -> Self | None:
        shown: Conversation | None = self.conversation
        for _ in range(situation.shrink):
            shown = shown and shown.shortened()
        if shown is None:
            return None
        return self if shown is self.conversation else replace(self, **self.asking.about(shown))
