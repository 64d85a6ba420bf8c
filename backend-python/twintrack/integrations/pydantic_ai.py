"""An output type for Pydantic AI: `Agent(model, output_type=output(Order))`."""

import inspect
import traceback
from collections.abc import Mapping
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, create_model
from pydantic_ai import ModelResponse, ModelRetry, RunContext, StructuredDict, TextOutput, ToolOutput
from pydantic_ai.output import OutputSpec
from pydantic_core import to_json

from twintrack.errors import ParseError
from twintrack.integrations.reading import whole_value
from twintrack.parsing.endings import UNTOLD
from twintrack.parsing.fitting.documents import ROOT_KEY, in_object
from twintrack.parsing.fitting.schemas import SchemaSource, compiled

__all__ = ["output"]

T = TypeVar("T")

_TOOL_NAME = "final_result"  # Pydantic AI's own for an output tool.


def output(schema: SchemaSource[T]) -> OutputSpec[T]:
    """Offer the schema as the output tool, and read the model's call, or the text that it writes instead, on track two.

    Only a reply that holds no value is asked for again, with the reason. `schema` is as for `twintrack.parse`, and the
    agent's `validation_context` reaches its validators.
    """
    reader = _Validator(schema)
    # Pydantic AI hands a call's arguments to its type's validator unparsed, so a stand-in gets even broken JSON.
    stand_in = {
        "__is_model_like__": True,
        "__pydantic_core_schema__": TypeAdapter(_described(schema)).core_schema,
        "__pydantic_validator__": reader,
        "__pydantic_serializer__": None,
    }
    return [ToolOutput(cast(type[T], type(compiled(schema).name, (), stand_in))), TextOutput(reader.from_text)]


def _described(schema: Any) -> Any:
    """The type that the model is told of. A tool takes only an object."""
    if isinstance(schema, Mapping):
        return StructuredDict(dict(schema) if schema.get("type") == "object" else in_object(dict(schema)))
    wrapper: dict[str, Any] = {ROOT_KEY: (schema, ...)}
    return create_model("Answer", **wrapper) if compiled(schema).is_wrapped else schema


def _being_read() -> ModelResponse | None:
    """Pydantic AI does not tell an output function of a streamed response, so this looks for it in its callers."""
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    own = (frame for frame in frames if frame.f_globals.get("__name__") == "pydantic_ai.result")
    return next((found for frame in own if isinstance(found := frame.f_locals.get("message"), ModelResponse)), None)


class _Validator:
    def __init__(self, schema: Any) -> None:
        self._schema = schema

    async def from_text(self, run: RunContext[Any], text: str) -> Any:
        """`run_stream` takes the first text for the output, even where a call of the output tool follows it."""
        response = _being_read() or run.messages[-1]
        calls = [each for each in getattr(response, "tool_calls", ()) if each.tool_name == _TOOL_NAME]
        finish = "length" if run.partial_output else getattr(response, "finish_reason", None) or UNTOLD
        return self._read(calls[0].args_as_json_str() if calls else text, finish, run.validation_context)

    def validate_json(self, arguments: str, *, context: Any = None, **_: Any) -> Any:
        return self._read(arguments, UNTOLD, context)

    def validate_python(self, arguments: Any, *, context: Any = None, **_: Any) -> Any:
        return self._read(to_json(arguments).decode(), UNTOLD, context)

    def _read(self, text: str, finish_reason: str, context: Any) -> Any:
        try:
            return whole_value(text, self._schema, finish_reason=finish_reason, context=context)
        except ParseError as error:
            raise ModelRetry(str(error)) from error
