"""The built-in tasks, reshaped for a small model: it writes the text, and similarity chooses the space and agent."""

import random
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import BaseModel, Field, create_model

from twintrack.errors import ProviderError
from twintrack.local import prompts
from twintrack.task import BuiltInTask, Settled
from twintrack.tasks.agent_choice import AgentResponse
from twintrack.tasks.common import Inputs
from twintrack.tasks.conversation import Conversation
from twintrack.tasks.questions import RelatedQuestionsResponse
from twintrack.tasks.records import Record, name_of
from twintrack.tasks.titles import title_of

# The model reads a few dozen tokens a second on one core.
_MOST_BYTES = 400
_TOKENS_A_QUESTION = 55


def is_able(task: BuiltInTask[Any]) -> bool:
    """In Chinese, most of the model's questions are not usable, and nor are its tips on a subject of the caller's."""
    inputs: Inputs = task.inputs
    if task.name == "related_questions" and inputs.conversation:
        return not prompts.is_chinese(inputs.conversation.latest, inputs.conversation.language)
    return not (task.name == "daily_tip" and inputs.category and prompts.is_chinese(inputs.category, inputs.language))


def with_examples(task: BuiltInTask[Any]) -> BuiltInTask[Any]:
    if not is_able(task):
        raise ProviderError(
            f"The embedded model is too small for {task.name.replace('_', ' ')} like this in Chinese; set "
            "TWINTRACK_PROVIDER and TWINTRACK_MODEL, or TWINTRACK_GGUF to a larger model's file.",
            code="model_too_small",
        )
    inputs: Inputs = task.inputs
    if inputs.conversation is None:
        return _tip(task, inputs)
    if task.name == "related_questions":
        return _questions(task, inputs.conversation, inputs.count)
    messages = prompts.title_messages(_clipped(inputs.conversation.opening), inputs.conversation.language)
    return replace(title_of(inputs.conversation), messages=messages, temperature=0, max_tokens=64)


def _questions(task: BuiltInTask[Any], conversation: Conversation, count: int) -> BuiltInTask[Any]:
    messages = prompts.question_messages(_clipped(conversation.latest), count, conversation.language)
    return replace(
        task, messages=messages, schema=_exactly(count), temperature=0, max_tokens=_TOKENS_A_QUESTION * count
    )


@cache
def _exactly(count: int) -> type[BaseModel]:
    """Only the grammar holds the model to a count. Fewer are still accepted, where the reply was cut off."""
    field = Field(json_schema_extra={"minItems": count, "maxItems": count})
    return create_model("Questions", __base__=RelatedQuestionsResponse, questions=(list[str], field))


def _tip(task: BuiltInTask[Any], inputs: Inputs) -> BuiltInTask[Any]:
    category = inputs.category or random.choice(prompts.tip_categories(inputs.language))
    temperature, min_p = (0.3, 0.4) if prompts.is_chinese(category, inputs.language) else (0.7, 0.1)
    messages = prompts.tip_messages(category, inputs.language)
    return replace(task, messages=messages, temperature=temperature, sampling={"min_p": min_p}, max_tokens=100)


def _clipped(text: str) -> str:
    return text[:_MOST_BYTES].encode()[:_MOST_BYTES].decode(errors="ignore")


def title_only(task: BuiltInTask[Any]) -> BuiltInTask[Any]:
    return title_of(task.inputs.conversation) if task.records else task


def with_space(
    task: BuiltInTask[Any], asked: BuiltInTask[Any], space: Record | None, agent: Record | None
) -> BuiltInTask[Any]:
    """The task that is `asked`, giving the value of a routing `task` with the space and agent filled in."""
    if task.records is None or not isinstance(task.schema, type):
        return asked
    response, normalize, fallback = task.schema, asked.normalize, asked.fallback
    assert normalize and fallback

    def routed(titled: Any) -> Any:
        return response(**titled.model_dump(), space_label=name_of(space), agent_name=name_of(agent))

    return replace(asked, normalize=lambda titled: routed(normalize(titled)), fallback=lambda: routed(fallback()))


def with_agent(task: BuiltInTask[Any], agent: Record | None) -> BuiltInTask[Any]:
    return replace(task, settled=Settled(AgentResponse(agent_name=name_of(agent))))
