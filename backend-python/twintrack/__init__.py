"""Chat titles, routing, related questions and tool actions from any model: the right value, or an honest failure."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# A name is imported when it is first used: Agno and the openai SDK take seconds to load, and `parse` needs neither.
_HOMES = {
    "agent.steps": ["AgentRun", "Step", "StepLimitError"],
    "agent.tool": ["Tool"],
    "client": [
        "Client",
        "choose_agent",
        "describe_chat",
        "extract",
        "generate",
        "generate_daily_tip",
        "generate_tags",
        "generate_title",
        "generate_title_and_space",
        "generate_title_space_and_agent",
        "related_questions",
        "run_agent",
        "run_agent_completion",
        "run_tool",
        "starter_questions",
    ],
    "generation.loop": ["StreamChatService"],
    "errors": ["ConfigError", "DeadlineError", "InputError", "ParseError", "ProviderError", "TwintrackError"],
    "events": ["DoneEvent", "Event", "FieldEvent", "PartialEvent", "RetryEvent", "TextEvent", "ThoughtEvent"],
    "parsing.actions.read": ["Action", "FinalAnswer", "parse_action"],
    "parsing.loose_json": ["safe_json_parse"],
    "parsing.recover": ["Parsed", "parse"],
    "parsing.repairs": ["Repair"],
    "generation.batch": ["Outcome"],
    "generation.report": ["Report"],
    "result": ["Result"],
    "usage": ["Usage"],
    "task": ["Task"],
    "tasks.agent_choice": ["AgentResponse"],
    "tasks.tips": ["DailyTipResponse"],
    "tasks.records": ["match_label"],
    "option": ["Option"],
    "tasks.questions": ["RelatedQuestionsResponse"],
    "tasks.titles": ["TitleResponse", "TitleSpaceAgentResponse", "TitleSpaceResponse"],
    "tasks.chat_description": ["ChatDescription"],
    "messages": ["Chat"],
    "tasks.tagging": ["TagsResponse"],
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names}
_SUBMODULES = ("fields", "sync", "tasks", "testing", "web")

if TYPE_CHECKING:
    from twintrack import fields as fields
    from twintrack import sync as sync
    from twintrack import tasks as tasks
    from twintrack import testing as testing
    from twintrack import web as web
    from twintrack.agent.steps import AgentRun as AgentRun
    from twintrack.agent.steps import Step as Step
    from twintrack.agent.steps import StepLimitError as StepLimitError
    from twintrack.agent.tool import Tool as Tool
    from twintrack.client import Client as Client
    from twintrack.client import choose_agent as choose_agent
    from twintrack.client import describe_chat as describe_chat
    from twintrack.client import extract as extract
    from twintrack.client import generate as generate
    from twintrack.client import generate_daily_tip as generate_daily_tip
    from twintrack.client import generate_tags as generate_tags
    from twintrack.client import generate_title as generate_title
    from twintrack.client import generate_title_and_space as generate_title_and_space
    from twintrack.client import generate_title_space_and_agent as generate_title_space_and_agent
    from twintrack.client import related_questions as related_questions
    from twintrack.client import run_agent as run_agent
    from twintrack.client import run_agent_completion as run_agent_completion
    from twintrack.client import run_tool as run_tool
    from twintrack.client import starter_questions as starter_questions
    from twintrack.errors import ConfigError as ConfigError
    from twintrack.errors import DeadlineError as DeadlineError
    from twintrack.errors import InputError as InputError
    from twintrack.errors import ParseError as ParseError
    from twintrack.errors import ProviderError as ProviderError
    from twintrack.errors import TwintrackError as TwintrackError
    from twintrack.events import DoneEvent as DoneEvent
    from twintrack.events import Event as Event
    from twintrack.events import FieldEvent as FieldEvent
    from twintrack.events import PartialEvent as PartialEvent
    from twintrack.events import RetryEvent as RetryEvent
    from twintrack.events import TextEvent as TextEvent
    from twintrack.events import ThoughtEvent as ThoughtEvent
    from twintrack.generation.batch import Outcome as Outcome
    from twintrack.generation.loop import StreamChatService as StreamChatService
    from twintrack.generation.report import Report as Report
    from twintrack.messages import Chat as Chat
    from twintrack.option import Option as Option
    from twintrack.parsing.actions.read import Action as Action
    from twintrack.parsing.actions.read import FinalAnswer as FinalAnswer
    from twintrack.parsing.actions.read import parse_action as parse_action
    from twintrack.parsing.loose_json import safe_json_parse as safe_json_parse
    from twintrack.parsing.recover import Parsed as Parsed
    from twintrack.parsing.recover import parse as parse
    from twintrack.parsing.repairs import Repair as Repair
    from twintrack.result import Result as Result
    from twintrack.task import Task as Task
    from twintrack.tasks.agent_choice import AgentResponse as AgentResponse
    from twintrack.tasks.chat_description import ChatDescription as ChatDescription
    from twintrack.tasks.questions import RelatedQuestionsResponse as RelatedQuestionsResponse
    from twintrack.tasks.records import match_label as match_label
    from twintrack.tasks.tagging import TagsResponse as TagsResponse
    from twintrack.tasks.tips import DailyTipResponse as DailyTipResponse
    from twintrack.tasks.titles import TitleResponse as TitleResponse
    from twintrack.tasks.titles import TitleSpaceAgentResponse as TitleSpaceAgentResponse
    from twintrack.tasks.titles import TitleSpaceResponse as TitleSpaceResponse
    from twintrack.usage import Usage as Usage
else:
    __all__ = sorted(_HOME_OF)

    def __getattr__(name: str) -> Any:
        if name in _SUBMODULES:
            return import_module(f"twintrack.{name}")
        if name not in _HOME_OF:
            raise AttributeError(f"module 'twintrack' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"twintrack.{_HOME_OF[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, *_SUBMODULES]
