"""The limits that keep the service up, and what an operator sees of it."""

import asyncio
import json
import socket
import sys
import threading

import httpx2
import pytest

from tests.support.provider import Fail, Say
from tests.support.service import ROUTED, serve
from twintrack.web import reading, streams

ASKED = {"message": "What should I see in Lisbon?"}
JSON = {"Content-Type": "application/json"}

pytestmark = pytest.mark.usefixtures("no_backoff")


async def test_a_body_of_too_many_values_is_refused_and_the_same_inside_a_string_is_not(web):
    junk = "[" + "{}," * 600_000 + "{}]"
    refused = await web.post("/api/title", content=f'{{"message": "\\\\", "junk": {junk}}}', headers=JSON)
    assert refused.status_code == 413 and "500,000" in refused.text
    assert (await web.post("/api/title", json=ASKED | {"junk": f'"{junk}'})).status_code == 200


async def test_large_bodies_in_flight_are_bounded_and_small_ones_go_on(web, provider):
    provider.script(Say(ROUTED, hold=(release := threading.Event())))
    large = ASKED | {"junk": "x" * 9_000_000}
    calls = [asyncio.create_task(web.post("/api/title", json=body)) for body in [*[large] * 6, ASKED]]
    await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
    release.set()
    *others, small = [(await call).status_code for call in calls]
    assert (set(others), small, (await web.post("/api/title", json=large)).status_code) == ({200, 503}, 200, 200)


async def test_a_slow_body_holds_no_slot_and_gets_its_408(start, monkeypatch):
    web, began = start(max_in_flight=1), asyncio.Event()
    monkeypatch.setattr(reading, "SECONDS_OF_SILENCE", 1)

    async def one_byte():
        yield b"{"
        began.set()
        await asyncio.Event().wait()

    slow = asyncio.create_task(web.post("/api/title", content=one_byte(), headers=JSON))
    await began.wait()
    assert ((await web.post("/api/title", json=ASKED)).status_code, (await slow).status_code) == (200, 408)


async def test_too_many_spaces_and_agents_are_refused_inline_and_stored(web, monkeypatch):
    agents = [f"a{number}" for number in range(200)]
    spaces = [{"label": f"s{number}", "agents": agents} for number in range(150)]
    assert (await web.post("/api/title-space-agent", json=ASKED | {"spaces": spaces[1:]})).status_code == 200
    refused = await web.post("/api/title-space-agent", json=ASKED | {"spaces": spaces})
    assert refused.status_code == 400 and "30,000" in refused.text
    monkeypatch.setattr("twintrack.store.spaces.MOST_RECORDS", 500)
    assert [(await web.post("/api/spaces", json=each)).status_code for each in spaces[:3]] == [201, 201, 409]
    monkeypatch.setattr("twintrack.store.spaces.MOST_RECORDS", 300)  # As if an older release had stored them.
    assert "at most 300" in (await web.post("/api/title-space-agent", json=ASKED)).text


@pytest.mark.parametrize("headers", [[(b"X-User-Id", b"\xe9")], [("X-User-Id", "ann"), ("X-User-Id", "bob")]])
async def test_two_ids_never_mean_one_owner(web, headers):
    await web.post("/api/spaces", json={"label": "Mine"}, headers={"X-User-Id": "\\xe9"})
    assert (await web.get("/api/spaces", headers=headers)).status_code == 400
    assert (await web.get("/api/spaces", headers={b"X-User-Id": "\\xe9\u00a0".encode()})).json() == {"spaces": []}


async def test_ready_and_the_metrics_show_an_outage(start, provider):
    web, token = start(tokens="t"), {"Authorization": "Bearer t"}
    provider.script(Fail(503))
    assert (await web.get("/api/ready")).status_code == 200
    for _ in range(3):
        await web.post("/api/title", json=ASKED, headers=token)
    down = await web.get("/api/ready")
    assert (down.status_code, down.json()["code"], len(provider.requests)) == (503, "provider_unavailable", 10)
    metrics = (await web.get("/metrics", headers=token)).text
    assert all(f'twintrack_model_{name}{{model="m"}} 0.0' in metrics for name in ("up", "in_flight", "waiting"))
    provider.script(ROUTED)
    assert (await web.post("/api/title", json=ASKED, headers=token)).json()["meta"]["track"] == "recovered"
    assert (await web.get("/api/ready")).status_code == 200


async def test_a_slow_stream_is_kept_alive(web, provider, monkeypatch):
    monkeypatch.setattr(streams, "KEEP_ALIVE_SECONDS", 0.02)
    provider.script(Say("Lisbon", pause=0.2))
    *before, last, _ = (await web.post("/api/title", json=ASKED | {"stream": True})).text.split("\n\n")
    assert ": keep-alive" in before and '"type":"done"' in last


async def test_the_openapi_document_s_examples_work(web, provider):
    more = {
        "tags": ["trip"],
        "questions": ["Why go?"],
        "tip": "Pack light.",
        "summary": "Lisbon's sights.",
        "queries": [],
        "city": "Lisbon",
    }
    provider.script(json.dumps(json.loads(ROUTED) | more))
    document = (await web.get("/openapi.json")).json()
    for path, methods in document["paths"].items():
        if "post" in methods:
            example = methods["post"]["requestBody"]["content"]["application/json"]["example"]
            assert (await web.post(path, json=example)).is_success, path
    assert document["paths"]["/api/title-and-space"]["post"]["operationId"] == "title_and_space"
    assert len(document["components"]["schemas"]["StreamEvent"]["oneOf"]) == 7


async def test_one_model_can_be_looked_up(web):
    assert (await web.get("/v1/models/twintrack")).json() == (await web.get("/v1/models")).json()["data"][0]
    assert (await web.get("/v1/models/other")).json()["error"]["code"] == "model_not_found"


@pytest.mark.parametrize(("reply", "status"), [("{}", 200), ("No.", 502)])
async def test_a_misspelled_keyword_gets_a_warning(web, reply, status):
    parsed = await web.post("/api/parse", json={"reply": reply, "schema": {"type": "object", "requried": ["a"]}})
    assert parsed.status_code == status and "did you mean required?" in parsed.json()["warnings"][0]


HURRIED = """
import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))
from twintrack import cli
from twintrack.web import server
server.SECONDS_FOR_HEADERS = server.SECONDS_UNREAD = server._SECONDS_TO_FINISH = 1
cli.main()
"""


@pytest.fixture
def hurried(provider):
    with serve(command=[sys.executable, "-c", HURRIED], base_url=provider.url, model="m", deadline=600) as served:
        yield served
        assert "Traceback" not in served.log.read_text()


async def test_with_few_open_files_there_are_only_answers_and_503s(hurried, provider):
    provider.script(Say(ROUTED, pause=0.02))
    async with httpx2.AsyncClient(
        trust_env=False, timeout=120, limits=httpx2.Limits(max_keepalive_connections=0)
    ) as web:
        replies = await asyncio.gather(*(web.post(f"{hurried.url}/api/title", json=ASKED) for _ in range(200)))
    outcomes = {each.json().get("code") or each.json()["meta"]["track"] for each in replies}
    assert "recovered" in outcomes and outcomes <= {"recovered", "busy"}


def test_half_a_header_is_dropped_and_a_stream_that_never_ends_does_not_block_sigterm(hurried, provider):
    provider.script(Say("Well", hold=threading.Event()))
    body = json.dumps(ASKED).encode()
    head = b"POST /api/stream-chat HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with (
        socket.create_connection(("127.0.0.1", hurried.port), 60) as half,
        socket.create_connection(("127.0.0.1", hurried.port), 60) as whole,
    ):
        half.sendall(head)
        whole.sendall(head + b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        assert half.recv(1) == b"" and provider.asked.wait(30)
        hurried.process.terminate()
        hurried.process.wait(30)


@pytest.mark.parametrize(
    ("task", "value"),
    [
        ("follow_up_generation", {"follow_ups": ["Shorter", "Make it more formal", "Add a greeting"]}),
        ("autocomplete_generation", {"text": " sorry, I can't help with that on Friday."}),
        ("query_generation", {"queries": ["Error 429: rate limit exceeded, try again later"]}),
    ],
)
async def test_open_webui_s_values_may_sound_like_no_answer(web, provider, task, value):
    provider.script(json.dumps(value))
    body = {"messages": [{"role": "user", "content": "<chat_history>\nUSER: Write an email to Sam\n</chat_history>"}]}
    reply = await web.post("/v1/chat/completions", json=body, headers={"X-Task": task})
    assert json.loads(reply.json()["choices"][0]["message"]["content"]) == value


async def test_no_parameter_of_openai_s_is_dropped_without_a_word(web, provider):
    wanted = {"type": "json_schema", "json_schema": {"description": "A trip.", "schema": {"type": "object"}}}
    body = {"messages": [{"role": "user", "content": "Lisbon?"}], "reasoning_effort": "high", "response_format": wanted}
    assert (await web.post("/v1/chat/completions", json=body | {"n": 1, "logprobs": False})).is_success
    assert provider.requests[0]["reasoning_effort"] == "high" and "A trip." in str(provider.requests[0])
    for name, value in {"n": 2, "logprobs": True}.items():
        assert (
            (await web.post("/v1/chat/completions", json=body | {name: value}))
            .json()["error"]["message"]
            .startswith(name)
        )
