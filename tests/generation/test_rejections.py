"""Whose fault an error is: the set-up's, a parameter's, this chat's, or nobody's for long. The bodies are our own."""

import json
import logging

import pytest
from pydantic import BaseModel, Field, HttpUrl

from tests.support.provider import Fail, Raw, Say, chunk, sse
from twintrack import Client, ConfigError, ProviderError, StreamChatService, Task
from twintrack.generation import downgrade
from twintrack.presets import PRESETS

GOOD = '{"title": "Dense Bread", "emojis": []}'
MESSAGE = "Why is my bread dense?"
UNKNOWN_WORDS = "Der Vorgang wurde abgelehnt."

pytestmark = pytest.mark.usefixtures("no_backoff")


class Mood(BaseModel):
    feeling: str


MOOD = Task(name="mood", schema=Mood, messages=[{"role": "user", "content": "Judge this."}])


def unless(rejects, failure, reply=GOOD):
    return lambda body: failure if rejects(body) else reply


def has_schema(body):
    return body.get("response_format", {}).get("type") == "json_schema"


def has_system(body):
    return any(message["role"] == "system" for message in body["messages"])


def streams(body):
    return body.get("stream")


@pytest.mark.parametrize(
    ("failure", "code"),
    [
        (Raw([{"error": {"code": 400, "message": "That API key has expired."}}], 400), "bad_key"),
        (Raw({"base_resp": {"status_code": 1008, "status_msg": "-"}}), "no_quota"),
        (Raw({"error": {"code": "1113", "message": "-"}}, 429), "no_quota"),
        (Raw({"error": {"code": "AccountOverdueError", "message": "-"}}, 403), "no_quota"),
        (Raw({"errors": {"message": "The model `m` was retired in May."}}, 410), "unknown_model"),
        (Fail(503, "分组下模型 m 无可用渠道"), "unknown_model"),
        (Fail(400, "Your region is not supported."), "bad_setup"),
        (Fail(500, "Failed to load model: out of memory"), "bad_setup"),
        (Fail(400, UNKNOWN_WORDS), "bad_setup"),
        (Fail(403, UNKNOWN_WORDS), "bad_setup"),
        (Fail(200, UNKNOWN_WORDS), "bad_setup"),
        (Fail(422, "One of the parameters is wrong."), "bad_setup"),
        (Fail(404, UNKNOWN_WORDS), "bad_url"),
        (Raw("<!doctype html><title>Sign in</title>", kind="text/html"), "bad_url"),
    ],
)
async def test_a_fault_in_the_set_up_never_ends_in_a_fallback(provider, client, failure, code):
    provider.script(failure)
    with pytest.raises(ProviderError) as caught:
        await client.generate_title(MESSAGE)
    assert caught.value.code == code


@pytest.mark.parametrize(
    "failure",
    [
        Fail(429, "You exceeded your current quota of tokens per minute."),
        Fail(402, "Your credits are held by requests in flight."),
        Fail(403, "Too many concurrent requests."),
        Fail(400, "The function is degraded."),
        Fail(400, UNKNOWN_WORDS),
    ],
)
async def test_a_passing_fault_is_retried_whatever_its_status(provider, client, failure):
    provider.script(failure, GOOD)
    assert (await client.generate_title(MESSAGE)).track == "structured"
    assert provider.requests[0] == provider.requests[1]


@pytest.mark.parametrize(
    ("failure", "reason"),
    [
        (Fail(400, UNKNOWN_WORDS), "request_rejected"),
        (Fail(403, UNKNOWN_WORDS), "request_rejected"),
        (Fail(404, "No provider takes such input."), "request_rejected"),
        (Fail(500, "input is sensitive"), "request_rejected"),
        (Fail(429, "Request too large for this tier."), "too_long"),
    ],
)
async def test_a_rejection_of_one_chat_falls_back_and_costs_the_next_nothing(provider, client, failure, reason):
    provider.script(unless(lambda body: "secret" in str(body), failure))
    assert (await client.generate_title("A secret recipe for bread")).reason == reason
    assert (await client.generate_title(MESSAGE)).attempts == 1
    assert provider.requests[-1].keys() == provider.requests[0].keys()


async def test_an_error_that_quotes_the_chat_is_not_read_as_about_the_key(provider, client):
    asked = "Why do I get invalid API key and insufficient balance?"
    provider.script(unless(lambda body: "balance" in str(body), Fail(400, f"Cannot process: {asked}")))
    assert (await client.generate_title(asked)).reason == "request_rejected"
    provider.script(Fail(400, "Invalid API key."))
    with pytest.raises(ProviderError) as caught:
        await client.generate_title(asked)
    assert caught.value.code == "bad_key"


@pytest.mark.parametrize("status", [400, 401, 500])
async def test_a_provider_s_words_stay_out_of_the_log(provider, caplog, status):
    caplog.set_level(logging.DEBUG, "twintrack")
    quoting = Fail(status, json.dumps(f"Bad input: {MESSAGE}"))
    provider.script(unless(lambda body: body["model"] == "m" and "bread" in str(body), quoting))
    for backups in (None, "spare"):
        client = Client(base_url=provider.url, model="m", backup_models=backups)
        for _ in range(4 if backups or status != 401 else 0):
            await client.generate_title(MESSAGE)
    assert f"HTTP {status}" in caplog.text and "bread" not in caplog.text


@pytest.mark.parametrize(
    ("rejects", "failure"),
    [
        (streams, Fail(400, "This account may not stream.")),
        (has_system, Fail(400, "Developer instructions are off for this model.")),
        (has_system, Fail(500, "System role not supported")),
        (has_schema, Raw({"error": {"message": "-", "metadata": {"raw": '{"message": "Bad schema"}'}}}, 400)),
        (has_schema, Fail(404, "Nobody can handle the requested parameters.")),
        (lambda body: "stream_options" in body, Raw({"detail": [{"loc": ["stream_options"], "msg": "No."}]}, 422)),
        (streams, Fail(400, UNKNOWN_WORDS)),
        (has_system, Fail(400, UNKNOWN_WORDS)),
        (has_schema, Fail(400, UNKNOWN_WORDS)),
    ],
)
async def test_a_rejected_part_is_left_out_from_then_on_and_no_other(provider, client, rejects, failure):
    provider.script(unless(rejects, failure))
    first, second = [await client.generate_title(MESSAGE) for _ in range(2)]
    assert (first.track, second.attempts) == ("structured", 1)
    last = provider.requests[-1]
    assert [bool(has(last)) for has in (streams, has_system, has_schema)] == [
        has is not rejects for has in (streams, has_system, has_schema)
    ]
    assert "You describe conversations" in str(last) and MESSAGE in str(last)


async def test_a_server_that_crashes_on_a_system_message_gets_a_last_try_without(provider, client):
    provider.script(unless(has_system, Raw("Internal Server Error", 500, "text/plain")))
    assert (await client.generate_title(MESSAGE)).track == "structured"


async def test_an_outage_that_mentions_a_stream_is_no_step_down(provider, client):
    provider.script(Fail(502, "stream error: the system reset the connection"), GOOD)
    await client.generate_title(MESSAGE)
    assert provider.requests[0] == provider.requests[1]


async def test_messages_are_joined_where_roles_must_alternate(provider):
    provider.script(unless(lambda body: len(body["messages"]) > 2, Fail(400, "Roles must alternate."), "Hello"))
    chat = [{"role": "system", "content": "Be kind."}, {"content": "One"}, {"content": [{"type": "text", "text": "2"}]}]
    await StreamChatService(base_url=provider.url, model="m").run_agent_completion(chat)
    system, user = provider.requests[1]["messages"]
    assert system["role"] == "system" and [part["text"] for part in user["content"]] == ["One", "2"]


async def test_a_model_without_the_mode_is_not_offered_another_schema(provider, client):
    provider.script(unless(has_schema, Fail(400, "json_schema is not supported with this model")))
    await client.generate_title(MESSAGE)
    provider.script('{"feeling": "calm"}')
    assert (await client.run(MOOD)).attempts == 1 and not has_schema(provider.requests[-1])


@pytest.mark.parametrize(("preset", "in_prompt"), [("glm", True), ("minimax", True), ("vllm", False)])
async def test_a_schema_that_is_not_sent_natively_is_in_the_prompt(provider, preset, in_prompt):
    provider.script('{"feeling": "calm"}')
    await Client(provider=preset, base_url=provider.url, model="m").run(MOOD)
    assert ("feeling" in str(provider.requests[0]["messages"])) == in_prompt != has_schema(provider.requests[0])


async def test_a_provider_that_ignores_the_schema_is_shown_it_the_second_time(provider, client):
    provider.script(unless(lambda body: "feeling" not in str(body["messages"]), "{}", '{"feeling": "calm"}'))
    assert (await client.run(MOOD)).value == Mood(feeling="calm")


async def test_strict_mode_gets_only_what_it_takes(provider, client):
    class Entry(BaseModel):
        mood: Mood = Field(description="How it felt.")

    class Link(BaseModel):
        url: HttpUrl

    provider.script('{"mood": {"feeling": "calm"}}', '{"url": "https://example.com/"}')
    await client.generate(Entry, MESSAGE)
    await client.generate(Link, MESSAGE)
    entry, link = (request["response_format"]["json_schema"] for request in provider.requests)
    assert entry["strict"] and entry["schema"]["properties"]["mood"] == {
        "anyOf": [{"$ref": "#/$defs/Mood"}],
        "description": "How it felt.",
    }
    assert not link["strict"] and link["schema"] == Link.model_json_schema()


async def test_the_refusal_field_is_a_refusal(provider, client):
    provider.script(sse(chunk({"refusal": "Dense "}), chunk({"refusal": "Bread"}), chunk(finish="stop")))
    assert (await client.generate_title(MESSAGE)).reason == "refusal"
    done = await StreamChatService(base_url=provider.url, model="m").run_agent_completion("Hi")
    assert (done.content, done.finish_reason) == ("Dense Bread", "refusal")


async def test_an_error_in_a_chunk_without_choices_is_seen(provider, client):
    provider.script(sse({"base_resp": {"status_code": 1008, "status_msg": "-"}}))
    with pytest.raises(ProviderError, match="no credit"):
        await client.generate_title(MESSAGE)


async def test_thinking_stays_on_for_a_tool_s_arguments(provider):
    def double(number: int):
        return 2 * number

    provider.script('{"number": 2}', Say(GOOD))
    client = Client(provider="glm", base_url=provider.url, model="m")
    await client.run_tool("Double two.", double)
    await client.generate_title(MESSAGE)
    assert ["thinking" in request for request in provider.requests] == [False, True]


@pytest.mark.parametrize("preset", PRESETS)
async def test_every_preset_reaches_a_model_that_takes_none_of_its_switches(provider, preset):
    known = {"model", "messages", "stream", "stream_options", "response_format"}
    provider.script(unless(lambda body: body.keys() - known, Fail(400, "Unknown argument: reasoning or thinking")))
    client = Client(provider=preset, base_url=provider.url, model="m")
    assert [(await client.generate_title(MESSAGE)).attempts for _ in range(2)][1] == 1


def test_azure_needs_an_address_and_its_key_goes_to_no_other(monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-key")
    with pytest.raises(ConfigError, match="needs a base URL"):
        Client(provider="azure", model="m")
    urls = ("https://acme.openai.azure.com/openai/v1", "https://openai.azure.com.example.com/v1")
    services = (StreamChatService(provider="azure", base_url=url, model="m") for url in urls)
    assert [service.models[0].model.endpoint.api_key for service in services] == ["azure-key", None]


@pytest.mark.parametrize("proxy", ["socks5://127.0.0.1:9", "socks://127.0.0.1:9", "http://127.0.0.1:9"])
async def test_a_loopback_model_is_never_called_through_a_proxy(provider, client, monkeypatch, proxy):
    monkeypatch.setenv("all_proxy", proxy)
    provider.script(GOOD)
    assert (await client.generate_title(MESSAGE)).track == "structured"


async def test_another_model_is_called_through_the_proxy(provider, monkeypatch):
    monkeypatch.setenv("http_proxy", provider.url.removesuffix("/v1"))
    monkeypatch.setenv("all_proxy", "socks5://127.0.0.1:9")
    provider.script(GOOD)
    assert (await Client(base_url="http://provider.test/v1", model="m").generate_title(MESSAGE)).track == "structured"


async def test_a_rejected_format_steps_down_and_is_remembered_for_a_while(provider, client, monkeypatch):
    provider.script(unless(lambda body: "response_format" in body, Fail(400, "This response_format is unavailable")))
    assert [(await client.generate_title(MESSAGE)).attempts for _ in range(2)] == [5, 1]
    later = downgrade.time.monotonic() + downgrade.SECONDS_REMEMBERED
    monkeypatch.setattr(downgrade, "time", type("Later", (), {"monotonic": lambda: later}))
    provider.script(GOOD)
    await client.generate_title(MESSAGE)
    assert has_schema(provider.requests[0])


async def test_a_rejected_schema_is_remembered_for_that_schema_alone(provider, client):
    rejects = unless(
        lambda body: has_schema(body) and "emojis" in str(body["response_format"]), Fail(400, "Bad schema")
    )
    provider.script(rejects)
    assert [(await client.generate_title(MESSAGE)).attempts for _ in range(2)] == [4, 1]
    provider.script('{"feeling": "calm"}')
    await client.run(MOOD)
    assert has_schema(provider.requests[0])


@pytest.mark.parametrize(("name", "odd", "usual"), [("max_tokens", 1, 100), ("temperature", 1.5, 0.2)])
async def test_one_caller_s_value_costs_no_other_their_parameter(provider, client, name, odd, usual):
    provider.script(
        unless(lambda body: odd in (body.get(name), body.get("max_completion_tokens")), Fail(400, f"Bad {name}"))
    )
    assert (await client.with_options(**{name: odd}).generate_title(MESSAGE)).track == "structured"
    await client.with_options(**{name: usual}).generate_title(MESSAGE)
    assert provider.requests[-1][name] == usual


async def test_a_passing_rejection_does_not_turn_thinking_back_on(provider):
    provider.script(Fail(400, "API 调用参数有误"), GOOD)
    client = Client(provider="glm", base_url=provider.url, model="m")
    for _ in range(2):
        await client.generate_title(MESSAGE)
    assert provider.requests[-1]["thinking"] == {"type": "disabled"}


async def test_a_mistral_tokenizer_on_vllm_loses_only_the_switch(provider):
    failure = Fail(400, "chat_template is not supported for Mistral tokenizers.")
    provider.script(unless(lambda body: "chat_template_kwargs" in body, failure))
    result = await Client(provider="vllm", base_url=provider.url, model="m").generate_title(MESSAGE)
    assert result.track == "structured" and provider.requests[0]["chat_template_kwargs"]["thinking"] is False


async def test_gpt_oss_is_asked_to_think_little(provider):
    provider.script(GOOD)
    await Client(provider="ollama", base_url=provider.url, model="gpt-oss:20b").generate_title(MESSAGE)
    assert provider.requests[0]["reasoning_effort"] == "low"


@pytest.mark.parametrize("member", [{"type": "string", "pattern": "^(?!x)"}, {"$ref": "#/properties/payment_method"}])
async def test_strict_mode_is_not_claimed_and_a_field_s_name_is_no_empty_account(provider, client, member):
    fields = {"payment_method": {"type": "string"}, "other": member}
    failure = Fail(400, "Invalid schema: see ('properties', 'payment_method')")
    provider.script(unless(has_schema, failure, '{"payment_method": "card", "other": "a"}'))
    await client.generate({"type": "object", "properties": fields, "required": [*fields]}, MESSAGE)
    assert provider.requests[0]["response_format"]["json_schema"]["strict"] is False
