"""Each thing that can go wrong, through the real Agno and SDK. respx plays the provider where no timing matters."""

import asyncio
import json
import logging
import threading

import httpx
import pytest
import pytest_httpx2  # noqa: F401 - It teaches respx to intercept the SDK's HTTP library.
import respx
from agno.models.openai.like import OpenAILike
from pydantic import BaseModel, field_validator

import twintrack
from tests.support.provider import Say, ending, events
from twintrack import Client, DeadlineError, ParseError, ProviderError, RetryEvent, TextEvent, tasks

URL, KEY = "https://provider.test/v1", "sk-secret-123456"
GOOD = '{"title": "Dense Bread", "emojis": ["🍞"]}'
MESSAGE = "Why is my bread dense?"

pytestmark = pytest.mark.usefixtures("no_backoff")


def says(text, finish="stop", ends=True):
    say = Say(text, finish=finish)
    body = "".join(f"data: {data}\n\n" for data in [*events(say), *(ending(say) if ends else ())])
    return httpx.Response(200, text=body, headers={"Content-Type": "text/event-stream"})


def fails(status, message="It failed.", **headers):
    return httpx.Response(status, json={"error": {"message": message}}, headers=headers)


class Script:
    def __init__(self, route):
        self.route = route

    def __call__(self, *responses, **settings):
        self.route.side_effect = list(responses)
        return Client(**{"base_url": URL, "model": "main", "api_key": KEY} | settings)

    @property
    def bodies(self):
        return [twintrack.safe_json_parse(call.request.content.decode()) for call in self.route.calls]


@pytest.fixture
def script():
    with respx.mock(using="httpcore2") as router:
        yield Script(router.post(f"{URL}/chat/completions"))


async def test_a_clean_reply_takes_track_one_and_really_streams(script):
    result = await script(says(GOOD)).generate_title(MESSAGE)
    assert (result.track, result.value.title, result.repairs, result.reason) == ("structured", "Dense Bread", (), None)
    assert (result.attempts, result.model, result.usage.total_tokens) == (1, "main", 18)
    (body,) = script.bodies
    wanted = body["response_format"]["json_schema"]
    assert body["stream"] and wanted["strict"] and wanted["schema"]["required"] == ["title", "emojis"]


async def test_track_two_costs_no_second_call(script):
    result = await script(says("<think>Hm.</think>title='Dense Bread' emojis=['🍞']")).generate_title(MESSAGE)
    assert (result.track, result.value.emojis, result.attempts) == ("recovered", ["🍞"], 1)


async def test_no_answer_asks_again_with_the_reason_then_the_backup_then_falls_back(script):
    client = script(*[says("Sorry, I can't help with that.")] * 4, backup_models="spare")
    result = await client.generate_title(MESSAGE)
    assert (result.track, result.reason, result.value.title, result.attempts) == ("fallback", "refusal", MESSAGE, 4)
    assert [body["model"] for body in script.bodies] == ["main", "main", "spare", "spare"]
    assert "declines the task" in script.bodies[1]["messages"][-1]["content"]
    assert script.bodies[2]["messages"] == script.bodies[0]["messages"]


async def test_a_validator_s_reason_is_quoted(script):
    class Even(BaseModel):
        number: int

        @field_validator("number")
        @classmethod
        def even(cls, number):
            if number % 2:
                raise ValueError("it must be even")
            return number

    result = await script(says('{"number": 3}'), says('{"number": 4}')).generate(Even, "Pick one.")
    assert result.value.number == 4 and "it must be even" in script.bodies[1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    "ask",
    [
        lambda client: client.generate_daily_tip(),
        lambda client: client.generate({"properties": {"a": {}}, "required": ["a"]}, MESSAGE),
        lambda client: client.generate_title(MESSAGE, fallback=False),
    ],
)
async def test_without_an_honest_fallback_a_failure_raises(script, ask):
    with pytest.raises(ParseError):
        await ask(script(says(""), says("")))


@pytest.mark.parametrize(
    "first",
    [
        fails(429, **{"Retry-After": "0"}),
        fails(503),
        httpx.ConnectError("refused"),
        says('{"title": "Half', ends=False),
        httpx.Response(200, html="<html><title>Welcome to nginx</title></html>"),
        httpx.Response(200, json={"code": 50012, "message": "Busy"}),
        httpx.Response(200, text='data: {"error": {"message": "Overloaded"}}\n\n'),
        httpx.Response(200, text='data: {"choices": []}\n\ndata: [DONE]\n\n'),
        httpx.Response(200, text="data: {not json\n\n"),
    ],
)
async def test_a_passing_fault_is_retried_afresh(script, first):
    result = await script(first, says(GOOD)).generate_title(MESSAGE)
    assert (result.track, result.value.title, result.attempts) == ("structured", "Dense Bread", 2)
    assert script.bodies[0] == script.bodies[1]


async def test_a_provider_s_error_text_never_becomes_a_title(script):
    result = await script(*[fails(500, "Lovely Title")] * 3).generate_title(MESSAGE)
    assert (result.value.title, result.reason, result.attempts) == (MESSAGE, "provider_unavailable", 3)


async def test_retry_after_is_obeyed(script, monkeypatch):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: waits.append(seconds) or sleep(0))
    await script(fails(429, **{"Retry-After": "3"}), says(GOOD)).generate_title(MESSAGE)
    assert 3 in waits


async def test_a_wait_past_the_deadline_is_not_begun(script):
    result = await script(fails(429, **{"Retry-After": "600"})).generate_title(MESSAGE)
    assert (result.reason, result.attempts) == ("rate_limited", 1)


async def test_a_server_that_does_not_stream_is_still_read(script):
    whole = httpx.Response(200, json={"choices": [{"message": {"content": GOOD}, "finish_reason": "stop"}]})
    assert (await script(whole).generate_title(MESSAGE)).track == "structured"


@pytest.mark.parametrize(
    ("response", "code", "words"),
    [
        (fails(401, f"Incorrect API key provided: {KEY}"), "bad_key", "API key"),
        (fails(400, "API key not valid."), "bad_key", "API key"),
        (fails(404, "The model `main` does not exist"), "unknown_model", "main"),
        (httpx.Response(400, json={"code": 20012, "message": "Model does not exist."}), "unknown_model", "main"),
        (fails(404, "Not Found"), "bad_url", "base URL"),
        (fails(307, Location="https://elsewhere.test/"), "bad_url", "never followed"),
        (fails(429, "insufficient_quota"), "no_quota", "credit"),
    ],
)
async def test_a_wrong_setting_raises_at_once_and_shows_no_key(script, response, code, words, capfd, caplog):
    caplog.set_level(logging.DEBUG, "twintrack")
    client = script(response)
    with pytest.raises(ProviderError, match=words) as caught:
        await client.generate_title(MESSAGE)
    assert (caught.value.code, len(script.bodies)) == (code, 1)
    assert KEY not in f"{caught.value!r} {client!r} {vars(client)} {capfd.readouterr()} {caplog.text}"


async def test_a_backup_answers_for_a_wrong_model_with_a_warning(script, caplog):
    result = await script(fails(404, "model not found"), says(GOOD), backup_models=["spare"]).generate_title(MESSAGE)
    assert result.model == "spare" and "does not know that model" in caplog.text


async def test_a_wrong_key_raises_even_where_the_backup_only_refuses(script):
    with pytest.raises(ProviderError, match="API key"):
        await script(fails(401), says(""), says(""), backup_models=["spare"]).generate_title(MESSAGE)


async def test_another_rejected_parameter_steps_down_alone(script):
    client = script(fails(400, "API 调用参数有误"), says(GOOD), says("OK"), provider="glm")
    await client.generate_title(MESSAGE)
    first, second, *_ = script.bodies
    assert (first["thinking"], "thinking" in second, second["reasoning_effort"]) == ({"type": "disabled"}, False, "low")
    assert second["response_format"] == {"type": "json_object"}


async def test_a_400_about_something_else_is_not_repeated(script):
    result = await script(fails(400, "Content was flagged.")).generate_title(MESSAGE)
    assert (result.reason, result.attempts) == ("request_rejected", 1)


async def test_a_torn_stream_is_never_glued_to_the_next(provider, client):
    provider.script(Say('{"title": "Wrong Sta', torn=True), GOOD)
    async with client.stream(tasks.title(MESSAGE)) as stream:
        seen = [event async for event in stream]
    retry = seen.index(RetryEvent("provider_unavailable"))
    assert "".join(event.content for event in seen[retry:] if isinstance(event, TextEvent)) == seen[-1].content == GOOD


async def test_a_slow_drip_ends_at_the_deadline_and_closes_the_connection(provider, client):
    provider.script(Say("word " * 10_000, pause=0.05))
    assert (await client.generate_title(MESSAGE, deadline=1)).reason == "deadline"
    assert await asyncio.to_thread(provider.hung_up.wait, 30)
    with pytest.raises(DeadlineError):
        await client.generate_daily_tip(deadline=0.3)


async def test_time_is_kept_back_for_a_backup(provider):
    provider.script(Say(hold=threading.Event()), GOOD)
    client = Client(base_url=provider.url, model="main", backup_models="spare", deadline=3)
    assert (await client.generate_title(MESSAGE)).model == "spare"


@pytest.mark.parametrize(
    ("text", "forever"),
    [(GOOD, " \n"), (GOOD[:-1], "\t"), (GOOD, f"\n{GOOD}"), (GOOD, " and so on"), ("Dense Bread 🍞", "  ")],
)
async def test_a_runaway_after_the_answer_gives_the_answer(provider, client, text, forever):
    provider.script(Say(text, forever=forever))
    result = await client.generate_title(MESSAGE, deadline=600)
    assert (result.value.title, result.value.emojis, result.attempts) == ("Dense Bread", ["🍞"], 1)
    assert await asyncio.to_thread(provider.hung_up.wait, 30)


async def test_a_valid_run_of_zeros_is_no_runaway(provider, client):
    schema = {
        "type": "object",
        "properties": {"id": {"type": "integer"}, "data": {"type": "array"}},
        "required": ["id"],
    }
    provider.script(f'{{"id": 1, "data": {[0] * 3000}}}')
    assert (await client.generate(schema, MESSAGE)).value["data"] == [0] * 3000


async def test_a_stall_after_the_answer_still_gives_the_answer(provider, client):
    provider.script(Say(GOOD, hold=threading.Event()))
    assert (await client.generate_title(MESSAGE, deadline=2)).track == "structured"


async def test_a_caller_who_leaves_closes_the_connection(provider, client):
    provider.script(Say("Dense", hold=threading.Event()))
    async with client.stream(tasks.title(MESSAGE), deadline=600) as stream:
        assert await anext(stream) == TextEvent("Dense")
    assert await asyncio.to_thread(provider.hung_up.wait, 30)


@pytest.mark.parametrize("size", [1, 2, 7, 1000])
async def test_the_result_is_the_same_however_the_stream_is_split(provider, client, size):
    provider.script(
        Say(f"<think>Bread?</think>\n```json\n{GOOD}\n```" + " " * 100 + "Sorry, that is wrong.", size=size)
    )
    async with client.stream(tasks.title(MESSAGE)) as stream:
        done = [event async for event in stream][-1]
    assert (done.thought, done.output.title, done.result.track) == ("Bread?", "Dense Bread", "recovered")


async def test_moderation_is_no_wrong_key(script):
    assert (await script(fails(403, "Your input was flagged.")).generate_title(MESSAGE)).reason == "request_rejected"


async def test_an_error_inside_a_stream_keeps_its_status(script):
    rejection = httpx.Response(200, text='data: {"error": {"code": 400, "message": "No response_format here"}}\n\n')
    await script(rejection, says(GOOD)).generate_title(MESSAGE)
    assert script.bodies[1]["response_format"] == {"type": "json_object"}


async def test_a_reply_that_the_provider_gave_up_on_is_retried_as_it_was(script):
    await script(says("Dense", finish="network_error"), says(GOOD)).generate_title(MESSAGE)
    assert script.bodies[0] == script.bodies[1]


async def test_an_object_in_the_middle_of_a_stalled_sentence_is_not_taken(provider, client):
    provider.script(Say('The form is {"title": "Some Name"} and now the real', hold=threading.Event()))
    assert (await client.generate_title(MESSAGE, deadline=1)).reason == "deadline"


async def test_a_backup_answers_where_the_embedded_model_cannot_load(provider):
    provider.script(GOOD)
    client = Client(gguf="absent.gguf", backup_models=[OpenAILike(id="spare", base_url=provider.url)])
    assert (await client.generate_title(MESSAGE)).model == "spare"


@pytest.mark.parametrize("indent", [4, 16])
async def test_a_deeply_indented_grid_is_no_runaway(provider, client, indent):
    value = {"a": {"b": {"c": {"grid": [[0] * 40] * 12}}}}
    provider.script(Say(json.dumps(value, indent=indent), size=50))
    assert (await client.generate({"type": "object", "required": ["a"]}, MESSAGE)).value == value


async def test_a_ruled_line_late_in_long_reasoning_is_no_runaway(provider, client):
    thought = " ".join(map(str, range(2000))) + "-" * 1500
    provider.script(Say(f"<think>{thought}</think>{GOOD}", size=50))
    assert (await client.generate_title(MESSAGE)).attempts == 1


@pytest.mark.parametrize("forever", [" " * 100, "Let me think. " * 10])
async def test_a_runaway_without_an_answer_is_given_up(provider, client, forever):
    provider.script(Say('{"title": "', forever=forever), GOOD)
    assert (await client.generate_title(MESSAGE, deadline=600)).attempts == 2
