"""Checked fields: text for people to read, which is tidied and judged wherever twintrack reads a reply.

    class Digest(BaseModel):
        heading: fields.Title = Field(max_length=40)
        topics: fields.Tags = Field(max_length=5)

Each type has a module that says how it is asked for, tidied and found in prose. They share `prose`, the one reader,
and `judge`, which weighs the `features` of a text against its `subject`. A plain `str` is data, and is left alone.
"""

from typing import Annotated

from pydantic import BeforeValidator

from twintrack.fields.emoji import EmojisField, at_most_one
from twintrack.fields.questions import QuestionsField
from twintrack.fields.tags import TagsField
from twintrack.fields.text import TextField
from twintrack.fields.title import TitleField

__all__ = ["Emojis", "Questions", "Tags", "Text", "Title"]

Title = Annotated[str, TitleField()]
"""One line that names a subject, without quotes, Markdown or a full stop. By default it has at most 60 characters."""

Emojis = Annotated[list[str], BeforeValidator(at_most_one), EmojisField()]
"""One whole emoji, or none."""

Tags = Annotated[list[str], TagsField()]
"""Distinct short terms, without # signs. By default there are at most ten."""

Questions = Annotated[list[str], QuestionsField()]
"""Distinct questions in the user's voice. By default there are at most ten."""

Text = Annotated[str, TextField()]
"""Sentences, such as a tip or a summary, without a greeting or a sign-off."""
