"""The real `twintrack` command, in a process of its own."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2

COMMAND = [sys.executable, "-m", "twintrack"]
ROUTED = '{"title": "Lisbon Trip", "emojis": ["🚋"], "space_label": "travel", "agent_name": "planner"}'


@dataclass
class Served:
    url: str
    port: int
    process: subprocess.Popen
    log: Path


def environment(**settings):
    """This process's environment, with only the given TWINTRACK_ settings."""
    kept = {name: value for name, value in os.environ.items() if not name.upper().startswith("TWINTRACK_")}
    return kept | {f"TWINTRACK_{name.upper()}": str(value) for name, value in settings.items()}


def free_port():
    """The probe never listens. A child that another thread is starting holds it open for a moment after it is closed,
    and a connection to it would pass for one to the server.
    """
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serve(port=None, command=COMMAND, **settings):
    """`twintrack serve` with these settings, and a scratch SQLite database unless they name another."""
    port = port or free_port()
    with tempfile.TemporaryDirectory() as folder, open(Path(folder, "log"), "w") as log:
        env = environment(**{"database_url": f"sqlite:///{folder}/twintrack.db", **settings})
        process = subprocess.Popen(
            [*command, "serve", "--port", str(port)], cwd=folder, env=env, stdout=log, stderr=log
        )
        try:
            served = Served(f"http://127.0.0.1:{port}", port, process, Path(log.name))
            await_answer(served, "/api/health")
            yield served
        finally:
            process.kill()
            process.wait()


def await_answer(served, path):
    for _ in range(1200):
        assert served.process.poll() is None, served.log.read_text()
        try:
            socket.create_connection(("127.0.0.1", served.port)).close()
        except OSError:
            time.sleep(0.1)
        else:
            httpx2.get(f"{served.url}{path}", trust_env=False, timeout=30).raise_for_status()
            return
    raise AssertionError(f"The service did not start:\n{served.log.read_text()}")


def events_in(text):
    """The JSON of each event in a stream's body."""
    blocks = text.removesuffix("\n\n").split("\n\n")
    assert all(block.startswith("data: ") and "\n" not in block for block in blocks)
    return [json.loads(block.removeprefix("data: ")) for block in blocks]
