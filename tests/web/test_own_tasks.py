"""A function gives a task its route, as it does for the built-in ones."""

import json
from collections.abc import Callable

import pytest

import twintrack
from tests.support.house import hand_off, slogans
from tests.support.service import ROUTED, events_in
from twintrack import ConfigError, Task

ASKED = {"message": "My parcel never came. My password is Hunter2pw"}
NOTE = {"note": "The parcel never came.", "is_urgent": True}

pytestmark = pytest.mark.usefixtures("no_backoff")


async def test_a_function_is_served_with_all_that_a_route_has(start, provider):
    web = start(tasks=[hand_off])
    provider.script(json.dumps(NOTE))
    reply = (await web.post("/api/hand-off", json=ASKED | {"maxWords": 9, "instructions": "Be dry."})).json()
    assert reply.pop("meta")["track"] == "structured" and reply == NOTE
    sent = str(provider.requests[0])
    assert "at most 9 words" in sent and "Be dry." in sent and "Hunter2pw" not in sent
    assert events_in((await web.post("/api/hand-off", json=ASKED | {"stream": True})).text)[-1]["output"] == NOTE
    assert 'task="hand_off"' in (await web.get("/metrics")).text
    assert "maxWords" in (await web.post("/api/hand-off", json=ASKED | {"maxWords": "many"})).json()["error"]
    document = (await web.get("/openapi.json")).json()
    assert document["paths"]["/api/hand-off"]["post"]["description"] == hand_off.__doc__
    assert document["components"]["schemas"]["HandOffReply"]["properties"].keys() == {*NOTE, "meta"}
    assert "maxWords" in (await web.get("/api/tasks")).json()["tasks"][-1]["inputs"]["properties"]


async def test_it_has_the_built_in_tasks_checks(start, provider):
    web = start(tasks=[hand_off])
    provider.script('{"note": "Sorry, I can\'t help with that."}')
    assert (await web.post("/api/hand-off", json=ASKED)).json()["code"] == "refusal"
    provider.script(json.dumps(NOTE))
    assert (await web.post("/api/hand-off", json=ASKED | {"language": "Chinese"})).json()["code"] == "wrong_language"
    parsed = await web.post("/api/parse", json={"task": "hand-off", "reply": "note='It never came.'"})
    assert parsed.json()["value"] == {"note": "It never came.", "is_urgent": False}


async def test_a_task_needs_no_chat_and_its_value_no_fields(start, provider):
    provider.script('["Buy it"]')
    web, body = start(tasks=[slogans]), {"product": "Tea", "until": "2030-01-02", "language": "Thai"}
    assert (await web.post("/api/slogans", json=body)).json()["value"] == ["Buy it"]
    assert "Tea dry 2 datetime.date(2030, 1, 2)" in str(provider.requests[0]) and "Thai" in str(provider.requests[0])
    assert (await web.post("/api/slogans", json={})).json()["error"] == "product: Field required."


async def test_tasks_come_from_the_settings_and_never_from_a_request(start, monkeypatch):
    parse = {"task": "tests.support.house:hand_off", "reply": json.dumps(NOTE)}
    assert (await start().post("/api/parse", json=parse)).status_code == 400
    monkeypatch.setenv("TWINTRACK_TASKS", "tests.support.house:hand_off, tests.support.house:slogans")
    assert (await start().post("/api/parse", json=parse | {"task": "hand_off"})).status_code == 200


def untyped(chat: twintrack.Chat, size=3) -> Task: ...
def with_callback(chat: twintrack.Chat, hook: Callable[[], None]) -> Task: ...
def with_model(chat: twintrack.Chat, model: str) -> Task: ...
def two_chats(chat: twintrack.Chat, other: twintrack.Chat) -> Task: ...
def open_ended(chat: twintrack.Chat, **more: int) -> Task: ...
def no_task(chat: twintrack.Chat) -> str: ...
async def awaited(chat: twintrack.Chat) -> Task: ...
def title(chat: twintrack.Chat) -> Task: ...
def spaces(chat: twintrack.Chat) -> Task: ...


@pytest.mark.parametrize(
    ("task", "named"),
    [
        *[(untyped, "untyped.*size"), (with_callback, "with_callback.*hook"), (with_model, "with_model.*model")],
        *[(two_chats, "other"), (open_ended, "more"), (no_task, "no_task"), (awaited, "awaited")],
        *[(title, "title has the name"), (spaces, "spaces has the name")],
        *[(name, name) for name in ("absent:task", "tests.support.house:absent", "tests.support.house")],
    ],
)
def test_a_task_that_cannot_be_served_fails_at_start_by_name(task, named):
    with pytest.raises(ConfigError, match=named):
        twintrack.web.create_app(tasks=[task], base_url="http://127.0.0.1:9", model="m")


async def test_a_chat_is_described_among_the_stored_spaces_field_by_field(web, provider):
    space = (await web.post("/api/spaces", json={"label": "Travel", "agents": [{"name": "Planner"}]})).json()
    provider.script(json.dumps(json.loads(ROUTED) | {"tags": ["lisbon"]}), "Sorry, I can't help with that.")
    events = events_in((await web.post("/api/describe-chat", json={"message": "Lisbon?", "stream": True})).text)
    fields = {event["name"]: event["value"] for event in events if event["type"] == "field"}
    assert [*fields] == ["title", "emojis", "spaceLabel", "agentName", "tags"]
    ids = {"spaceId": space["id"], "agentId": space["agents"][0]["id"]}
    assert events[-1]["output"] == fields | ids | {"questions": []}
    assert events[-1]["meta"]["failed"] == {"questions": "refusal"} and events[-1]["meta"]["provisional"]


async def test_extract(web, provider):
    provider.script('{"city": "Lisbon", "day": "2030-01-03"}')
    schema = {"type": "object", "properties": {"city": {"type": "string"}, "day": {"type": "string", "format": "date"}}}
    reply = (
        await web.post("/api/extract", json={"text": "To Lisbon tomorrow", "schema": schema, "today": "2030-01-02"})
    ).json()
    assert reply["value"] == {"city": "Lisbon", "day": "2030-01-03"} and reply["evidence"]["$.city"] == {
        "start": 3,
        "end": 9,
    }
    parsed = await web.post(
        "/api/parse", json={"task": "extract", "schema": schema, "message": "To Rome", "reply": "city: Lisbon"}
    )
    assert parsed.json()["value"] == {}
