"""A few sentences that sum a chat up."""

from typing import Annotated

from twintrack import fields
from twintrack.messages import Chat
from twintrack.task import Task
from twintrack.tasks.about import about_chat
from twintrack.tasks.built_in import Response
from twintrack.tasks.parameters import Instructions, Language, Outside

_PROMPT = (
    "Sum up the conversation in two to five sentences: what the user wants, what was found or decided, and what is "
    "still open. Keep names and numbers, and add nothing that it does not say."
)
_UPDATE = " <notes> holds the summary so far. Keep what still holds of it, and bring it up to date."


class SummaryResponse(Response):
    summary: fields.Text


def summary(
    chat: Chat,
    *,
    previous: Annotated[str | None, Outside("An earlier summary, to bring up to date.")] = None,
    language: Language = None,
    instructions: Instructions = None,
) -> Task[SummaryResponse]:
    """A few sentences that sum the chat up."""
    prompt = _PROMPT + (_UPDATE if previous else "")
    return about_chat(
        SummaryResponse,
        chat,
        prompt=prompt,
        notes=previous,
        max_chars=60_000,
        language=language,
        instructions=instructions,
    )
