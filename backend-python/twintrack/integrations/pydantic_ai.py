"""An output type for Pydantic AI: `Agent(model, output_type=output(Order))`."""

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, create_model
from pydantic_ai import ModelRetry, RunContext, StructuredDict, TextOutput, ToolOutput
from pydantic_ai.output import OutputSpec
from pydantic_core import to_json

from twintrack.errors import ParseError
from twintrack.integrations.reading import whole_value
from twintrack.parsing.endings import UNTOLD
from twintrack.parsing.fitting.documents import ROOT_KEY, in_object
from twintrack.parsing.fitting.schemas import SchemaSource, compiled

__all__ = ["output"]

T = TypeVar("T")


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


class _Validator:
    def __init__(self, schema: Any) -> None:
        self._schema = schema

    async def from_text(self, run: RunContext[Any], text: str) -> Any:
        told = getattr(run.messages[-1], "finish_reason", None)
        return self._read(text, "length" if run.partial_output else told or UNTOLD, run.validation_context)

    def validate_json(self, arguments: str, *, context: Any = None, **_: Any) -> Any:
        return self._read(arguments, UNTOLD, context)

    def validate_python(self, arguments: Any, *, context: Any = None, **_: Any) -> Any:
        return self._read(to_json(arguments).decode(), UNTOLD, context)

    def _read(self, text: str, finish_reason: str, context: Any) -> Any:
        try:
            return whole_value(text, self._schema, finish_reason=finish_reason, context=context)
        except ParseError as error:
            raise ModelRetry(str(error)) from error
