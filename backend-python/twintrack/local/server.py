"""llama.cpp's server on a loopback port, for as long as this process lives.

It runs in a child process. Inside this one, an exit during a call would hang or crash, and so could a bad model file.
"""

import atexit
import json
import os
import secrets
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from twintrack.errors import ConfigError, ProviderError

_SCRIPT = Path(__file__).with_name("server_process.py")
# Models this small gain little from more threads.
_MOST_THREADS = 8
_PRIVATE = {
    "hostnames": ["127.0.0.1"],
    "port": 0,
    "cors_origins": "",
    "cors_credentials": False,
    "ui": False,
    "endpoint_slots": False,
    "verbosity": 0,
}
_PARAMS_BY_ROLE: dict[str, dict[str, int]] = {
    # One call runs at a time, with the whole context, and the others queue. At 28 KB a token, the prompt cache
    # holds the example turns of every task in several languages.
    "text": {"n_parallel": 1, "n_ctx": 8192, "cache_ram_mib": 128},
    # An encoder must see its whole input in one batch.
    "embeddings": {"embedding": True, "n_ctx": 512, "n_batch": 512, "n_ubatch": 512, "cache_ram_mib": 0},
}


@dataclass(frozen=True)
class LocalServer:
    """Where an OpenAI-style client finds an embedded model."""

    base_url: str
    api_key: str = field(repr=False)


_starting = threading.Lock()
_running: dict[tuple[Path, str], tuple[LocalServer, subprocess.Popen[str]]] = {}


def serve_text(gguf: Path) -> LocalServer:
    """Serve chat completions from this file. Blocks while the model loads, the first time only."""
    return _serve_once(gguf, "text")


def serve_embeddings(gguf: Path) -> LocalServer:
    """Serve embeddings from this file. Blocks while the model loads, the first time only."""
    return _serve_once(gguf, "embeddings")


def _serve_once(gguf: Path, role: str) -> LocalServer:
    key = (gguf.resolve(), role)
    with _starting:
        if key not in _running or _running[key][1].poll() is not None:
            _running[key] = _start(*key)
        return _running[key][0]


def _start(gguf: Path, role: str) -> tuple[LocalServer, subprocess.Popen[str]]:
    if find_spec("xllamacpp") is None:
        raise ConfigError("The embedded model needs llama.cpp: run `pip install 'twintrack[local]'`.")
    _require_gguf(gguf)
    api_key = secrets.token_urlsafe(32)
    params = {**_PRIVATE, **_PARAMS_BY_ROLE[role], "api_keys": [api_key]}
    process = _spawn()
    address = _exchange(process, {"model": str(gguf), "threads": _thread_count(), "params": params})
    if not address:
        if _was_killed(process):
            raise ProviderError("The embedded model's process was killed as it started; memory may be short.")
        raise ConfigError(
            f"llama.cpp could not load {gguf}: delete it and download it again, or set TWINTRACK_GGUF to another model."
        )
    return LocalServer(f"{address}/v1", api_key), process


def _require_gguf(gguf: Path) -> None:
    remedy = "set TWINTRACK_GGUF to a GGUF model file, or unset it to use the default model"
    try:
        with gguf.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise ConfigError(f"Could not read {gguf} ({error.strerror}): {remedy}.") from error
    if magic != b"GGUF":
        raise ConfigError(f"{gguf} is not a GGUF file: {remedy}.")


def _spawn() -> subprocess.Popen[str]:
    process = subprocess.Popen(
        [sys.executable, "-P", _SCRIPT],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        # A Ctrl-C that the caller survives, as in a notebook, must not end the server.
        start_new_session=True,
    )
    atexit.register(_stop, process)
    return process


def _exchange(process: subprocess.Popen[str], request: dict[str, object]) -> str:
    """Send the request and return the server's address, or nothing if it died first."""
    assert process.stdin is not None
    assert process.stdout is not None
    with process.stdout, suppress(BrokenPipeError):
        print(json.dumps(request), file=process.stdin, flush=True)
        return str(process.stdout.readline()).strip()
    return ""


def _was_killed(process: subprocess.Popen[str]) -> bool:
    """Whether a process that has gone silent was ended from outside, and did not fail by itself."""
    with suppress(subprocess.TimeoutExpired):
        process.wait(1)
    status = process.poll()
    _stop(process)
    return status in (-signal.SIGTERM, -getattr(signal, "SIGKILL", signal.SIGTERM))


def _stop(process: subprocess.Popen[str]) -> None:
    # Leaving the block closes the pipes and collects the exit status.
    with suppress(BrokenPipeError), process:
        process.kill()


def _thread_count() -> int:
    """Leave a core free: llama.cpp's threads wait for each other, so one that is held up slows them all."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores - 1, _MOST_THREADS))
