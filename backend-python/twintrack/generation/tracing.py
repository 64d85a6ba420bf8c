"""OpenTelemetry spans, by its conventions for generative AI. Without an SDK in the app, they cost next to nothing."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode
from pydantic_core import to_json

from twintrack.chat.model import ChatModel
from twintrack.chat.request import Body
from twintrack.generation.reply import Reply
from twintrack.generation.report import Report, code_of
from twintrack.messages import text_of
from twintrack.usage import Usage

_tracer = trace.get_tracer("twintrack")
# The conventions' names for providers, where they differ from the presets'.
_PROVIDERS = {"gemini": "gcp.gemini", "google": "gcp.gemini", "azure": "azure.ai.openai", "mistral": "mistral_ai"}
_PROVIDERS |= {"xai": "x_ai", "awsbedrock": "aws.bedrock", "vertexai": "gcp.vertex_ai"}


@contextmanager
def span_of(operation: str, subject: str, kind: SpanKind = SpanKind.INTERNAL) -> Iterator[Span]:
    """An error is given by its code alone, since a provider's message may repeat users' text."""
    with _tracer.start_as_current_span(
        f"{operation} {subject}",
        kind=kind,
        attributes={"gen_ai.operation.name": operation},
        record_exception=False,
        set_status_on_exception=False,
    ) as span:
        try:
            yield span
        except BaseException as error:
            span.set_attribute("error.type", code_of(error))
            span.set_status(StatusCode.ERROR)
            raise


def describe_call(span: Span, report: Report) -> None:
    if span.is_recording():
        own = {"task": report.task, "track": report.track, "reason": report.reason, "attempts": report.attempts}
        own |= {f"metadata.{key}": _plain(value) for key, value in report.metadata.items()}
        attributes = {f"twintrack.{name}": value for name, value in own.items()}
        attributes |= {"gen_ai.workflow.name": report.task, "gen_ai.request.model": report.model}
        is_counted = any(each.usage for each in report.requests)
        _set(span, {**attributes, "twintrack.repairs": report.repairs, **_tokens(report.usage if is_counted else None)})


@contextmanager
def request_span(model: ChatModel, body: Body, reply: Reply, with_text: bool) -> Iterator[None]:
    with span_of("chat", model.name, SpanKind.CLIENT) as span:
        try:
            yield
        finally:
            if span.is_recording():
                _set(span, _request(model, body, reply) | (_texts(body, reply) if with_text else {}))


def _request(model: ChatModel, body: Body, reply: Reply) -> dict[str, Any]:
    server = urlsplit(model.address if isinstance(model.address, str) else "")
    return _tokens(reply.usage) | {
        "server.address": server.hostname,
        "server.port": server.port or {"http": 80, "https": 443}.get(server.scheme),
        "gen_ai.response.id": _plain(reply.origin.get("id")),
        "gen_ai.response.model": _plain(reply.origin.get("model")),
        "gen_ai.provider.name": _PROVIDERS.get(model.provider, model.provider),
        "gen_ai.request.model": model.name,
        "gen_ai.request.temperature": body.get("temperature"),
        "gen_ai.request.max_tokens": body.get("max_tokens") or body.get("max_completion_tokens"),
        "gen_ai.output.type": "json" if "response_format" in body else "text",
        "gen_ai.response.finish_reasons": reply.finish_reason and [reply.finish_reason],
    }


def _texts(body: Body, reply: Reply) -> dict[str, str]:
    def message(role: str, text: str) -> dict[str, Any]:
        return {"role": role, "parts": [{"type": "text", "content": text}]}

    sent = [message(each["role"], text_of(each)) for each in body["messages"]]
    received = [message("assistant", reply.raw) | {"finish_reason": reply.finish_reason or "error"}]
    return {"gen_ai.input.messages": to_json(sent).decode(), "gen_ai.output.messages": to_json(received).decode()}


def _tokens(usage: Usage | None) -> dict[str, Any]:
    if usage is None:
        return {}
    return {"gen_ai.usage.input_tokens": usage.input_tokens, "gen_ai.usage.output_tokens": usage.output_tokens}


def _plain(value: Any) -> Any:
    return value if isinstance(value, str | int | float | None) else str(value)


def _set(span: Span, attributes: Mapping[str, Any]) -> None:
    span.set_attributes({name: value for name, value in attributes.items() if value is not None})
