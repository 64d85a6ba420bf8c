import json
import threading

import pytest

import twintrack
from tests.support.provider import Fail, Say
from twintrack import DoneEvent, FieldEvent, ParseError, Repair, RetryEvent, tasks

CHAT = "Why is my sourdough so dense?"
SPACES = [{"label": "Cooking", "agents": ["Baker", "Chef"]}, {"label": "Travel", "agents": ["Planner"]}]
GOOD = {
    "title": "Dense Sourdough",
    "emojis": ["🍞"],
    "space_label": "Cooking",
    "agent_name": "Baker",
    "tags": ["sourdough", "baking"],
    "questions": ["How long should it rise?", "Is my starter active?"],
}
REFUSAL = "I'm sorry, but I can't help with that."

pytestmark = pytest.mark.usefixtures("no_backoff")


def asked_for(request):
    return [*request["response_format"]["json_schema"]["schema"]["properties"]]


async def test_one_request_gives_all(client, provider):
    provider.script(json.dumps(GOOD))
    result = await client.describe_chat(CHAT, spaces=SPACES)
    assert result.value.model_dump() == GOOD and (result.space, result.agent) == (SPACES[0], "Baker")
    assert (result.track, result.attempts, result.failed, result.provisional) == ("structured", 1, {}, False)


async def test_what_is_not_wanted_is_not_asked_for(client, provider):
    provider.script(json.dumps(GOOD))
    result = await client.describe_chat(CHAT, tags=0)
    assert asked_for(provider.requests[0]) == ["title", "emojis", "questions"]
    assert (result.value.tags, result.value.space_label, result.failed) == ([], None, {})


@pytest.mark.parametrize(
    ("first", "again"),
    [
        (json.dumps(GOOD | {"questions": [REFUSAL]}), ["questions"]),
        (json.dumps(GOOD | {"title": "<title>"}), ["title"]),
        (json.dumps({key: GOOD[key] for key in GOOD if key != "tags"}), ["tags"]),
        (Say(json.dumps(GOOD).partition("long")[0], finish="length"), ["questions"]),
        (Say(json.dumps(GOOD).partition("long")[0], torn=True), ["questions"]),
    ],
)
async def test_a_bad_field_alone_is_asked_for_again(client, provider, first, again):
    provider.script(first, json.dumps({key: GOOD[key] for key in again}))
    result = await client.describe_chat(CHAT, spaces=SPACES)
    assert result.value.model_dump() == GOOD and not result.provisional and asked_for(provider.requests[1]) == again


@pytest.mark.parametrize(("second", "code"), [(REFUSAL, "refusal"), (Fail(503), "provider_unavailable")])
async def test_what_still_fails_falls_back_alone(client, provider, second, code):
    provider.script(first := json.dumps(GOOD | {"questions": [REFUSAL]}), second)
    result = await client.describe_chat(CHAT, spaces=SPACES)
    assert result.value.model_dump() == GOOD | {"questions": []}
    assert result.failed == {"questions": code} and result.provisional
    provider.script(first, REFUSAL)
    with pytest.raises(ParseError):
        await twintrack.Client(base_url=provider.url, model="other").describe_chat(CHAT, fallback=False)


async def test_a_checked_title_comes_before_the_questions_are_written(client, provider):
    text = json.dumps(GOOD | {"title": "**Dense Sourdough**"}).partition("How long")[0]
    provider.script(first := Say(text, hold=threading.Event(), torn=True), json.dumps(GOOD))
    seen = []
    async with client.stream(tasks.describe_chat(CHAT, spaces=SPACES)) as events:
        async for event in events:
            seen += [event] if isinstance(event, FieldEvent | RetryEvent | DoneEvent) else []
            if event == FieldEvent("tags", GOOD["tags"]):
                first.hold.set()
    assert [getattr(each, "name", each.type) for each in seen] == [*[*GOOD][:5], "retry", "questions", "done"]
    assert {each.name: each.value for each in seen if isinstance(each, FieldEvent)} == GOOD
    assert seen[-1].result.value.model_dump() == GOOD


async def test_a_model_that_corrects_itself_has_the_last_word(client, provider):
    provider.script(f"{json.dumps(GOOD | {'title': 'Flat Bread'})}\nWait, correction:\n{json.dumps(GOOD)}")
    async with client.stream(tasks.describe_chat(CHAT, spaces=SPACES)) as events:
        assert [event async for event in events][-1].result.value.title == "Dense Sourdough"


async def test_a_summary_sees_a_long_chat_and_says_when_it_cannot(client, provider):
    provider.script("The user bakes a loaf each day.")
    chat = [{"role": "user", "content": f"On day {day} I baked a loaf. " * 5} for day in range(200)]
    result = await client.run(tasks.summary(chat, previous="The user bought rye flour."))
    assert all(f"day {day} " in str(provider.requests[0]) for day in range(200)) and "rye" in str(provider.requests[0])
    assert result.value.summary == "The user bakes a loaf each day." and Repair("clipped_chat") not in result.repairs
    assert Repair("clipped_chat") in (await client.run(tasks.summary(chat * 10))).repairs


async def test_a_task_about_a_chat_is_sent_shorter_where_it_is_too_long(client, provider):
    provider.script(Fail(400, "This model's maximum context length is 512 tokens."), "The user bakes bread.")
    result = await client.run(tasks.summary("I bake bread. " * 400))
    assert (
        len(str(provider.requests[1])) < len(str(provider.requests[0])) / 2 and Repair("clipped_chat") in result.repairs
    )


@pytest.mark.parametrize(
    ("reply", "queries"),
    [
        ('{"queries": []}', []),
        (
            "1. dense sourdough causes\n2. sourdough proofing time\n3. rye",
            ["dense sourdough causes", "sourdough proofing time"],
        ),
        ('["502 Bad Gateway nginx"]', ["502 Bad Gateway nginx"]),
    ],
)
async def test_search_queries(client, provider, reply, queries):
    provider.script(reply)
    assert (await client.run(tasks.search_queries(CHAT, count=2), fallback=False)).value.queries == queries
