"""The shapes of requests and replies under /v1: the part of OpenAI's that a task model needs."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from twintrack.tasks.parameters import Short
from twintrack.web.bodies import Messages, ResponseFormat


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class CompletionBody(BaseModel):
    model: Short = "twintrack"
    messages: Messages
    response_format: ResponseFormat | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)
    presence_penalty: float | None = Field(None, ge=-2, le=2)
    frequency_penalty: float | None = Field(None, ge=-2, le=2)
    seed: int | None = Field(None, ge=-(2**63), lt=2**63)
    stop: Short | list[Short] | None = None
    max_tokens: int | None = Field(None, gt=0, lt=2**31)
    max_completion_tokens: int | None = Field(None, gt=0, lt=2**31)
    reasoning_effort: Short | None = None
    n: int | None = Field(None, ge=1, le=1, description="There is only ever one choice.")
    logprobs: Literal[False] | None = Field(None, description="Not supported.")
    tools: list[Any] | None = Field(None, description="Not supported.")
    functions: list[Any] | None = Field(None, description="Not supported.")

    def sampling(self) -> dict[str, Any]:
        passed_on = {"top_p", "seed", "presence_penalty", "frequency_penalty", "reasoning_effort"}
        return self.model_dump(include=passed_on, exclude_none=True)


class AssistantMessage(BaseModel):
    role: str
    content: str
    reasoning_content: str | None = None


class Choice(BaseModel):
    index: int
    message: AssistantMessage
    finish_reason: str


class CompletionUsage(BaseModel):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class Completion(BaseModel):
    id: str
    object: str
    created: int
    model: str
    choices: list[Choice]
    usage: CompletionUsage


class ListedModel(BaseModel):
    id: str
    object: str
    created: int
    owned_by: str


class ModelList(BaseModel):
    object: str
    data: list[ListedModel]


class ErrorDetails(BaseModel):
    message: str
    type: str
    param: str | None
    code: str


class CompletionError(BaseModel):
    error: ErrorDetails


ERRORS: dict[int | str, dict[str, Any]] = {"4XX": {"model": CompletionError}, "5XX": {"model": CompletionError}}
STREAM: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/event-stream": {"schema": {"type": "string", "description": "Chunks, then `[DONE]`."}}}}
}
