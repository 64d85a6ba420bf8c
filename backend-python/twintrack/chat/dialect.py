"""Which optional parameters a model takes. Each has a ladder of forms, and a rejection steps down it."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from twintrack.chat.model import ChatRequest
from twintrack.messages import text_of
from twintrack.parsing.fitting.schemas import Schema, compiled
from twintrack.providers import Preset

Rungs = dict[str, int]

_SCHEMA_MODES = ("json_schema", "json_object", "prompt")
# How an error names each parameter. An error that names none is tried against them in this order.
_NAMED_AS = {
    "thinking": r"think|reasoning|chat_template_kwargs|思考",
    "response_format": r"response[_ ]?format|json[_ ]?(?:schema|object|mode)|structured output|schema|grammar",
    "stream_options": r"stream_options|include_usage",
    "temperature": r"temperature",
    "max_tokens": r"max_(?:completion_|new_)?tokens",
    "stop": r"\bstop",
    "sampling": r"top_[pk]|min_p|penalty|seed",
}
_SOME_PARAMETER = re.compile(r"param|argument|unsupported|not (?:support|permitted)|unknown field|参数", re.IGNORECASE)
_THIS_SCHEMA = re.compile(
    r"invalid schema|schema is (?:invalid|too)|failed to (?:parse|compile)|features", re.IGNORECASE
)
_THIS_VALUE = re.compile(
    r"within|between|range|at most|(?:less|greater) than|too (?:large|many)|exceed|范围", re.IGNORECASE
)


class Dialect:
    def __init__(self, preset: Preset) -> None:
        self._preset = preset
        self._rungs: Rungs = {"response_format": _SCHEMA_MODES.index(preset.schema_mode)}

    @property
    def schema_mode(self) -> str:
        return _SCHEMA_MODES[min(self._rungs["response_format"], 2)]

    def start(self) -> Rungs:
        return dict(self._rungs)

    def parameters(self, request: ChatRequest, rungs: Rungs) -> dict[str, Any]:
        return {key: value for form in self._forms(request, rungs).values() for key, value in form.items()}

    def step_down(self, request: ChatRequest, rungs: Rungs, complaint: str) -> bool:
        """Lower the parameter that a 400 complains of. False if the complaint is about none that was sent."""
        sent = self._forms(request, rungs)
        named = [name for name in sent if re.search(_NAMED_AS[name], complaint, re.IGNORECASE)]
        suspects = named or (list(sent) if _SOME_PARAMETER.search(complaint) else [])
        if not suspects:
            return False
        name = suspects[0]
        while self._forms(request, rungs).get(name) == sent[name]:
            rungs[name] = rungs.get(name, 0) + 1
        # One caller's schema or temperature, which the provider finds wrong, says nothing about the next caller's.
        if name != "thinking" and (_THIS_SCHEMA if name == "response_format" else _THIS_VALUE).search(complaint):
            rungs["this_request_only"] = True
        return True

    def remember(self, rungs: Rungs) -> None:
        """Called only once a request has gone through, so that a wrong guess costs later requests nothing."""
        if not rungs.get("this_request_only"):
            self._rungs |= {name: max(rung, self._rungs.get(name, 0)) for name, rung in rungs.items()}

    def _forms(self, request: ChatRequest, rungs: Rungs) -> dict[str, Mapping[str, Any]]:
        limit = request.max_tokens
        ladders: dict[str, Any] = {
            "thinking": () if request.think else self._preset.thinking_off,
            "response_format": _formats(request),
            "stream_options": [{"stream_options": {"include_usage": True}}],
            "temperature": [] if request.temperature is None else [{"temperature": request.temperature}],
            "max_tokens": [{"max_tokens": limit}, {"max_completion_tokens": limit}] if limit else [],
            "stop": [{"stop": list(request.stop)}] if request.stop else [],
            "sampling": [request.sampling] if request.sampling else [],
        }
        steps = ((name, ladder, rungs.get(name, 0)) for name, ladder in ladders.items())
        return {name: ladder[rung] for name, ladder, rung in steps if rung < len(ladder) and ladder[rung]}


def _formats(request: ChatRequest) -> list[dict[str, Any]]:
    if request.output_schema is None and not request.json_mode:
        return []
    # Providers refuse JSON mode unless the prompt has the word in it, and it can only give an object.
    mentions_json = any("json" in text_of(message).lower() for message in request.messages)
    schema = None if request.output_schema is None else compiled(request.output_schema)
    gives_object = schema is None or schema.shape.allows("object")
    json_object = {"response_format": {"type": "json_object"}} if mentions_json and gives_object else {}
    return [{"response_format": json_schema_format(schema)} if schema else json_object, json_object]


@lru_cache(maxsize=256)
def json_schema_format(schema: Schema) -> dict[str, Any]:
    """Strict where the schema allows it. To force it would make a model invent the optional values."""
    try:
        document, strict = _closed(schema.document), schema.shape.kind == "object"
    except _NotStrict:
        document, strict = schema.document, False
    name = re.sub(r"[^A-Za-z0-9_-]", "_", schema.name)[:64] or "Answer"
    return {"type": "json_schema", "json_schema": {"name": name, "schema": document, "strict": strict}}


class _NotStrict(Exception):
    pass


def _closed(schema: Any) -> Any:
    """The schema with no room for further keys, as strict mode requires of every object."""
    if not isinstance(schema, dict) or not schema.keys() & {"type", "$ref", "anyOf", "enum", "const"}:
        raise _NotStrict
    if schema.keys() & {"allOf", "oneOf", "not", "if", "prefixItems", "patternProperties"}:
        raise _NotStrict
    closed = {key: value for key, value in schema.items() if key != "default"}
    if schema.get("type") == "object" or "properties" in schema:
        properties = schema.get("properties")
        if not properties or schema.get("additionalProperties") or set(schema.get("required", ())) != set(properties):
            raise _NotStrict
        closed["additionalProperties"] = False
    for key in schema.keys() & {"properties", "$defs", "definitions"}:
        closed[key] = {name: _closed(member) for name, member in schema[key].items()}
    if "anyOf" in schema:
        closed["anyOf"] = [_closed(option) for option in schema["anyOf"]]
    if "items" in schema:
        closed["items"] = _closed(schema["items"])
    return closed
