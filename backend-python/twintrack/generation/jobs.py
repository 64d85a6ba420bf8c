"""What a call is for: a task's value, or a plain reply."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from twintrack.chat.request import ChatRequest
from twintrack.generation import early_end
from twintrack.messages import Chat, as_messages
from twintrack.parsing.fitting.schemas import SchemaSource
from twintrack.parsing.loose_json import safe_json_parse
from twintrack.task import Task


@dataclass(frozen=True)
class Job:
    request: ChatRequest
    early_end: early_end.EarlyEnd
    task: Task[Any] | None = None
    verbatim: bool = False  # The reply is relayed as it is, with any reasoning block left in its text.

    @property
    def name(self) -> str:
        return self.task.name if self.task else "chat"


def task_job(task: Task[Any]) -> Job:
    request = ChatRequest(
        messages=task.messages,
        output_schema=task.asked or task.schema,
        schema_in_prompt=task.schema_in_prompt,
        temperature=task.temperature,
        max_tokens=task.max_tokens,
        sampling=task.sampling,
        think=task.think,
    )
    return Job(request, early_end.for_task(task), task)


def reply_job(
    request: ChatRequest, *, verbatim: bool = False, holds_answer: Callable[[str], bool] | None = None
) -> Job:
    """With `holds_answer`, a reply that runs away is ended, as cut off, once that says that it holds enough."""
    return Job(request, early_end.for_chat(holds_answer), verbatim=verbatim)


def chat_job(chat: Chat, schema: SchemaSource | None, temperature: float | None) -> Job:
    request = ChatRequest(messages=as_messages(chat), output_schema=schema, temperature=temperature)
    return reply_job(request.with_schema_in_prompt(), holds_answer=None if schema is None else _holds_json)


def _holds_json(text: str) -> bool:
    return safe_json_parse(text) is not None
