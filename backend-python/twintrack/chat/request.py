"""What is asked of a model, and the pieces in which its reply arrives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from twintrack.chat.options import NO_OPTIONS, RequestOptions
from twintrack.messages import text_of, with_instructions
from twintrack.parsing.fitting.schemas import SchemaSource, compiled
from twintrack.usage import Usage

Body = dict[str, Any]  # A request as OpenAI's chat completions take it, without the model's name.


@dataclass(frozen=True, kw_only=True)
class ChatRequest:
    messages: Sequence[Mapping[str, Any]]
    output_schema: SchemaSource | None = None
    schema_in_prompt: bool = False  # The messages already describe the schema.
    json_mode: bool = False  # JSON of any shape.
    temperature: float | None = None
    max_tokens: int | None = None
    stop: Sequence[str] = ()
    think: bool = True  # False turns reasoning off where the provider has a switch: a title needs none.
    sampling: Mapping[str, Any] = field(default_factory=dict)  # Further parameters, such as top_p.
    options: RequestOptions = NO_OPTIONS
    is_watched: bool = True  # False if only the whole reply matters, so its pieces may be joined on the way.

    def with_options(self, options: RequestOptions, is_watched: bool) -> "ChatRequest":
        temperature = self.temperature if options.temperature is None else options.temperature
        limit = options.max_tokens or self.max_tokens
        return replace(self, options=options, temperature=temperature, max_tokens=limit, is_watched=is_watched)

    def with_schema_in_prompt(self) -> "ChatRequest":
        if self.output_schema is None or self.schema_in_prompt:
            return self
        messages = with_instructions(self.messages, compiled(self.output_schema).instructions)
        return replace(self, messages=messages, schema_in_prompt=True)

    def text(self) -> str:
        return "\n".join(map(text_of, self.messages))


@dataclass(slots=True)
class Chunk:
    text: str = ""
    reasoning: str = ""
    finish_reason: str | None = None
    usage: Usage | None = None
    origin: Mapping[str, Any] | None = None  # The response's `id` and `model`, where they are known.
