"""Which optional parts of a request a model takes.

Each part has its forms, the best first. When the provider rejects one, the request is sent again with the next form, or
without that part. This is called stepping down.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal
from weakref import WeakKeyDictionary

from twintrack.chat.request import Body, ChatRequest
from twintrack.chat.strict_mode import json_schema_format
from twintrack.messages import Message, joined
from twintrack.parsing.fitting.schema import Schema
from twintrack.parsing.fitting.schemas import compiled
from twintrack.presets import SchemaMode

Steps = dict[str, int]  # For each part, how many of its forms are skipped.
Scope = Literal["model", "schema", "request"]

_PAST_ALL_FORMS = 4
_FORMAT = r"response[_ ]?format|output[_ ](?:format|config)|\bjson\b|json_|structured output|schema|grammar"
# How an error names each part. Where it names none, they are suspected in this order.
_NAMED_AS = {
    "thinking": r"think|reasoning|chat_template_kwargs|思考",
    "json_schema": _FORMAT,
    "json_object": _FORMAT,
    "stream_options": r"stream_?options|include_?usage",
    "temperature": r"temperature",
    "max_tokens": r"max_?(?:completion_?|new_?|output_?)?tokens",
    "stop": r"\bstop",
    "sampling": r"top_?[pk]|min_p|penalty|seed",
    "roles": r"\bsystem|developer|\broles?\b|alternat|角色",
    "stream": r"\bstream(?:ing|ed)?\b|流式",
}
_SOME_PARAMETER = re.compile(r"param|argument|unknown field|extra (?:inputs|fields)|参数", re.I)
_THIS_VALUE = re.compile(
    r"within|between|range|at most|(?:less|greater) than|too (?:large|many)|exceed|范围|failed.generation", re.I
)
_THE_MODE = re.compile(r"response[_ ]?format|json_schema|json mode|structured output", re.I)
_INSIDE_A_SCHEMA = re.compile(
    r"invalid (?:json )?schema|\bschema (?:is|for|must|contains)|pars|compil|feature|keyword|propert|recursi"
    r"|\$ref|\$def|(?:any|one|all)Of|pattern|enum|[{}]|\.schema",
    re.I,
)


@dataclass
class Dialect:
    """What is known of one model."""

    schema_mode: SchemaMode = "json_schema"  # The best that it is known, or expected, to take.
    thinking_off: Sequence[Mapping[str, Any]] = ()
    can_hold: Callable[[Schema], bool] = lambda schema: True  # Whether its native mode can express a schema.
    steps: Steps = field(default_factory=dict)
    rejected_schemas: WeakKeyDictionary[Schema, None] = field(default_factory=WeakKeyDictionary)
    took_a_schema: bool = False

    def __post_init__(self) -> None:
        self.steps |= {"json_schema": self.schema_mode != "json_schema", "json_object": self.schema_mode == "prompt"}


class Writer:
    """Writes one call's requests to a model, and steps down where they are rejected."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._steps: Steps = {}
        self._named: dict[str, Scope] = {}
        self._last_guess: dict[str, Scope] = {}

    def body(self, request: ChatRequest, without: Sequence[str] = ()) -> Body:
        return _body(request, self._dialect, self._steps_for(request) | dict.fromkeys(without, _PAST_ALL_FORMS))

    def plainest_body(self, request: ChatRequest) -> Body:
        return self.body(request, without=list(_NAMED_AS))

    def step_down(self, request: ChatRequest, complaint: str) -> bool:
        """Step down the part that a rejection is about. False if it is about none that can go lower."""
        self._last_guess = {}
        for part, name in _NAMED_AS.items():
            if re.search(name, complaint, re.I) and self._lower(request, part):
                self._named[part] = self._scope(part, complaint)
                return True
        return bool(_SOME_PARAMETER.search(complaint)) and self.guess(request)

    def guess(self, request: ChatRequest) -> bool:
        """Step down the first part that can go lower."""
        part = next((part for part in _NAMED_AS if self._lower(request, part)), None)
        self._last_guess = {part: self._scope(part, "")} if part else {}
        return part is not None

    def accepted(self, request: ChatRequest, body: Body) -> None:
        """Remember the step-downs that worked. Of several guesses, only the last is known to have been needed."""
        dialect = self._dialect
        for part, scope in (self._named | self._last_guess).items():
            if scope == "model":
                dialect.steps[part] = max(self._steps[part], dialect.steps.get(part, 0))
            elif scope == "schema" and request.output_schema is not None:
                dialect.rejected_schemas[compiled(request.output_schema)] = None
        if request.output_schema is not None:
            dialect.schema_mode = body.get("response_format", {}).get("type", "prompt")
            dialect.took_a_schema |= dialect.schema_mode == "json_schema"

    def _steps_for(self, request: ChatRequest) -> Steps:
        known, rejected = self._dialect.steps, self._dialect.rejected_schemas
        steps = known | {part: max(step, known.get(part, 0)) for part, step in self._steps.items()}
        is_rejected = rejected and request.output_schema is not None and compiled(request.output_schema) in rejected
        return steps | {"json_schema": 1} if is_rejected else steps

    def _lower(self, request: ChatRequest, part: str) -> bool:
        steps, before = self._steps_for(request), self.body(request)
        for step in range(steps.get(part, 0) + 1, _PAST_ALL_FORMS + 1):
            if _body(request, self._dialect, steps | {part: step}) != before:
                self._steps[part] = step
                return True
        return False

    def _scope(self, part: str, complaint: str) -> Scope:
        """What a rejection applies to. One caller's bad schema or temperature must not affect the next caller."""
        if part == "json_schema":
            is_the_mode = _THE_MODE.search(complaint) and not _INSIDE_A_SCHEMA.search(complaint)
            is_general = is_the_mode and not self._dialect.took_a_schema and not _THIS_VALUE.search(complaint)
            return "model" if is_general else "schema"
        return "request" if part not in ("thinking", "roles") and _THIS_VALUE.search(complaint) else "model"


def _body(request: ChatRequest, dialect: Dialect, steps: Steps) -> Body:
    schema = None if request.output_schema is None or steps.get("json_schema") else compiled(request.output_schema)
    native = json_schema_format(schema) if schema and dialect.can_hold(schema) else None
    request = request if native else request.with_schema_in_prompt()
    limit, streams = request.max_tokens, not steps.get("stream")
    forms: dict[str, Sequence[Mapping[str, Any]]] = {
        "thinking": () if request.think else dialect.thinking_off,
        "json_schema": [{"response_format": native}] if native else (),
        "json_object": [{"response_format": {"type": "json_object"}}]
        if not native and _suits_json_mode(request)
        else (),
        "stream": [{"stream": True}],
        "stream_options": [{"stream_options": {"include_usage": True}}] if streams else (),
        "temperature": () if request.temperature is None else [{"temperature": request.temperature}],
        "max_tokens": [{"max_tokens": limit}, {"max_completion_tokens": limit}] if limit else (),
        "stop": [{"stop": list(request.stop)}] if request.stop else (),
        "sampling": [request.sampling],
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
