"""What the models do, in Prometheus format."""

import os
from collections.abc import Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from twintrack.generation.accounts import GuardedModel
from twintrack.generation.report import Report

# Callers may name models, and each name would be a series for ever.
_MOST_MODELS = 50


class Metrics:
    def __init__(self, configured: Sequence[GuardedModel]) -> None:
        self._registry = registry = CollectorRegistry()
        self._models = {model.name for model in configured}
        ProcessCollector(registry=registry)
        by_call = ["task", "model"]
        self._calls = Counter("twintrack_calls", "Calls, by how they ended.", [*by_call, "track"], registry=registry)
        self._failures = Counter(
            "twintrack_failures", "Fallbacks and errors, by cause.", [*by_call, "reason"], registry=registry
        )
        self._repairs = Counter("twintrack_repairs", "Repairs, by kind.", ["model", "kind"], registry=registry)
        self._requests = Counter("twintrack_model_requests", "Requests to models.", by_call, registry=registry)
        self._tokens = Counter("twintrack_tokens", "Tokens.", [*by_call, "direction"], registry=registry)
        self._seconds = Histogram(
            "twintrack_call_seconds",
            "The time of a call, retries included.",
            by_call,
            registry=registry,
            buckets=(0.1, 0.25, 0.5, 1, 2, 4, 8, 12, 30, 60),
        )
        self._configured = configured
        self._up = Gauge(
            "twintrack_model_up", "0 while a model cools down after an outage.", ["model"], registry=registry
        )
        self._in_flight = Gauge("twintrack_model_in_flight", "Requests at a model.", ["model"], registry=registry)
        self._waiting = Gauge(
            "twintrack_model_waiting", "Requests that wait for their turn.", ["model"], registry=registry
        )

    def count(self, report: Report) -> None:
        task, model = report.task, self._label(report.model)
        self._calls.labels(task, model, report.track).inc()
        self._seconds.labels(task, model).observe(report.ms / 1000)
        for request in report.requests:
            asked = self._label(request.model)
            self._requests.labels(task, asked).inc()
            if usage := request.usage:
                self._tokens.labels(task, asked, "input").inc(max(0, usage.input_tokens))
                self._tokens.labels(task, asked, "output").inc(max(0, usage.output_tokens))
        if report.reason:
            self._failures.labels(task, model, report.reason).inc()
        for kind in report.repairs:
            self._repairs.labels(model, kind).inc()

    def _label(self, model: str) -> str:
        if len(self._models) < _MOST_MODELS:
            self._models.add(model)
        return model if model in self._models else "other"

    def render(self) -> bytes:
        for model in self._configured:
            self._up.labels(model.name).set(not model.accounts.own.breaker.outage)
            self._in_flight.labels(model.name).set(model.accounts.own.limiter.in_flight)
            self._waiting.labels(model.name).set(model.accounts.own.limiter.waiting)
        if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            return generate_latest(self._registry)
        MultiProcessCollector(of_all_workers := CollectorRegistry())  # type: ignore[no-untyped-call]
        return generate_latest(of_all_workers)
