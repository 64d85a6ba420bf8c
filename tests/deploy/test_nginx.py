"""The shipped nginx configuration, before stand-ins that misbehave on demand."""

import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from tests.support.nginx import running_nginx
from tests.support.service import free_port

TEN_MB = 10 * 2**20


class StandIn(BaseHTTPRequestHandler):
    def answer(self):
        size = len(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.server.seen.append((self.command, self.headers["Host"], size))
        if self.path == "/die":
            return
        self.send_response(502 if self.path == "/provider-failed" else 200)
        self.end_headers()
        self.wfile.write(b"data: first\n\n")
        if self.path == "/stream":
            self.server.go_on.wait()
            self.wfile.write(b"data: last\n\n")

    do_GET = do_POST = do_PATCH = do_DELETE = answer


@contextmanager
def stand_in(seen, go_on):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.seen, server.go_on = seen, go_on
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_port
        finally:
            go_on.set()
            server.shutdown()


@pytest.fixture
def seen():
    return []


@pytest.fixture
def go_on():
    return threading.Event()


@pytest.fixture
def proxy(tmp_path, seen, go_on):
    with ExitStack() as stack:

        def start(*, first_is_down=False):
            first = free_port() if first_is_down else stack.enter_context(stand_in(seen, go_on))
            url = stack.enter_context(running_nginx(tmp_path, [first, stack.enter_context(stand_in(seen, go_on))]))
            return stack.enter_context(httpx2.Client(base_url=url, timeout=30, trust_env=False))

        yield start


@pytest.mark.parametrize(("method", "times"), [("POST", 1), ("PATCH", 1), ("DELETE", 1), ("GET", 2)])
def test_only_a_read_is_repeated_once_it_was_sent(proxy, seen, method, times):
    assert proxy().request(method, "/die").status_code == 502
    assert len(seen) == times


@pytest.mark.parametrize("method", ["GET", "POST", "PATCH", "DELETE"])
def test_a_replica_that_is_down_is_passed_over(proxy, seen, method):
    client = proxy(first_is_down=True)
    assert [client.request(method, "/", content=b"x" * 100_000).status_code for _ in range(3)] == [200] * 3
    assert [(command, size) for command, _, size in seen] == [(method, 100_000)] * 3


def test_a_replicas_own_error_reaches_the_caller(proxy, seen):
    reply = proxy().get("/provider-failed")
    assert (reply.status_code, reply.text, len(seen)) == (502, "data: first\n\n", 1)


def test_an_event_arrives_before_the_next_is_written(proxy, go_on):
    with proxy().stream("POST", "/stream") as reply:
        lines = filter(None, reply.iter_lines())
        assert next(lines) == "data: first"
        go_on.set()
        assert list(lines) == ["data: last"]


def test_the_host_and_ten_megabytes_pass_and_more_do_not(proxy, seen):
    client = proxy()
    assert client.post("/", content=bytes(TEN_MB), headers={"Host": "chat.example:8443"}).status_code == 200
    assert client.post("/", content=bytes(TEN_MB + 1)).status_code == 413
    assert seen == [("POST", "chat.example:8443", TEN_MB)]
