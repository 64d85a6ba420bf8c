"""From a reply to its value: track one's object, or else track two's. The task's own checks follow either."""

from contextlib import suppress
from typing import Any

from twintrack.chat.finish_reasons import REFUSAL
from twintrack.chat.track_one import trusted_parse
from twintrack.errors import ParseError
from twintrack.generation.reply import Reply
from twintrack.parsing import non_answers
from twintrack.parsing.choice import Reading
from twintrack.parsing.fitting.schemas import SchemaSource
from twintrack.parsing.recover import recover
from twintrack.parsing.repairs import Repair
from twintrack.result import Track
from twintrack.task import Task

_MAX_READ_EARLY = 5000  # Each look reads the whole text again, on the event loop.


def read(reply: Reply, schema: SchemaSource | None, task: Task[Any] | None) -> tuple[Reading, Track]:
    if task is None:
        return Reading(None if schema is None else trusted_parse(reply.content, schema), []), "structured"
    if reply.finish_reason == REFUSAL:
        raise non_answers.refusal()
    # The raw text, since for a task setting reasoning aside is a repair.
    target, output = task.target(), trusted_parse(reply.raw, task.schema, task.context)
    if output is not None and not target.has_checks:
        return Reading(*target.finish(output)), "structured"
    # Checked fields are tidied before the schema's validators see them, so their object is built anew.
    return recover(
        reply.raw, target, reply.reasoning, reply.finish_reason
    ), "recovered" if output is None else "structured"


def may_end_a_field(text: str) -> bool:
    return any(sign in text for sign in ",]}>\n")


def whole_fields(task: Task[Any] | None, reply: Reply) -> Reading | None:
    """What a reply holds so far, for a task whose fields stand alone. Prose says too little before it has ended."""
    with suppress(ParseError):
        if task and task.plan.fields and len(reply.content) < _MAX_READ_EARLY:
            reading = recover(reply.content, task.target(), finish_reason=None)
            return None if Repair("plain_text") in reading.repairs else reading
    return None
