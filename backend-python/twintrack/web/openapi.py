"""What FastAPI cannot read off the routes: the token, the events of a stream, and requests that work as they stand."""

import json
from typing import Annotated, Any, Literal

from fastapi import FastAPI
from pydantic import BaseModel, Field, RootModel

from twintrack.serving.catalog import route_of
from twintrack.web.task_shapes import ASKED, TRAVEL, example_of

_CHAT = {"messages": [{"role": "user", "content": ASKED}]}
_EXAMPLES: dict[str, dict[str, Any]] = {
    "/api/stream-chat": _CHAT,
    "/api/parse": {"task": "title", "reply": "<think>Short.</think>\ntitle='Four Days in Lisbon' emojis=['🚋']"},
    "/api/spaces": TRAVEL,
    "/v1/chat/completions": {"model": "twintrack", **_CHAT},
}


class TextEvent(BaseModel):
    type: Literal["text"]
    content: str = Field(description="More of the reply.")


class ThoughtEvent(BaseModel):
    type: Literal["thought"]
    content: str = Field(description="More of the model's reasoning.")


class PartialEvent(BaseModel):
    type: Literal["partial"]
    output: Any = Field(description="The fields so far, for display only.")


class FieldEvent(BaseModel):
    """A field of the reply that is whole and has passed its checks. It stays good across a `retry`."""

    type: Literal["field"]
    name: str
    value: Any


class RetryEvent(BaseModel):
    """A new attempt begins, so discard the text, the thought and the partial fields that came before."""

    type: Literal["retry"]
    reason: str


class DoneEvent(BaseModel):
    type: Literal["done"]
    content: str
    thought: str
    output: Any = Field(description="The route's reply without `meta`, or the schema's object.")
    meta: dict[str, Any] = Field(description="As `Meta`. For plain chat, `track` is null and `finish_reason` is added.")
    reply: str = Field("", description="For a task: the text as the model sent it, with any reasoning block.")


class ErrorEvent(BaseModel):
    type: Literal["error"]
    error: str
    code: str


_AnyEvent = TextEvent | ThoughtEvent | PartialEvent | FieldEvent | RetryEvent | DoneEvent | ErrorEvent


class StreamEvent(RootModel[Annotated[_AnyEvent, Field(discriminator="type")]]):
    """The JSON of one `data:` line. A stream ends with one `done` or `error`."""


def complete(app: FastAPI, needs_token: bool) -> None:
    generated = app.openapi

    def openapi() -> dict[str, Any]:
        document = generated()
        components = document["components"]
        for shape in components["schemas"].values():
            _describe_defaults(shape)
        events = StreamEvent.model_json_schema(ref_template="#/components/schemas/{model}")
        components["schemas"] |= events.pop("$defs") | {"StreamEvent": events}
        # The guard checks tokens, before any route is reached.
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}] if needs_token else [{}, {"token": []}]
        for path in ("/api/health", "/api/ready"):
            document["paths"][path]["get"]["security"] = []
        examples = {f"/api/{route_of(task)}": example_of(task) for task in app.state.service.catalog}
        # Without these, "Try it out" would fill in every optional field, a provider named "string" among them.
        for path, example in (examples | _EXAMPLES).items():
            document["paths"][path]["post"]["requestBody"]["content"]["application/json"]["example"] = example
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def _describe_defaults(shape: dict[str, Any]) -> None:
    """openapi-typescript takes a field with a `default` for one that must be given."""
    for field in shape.get("properties", {}).values():
        if (default := field.pop("default", None)) is not None:
            field["description"] = f"{field.get('description', '')} By default {json.dumps(default)}.".strip()
