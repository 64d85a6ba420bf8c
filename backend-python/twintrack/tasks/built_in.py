"""What the built-in tasks share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from twintrack.fields.base import Field
from twintrack.result import Result, S
from twintrack.task import Situation, T, Task


class Response(BaseModel):
    # A reply may leave out a field with a default, but the provider is asked for all of them.
    model_config = ConfigDict(json_schema_serialization_defaults_required=True, defer_build=True)


@dataclass(frozen=True, kw_only=True)
class BuiltInTask(Task[T, S]):
    """A task whose prompt shows the form of its answer."""

    # What to change for the embedded model, which follows examples far better than instructions.
    for_small_model: Callable[[], dict[str, Any]] | None = field(default=None, repr=False)
    schema_in_prompt: bool = field(default=True, repr=False)

    async def adapted(self, situation: Situation) -> Self | None:
        if self.for_small_model and situation.small and situation.small.needs_examples and not situation.shrink:
            return replace(self, **self.for_small_model())
        return await super().adapted(situation)

    def wire(self, result: Result[T]) -> Any:
        if isinstance(result.value, Response):
            return {to_camel(name): value for name, value in result.value}
        return super().wire(result)


def lines_for(checks: Mapping[str, Field]) -> str:
    """What a model is told of each field."""
    return "\n".join(f'- "{name}": {check.ask}' for name, check in checks.items())


def form_of(checks: Mapping[str, Field]) -> str:
    members = ", ".join(f'"{name}": {check.slot}' for name, check in checks.items())
    return f"Reply with one JSON object and nothing else, in this form:\n{{{members}}}"
