"""The service in process, with a scripted provider behind it."""

import json
import sqlite3
from contextlib import closing

import httpx2
import pytest

from tests.support.provider import Fail, Provider, Say
from tests.support.service import ROUTED, events_in, free_port
from twintrack.web import create_app

TRAVEL = {"id": 7, "label": "Travel", "colour": "red", "agents": ["Planner", {"name": "Visas"}]}
ASKED = {"message": "What should I see in Lisbon?"}

pytestmark = pytest.mark.usefixtures("no_backoff")


def without_meta(response):
    assert response.status_code == 200, response.text
    body = response.json()
    assert body.pop("meta").keys() == {"track", "repairs", "provisional", "failed", "model", "attempts", "ms", "usage"}
    return body


TITLED = {"title": "Lisbon Trip", "emojis": ["🚋"]}


@pytest.mark.parametrize(
    ("route", "body", "reply", "expected"),
    [
        ("title", ASKED, ROUTED, TITLED),
        ("title", ASKED | {"maxLength": 8, "instructions": "Be dry."}, ROUTED, TITLED | {"title": "Lisbon"}),
        ("title", ASKED | {"currentTitle": "lisbon trip."}, ROUTED, TITLED | {"title": "lisbon trip."}),
        ("tags", ASKED | {"choices": ["Travel", "Work"]}, "#travel", {"tags": ["Travel"]}),
        ("starter-questions", {"currentSpace": TRAVEL, "count": 1}, "Where to? When?", {"questions": ["Where to?"]}),
        ("title-and-space", ASKED | {"spaces": ["Work", TRAVEL]}, ROUTED, TITLED | {"space": TRAVEL}),
        ("title-and-space", ASKED | {"spaces": []}, ROUTED, TITLED | {"space": None}),
        (
            "title-space-agent",
            ASKED | {"spacesWithAgents": [TRAVEL]},
            ROUTED,
            TITLED | {"spaceLabel": "Travel", "agentName": "Planner"},
        ),
        ("agent-for-auto", ASKED | {"currentSpace": TRAVEL}, "planner", {"agentName": "Planner"}),
        (
            "related-questions",
            {"messages": [{"role": "user", "content": "Hi"}]},
            "Why? How?",
            {"questions": ["Why?", "How?"]},
        ),
        (
            "daily-tip",
            {"category": "", "language": None, "userTimezone": "../\x00"},
            "Tip: Pack light.",
            {"tip": "Pack light."},
        ),
    ],
)
async def test_a_task_route_streamed_or_not(web, provider, route, body, reply, expected):
    provider.script(reply)
    as_frontends_send_it = body | {"provider": "", "apiKey": "", "baseUrl": None, "model": "", "unknown": 1}
    assert without_meta(await web.post(f"/api/{route}", json=as_frontends_send_it)) == expected
    streamed = await web.post(f"/api/{route}", json=body | {"stream": True})
    *deltas, done = events_in(streamed.text)
    assert streamed.headers["content-type"].startswith("text/event-stream")
    assert (done["type"], done["output"], done["content"]) == ("done", expected, reply)
    assert "".join(event["content"] for event in deltas if event["type"] == "text") == reply


async def test_a_fallback_says_why_and_a_tip_fails(web, provider):
    provider.script(Fail(503))
    title = (await web.post("/api/title", json=ASKED)).json()
    assert (title["title"], title["meta"]["reason"]) == (ASKED["message"], "provider_unavailable")
    tip = await web.post("/api/daily-tip")
    assert (tip.status_code, tip.json()["code"]) == (502, "provider_unavailable")
    events = events_in((await web.post("/api/daily-tip", json={"stream": True})).text)
    assert [event["type"] for event in events] == ["retry", "retry", "error"]


async def test_past_the_deadline_a_tip_is_504(start, provider):
    provider.script(Say("x" * 1000, pause=0.1))
    assert (await start(deadline=0.3).post("/api/daily-tip", json={})).status_code == 504


async def test_stream_chat_plain_and_with_a_schema(web, provider):
    provider.script("<think>Hm.</think>Line\u2028two", "count = '3'")
    chat = {"messages": [{"role": "user", "content": "Hi"}], "temperature": 0.5}
    plain = await web.post("/api/stream-chat", json=chat)
    done = events_in(plain.text)[-1]
    assert (done["content"], done["thought"], done["output"]) == ("Line\u2028two", "Hm.", None)
    assert "\u2028" not in plain.text and provider.requests[0]["temperature"] == 0.5
    schema = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}
    done = events_in((await web.post("/api/stream-chat", json=chat | {"outputSchema": schema})).text)[-1]
    assert (done["output"], done["meta"]["track"]) == ({"count": 3}, "recovered")


async def test_parse_calls_no_model(web, provider):
    body = {"reply": "Title: Lisbon\nSpace: travel", "task": "title_space", "spaces": [TRAVEL]}
    assert without_meta(await web.post("/api/parse", json=body))["value"]["space_label"] == "Travel"
    refused = await web.post("/api/parse", json={"reply": "", "schema": {"type": "object"}})
    assert (refused.status_code, refused.json()["code"], provider.requests) == (502, "empty", [])


@pytest.mark.parametrize(
    ("route", "body"),
    [
        *[("title", body) for body in ({}, {"message": "  "}, {"message": 5}, [], {"messages": [{"content": {}}]})],
        ("title", ASKED | {"provider": "nope", "model": "m"}),
        ("title", ASKED | {"provider": "glm"}),
        ("title", ASKED | {"apiKey": "line\nbreak"}),
        ("title-and-space", ASKED | {"spaces": [{"label": 3}]}),
        ("title-and-space", ASKED | {"spaces": ["x"] * 5001}),
        ("agent-for-auto", ASKED | {"currentSpace": {"label": "A", "agents": 3}}),
        ("daily-tip", {"category": ["a"]}),
        ("stream-chat", ASKED | {"outputSchema": {"type": 3}}),
        ("parse", {"reply": "x"}),
        ("parse", {"reply": "x", "task": "poem"}),
        ("spaces", {"label": "a\x00b"}),
        *[("title", raw) for raw in (b"{", b"\xff", b'{"message": NaN}', b"[" * 5000)],
    ],
)
async def test_bad_input_is_400_in_one_sentence(web, route, body):
    content = body if isinstance(body, bytes) else json.dumps(body)
    response = await web.post(f"/api/{route}", content=content, headers={"Content-Type": "application/json"})
    assert response.status_code == 400 and response.json().keys() == {"error", "code"}


async def test_odd_text_is_still_text(web):
    body = (
        b'\xef\xbb\xbf{"message": "a\\u0000 \\ud83c", "spaces": [{"label": "Travel", "note": "\\udf5e", "n": 1e999}]}'
    )
    response = await web.post("/api/title-and-space", content=body, headers={"Content-Type": "application/json"})
    assert without_meta(response)["space"] == {"label": "Travel", "note": "\ufffd", "n": None}


@pytest.mark.parametrize("declared", [True, False])
async def test_a_body_past_the_limit_is_413(web, declared):
    async def chunks():
        for _ in range(11):
            yield b" " * 2**20

    assert (await web.post("/api/title", content=b" " * 11 * 2**20 if declared else chunks())).status_code == 413


async def test_stored_spaces_serve_their_owner_alone(start):
    first, second = start({"X-User-Id": "1"}), start({"X-User-Id": "2"})
    created = await first.post("/api/spaces", json={"label": "Travel", "agents": ["Planner"]})
    space, path = created.json(), f"/api/spaces/{created.json()['id']}"
    assert created.status_code == 201 and (await first.post("/api/spaces", json={"label": "TRAVEL"})).status_code == 409
    assert without_meta(await first.post("/api/title-and-space", json=ASKED))["space"] == space
    routed = without_meta(await first.post("/api/title-space-agent", json=ASKED))
    assert (routed["spaceId"], routed["agentId"]) == (space["id"], space["agents"][0]["id"])
    assert without_meta(await second.post("/api/title-space-agent", json=ASKED))["spaceId"] is None
    assert {(await second.request(verb, path, json={})).status_code for verb in ("GET", "PATCH", "DELETE")} == {404}
    assert (await first.patch(path, json={"emoji": "🚋"})).json() == space | {"emoji": "🚋"}
    assert (await first.delete(path)).status_code == 204 and (await first.get("/api/spaces")).json() == {"spaces": []}


async def test_with_the_database_down_inline_requests_still_work(start):
    web = start(database_url=f"postgresql://app:secret@127.0.0.1:{free_port()}/app")
    assert (await web.post("/api/title-and-space", json=ASKED | {"spaces": [TRAVEL]})).status_code == 200
    stored = await web.post("/api/title-and-space", json=ASKED)
    assert (stored.status_code, stored.headers["retry-after"]) == (503, "1") and "secret" not in stored.text


async def test_tokens_guard_all_but_health_the_page_and_preflights(start):
    web = start({"Origin": "https://app.test"}, tokens="one,two", cors_origins="https://App.test/")
    for path in ("/api/spaces", "/metrics", "/v1/models", "/anything"):
        for header in ("", "Bearer on", "Bearer ", "Basic one"):
            refused = await web.get(path, headers={"Authorization": header})
            assert (refused.status_code, refused.headers["access-control-allow-origin"]) == (401, "https://app.test")
    assert {(await web.get(path)).status_code for path in ("/api/health", "/", "/static/twintrack.js")} == {200}
    assert (await web.options("/api/title", headers={"Access-Control-Request-Method": "POST"})).status_code == 200
    assert (await web.get("/api/spaces", headers={"Authorization": "bearer two"})).status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://other.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:9999"}, 403),
        ({"Host": "rebound.test:3001", "Origin": "http://rebound.test:3001"}, 403),
        ({"Origin": "http://127.0.0.1:3001"}, 200),
        ({"Host": "[::1]:3001"}, 200),
        ({"Origin": "https://app.test"}, 200),
    ],
)
async def test_without_tokens_another_site_s_page_cannot_drive_it(start, headers, status):
    assert (await start(headers, cors_origins="https://app.test").post("/api/title", json=ASKED)).status_code == status


async def test_it_can_be_mounted(start):
    web = start(mount="/ai")
    assert without_meta(await web.post("/ai/api/title", json=ASKED)) == TITLED
    assert (await start(mount="/ai", tokens="t").get("/ai/api/health")).status_code == 200


async def test_without_a_lifespan_calls_are_still_logged(provider, tmp_path):
    provider.script(ROUTED)
    app = create_app(base_url=provider.url, model="m", database_url=f"sqlite:///{tmp_path}/log.db")
    async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://test") as web:
        await web.post("/api/title", json=ASKED)
    await app.state.service.close()
    with closing(sqlite3.connect(tmp_path / "log.db")) as database:
        assert database.execute("SELECT task FROM twintrack_calls").fetchall() == [("title",)]


async def test_a_caller_s_provider_gets_only_the_caller_s_key(start, provider, caplog):
    with Provider(ROUTED, ROUTED, Fail(401, "Bad key: theirs-123")) as theirs:
        web, named = start(api_key="ours", allowed_base_urls=theirs.url), ASKED | {"baseUrl": theirs.url, "model": "x"}
        await web.post("/api/title", json=named)
        await web.post("/api/title", json=named, headers={"X-LLM-API-Key": "theirs-123"})
        refused = await web.post("/api/title", json=named | {"apiKey": "theirs-123"})
        assert [each.get("authorization") for each in theirs.headers] == [None, *["Bearer theirs-123"] * 2]
        assert refused.status_code == 502 and "theirs-123" not in refused.text + caplog.text
        for near_miss in (f"{theirs.url}/more", f"{theirs.url}0", f"{theirs.url}?x=", theirs.url.removesuffix("/v1")):
            assert (await web.post("/api/title", json=named | {"baseUrl": near_miss})).status_code == 403
    assert (await web.post("/api/title", json=ASKED | {"provider": "ollama", "model": "x"})).status_code == 403
    assert provider.requests == []


async def test_metrics_and_a_log_line_count_each_call(web, provider, caplog):
    caplog.set_level("INFO", "twintrack")
    provider.script("```\nLisbon Trip\n```")
    await web.post("/api/title", json=ASKED)
    metrics = (await web.get("/metrics")).text
    assert 'twintrack_calls_total{model="m",task="title",track="recovered"} 1.0' in metrics
    assert 'twintrack_repairs_total{kind="plain_text",model="m"} 1.0' in metrics
    assert 'twintrack_tokens_total{direction="output",model="m",task="title"} 7.0' in metrics
    assert "task=title" in caplog.text and "Lisbon" not in caplog.text


async def test_openapi_has_real_shapes_for_every_route(web):
    document = (await web.get("/openapi.json")).json()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            status, reply = next(iter(operation["responses"].items()))
            assert status == "204" or all(each["schema"] for each in reply["content"].values()), path
            assert method not in ("post", "patch") or "$ref" in json.dumps(operation["requestBody"]), path
            assert "422" not in operation["responses"], path
