"""An output parser for LangChain: `prompt | model | OutputParser(Order)`."""

from typing import Any, Generic, TypeVar

from langchain_core.exceptions import OutputParserException
from langchain_core.output_parsers import BaseOutputParser
from langchain_core.outputs import ChatGeneration, Generation

from twintrack.errors import ParseError
from twintrack.integrations.reading import whole_value
from twintrack.parsing.endings import UNTOLD
from twintrack.parsing.fitting.schemas import SchemaSource, compiled

__all__ = ["OutputParser"]

T = TypeVar("T")

# Each provider's package has its own.
_FINISH_KEYS = ("finish_reason", "stop_reason", "done_reason", "stopReason", "status")


class OutputParser(BaseOutputParser[T], Generic[T]):
    """Gives the value that a message holds, or raises `OutputParserException`, whose cause is the `ParseError`."""

    output_type: Any
    context: Any = None

    def __init__(self, schema: SchemaSource[T], *, context: Any = None) -> None:
        """`schema` and `context` are as for `twintrack.parse`."""
        compiled(schema)  # A bad schema fails here, and not after a model was paid.
        super().__init__(**{"output_type": schema, "context": context})  # noqa: PIE804

    def get_format_instructions(self) -> str:
        """The schema, described for a prompt."""
        return compiled(self.output_type).instructions

    def parse(self, text: str) -> T:
        return self.parse_result([Generation(text=text)])

    def parse_result(self, result: list[Generation], *, partial: bool = False) -> T:
        generation, reasoning = result[0], ""
        details = dict(generation.generation_info or {})
        if isinstance(generation, ChatGeneration):
            details |= generation.message.response_metadata
            reasoning = str(generation.message.additional_kwargs.get("reasoning_content") or "")
        text, finish = str(generation.text), _finish_reason(details)
        try:
            value: T = whole_value(
                text, self.output_type, reasoning=reasoning, finish_reason=finish, context=self.context
            )
        except ParseError as error:
            raise OutputParserException(str(error), observation=str(error), llm_output=text) from error
        return value

    @property
    def OutputType(self) -> Any:
        return Any if isinstance(self.output_type, dict) else self.output_type

    @property
    def _type(self) -> str:
        return "twintrack"


def _finish_reason(details: dict[str, Any]) -> str:
    """LangChain joins the reasons of a stream's chunks, so one that is sent twice becomes "stopstop"."""
    told = next((str(details[key]) for key in _FINISH_KEYS if details.get(key)), UNTOLD)
    return told[: (told + told).find(told, 1)]
