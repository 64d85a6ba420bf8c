"""What OpenAI-compatible servers really send, through a preset and through the user's own Agno model."""

import json

import httpx2
import pytest
from agno.models.openai.like import OpenAILike
from pydantic import BaseModel

from tests.support.provider import Fail, Raw, chunk, sse
from twintrack import Client, ProviderError, tasks

MESSAGE = "Where should I stay on Bora Bora?"
GOOD = '{"title": "Bora Bora", "emojis": []}'

pytestmark = pytest.mark.usefixtures("no_backoff")


class Bill(BaseModel):
    total: int


@pytest.fixture(params=["preset", "agno"])
def client(request, provider):
    if request.param == "preset":
        return Client(base_url=provider.url, model="m")
    return Client(model=OpenAILike(id="m", base_url=provider.url))


def streamed(*deltas, **last):
    return sse(*(chunk({"content": each}) for each in deltas), chunk(finish="stop", **last))


async def text_of(client):
    return (await client._chat.run_agent_completion(MESSAGE)).content


async def test_every_request_goes_through_agno_s_own_call(provider, client, monkeypatch):
    calls, invoke = [], OpenAILike.ainvoke_stream
    monkeypatch.setattr(OpenAILike, "ainvoke_stream", lambda self, **given: calls.append(self) or invoke(self, **given))
    provider.script('{"total": 15')
    assert (await client.generate(Bill, MESSAGE)).value.total == 15 and [type(each) for each in calls] == [OpenAILike]


async def test_no_redirect_is_followed(provider, client):
    provider.script(Fail(307, headers={"Location": f"{provider.url}/other"}), GOOD)
    with pytest.raises(ProviderError, match="never followed"):
        await client.generate_title(MESSAGE)


async def test_the_user_s_own_http_client_carries_the_request(provider):
    provider.script(GOOD)
    async with httpx2.AsyncClient(headers={"X-Mine": "1"}) as http:
        model = OpenAILike(id="m", base_url=provider.url, client_params={"http_client": http})
        await Client(model=model).generate_title(MESSAGE, fallback=False)
        assert provider.headers[0]["x-mine"] == "1" and not http.is_closed


@pytest.mark.parametrize(
    ("deltas", "text"),
    [
        (["Bora", " Bora"], "Bora Bora"),
        (["Bora ", "Bora ", "is far"], "Bora Bora is far"),
        (["1", "1"], "11"),
        (["谢谢", "谢谢"], "谢谢谢谢"),
        (["ha ", "ha ", "ha "], "ha ha ha "),
        (["*", "**", "Hi"], "***Hi"),
        (["Bora", " Bora", "Bora Bora"], "Bora Bora"),
        (["Hotels on Bora Bora"] * 2, "Hotels on Bora Bora"),
        (["Bo", "Bora", "Bora Bora", "Bora Bora"], "Bora Bora"),
        (["Hotels on Bora", "Hotels on Bora Bora"], "Hotels on Bora Bora"),
    ],
)
async def test_a_repeat_is_dropped_and_real_text_is_not(provider, client, deltas, text):
    provider.script(streamed(*deltas))
    assert await text_of(client) == text


async def test_a_last_message_is_the_whole_reply(provider, client):
    whole = chunk(choices=[{"message": {"content": "Bora"}, "finish_reason": "stop"}])
    provider.script(sse(chunk({"content": "Bora"}), whole))
    assert await text_of(client) == "Bora"


@pytest.mark.parametrize("deltas", [["Bora", "Bora"], ["Bora", "Bora Bora"], ["1", "15"]])
async def test_where_a_repeat_cannot_be_told_a_task_asks_without_a_stream(provider, client, deltas):
    provider.script(lambda body: streamed(*deltas) if body.get("stream") else GOOD)
    assert (await client.generate_title(MESSAGE)).value.title == "Bora Bora"
    with pytest.raises(ProviderError, match="repeated"):
        [event async for event in client._chat.stream_chat(MESSAGE)]


async def test_a_byte_order_mark_costs_no_event(provider, client):
    provider.script(Raw(f"\ufeffdata: {json.dumps(chunk({'content': 'Hello'}, 'stop'))}\n\n", kind="text/event-stream"))
    assert await text_of(client) == "Hello"


async def test_thinking_may_be_a_part_of_the_content(provider, client):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    provider.script(streamed([thinking], [{"type": "text", "text": "Hello"}]))
    done = await client._chat.run_agent_completion(MESSAGE)
    assert (done.thought, done.content) == ("Hm.", "Hello")


async def test_a_stop_that_is_a_failure_underneath_is_retried(provider, client):
    choice = {"delta": {"content": "Bora"}, "finish_reason": "stop", "native_finish_reason": "network_error"}
    provider.script(sse(chunk(choices=[choice])), GOOD)
    assert (await client.generate_title(MESSAGE)).value.title == "Bora Bora"


@pytest.mark.parametrize(
    "limited",
    [
        Fail(429, headers={"retry-after-ms": "7000"}),
        Raw([{"error": {"message": "Slow down.", "details": [{"retryDelay": "7s"}]}}], 429),
    ],
)
async def test_a_provider_s_own_way_to_ask_for_a_wait(provider, client, limited):
    provider.script(limited, GOOD)
    with pytest.raises(ProviderError) as caught:
        await client.generate_title(MESSAGE, deadline=5, fallback=False)
    assert caught.value.retry_after == 7 and len(provider.requests) == 1


@pytest.mark.parametrize(
    ("words", "counted", "server", "is_cut"),
    [
        (9000, 4096, None, True),
        (9000, 2050, "fp_ollama", True),
        (3500, 4096, "fp_ollama", True),
        (9000, 300, "fp_ollama", True),
        (3000, 3900, "fp_ollama", False),
        (300, 11, "fp_ollama", False),
        (9000, 300, None, False),
        (3500, 4096, None, False),
    ],
)
async def test_a_prompt_that_was_cut_gives_no_value(provider, client, words, counted, server, is_cut):
    usage = {"prompt_tokens": counted, "completion_tokens": 5}
    provider.script(sse(chunk({"content": '{"total": 15}'}, "stop", usage=usage, system_fingerprint=server)))
    (outcome,) = [each async for each in client.map([tasks.custom(Bill, "word " * words)])]
    assert (outcome.error and outcome.error.code) == ("too_long" if is_cut else None)
