"""The built-in tasks. Each function gives a `Task`, for `Client.run`, `Client.stream` or `web.event_stream`.

A task that is listed here has its route, its command and its back-fill. `about_chat` and `custom` make a task of your
own schema.
"""

from twintrack.tasks.about import about_chat as about_chat
from twintrack.tasks.agent_choice import agent as agent
from twintrack.tasks.chat_description import describe_chat as describe_chat
from twintrack.tasks.custom_schema import custom as custom
from twintrack.tasks.extracting import extract as extract
from twintrack.tasks.questions import related_questions as related_questions
from twintrack.tasks.questions import starter_questions as starter_questions
from twintrack.tasks.searching import search_queries as search_queries
from twintrack.tasks.summaries import summary as summary
from twintrack.tasks.tagging import tags as tags
from twintrack.tasks.tips import daily_tip as daily_tip
from twintrack.tasks.titles import title as title
from twintrack.tasks.titles import title_space as title_space
from twintrack.tasks.titles import title_space_agent as title_space_agent
