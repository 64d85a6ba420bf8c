"""What only a real server shows: callers who leave, calls in flight, signals."""

import asyncio
import json
import subprocess
import threading
from contextlib import closing
from http.client import HTTPConnection

import httpx2
import pytest

from tests.support.provider import Provider, Say
from tests.support.service import COMMAND, environment, serve

ASKED = {"message": "Why is my bread dense?"}


@pytest.fixture(scope="module")
def running():
    with Provider() as provider, serve(base_url=provider.url, model="m", max_in_flight=4, deadline=600) as served:
        yield provider, served


@pytest.fixture
async def web(running):
    async with httpx2.AsyncClient(base_url=running[1].url, trust_env=False, timeout=60) as client:
        yield client


async def happens(event):
    return await asyncio.to_thread(event.wait, 30)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/api/title", ASKED),
        ("/api/title", ASKED | {"stream": True}),
        ("/api/daily-tip", {}),
        ("/api/stream-chat", ASKED),
        ("/v1/chat/completions", {"messages": [{"role": "user", "content": "Hi"}], "stream": True}),
    ],
)
async def test_when_the_caller_leaves_the_provider_s_connection_closes(running, web, path, body):
    provider, served = running
    provider.script(Say("Dense", hold=threading.Event()))
    request = asyncio.create_task(web.post(path, json=body))
    assert await happens(provider.asked)
    request.cancel()
    assert await happens(provider.hung_up) and "Traceback" not in served.log.read_text()


async def test_identical_tips_share_one_call_and_past_the_limit_it_is_busy(running, web):
    provider, _ = running
    provider.script(Say("Pack light.", hold=(release := threading.Event())), "Leave early.")
    tip = web.build_request("POST", "/api/daily-tip", json={"category": "travel", "stream": True})
    streams = [await web.send(tip, stream=True) for _ in range(4)]
    busy = await web.post("/api/title", json=ASKED)
    assert (busy.status_code, busy.headers["retry-after"]) == (503, "1")
    assert (await web.get("/api/health")).status_code == 200
    await streams.pop(0).aclose()  # The one who asked first leaves, and the others still get their tip.
    release.set()
    assert all([b'"output":{"tip":"Pack light."}' in await stream.aread() for stream in streams])
    assert (await web.post("/api/daily-tip", json={"category": "travel"})).json()["tip"] == "Leave early."
    assert len(provider.requests) == 2


@pytest.mark.parametrize("body", [b"{}", b" " * 11_000_000], ids=["only declared", "sent"])
def test_a_body_past_the_limit_gets_its_413(running, body):
    with closing(HTTPConnection("127.0.0.1", running[1].port, timeout=60)) as connection:
        connection.request("POST", "/api/title", body, {"Content-Length": "11000000", "Connection": "close"})
        assert connection.getresponse().status == 413


async def test_a_hard_parse_holds_up_no_other_request(web):
    hard = asyncio.create_task(web.post("/api/parse", json={"reply": "a=1 " * 900_000, "task": "title"}))
    answered = 0
    while not hard.done():
        answered += (await web.get("/api/health")).is_success
    assert (await hard).status_code == 502 and answered > 20


async def test_on_sigterm_an_open_stream_finishes_and_its_call_is_logged(provider, tmp_path):
    provider.script(Say("Dense Bread", hold=(release := threading.Event())))
    database = f"sqlite:///{tmp_path}/calls.db"
    with serve(base_url=provider.url, model="m", database_url=database, deadline=600) as served:
        async with httpx2.AsyncClient(trust_env=False, timeout=60) as web:
            request = asyncio.create_task(
                web.post(f"{served.url}/api/title", json=ASKED | {"stream": True}, headers={"X-User-Id": "ann"})
            )
            assert await happens(provider.asked)
            served.process.terminate()
            while "Shutting down" not in served.log.read_text():  # noqa: ASYNC110 - Another process writes it.
                await asyncio.sleep(0.02)
            release.set()
            assert '"type":"done"' in (await request).text
        served.process.wait(30)
    env = environment(database_url=database)
    calls = await asyncio.to_thread(subprocess.check_output, [*COMMAND, "calls", "--json"], env=env)
    by_owner = await asyncio.to_thread(subprocess.check_output, [*COMMAND, "calls", "--by-owner"], env=env)
    assert by_owner.split()[-4:] == [b"ann", b"1", b"11", b"7"]
    assert '"title"' in json.dumps(json.loads(calls)) and b"Bread" not in (tmp_path / "calls.db").read_bytes()
