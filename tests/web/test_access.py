"""Who is served, and on whose key."""

import asyncio
import threading
from typing import Annotated

import pytest
from fastapi import Cookie, HTTPException
from fastapi.testclient import TestClient

from tests.support.provider import Say
from tests.support.service import ROUTED
from twintrack.web import create_app

ASKED = {"message": "What should I see in Lisbon?"}


@pytest.mark.parametrize("mount", [None, "/ai"])
@pytest.mark.parametrize(
    "request_",
    [
        {"caller": "203.0.113.9"},
        {"caller": "203.0.113.9", "host": "test"},
        {"host": "app.example"},
        {"headers": {"Host": "testserver"}},
        {"headers": {"X-Forwarded-For": "203.0.113.9, 127.0.0.1"}},
        {"headers": {"Forwarded": 'for="[2001:db8::1]:4711"'}},
    ],
)
async def test_by_default_only_this_machine_is_served(start, provider, mount, request_):
    refused = await start(mount=mount, **request_).post(f"{mount or ''}/api/title", json=ASKED)
    assert (refused.status_code, provider.requests) == (403, [])
    assert "TWINTRACK_TOKENS" in refused.text and "user=" in refused.text


@pytest.mark.parametrize(
    "request_", [{"host": "test"}, {"host": "localhost", "caller": "::1"}, {"headers": {"X-Forwarded-For": "::1"}}]
)
async def test_local_callers_are_served(start, request_):
    assert (await start(**request_).post("/api/title", json=ASKED)).status_code == 200


def test_starlette_s_test_client_is_served(tmp_path):
    with TestClient(create_app(provider="ollama", model="m", database_url=f"sqlite:///{tmp_path}/t.db")) as web:
        assert web.get("/api/spaces").json() == {"spaces": []}


def login(session: Annotated[str | None, Cookie()] = None):
    if session is None:
        raise HTTPException(401, "Log in", headers={"WWW-Authenticate": "Cookie"})
    return {"a": 1, "b": 2, "odd": object()}.get(session)


async def test_the_app_s_login_guards_the_routes_and_names_the_owner(start, provider):
    web = start(user=login, mount="/ai", host="app.example", caller="203.0.113.9")
    document = (await web.get("/ai/openapi.json")).json()
    for path, methods in document["paths"].items():
        for method in methods:
            reply = await web.request(method, f"/ai{path}", json=ASKED)
            assert reply.status_code == (200 if path in ("/api/health", "/api/ready") else 401), path
    assert provider.requests == [] and reply.headers.get("www-authenticate", "Cookie") == "Cookie"

    await web.post("/ai/api/spaces", json={"label": "Mine"}, headers={"Cookie": "session=a", "X-User-Id": "2"})
    seen = [await web.get("/ai/api/spaces", headers={"Cookie": f"session={who}", "X-User-Id": "1"}) for who in "ab"]
    assert [len(each.json()["spaces"]) for each in seen] == [1, 0]
    for headers, status in (({"Cookie": "session=x"}, 401), ({"Cookie": "session=odd"}, 500)):
        assert (await web.get("/ai/api/spaces", headers=headers)).status_code == status


async def test_another_site_s_page_cannot_use_the_login(start):
    web = start({"Cookie": "session=a"}, user=login, host="app.example", cors_origins="https://ui.example")
    assert (await web.post("/api/daily-tip", headers={"Origin": "https://other.example"})).status_code == 403
    listed = await web.post("/api/title", json=ASKED, headers={"Origin": "https://ui.example"})
    assert (listed.status_code, listed.headers["access-control-allow-credentials"]) == (200, "true")


async def test_the_service_s_key_is_spent_only_on_its_own_models(start, provider):
    web = start(api_key="ours", backup_models="spare", allowed_models="small")
    asked = [{"model": name} for name in ("m", "spare", "small")] + [{"model": "huge", "apiKey": "theirs"}]
    assert [(await web.post("/api/title", json=ASKED | each)).status_code for each in asked] == [200] * 4
    for more in ({}, {"baseUrl": provider.url, "provider": "openai"}):
        refused = await web.post("/api/title", json=ASKED | {"model": "huge"} | more)
        assert (refused.status_code, refused.json()["code"]) == (403, "model_not_allowed")
    assert [each["authorization"] for each in provider.headers] == [*["Bearer ours"] * 3, "Bearer theirs"]


async def test_naming_a_provider_does_not_get_round_the_limit(start, provider):
    web = start(api_key="ours", max_concurrency=1)
    provider.script(Say(ROUTED, hold=(release := threading.Event())))
    bodies = [ASKED | {"baseUrl": provider.url, "provider": name} for name in ("openai", "glm", "kimi")]
    calls = asyncio.gather(*(web.post("/api/title", json=body) for body in bodies))
    while 'twintrack_model_waiting{model="m"} 2.0' not in (await web.get("/metrics")).text:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    release.set()
    assert [each.status_code for each in await calls] == [200] * 3


@pytest.mark.parametrize("sign", "\n\r\x1b\u2028")
async def test_a_model_s_name_cannot_forge_a_log_line(web, sign):
    assert (await web.post("/api/title", json=ASKED | {"model": f"a{sign}b", "apiKey": "k"})).status_code == 400


@pytest.mark.parametrize("path", ["title", "tags", "related-questions", "agent-for-auto"])
async def test_a_fallback_is_provisional_and_can_be_refused(web, provider, path):
    provider.script("")
    body = ASKED | {"currentSpace": {"agents": ["Guide"]}}
    assert (await web.post(f"/api/{path}", json=body)).json()["meta"]["provisional"]
    refused = await web.post(f"/api/{path}", json=body | {"fallback": False})
    assert (refused.status_code, refused.json()["code"]) == (502, "empty")


@pytest.mark.parametrize("task", ["title", "tags", "follow_up", "query"])
async def test_the_task_model_s_values_hold_no_credential(web, provider, task):
    said = "Why is Hunter2pw refused?"
    provider.script(f'{{"title": "{said}", "tags": ["{said}"], "follow_ups": ["{said}"], "queries": ["{said}"]}}')
    body = {"messages": [{"role": "user", "content": "USER: Why is postgres://app:Hunter2pw@db/app refused?"}]}
    reply = await web.post("/v1/chat/completions", json=body, headers={"X-Task": f"{task}_generation"})
    assert "Why is ••• refused?" in reply.text and "Hunter2pw" not in str(provider.requests)
