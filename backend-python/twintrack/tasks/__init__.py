"""The built-in tasks. Each factory gives a `Task`, for `Client.run`, `Client.stream` or `web.event_stream`."""

from twintrack.tasks.agent_choice import agent
from twintrack.tasks.extraction import custom
from twintrack.tasks.questions import related_questions
from twintrack.tasks.spaces import title_space, title_space_agent
from twintrack.tasks.starters import starter_questions
from twintrack.tasks.tagging import tags
from twintrack.tasks.tips import daily_tip
from twintrack.tasks.titles import title

__all__ = [
    "agent",
    "custom",
    "daily_tip",
    "related_questions",
    "starter_questions",
    "tags",
    "title",
    "title_space",
    "title_space_agent",
]
