"""Two real replicas on one PostgreSQL, behind the shipped nginx configuration."""

import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import httpx2
import pytest

from tests.support.nginx import running_nginx
from tests.support.postgres import running_postgres
from tests.support.provider import Provider, Say
from tests.support.service import serve

TOKEN = "token-of-the-tests"
WRITERS = 6


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_postgres() as postgres, Provider() as provider, ExitStack() as stack:
        settings = {"database_url": postgres.new_database(), "base_url": provider.url, "model": "m", "tokens": TOKEN}
        with ThreadPoolExecutor() as pool:  # Together, so that both meet an empty database.
            replicas = list(pool.map(stack.enter_context, [serve(**settings), serve(**settings)]))
        proxy = stack.enter_context(running_nginx(tmp_path_factory.mktemp("nginx"), [each.port for each in replicas]))
        yield SimpleNamespace(provider=provider, replicas=replicas, proxy=proxy)


@contextmanager
def client_of(url, owner):
    headers = {"Authorization": f"Bearer {TOKEN}", "X-User-Id": owner}
    with httpx2.Client(base_url=f"{url}/api", headers=headers, timeout=30, trust_env=False) as client:
        yield client


def test_both_replicas_serve_the_same_spaces(cluster):
    with client_of(cluster.proxy, "ann") as client:
        created = [
            client.post("/spaces", json={"label": label, "agents": ["Guide"]}).json() for label in ("Art", "Zoo")
        ]
        assert [client.post("/spaces", json={"label": "ART"}).status_code for _ in range(2)] == [409, 409]
    for replica in cluster.replicas:
        with client_of(replica.url, "ann") as client:
            assert client.get("/spaces").json() == {"spaces": created}


def test_an_event_arrives_while_the_model_is_still_writing(cluster):
    hold = threading.Event()
    cluster.provider.script(Say("Hello there, and welcome.", hold=hold))
    body = {"messages": [{"role": "user", "content": "Hi"}]}
    with client_of(cluster.proxy, "ann") as client, client.stream("POST", "/stream-chat", json=body) as reply:
        types = (json.loads(line.removeprefix("data: "))["type"] for line in reply.iter_lines() if line)
        assert next(types) == "text"
        hold.set()
        assert list(types)[-1] == "done"


# The last test of this file, since it leaves one replica.
def test_killing_a_replica_loses_no_acknowledged_write(cluster):
    numbers = itertools.count()

    def write(client):
        replies = []
        while (number := next(numbers)) < 150:
            if number == 50:
                cluster.replicas[0].process.kill()
            replies.append(client.post("/spaces", json={"label": f"Space {number}", "agents": ["One", "Two"]}))
        return replies

    with client_of(cluster.proxy, "bob") as client, ThreadPoolExecutor(WRITERS) as pool:
        replies = list(itertools.chain(*pool.map(write, [client] * WRITERS)))
        stored = client.get("/spaces").json()["spaces"]

    acknowledged = [reply.json() for reply in replies if reply.status_code == 201]
    assert cluster.replicas[0].process.wait() < 0
    assert {reply.status_code for reply in replies} <= {201, 502}  # A write that was repeated would get a 409.
    assert len(acknowledged) >= 150 - 2 * WRITERS  # Only writes that were under way may fail.
    assert [space for space in acknowledged if space not in stored] == []
    assert all(len(space["agents"]) == 2 for space in stored)
