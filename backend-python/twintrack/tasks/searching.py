"""Queries for a search engine, for a chat's last message."""

from dataclasses import replace
from typing import Annotated

from twintrack.fields.tags import QueriesField
from twintrack.messages import Chat
from twintrack.task import Task
from twintrack.tasks.about import about_chat
from twintrack.tasks.built_in import Response
from twintrack.tasks.parameters import Count, Instructions, Language, checked_count

_PROMPT = (
    "Write the web searches that would help to answer the user's last message. Each must stand alone, so name what "
    '"it" or "there" refers to. If that message needs no search, as a greeting or a thank-you does not, give none.'
)


class SearchQueriesResponse(Response):
    queries: Annotated[list[str], QueriesField()]


def search_queries(
    chat: Chat, *, count: Count = 3, language: Language = None, instructions: Instructions = None
) -> Task[SearchQueriesResponse]:
    """Queries that stand alone, for the last message. There are none if it needs no search."""
    prompt = f"{_PROMPT} Give at most {checked_count(count, 'queries')}."
    task = about_chat(SearchQueriesResponse, chat, prompt=prompt, language=language, instructions=instructions)
    return replace(task, checks={"queries": QueriesField(count)}, fallback=lambda: SearchQueriesResponse(queries=[]))
