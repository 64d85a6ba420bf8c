"""The shapes of requests and replies under /api."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr
from pydantic.alias_generators import to_camel
from pydantic_core import to_json

from twintrack.errors import InputError
from twintrack.messages import Chat
from twintrack.serving.served import Inputs
from twintrack.tasks.parameters import Short

MAX_MESSAGES = 10_000
MAX_SCHEMA_BYTES = 200_000


def within_limit(schema: dict[str, Any]) -> dict[str, Any]:
    if len(to_json(schema)) > MAX_SCHEMA_BYTES:
        raise InputError("The schema is larger than the limit of 200 KB.")
    return schema


BoundedSchema = Annotated[dict[str, Any], AfterValidator(within_limit)]
Messages = Annotated[
    list[dict[str, Any]],
    Field(
        max_length=MAX_MESSAGES,
        description="OpenAI-style, with `role` and `content`. They win over `message`.",
    ),
]


class ProviderBody(Inputs):
    """A request may name a provider of its own."""

    provider: Short | None = None
    model: Short | None = None
    base_url: Short | None = None
    api_key: SecretStr | None = Field(None, description="Or the header X-LLM-API-Key. It is never stored or logged.")


class TaskBody(ProviderBody):
    """What every task route takes, beside its task's parameters."""

    stream: bool = Field(False, description="Answer with an event stream.")
    fallback: bool = Field(True, description="False makes a failure an error, where it would give a stand-in.")


class MessageBody(TaskBody):
    message: str | None = Field(
        None, description="Either this or `messages` is required. Where both are given, `messages` wins."
    )
    messages: Messages | None = None

    def chat(self) -> Chat:
        if chat := self.messages or self.message:
            return chat
        raise InputError("The message is empty: give `message` or `messages`.", code="empty_message")


class SchemaFormat(BaseModel):
    schema_: BoundedSchema = Field(alias="schema")
    description: str | None = Field(None, max_length=MAX_SCHEMA_BYTES)


class ResponseFormat(BaseModel):
    """As in OpenAI's API."""

    type: Literal["text", "json_object", "json_schema"]
    json_schema: SchemaFormat | None = None

    def schema_given(self) -> dict[str, Any] | None:
        if self.type == "json_schema" and self.json_schema is None:
            raise InputError("A response format of the type json_schema needs `json_schema.schema`.")
        if self.json_schema is None or self.type != "json_schema":
            return None
        schema = self.json_schema.schema_
        said = [each for each in (self.json_schema.description, schema.get("description")) if isinstance(each, str)]
        return schema | {"description": " ".join(said)} if self.json_schema.description else schema


class StreamChatBody(MessageBody):
    language: Short | None = None
    instructions: str | None = Field(None, description="The app's own wishes, which are added to the prompt.")
    temperature: float | None = Field(None, ge=0, le=2)
    response_format: ResponseFormat | None = None
    output_schema: BoundedSchema | None = None


class ParseBody(Inputs):
    """A task's own fields go beside these, such as the `spaces` or the `language` that the reply was made for."""

    model_config = ConfigDict(extra="allow")

    reply: str
    task: Short | None = None
    schema_: BoundedSchema | None = Field(None, alias="schema")
    message: str | None = Field(None, description="The chat that a task's reply was made for, or a tip's category.")
    messages: Messages | None = None
    reasoning: str = ""
    finish_reason: Short = "stop"


class RepairShape(BaseModel):
    kind: str
    path: str


class UsageShape(BaseModel):
    input_tokens: int
    output_tokens: int
    total_tokens: int
    cached_tokens: int = Field(0, description="A part of the input. Absent where the provider names none.")
    reasoning_tokens: int = Field(0, description="A part of the output. Absent where the provider names none.")


class Meta(BaseModel):
    track: Literal["structured", "recovered", "fallback"]
    repairs: list[RepairShape]
    model: str | None
    attempts: int
    ms: int
    usage: UsageShape
    reason: str | None = Field(None, description="Only for a fallback.")
    provisional: bool = Field(False, description="Ask again later: it is a stand-in, or the chat has no subject yet.")
    failed: dict[str, str] = Field(description="Each field that fell back, with its code.")


class ReplyBody(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    meta: Meta


class TaskShape(BaseModel):
    name: str
    route: str
    description: str
    inputs: dict[str, Any] = Field(description="The JSON Schema of its parameters, the chat aside.")


class TasksReply(BaseModel):
    tasks: list[TaskShape]


class ParseReply(ReplyBody):
    value: Any
    warnings: list[str] = Field(
        [], description="Of keywords in the schema that mean nothing. Absent if there are none."
    )


class ErrorReply(BaseModel):
    error: str = Field(description="One sentence.")
    code: str = Field(description="A stable name.")


ERRORS: dict[int | str, dict[str, Any]] = {"4XX": {"model": ErrorReply}, "5XX": {"model": ErrorReply}}
EVENT_STREAM: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/event-stream": {"schema": {"$ref": "#/components/schemas/StreamEvent"}}}}
}
