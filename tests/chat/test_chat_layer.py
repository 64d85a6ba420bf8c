import asyncio
import json
import threading

import pytest
from agno.models.openai.like import OpenAILike
from agno.utils.string import parse_response_model_str
from pydantic import BaseModel

import twintrack
from tests.support.provider import Fail, Say
from twintrack import Client, DeadlineError, ProviderError, StreamChatService, TextEvent, ThoughtEvent
from twintrack.chat.track_one import trusted_parse


class Note(BaseModel):
    title: str
    space_label: str | None = None


@pytest.fixture
def service(provider):
    return StreamChatService(base_url=provider.url, model="m")


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        ('{"title": "A", "spaceLabel": "Work"}', Note(title="A", space_label="Work")),
        ('{"title": "A" "space_label": "Work"}', Note(title="A", space_label="Work")),
        ('{"title": "A"}\nThe format, for example: {"title": "B"}', Note(title="A")),
        ('{"title": "A </think> B"}', Note(title="A </think> B")),
    ],
)
def test_where_agno_is_wrong_track_one_declines_and_track_two_is_right(reply, right):
    assert parse_response_model_str(reply, Note) != right
    assert trusted_parse(reply, Note) is None
    assert twintrack.parse(reply, Note).value == right


def test_a_key_dropped_deep_inside_is_not_trusted():
    class Notes(BaseModel):
        notes: list[Note]

    assert trusted_parse('{"notes": [{"title": "A", "space": "Work"}]}', Notes) is None
    assert trusted_parse('{"notes": [{"title": "A"}]}', Notes) == Notes(notes=[Note(title="A")])


async def test_text_arrives_before_the_reply_has_ended(provider, service):
    provider.script(Say("Hello", hold=(release := threading.Event())))
    stream = service.stream_chat("Hi $$x$$ {user_id}")
    assert await anext(stream) == TextEvent("Hello")
    release.set()
    assert [event.content async for event in stream] == ["Hello"]
    assert provider.requests[0]["messages"] == [{"role": "user", "content": "Hi $$x$$ {user_id}"}]


async def test_reasoning_arrives_as_thought_from_either_place(provider, service):
    provider.script(Say("<think>inline</think>\n\nUse <think> tags.", reasoning="channel ", size=3))
    *deltas, done = [event async for event in service.stream_chat("Hi")]
    assert (
        "".join(each.content for each in deltas if isinstance(each, ThoughtEvent)) == done.thought == "channel inline"
    )
    assert (
        "".join(each.content for each in deltas if isinstance(each, TextEvent)) == done.content == "Use <think> tags."
    )


async def test_an_emoji_split_between_chunks_stays_whole(provider, service):
    provider.script(Say("a\ud83c\udf5e", size=2))
    assert (await service.run_agent_completion("Hi")).content == "a🍞"


@pytest.mark.parametrize(("reply", "output"), [('{"title": "A"}', Note(title="A")), ("title='A'", None)])
async def test_the_done_event_has_the_text_and_track_one_s_object(provider, monkeypatch, reply, output):
    monkeypatch.setenv("TWINTRACK_BASE_URL", provider.url)
    monkeypatch.setenv("TWINTRACK_MODEL", "m")
    provider.script(reply)
    done = await twintrack.run_agent_completion("Hi", output_schema=Note)
    assert (done.content, done.output) == (reply, output)
    (request,) = provider.requests
    assert request["response_format"]["json_schema"]["schema"] == Note.model_json_schema()
    assert "space_label" in request["messages"][0]["content"]


@pytest.mark.usefixtures("no_backoff")
async def test_plain_chat_is_retried_only_before_its_text(provider, service):
    provider.script(Fail(503), Say("Half", torn=True), "Never asked for")
    seen = []
    with pytest.raises(ProviderError):
        async for event in service.stream_chat("Hi"):
            seen.append(event.type)
    assert (seen, len(provider.requests)) == (["retry", "text"], 2)


async def test_the_deadline_bounds_silence_in_plain_chat(provider):
    service = StreamChatService(base_url=provider.url, model="m", deadline=1)
    provider.script(Say("x" * 75, pause=0.1), Say("Then silence", hold=threading.Event()))
    assert (await service.run_agent_completion("Hi")).content == "x" * 75
    with pytest.raises(DeadlineError):
        await service.run_agent_completion("Hi")


async def test_closing_the_stream_closes_the_connection(provider, service):
    provider.script(Say("Hello", hold=threading.Event()))
    stream = service.stream_chat("Hi")
    await anext(stream)
    await stream.aclose()
    assert await asyncio.to_thread(provider.hung_up.wait, 30)


async def test_nothing_of_openai_s_goes_to_another_server(provider, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private")
    provider.script("Dense Bread")
    await Client(provider="openai_compatibility", base_url=provider.url, model="m").generate_title("Bread?")
    assert "private" not in json.dumps(provider.headers) and "authorization" not in provider.headers[0]


async def test_a_provider_s_cookie_is_not_sent_back(provider, client):
    provider.script(Fail(429, headers={"Set-Cookie": "who=first", "Retry-After": "0"}), "Dense Bread")
    await client.generate_title("Bread?")
    assert "cookie" not in provider.headers[1]


def test_any_agno_model_serves_on_one_loop_after_another(provider):
    provider.script('{"title": "Dense Bread", "emojis": []}')
    model = OpenAILike(id="own", base_url=provider.url, api_key="k", temperature=0.1)
    client = Client(model=model)
    results = [asyncio.run(client.generate_title("Bread?")) for _ in range(3)]
    assert {(result.track, result.model, result.usage.total_tokens) for result in results} == {
        ("structured", "own", 18)
    }
    assert provider.requests[0]["temperature"] == 0.1 and model.async_client is None


async def test_an_agno_model_s_error_is_raised_and_not_printed(provider, capfd):
    provider.script(Fail(401, "Bad key sk-own-secret"))
    with pytest.raises(ProviderError, match="API key") as caught:
        await Client(model=OpenAILike(id="own", base_url=provider.url, api_key="sk-own-secret")).generate_title("Hi")
    assert "sk-own-secret" not in f"{caught.value} {capfd.readouterr()}" and len(provider.requests) == 1


async def test_an_agno_model_gets_the_stop_sequence_until_it_rejects_one(provider):
    provider.script(lambda body: Fail(400, "stop is not supported") if "stop" in body else "Final Answer: Yes.")
    client = Client(model=OpenAILike(id="own", base_url=provider.url))
    assert [(await client.run_agent("Well?", [])).answer for _ in range(2)] == ["Yes.", "Yes."]
    assert [request.get("stop") for request in provider.requests] == [["\nObservation:"], None, ["END"], None]


async def test_endless_whitespace_ends_a_reply(provider, service):
    provider.script(Say('{"title": "A"}', forever=" "), Say("Hello", forever=" " * 200))
    assert (await service.run_agent_completion("Hi", output_schema=Note)).output == Note(title="A")
    assert (await service.run_agent_completion("Hi")).finish_reason == "length"


async def test_a_request_that_is_no_json_is_the_caller_s_error(service):
    with pytest.raises(twintrack.InputError):
        await service.run_agent_completion("Hi", temperature=float("nan"))


async def test_reasoning_without_an_opener_is_split_off_and_then_held_back(provider):
    chat = twintrack.StreamChatService(base_url=provider.url, model="m")

    async def streamed(reply):
        provider.script(reply)
        *events, done = [event async for event in chat.stream_chat("Hi")]
        return [event.content for event in events if event.type == "text"], (done.thought.strip(), done.content)

    unmarked, split = (
        "They greet me.\n</think>\n\nHello there, and welcome!",
        ("They greet me.", "Hello there, and welcome!"),
    )
    assert (await streamed(unmarked))[1] == split
    texts, ending = await streamed(unmarked)
    assert ("".join(texts), ending, len(texts) > 1) == (split[1], split, True)
    assert await streamed("Hello, and welcome!") == (["Hello, and welcome!"], ("", "Hello, and welcome!"))
    assert len((await streamed("Hello, and welcome!"))[0]) > 1


@pytest.mark.parametrize(
    "reply",
    [
        "Cut at `</think>` first.",
        "The </think> tag ends it.",
        "It ends in:\n```\n</think>\n```",
        '{"end": "</think>", "a": 1}',
    ],
)
async def test_an_answer_about_the_closing_marker_stays_whole(provider, reply):
    provider.script(reply)
    assert (
        await twintrack.StreamChatService(base_url=provider.url, model="m").run_agent_completion("Hi")
    ).content == reply
