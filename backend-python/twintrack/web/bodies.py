"""The shapes of requests and replies under /api."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AliasChoices, BaseModel, ConfigDict, Field, SecretStr, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import to_json

from twintrack.errors import InputError
from twintrack.messages import Chat
from twintrack.tasks.titles import MAX_LENGTH

MAX_MESSAGES = 10_000
MAX_SPACES = 5_000
MAX_SCHEMA_BYTES = 200_000


def _within_limit(schema: dict[str, Any]) -> dict[str, Any]:
    if len(to_json(schema)) > MAX_SCHEMA_BYTES:
        raise ValueError("the schema is larger than the limit of 200 KB")
    return schema


BoundedSchema = Annotated[dict[str, Any], AfterValidator(_within_limit)]
Messages = Annotated[
    list[dict[str, Any]],
    Field(
        max_length=MAX_MESSAGES,
        description="OpenAI-style, with `role` and `content`. They win over `message`.",
    ),
]
Spaces = Annotated[
    list[dict[str, Any] | str],
    Field(
        max_length=MAX_SPACES,
        description="Each has `label`, and may have `description`, `examples` and `agents`. Absent: the stored ones.",
    ),
]
Short = Annotated[str, Field(max_length=500)]
Choices = Annotated[list[Short], Field(max_length=MAX_SPACES, description="The only tags that may be given.")]


class Body(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """Frontends send "" and null for what they do not have. An empty `reply` is still a reply."""
        if not isinstance(given, dict):
            return given
        return {key: value for key, value in given.items() if value is not None and (value != "" or key == "reply")}


class ProviderBody(Body):
    """A request may name a provider of its own."""

    provider: Short | None = None
    model: Short | None = None
    base_url: Short | None = None
    api_key: SecretStr | None = Field(None, description="Or the header X-LLM-API-Key. It is never stored or logged.")


class TaskBody(ProviderBody):
    language: Short | None = None
    user_timezone: Short | None = None
    user_locale: Short | None = None
    stream: bool = Field(False, description="Answer with an event stream.")
    fallback: bool = Field(True, description="False makes a failure an error, where it would give a stand-in.")
    instructions: str | None = Field(None, description="The app's own wishes, which are added to the prompt.")

    def style(self) -> dict[str, Any]:
        return {"language": self.language, "instructions": self.instructions}


class MessageBody(TaskBody):
    message: str | None = Field(
        None, description="Either this or `messages` is required. Where both are given, `messages` wins."
    )
    messages: Messages | None = None

    def chat(self) -> Chat:
        if chat := self.messages or self.message:
            return chat
        raise InputError("The message is empty: give `message` or `messages`.", code="empty_message")


class TitledBody(MessageBody):
    max_length: int = Field(MAX_LENGTH, description="The most characters in the title.")

    def style(self) -> dict[str, Any]:
        return super().style() | {"max_length": self.max_length}


# The body of /api/title. Generated clients know it by this name.
class ChatBody(TitledBody):
    current_title: str | None = Field(None, description="It stays, unless the chat has moved on.")


class TitleSpaceBody(TitledBody):
    spaces: Spaces | None = None


class TitleSpaceAgentBody(TitledBody):
    spaces: Spaces | None = Field(None, validation_alias=AliasChoices("spacesWithAgents", "spaces"))


class AgentBody(MessageBody):
    current_space: dict[str, Any] = {}


class QuestionsBody(MessageBody):
    count: int = 3


class TagsBody(MessageBody):
    count: int = 3
    choices: Choices | None = None


class StartersBody(TaskBody):
    current_space: dict[str, Any] | str = Field(
        description="It has `label`, and may have `description` and `examples`."
    )
    count: int = 3


class TipBody(TaskBody):
    category: Short | None = None
    avoid: list[str] = Field([], description="Earlier tips, the newest last.")


class SchemaFormat(BaseModel):
    schema_: BoundedSchema = Field(alias="schema")


class ResponseFormat(BaseModel):
    """As in OpenAI's API."""

    type: Literal["text", "json_object", "json_schema"]
    json_schema: SchemaFormat | None = None

    def schema_given(self) -> dict[str, Any] | None:
        if self.type == "json_schema" and self.json_schema is None:
            raise InputError("A response format of the type json_schema needs `json_schema.schema`.")
        return self.json_schema.schema_ if self.json_schema and self.type == "json_schema" else None


class StreamChatBody(MessageBody):
    temperature: float | None = Field(None, ge=0, le=2)
    response_format: ResponseFormat | None = None
    output_schema: BoundedSchema | None = None


class ParseBody(Body):
    reply: str
    task: Short | None = None
    schema_: BoundedSchema | None = Field(None, alias="schema")
    spaces: Spaces = Field([], validation_alias=AliasChoices("spaces", "spacesWithAgents"))
    current_space: dict[str, Any] | None = None
    count: int = 3
    message: str | None = Field(None, description="The chat that a task's reply was made for, or a tip's category.")
    language: Short | None = Field(None, description="The language that a task's reply was asked for in.")
    reasoning: str = ""
    finish_reason: Short = "stop"
    max_length: int = MAX_LENGTH
    current_title: str | None = None
    choices: Choices | None = None
    avoid: list[str] = []


class RepairShape(BaseModel):
    kind: str
    path: str


class UsageShape(BaseModel):
    input_tokens: int
    output_tokens: int
    total_tokens: int


class Meta(BaseModel):
    track: Literal["structured", "recovered", "fallback"]
    repairs: list[RepairShape]
    model: str | None
    attempts: int
    ms: int
    usage: UsageShape
    reason: str | None = Field(None, description="Only for a fallback.")
    provisional: bool = Field(False, description="Ask again later: it is a stand-in, or the chat has no subject yet.")


class ReplyBody(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    meta: Meta


class TitleReply(ReplyBody):
    title: str
    emojis: list[str]


class TitleSpaceReply(TitleReply):
    space: dict[str, Any] | str | None = Field(description="The caller's whole object, or the stored record.")


class AgentReply(ReplyBody):
    agent_name: str | None


class TitleSpaceAgentReply(TitleReply, AgentReply):
    space_label: str | None
    space: dict[str, Any] | None = Field(None, description="Only where another space has the same label.")
    space_id: str | None = Field(None, description="Only with stored spaces.")
    agent_id: str | None = Field(None, description="Only with stored spaces.")


class QuestionsReply(ReplyBody):
    questions: list[str]


class TagsReply(ReplyBody):
    tags: list[str]


class TipReply(ReplyBody):
    tip: str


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
