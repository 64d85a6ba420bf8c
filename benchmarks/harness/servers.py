"""The loopback servers, each in a process of its own."""

import asyncio
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
import psutil

from benchmarks.harness.page import ROOT
from tests.support.service import free_port

_SECONDS_TO_START = 120


@dataclass(frozen=True)
class Server:
    url: str
    process: psutil.Process
    http: aiohttp.ClientSession

    def cpu_seconds(self) -> float:
        times = self.process.cpu_times()
        return times.user + times.system

    def megabytes(self) -> float:
        return self.process.memory_info().rss / 1e6


class Provider(Server):
    @property
    def base_url(self) -> str:
        return f"{self.url}/v1"

    async def script(self, *replies: dict[str, Any], **manner: Any) -> None:
        """Replies in the shape of cases; the last one repeats. `$TICKET` becomes the N of a prompt's "ticket N".

        `seconds` come before each reply, and `pause` after each chunk. No stream goes past its first chunk until
        `together` of them are open. Past `at_once` or `per_second`, a request gets 429. The model `hung` never answers.
        """
        usual = {"seconds": 0, "pause": 0, "together": 1, "at_once": 0, "per_second": 0, "hung": None}
        async with self.http.put("/script", json={"replies": replies} | usual | manner):
            pass

    async def calls(self, which: str = "calls") -> int:
        """All since the last script, or those `refused`."""
        async with self.http.get("/calls") as response:
            return (await response.json())[which]


@asynccontextmanager
async def fake_provider() -> AsyncIterator[Provider]:
    async with _running("benchmarks.harness.provider") as server:
        yield Provider(server.url, server.process, server.http)


def bare_relay(provider: Provider, instructions: str) -> AbstractAsyncContextManager[Server]:
    return _running("benchmarks.harness.relay", provider.base_url, instructions)


def twintrack_service(provider: Provider, caps: str = ":") -> AbstractAsyncContextManager[Server]:
    """`caps` is a shell command that sets its limits."""
    settings = {"BASE_URL": provider.base_url, "MODEL": "bench", "DATABASE_URL": "sqlite:///twintrack.db"}
    return _running(
        "twintrack", "serve", "--port", caps=caps, **{f"TWINTRACK_{name}": value for name, value in settings.items()}
    )


@asynccontextmanager
async def _running(module: str, *arguments: str, caps: str = ":", **variables: str) -> AsyncIterator[Server]:
    """The module gets a free port as its last argument, and a scratch folder to run in."""
    port = free_port()
    command = ["sh", "-c", f'{caps}; exec "$@"', "sh", sys.executable, "-m", module, *arguments, str(port)]
    env = os.environ | variables | {"PYTHONPATH": str(ROOT)}
    with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile() as log:
        process = psutil.Popen(command, cwd=folder, env=env, stdout=log, stderr=subprocess.STDOUT)
        try:
            await _listening(port, process, Path(log.name))
            url, unlimited = f"http://127.0.0.1:{port}", aiohttp.TCPConnector(limit=0)
            async with aiohttp.ClientSession(url, connector=unlimited, raise_for_status=True) as http:
                yield Server(url, process, http)
        finally:
            if process.poll() is None:
                process.kill()
            process.wait()


async def _listening(port: int, process: psutil.Popen, log: Path) -> None:
    async with asyncio.timeout(_SECONDS_TO_START):
        while not _accepts(port):
            if process.poll() is not None:
                raise RuntimeError(f"A server did not start:\n{await asyncio.to_thread(log.read_text)}")
            await asyncio.sleep(0.1)


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
