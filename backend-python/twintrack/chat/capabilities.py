"""A request's body, in the forms that a model takes. Each optional part has its forms, the best first."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from twintrack.chat.request import Body, ChatRequest
from twintrack.chat.strict_mode import json_schema_format
from twintrack.messages import Message, joined
from twintrack.parsing.fitting.schema import Schema
from twintrack.parsing.fitting.schemas import compiled
from twintrack.presets import SchemaMode

Steps = dict[str, int]  # For each part, how many of its forms are skipped.
PAST_ALL_FORMS = 4


@dataclass(frozen=True)
class Capabilities:
    """What a model is expected to take."""

    schema_mode: SchemaMode = "json_schema"
    thinking_off: Sequence[Mapping[str, Any]] = ()
    can_hold: Callable[[Schema], bool] = lambda schema: True  # Whether its native mode can express a schema.

    def mode_after(self, steps: Steps) -> SchemaMode:
        if self.schema_mode == "json_schema" and not steps.get("json_schema"):
            return "json_schema"
        return "prompt" if self.schema_mode == "prompt" or steps.get("json_object") else "json_object"

    def body(self, request: ChatRequest, steps: Steps) -> Body:
        is_native = request.output_schema is not None and self.mode_after(steps) == "json_schema"
        schema = compiled(request.output_schema) if request.output_schema is not None and is_native else None
        native = json_schema_format(schema) if schema and self.can_hold(schema) else None
        request = request if native else request.with_schema_in_prompt()
        is_json = not native and self.schema_mode != "prompt" and _suits_json_mode(request)
        limit, streams = request.max_tokens, not steps.get("stream")
        forms: dict[str, Sequence[Mapping[str, Any]]] = {
            "thinking": () if request.think else self.thinking_off,
            "json_schema": [{"response_format": native}] if native else (),
            "json_object": [{"response_format": {"type": "json_object"}}] if is_json else (),
            "stream": [{"stream": True}],
            "stream_options": [{"stream_options": {"include_usage": True}}] if streams else (),
            "temperature": () if request.temperature is None else [{"temperature": request.temperature}],
            "max_tokens": [{"max_tokens": limit}, {"max_completion_tokens": limit}] if limit else (),
            "stop": [{"stop": list(request.stop)}] if request.stop else (),
            **{name: [{name: value}] for name, value in request.sampling.items()},
        }
        body: Body = {"messages": _with_roles(request.messages, steps.get("roles", 0))}
        for part, its_forms in forms.items():
            if (step := steps.get(part, 0)) < len(its_forms):
                body |= its_forms[step]
        return body


def _suits_json_mode(request: ChatRequest) -> bool:
    """Providers refuse JSON mode unless the prompt holds the word "json", and the mode can only give an object."""
    schema = None if request.output_schema is None else compiled(request.output_schema)
    wanted = request.json_mode if schema is None else schema.is_wrapped or schema.shape.allows("object")
    return wanted and "json" in request.text().lower()


def _with_roles(messages: Sequence[Mapping[str, Any]], step: int) -> list[Message]:
    """Step 0: as given. 1: roles alternate, as Gemma's and Mistral's templates need. 2: no `system` role either."""
    if step == 0:
        return [dict(message) for message in messages]

    def role_of(message: Mapping[str, Any]) -> str:
        return "user" if message["role"] == "system" and step > 1 else str(message["role"])

    return [{"role": role, "content": joined(list(run))} for role, run in groupby(messages, role_of)]
