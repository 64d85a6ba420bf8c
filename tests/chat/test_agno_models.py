"""Agno's own model classes, with their real SDKs, against a loopback server that speaks each provider's protocol."""

import asyncio
import json
import threading
from collections.abc import Callable
from dataclasses import dataclass

import pytest
from agno.models.anthropic import Claude
from agno.models.base import Model
from agno.models.google import Gemini
from agno.models.ollama import Ollama
from agno.models.openai import OpenAIChat, OpenAIResponses
from agno.models.response import ModelResponse
from pydantic import BaseModel

import twintrack
from tests.support.provider import Fail, Raw, Say, sse
from tests.support.service import free_port
from twintrack import Client, ParseError, ProviderError, tasks

GOOD = '{"title": "Dense Bread", "emojis": []}'
MESSAGE = "Why is my bread dense?"
KEY = "sk-own-secret"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="

pytestmark = pytest.mark.usefixtures("no_backoff")


class Bill(BaseModel):
    total: int


def claude_says(text, cut=False):
    usage = {"input_tokens": 11, "output_tokens": 7}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    return sse(
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "max_tokens" if cut else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    )


def gemini_says(text, cut=False):
    candidate = {
        "content": {"role": "model", "parts": [{"text": text}]},
        "finishReason": "MAX_TOKENS" if cut else "STOP",
    }
    body = {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 11, "candidatesTokenCount": 7}}
    return Raw(f"data: {json.dumps(body)}\n\n", kind="text/event-stream")


def ollama_says(text, cut=False):
    ending = {"done": True, "done_reason": "length" if cut else "stop", "prompt_eval_count": 11, "eval_count": 7}
    return Raw({"model": "m", "message": {"role": "assistant", "content": text}, **ending}, kind="application/x-ndjson")


def responses_says(text, cut=False, **ending):
    usage = {"input_tokens": 11, "output_tokens": 7, "total_tokens": 18}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    cut_off = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    response = {"id": "r", "output": [], "usage": usage, "status": "completed"} | (cut_off if cut else ending)
    return sse(
        {"type": "response.created", "response": {"id": "r", "status": "in_progress"}},
        {"type": "response.output_text.delta", "delta": text},
        {"type": f"response.{response['status']}", "response": response},
    )


@dataclass
class Kind:
    model: Callable  # From a server's address and a key.
    says: Callable
    schema_in: Callable  # From a request.


KINDS = {
    "Claude": Kind(
        lambda url, key: Claude(id="claude-sonnet-4-5-20250929", api_key=key, client_params={"base_url": url}),
        claude_says,
        lambda body: body["output_config"]["format"]["schema"],
    ),
    "Gemini": Kind(
        lambda url, key: Gemini(id="m", api_key=key, client_params={"http_options": {"base_url": url}}),
        gemini_says,
        lambda body: body["generationConfig"]["responseJsonSchema"],
    ),
    "Ollama": Kind(lambda url, key: Ollama(id="m", host=url, api_key=key), ollama_says, lambda body: body["format"]),
    "OpenAIResponses": Kind(
        lambda url, key: OpenAIResponses(id="m", base_url=url, api_key=key),
        responses_says,
        lambda body: body["text"]["format"]["schema"],
    ),
    "OpenAIChat": Kind(
        lambda url, key: OpenAIChat(id="m", base_url=url, api_key=key),
        lambda text, cut=False: Say(text, finish="length" if cut else "stop"),
        lambda body: body["response_format"]["json_schema"]["schema"],
    ),
}


@pytest.fixture(params=KINDS)
def kind(request):
    return KINDS[request.param]


@pytest.fixture
def client(provider, kind):
    return Client(model=kind.model(provider.url, KEY), deadline=60)


def test_a_title_comes_on_one_event_loop_after_another(provider, kind, client):
    provider.script(kind.says(GOOD))
    results = [asyncio.run(client.generate_title(MESSAGE)) for _ in range(3)]
    assert {(each.track, each.attempts, each.usage.total_tokens) for each in results} == {("structured", 1, 18)}


async def test_a_title_in_plain_text_is_recovered(provider, kind, client):
    provider.script(kind.says("Dense Bread"))
    assert (await client.generate_title(MESSAGE)).value.title == "Dense Bread"


@pytest.mark.parametrize("schema", [Bill, Bill.model_json_schema()])
async def test_the_schema_goes_out_in_the_provider_s_own_form(provider, kind, client, schema):
    provider.script(kind.says('{"total": 15}'))
    assert (await client.generate(schema, MESSAGE)).track == "structured"
    assert list(kind.schema_in(provider.requests[0])["properties"]) == ["total"]


@pytest.mark.parametrize("text", ['{"total": 15', "total: 15"])
async def test_the_finish_reason_tells_a_cut_from_an_end(provider, kind, client, text):
    provider.script(kind.says(text, False), kind.says(text, True))
    assert (await client.generate(Bill, MESSAGE)).value.total == 15
    with pytest.raises(ParseError) as caught:
        await client.generate(Bill, MESSAGE)
    assert caught.value.code == "cut_off"


async def test_an_outage_costs_three_requests_and_ends_in_the_fallback(provider, client):
    provider.script(Fail(503))
    assert (await client.generate_title(MESSAGE)).reason == "provider_unavailable"
    assert len(provider.requests) == 3


async def test_a_server_that_is_not_there_leads_to_the_backup(provider, kind):
    provider.script(kind.says(GOOD))
    absent = kind.model(f"http://127.0.0.1:{free_port()}", KEY)
    result = await Client(model=absent, backup_models=[kind.model(provider.url, KEY)]).generate_title(MESSAGE)
    assert (result.track, result.attempts) == ("structured", 4)


async def test_a_wrong_key_raises_and_is_shown_nowhere(provider, client, capfd):
    provider.script(Fail(401, f"Bad key {KEY}"))
    with pytest.raises(ProviderError) as caught:
        await client.generate_title(MESSAGE)
    assert (caught.value.code, caught.value.__context__) == ("bad_key", None)
    assert KEY not in f"{caught.value} {capfd.readouterr()}"


@pytest.mark.parametrize("name", ["Claude", "Gemini", "OpenAIResponses"])
async def test_a_missing_key_raises(provider, name):
    with pytest.raises(ProviderError) as caught:
        await Client(model=KINDS[name].model(provider.url, None)).generate_title(MESSAGE)
    assert caught.value.code == "bad_key"


async def test_a_rejected_schema_steps_down_into_the_prompt(provider, kind, client):
    provider.script(Fail(400, "The schema is too complex."), kind.says('{"total": 15}'))
    task = tasks.custom(Bill, MESSAGE)
    assert (await client.run(task)).value.total == 15
    assert json.dumps(provider.requests[1]).count("properties") == 1


async def test_text_and_an_image_given_as_parts_reach_the_provider(provider, kind, client):
    provider.script(kind.says('{"total": 15}'))
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PIXEL}"}}
    await client.generate(Bill, [{"role": "user", "content": [{"type": "text", "text": "Read the bill."}, image]}])
    sent = json.dumps(provider.requests[0])
    assert "Read the bill." in sent and PIXEL[:30] in sent
    assert ('"type": "image_url"' in sent) == (kind is KINDS["OpenAIChat"])
    assert kind is not KINDS["OpenAIResponses"] or '"type": "text"' not in sent


@pytest.mark.parametrize("name", ["Gemini", "Ollama"])
async def test_an_image_s_url_is_never_fetched_here(provider, name):
    chat = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": f"{provider.url}/a.png"}}]}]
    with pytest.raises(ProviderError, match="data: URLs"):
        await Client(model=KINDS[name].model(provider.url, KEY)).generate(Bill, chat)


async def test_a_failed_response_is_no_clean_stop(provider):
    failed = responses_says("Dense", status="failed", error={"code": "server_error", "message": "It broke."})
    provider.script(failed, responses_says(GOOD))
    result = await Client(model=KINDS["OpenAIResponses"].model(provider.url, KEY)).generate_title(MESSAGE)
    assert (result.value.title, provider.requests[0]) == ("Dense Bread", provider.requests[1])


async def test_a_map_goes_to_claude_in_the_prompt(provider):
    provider.script(claude_says('{"a": 1}'))
    schema = {"type": "object", "additionalProperties": {"type": "integer"}}
    result = await Client(model=KINDS["Claude"].model(provider.url, KEY)).generate(schema, MESSAGE)
    assert result.value == {"a": 1} and "output_config" not in provider.requests[0]


async def test_an_agno_model_steps_down_from_streaming(provider):
    provider.script(lambda body: Fail(400, "You may not stream.") if body.get("stream") else GOOD)
    assert (await Client(model=KINDS["OpenAIChat"].model(provider.url, KEY)).generate_title(MESSAGE)).attempts == 3


async def test_leaving_closes_an_agno_model_s_connection(provider):
    provider.script(Say("Dense", hold=threading.Event()))
    client = Client(model=KINDS["OpenAIChat"].model(provider.url, KEY), deadline=600)
    async with client.stream(tasks.title(MESSAGE)) as events:
        await anext(events)
    assert await asyncio.to_thread(provider.hung_up.wait, 30)


async def test_the_client_s_options_reach_the_provider_and_win_over_the_model_s(provider, kind):
    provider.script(kind.says(GOOD))
    model = kind.model(provider.url, KEY)
    is_ollama = isinstance(model, Ollama)
    vars(model).update({"options": {"temperature": 0.875}} if is_ollama else {"temperature": 0.875})
    headers = {} if is_ollama else {"X-Tenant": "acme"}
    client = Client(model=model, temperature=0.125, extra_body={"keep_alive": "7m"}, extra_headers=headers)
    await client.generate_title(MESSAGE, fallback=False)
    sent = json.dumps(provider.requests[0])
    assert provider.requests[0]["keep_alive"] == "7m" and "0.125" in sent and "0.875" not in sent
    assert provider.headers[0].get("x-tenant") == headers.get("X-Tenant")


async def test_a_class_that_tells_no_finish_reason_gives_no_value_that_may_be_cut():
    class Untold(Model):
        invoke = ainvoke = invoke_stream = _parse_provider_response = _parse_provider_response_delta = None

        async def ainvoke_stream(self, **_):
            yield ModelResponse(content=self.id)

    assert (await twintrack.Client(model=Untold(id='{"total": 15}')).generate(Bill, MESSAGE)).value.total == 15
    with pytest.raises(ParseError, match="cut off"):
        await twintrack.Client(model=Untold(id="total: 15")).generate(Bill, MESSAGE)


async def test_ollama_s_thinking_is_turned_off_and_still_read(provider):
    reply = ollama_says(GOOD)
    reply.body["message"]["thinking"] = "Hm."
    provider.script(reply)
    async with Client(model=KINDS["Ollama"].model(provider.url, KEY)).stream(tasks.title(MESSAGE)) as events:
        assert [event async for event in events][-1].thought == "Hm." and provider.requests[0]["think"] is False


async def test_cached_input_and_thoughts_are_counted(provider):
    claude, gemini = claude_says(GOOD), gemini_says(GOOD)
    claude.body = claude.body.replace('"input_tokens": 11', '"input_tokens": 11, "cache_read_input_tokens": 100')
    gemini.body = gemini.body.replace('"promptTokenCount": 11', '"promptTokenCount": 11, "thoughtsTokenCount": 50')
    provider.script(claude, gemini)
    usages = [
        (await Client(model=KINDS[name].model(provider.url, KEY)).generate_title(MESSAGE)).usage
        for name in ("Claude", "Gemini")
    ]
    assert usages[0] == twintrack.Usage(111, 7, cached_tokens=100) and usages[1].output_tokens == 57
