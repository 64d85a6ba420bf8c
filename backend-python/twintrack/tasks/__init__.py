"""The built-in tasks. Each factory gives a `Task`, for `Client.run`, `Client.stream` or `web.event_stream`."""

from twintrack.tasks._agent import agent
from twintrack.tasks._custom import custom
from twintrack.tasks._daily_tip import daily_tip
from twintrack.tasks._related_questions import related_questions
from twintrack.tasks._title import title
from twintrack.tasks._title_space import title_space
from twintrack.tasks._title_space_agent import title_space_agent

__all__ = ["agent", "custom", "daily_tip", "related_questions", "title", "title_space", "title_space_agent"]
