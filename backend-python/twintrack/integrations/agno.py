"""A post-hook for Agno's agents and teams: `Agent(..., output_schema=Order, post_hooks=[recover])`."""

import inspect
from typing import Any

from agno.exceptions import CheckTrigger, OutputCheckError
from agno.guardrails import BaseGuardrail
from pydantic import BaseModel
from pydantic_core import to_json

from twintrack.errors import ConfigError, ParseError, TwintrackError
from twintrack.integrations.reading import whole_value
from twintrack.parsing.endings import UNTOLD

__all__ = ["recover"]

_STREAM_IS_WRONG = (
    "Agno has streamed an object that differs from the model's reply. "
    "Pass stream_events=True, and take the corrected value from the RunCompleted event."
)


class _Recover(BaseGuardrail):
    """A guardrail, since Agno may run any other hook in the background, after the caller has the wrong value."""

    def check(self, run_output: Any, run_context: Any) -> None:  # type: ignore[override]
        """Read the run's `output_schema` from the model's own text, in place of whatever Agno made of it.

        A reply without such a value, such as a refusal or one that may be cut off, makes the run an error.
        """
        schema = _schema_of(run_context.output_schema)
        if schema is None:
            return
        text, reasoning = _last_reply(run_output)
        try:
            value = whole_value(text, schema, reasoning=reasoning, finish_reason=UNTOLD)
            if _given(value) != _given(run_output.content) and _is_last_word():
                raise ConfigError(_STREAM_IS_WRONG)
        except TwintrackError as error:
            run_output.content = None  # Agno then puts the error's message there, and no wrong value stays.
            details = {"code": error.code} | ({"reply": text} if isinstance(error, ParseError) else {})
            # Agno swallows any other exception of a hook, and reports the run as completed.
            raise OutputCheckError(str(error), CheckTrigger.OUTPUT_NOT_ALLOWED, details) from error
        run_output.content, run_output.content_type = value, getattr(schema, "__name__", "dict")

    async def async_check(self, run_output: Any, run_context: Any) -> None:  # type: ignore[override]
        self.check(run_output, run_context)


recover = _Recover().check


def _given(value: Any) -> Any:
    """Two instances of one reply still differ in defaults such as a fresh id."""
    return value.model_dump(exclude_unset=True) if isinstance(value, BaseModel) else value


def _is_last_word() -> bool:
    """Whether Agno's own object went out in a stream that sends nothing after the hooks.

    Agno does not tell a hook how the run was made, so this looks at the function that runs the hooks, and its caller.
    """
    frame = inspect.currentframe()
    while frame and not frame.f_code.co_name.endswith("execute_post_hooks"):
        frame = frame.f_back
    is_stream = frame and frame.f_back and frame.f_back.f_code.co_name.endswith("_stream")
    return bool(frame and is_stream and not frame.f_locals.get("stream_events"))


def _schema_of(output_schema: Any) -> Any:
    """Agno sends a dict to the provider as it is, so the JSON Schema may be inside a `response_format`."""
    if isinstance(output_schema, dict) and output_schema.get("type") == "json_schema":
        return output_schema.get("json_schema", output_schema).get("schema", {})
    return {"type": "object"} if output_schema == {"type": "json_object"} else output_schema


def _last_reply(run_output: Any) -> tuple[str, str]:
    """The text and the reasoning of this run's last turn."""
    for message in reversed(run_output.messages or []):
        if message.role in ("assistant", "model") and not message.from_history and not message.tool_calls:
            return message.get_content_string(), message.reasoning_content or ""
        if message.role in ("user", "tool"):
            break
    # A tool or a team's member answered in the model's place.
    content = run_output.content
    return (
        content if isinstance(content, str) else "" if content is None else to_json(content, by_alias=True).decode()
    ), ""
