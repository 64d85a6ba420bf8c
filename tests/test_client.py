"""A client's options, copies, reports and traces."""

import asyncio
import logging

import pytest
from agno.models.openai.like import OpenAILike
from fastapi import BackgroundTasks
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import twintrack
from tests.support.provider import Fail, Provider, Say
from twintrack import Client, ConfigError, ParseError, StepLimitError, Usage, tasks

TITLE = '{"title": "Dense Bread", "emojis": ["🍞"]}'


async def test_options_reach_the_provider_and_metadata_does_not(provider):
    provider.script(TITLE)
    client = Client(base_url=provider.url, model="m", api_key="k", max_tokens=9, extra_body={"a": 1, "b": 1})
    tenant = client.with_options(
        temperature=0, extra_body={"b": 2}, extra_headers={"authorization": "Key 7"}, metadata={"tenant": "acme"}
    )
    task = twintrack.Task(name="t", schema=twintrack.TitleResponse, messages="Hi", temperature=1, max_tokens=500)
    await tenant.run(task)
    await client.run(task)
    sent = [{key: each[key] for key in ("temperature", "max_tokens", "a", "b")} for each in provider.requests]
    assert sent == [
        {"temperature": 0, "max_tokens": 9, "a": 1, "b": 2},
        {"temperature": 1, "max_tokens": 9, "a": 1, "b": 1},
    ]
    assert [each["authorization"] for each in provider.headers] == ["Key 7", "Bearer k"]
    assert "acme" not in repr((provider.requests, provider.headers))


@pytest.mark.parametrize(
    "options",
    [
        {"temperature": -1},
        {"max_tokens": 0},
        {"extra_body": {"messages": []}},
        {"extra_body": {"when": object()}},
        {"extra_headers": {"X-A": "secret\r\nX-B: 1"}},
        {"metadata": "acme"},
    ],
)
def test_a_bad_option_is_named(client, options):
    with pytest.raises(ConfigError, match=next(iter(options))) as caught:
        client.with_options(**options)
    assert "secret" not in str(caught.value)


async def test_copies_share_what_is_known_of_each_model(client, provider):
    provider.script(lambda body: Fail(400, "stream_options is not supported") if "stream_options" in body else TITLE)
    results = [await client.with_options(model="other").generate_title("Bread?") for _ in range(2)]
    assert [(each.model, each.attempts) for each in results] == [("other", 3), ("other", 1)]


async def test_every_call_is_reported_and_a_failure_shows_its_reply_and_cost(client, provider):
    reports = []
    tenant = client.with_options(on_report=reports.append, metadata={"plan": "pro"}).with_options(metadata={"id": 7})
    provider.script(f"<think>Hm.</think>{TITLE}", '{"value": "secret"}')
    assert (await tenant.generate_title("Bread?")).reply == f"<think>Hm.</think>{TITLE}"
    for schema in (int, {"properties": {"value": {"maxLength": 2}}}):
        with pytest.raises(ParseError) as caught:
            await tenant.generate(schema, "How many?")
        error = caught.value
        assert (error.reply, error.usage) == ('{"value": "secret"}', Usage(22, 14))
        assert "secret" not in f"{error} {error!r} {reports}"
    assert [(each.task, each.track, each.reason, each.usage.total_tokens) for each in reports[:2]] == [
        ("title", "recovered", None, 18),
        ("custom", "error", "invalid_value", 36),
    ]
    assert reports[0].metadata == {"plan": "pro", "id": 7}


async def test_a_failed_agent_run_shows_the_cost_of_all_its_steps(client, provider):
    provider.script("Action: ping\nAction Input: {}")
    with pytest.raises(StepLimitError) as caught:
        await client.run_agent("Hi?", [twintrack.Tool(lambda: "pong", name="ping")], max_steps=3)
    assert caught.value.usage == Usage(33, 21) and caught.value.reply.startswith("Action")


async def test_a_background_task_sends_its_request(provider):
    provider.script(TITLE)
    background, settings = BackgroundTasks(), {"base_url": provider.url, "model": "m"}
    for client in (Client(**settings), twintrack.sync.Client(**settings)):
        background.add_task(client.generate_title, "Bread?")
    await background()
    assert len(provider.requests) == 2


def test_the_blocking_client_streams_and_hangs_up(provider):
    provider.script(TITLE, Say("Dense", forever=" and more"))
    client = twintrack.sync.Client(base_url=provider.url, model="m").with_options(temperature=0)
    with client.stream(tasks.title("Bread?")) as events:
        assert list(events)[-1].result.value.title == "Dense Bread"
    with client.stream(tasks.title("Bread?")) as events:
        assert next(events).content == "Dense"
    assert provider.hung_up.wait(5)


@pytest.fixture
def spans(monkeypatch):
    exporter, tracers = InMemorySpanExporter(), TracerProvider()
    tracers.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr("twintrack.generation.tracing._tracer", tracers.get_tracer("test"))
    return exporter.get_finished_spans


@pytest.mark.parametrize("log_text", [False, True])
@pytest.mark.usefixtures("no_backoff")
async def test_a_call_has_a_span_and_each_request_one_within_it(provider, spans, monkeypatch, log_text):
    monkeypatch.setenv("TWINTRACK_LOG_TEXT", str(log_text))
    provider.script(Fail(503, "No Bread today."), f"```json\n{TITLE}\n```")
    await Client(base_url=provider.url, model="m", metadata={"tenant": "acme"}).generate_title("Bread?")
    failed, answered, call = spans()
    assert [each.name for each in spans()] == ["chat m", "chat m", "invoke_workflow title"]
    assert failed.parent == answered.parent == call.context
    assert failed.attributes["error.type"] == "provider_unavailable" and call.status.is_ok
    assert answered.attributes["gen_ai.usage.input_tokens"] == call.attributes["gen_ai.usage.input_tokens"] == 11
    assert [call.attributes[f"twintrack.{name}"] for name in ("track", "repairs", "metadata.tenant")] == [
        "recovered",
        ("code_fence",),
        "acme",
    ]
    assert ("Bread" in "".join(each.to_json() for each in spans())) == log_text


async def test_calls_at_once_keep_their_spans_apart(client, provider, spans):
    provider.script(TITLE)
    await asyncio.gather(*(client.generate_title("Bread?") for _ in range(3)))
    assert len({each.parent.span_id for each in spans() if each.parent}) == 3


async def test_log_records_carry_their_fields(client, provider, caplog):
    provider.script("")
    with caplog.at_level(logging.INFO, "twintrack"):
        await client.with_options(metadata={"tenant": "acme"}).generate_title("Bread?")
    warning, call = (each for each in caplog.records if each.name == "twintrack")
    assert (warning.task, warning.reason, warning.metadata) == ("title", "empty", {"tenant": "acme"})
    assert (call.model, call.track, call.attempts, call.input_tokens) == ("m", "fallback", 2, 22)


async def test_extra_headers_go_only_to_the_main_model_s_address(provider, no_backoff):
    with Provider('{"title": "Dense Bread"}') as other:
        elsewhere = OpenAILike(id="b", base_url=other.url, api_key="its-own")
        client = twintrack.Client(base_url=provider.url, model="m", backup_models=["spare", elsewhere])
        tenant = client.with_options(extra_headers={"Authorization": "Bearer tenant-key-1"})
        provider.script(Fail(503))
        await tenant.generate_title("Why is my bread dense?")
        await tenant.with_options(model=elsewhere).generate_title("Why is my bread dense?")
    assert {each["model"] for each in provider.requests} == {"m", "spare"}
    assert {each["authorization"] for each in provider.headers} == {"Bearer tenant-key-1"}
    assert [each["authorization"] for each in other.headers] == ["Bearer its-own"] * 2
