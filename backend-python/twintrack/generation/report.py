"""How a call went, for whoever watches."""

import asyncio
import inspect
import json
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from twintrack.errors import TwintrackError
from twintrack.result import Result
from twintrack.usage import SentRequest, Usage

logger = logging.getLogger("twintrack")


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """One call, whether it gave a value or not."""

    task: str
    model: str
    track: str  # A result's track, "text" for plain chat, or "error".
    reason: str | None  # The code of a fallback or an error.
    attempts: int
    usage: Usage
    ms: int
    requests: tuple[SentRequest, ...] = field(default=(), repr=False)  # Each with its own model and usage.
    metadata: Mapping[str, Any] = field(default_factory=dict)  # The client's.
    repairs: tuple[str, ...] = field(default=(), repr=False)  # Their kinds.
    # These hold users' text: the last message of the prompt, the last reply, and the value.
    message: str = field(default="", repr=False)
    reply: str = field(default="", repr=False)
    result: Result[Any] | None = field(default=None, repr=False)


Observer = Callable[[Report], object]


def report_of(
    result: Result[Any] | None, error: BaseException | None, message: str, reply: str, **counts: Any
) -> Report:
    return Report(
        track=result.track if result else "error" if error else "text",
        reason=result.reason if result else code_of(error) if error else None,
        repairs=tuple(repair.kind for repair in result.repairs) if result else (),
        message=message,
        reply=reply,
        result=result,
        **counts,
    )


def code_of(error: BaseException) -> str:
    if isinstance(error, TwintrackError):
        return error.code
    return "cancelled" if isinstance(error, asyncio.CancelledError) else "internal"


def log(report: Report) -> None:
    """One line for a person, with the same fields on the record for a JSON formatter."""
    if not logger.isEnabledFor(logging.INFO):
        return
    fields = {name: getattr(report, name) for name in ("task", "model", "track", "reason", "attempts", "ms")}
    fields |= {"tokens": report.usage.total_tokens, "repairs": list(dict.fromkeys(report.repairs))}
    # A caller of the service may choose the model's name, and it must stay on its line.
    shown = fields | {"model": json.dumps(report.model), "repairs": ",".join(fields["repairs"])}
    line = " ".join(f"{name}={'-' if value in (None, '') else value}" for name, value in shown.items())
    logger.info("call %s", line, extra=fields | asdict(report.usage) | {"metadata": dict(report.metadata)})


async def notify(observers: Sequence[Observer], report: Report) -> None:
    for observer in observers:
        try:
            if inspect.isawaitable(pending := observer(report)):
                await pending
        except Exception:
            # An observer's fault must not cost the caller a result that was paid for.
            logger.exception("on_result or on_report failed.")
