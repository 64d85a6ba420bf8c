import errno
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx2
import huggingface_hub
import pytest

from twintrack.errors import ConfigError
from twintrack.local import convert, weights


@pytest.fixture
def downloads(monkeypatch):
    """Stands in for the hub and the converters, and lists the files that were asked for."""
    files = []

    def download(repository, file, *, revision, local_dir):
        files.append(file)
        (local_dir / file).write_text(repository)

    def copy(folder, target):
        shutil.copy(folder / "model.safetensors", target)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(convert, "convert_granite", copy)
    monkeypatch.setattr(convert, "convert_minilm", copy)
    return files


@pytest.fixture
def forbidding_hub():
    class Forbid(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(403)

        do_GET = do_HEAD

    with ThreadingHTTPServer(("127.0.0.1", 0), Forbid) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def raising(error):
    def fail(*args, **kwargs):
        raise error

    return fail


def contents(cache):
    return [path for path in cache.iterdir() if path.suffix != ".lock"]


def fetch_in_new_process(cache, then="", **environment):
    code = f"import sys, pathlib, twintrack.local.weights as w; w.text_model(pathlib.Path(sys.argv[1])); {then}"
    command = [sys.executable, "-c", code, cache]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)


def test_only_the_converted_files_are_kept(tmp_path, downloads):
    cache = tmp_path / "new" / "cache"
    text, embedding = weights.text_model(cache), weights.embedding_model(cache)
    assert "granite" in text.read_text()
    assert "MiniLM" in embedding.read_text()
    assert set(contents(cache)) == {text, embedding}


def test_callers_at_once_share_one_download(tmp_path, downloads):
    with ThreadPoolExecutor(4) as pool:
        paths = set(pool.map(weights.text_model, [tmp_path] * 4))
    assert len(paths) == 1
    assert downloads.count("model.safetensors") == 1


def test_a_warm_cache_needs_no_network_and_no_heavy_import(tmp_path, downloads):
    weights.text_model(tmp_path)
    report = "print(sorted({'huggingface_hub', 'gguf', 'filelock'} & set(sys.modules)))"
    assert fetch_in_new_process(tmp_path, report, HF_HUB_OFFLINE="1").stdout == "[]\n"


def test_an_interrupted_conversion_leaves_nothing(tmp_path, downloads, monkeypatch):
    def half_convert(folder, target):
        target.write_text("half")
        raise KeyboardInterrupt

    monkeypatch.setattr(convert, "convert_granite", half_convert)
    with pytest.raises(KeyboardInterrupt):
        weights.text_model(tmp_path)
    assert contents(tmp_path) == []


def test_what_a_killed_run_left_is_cleared(tmp_path, downloads):
    model = weights.text_model(tmp_path)
    leftovers = model.with_suffix(".partial")
    leftovers.mkdir()
    model.rename(leftovers / "model.gguf")
    assert [weights.text_model(tmp_path)] == contents(tmp_path)
    assert downloads.count("model.safetensors") == 2


def test_offline_names_every_remedy(tmp_path):
    message = fetch_in_new_process(tmp_path, HF_HUB_OFFLINE="1").stderr.splitlines()[-1]
    for expected in ("ConfigError", "connect", "TWINTRACK_GGUF", "TWINTRACK_BASE_URL", "TWINTRACK_MODEL"):
        assert expected in message


def test_a_hub_that_refuses_is_a_config_error(tmp_path, forbidding_hub):
    result = fetch_in_new_process(tmp_path, HF_ENDPOINT=forbidding_hub, HF_HUB_DISABLE_IMPLICIT_TOKEN="1")
    assert "ConfigError: Could not download" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (httpx2.ReadTimeout("torn"), "connect to the internet"),
        (OSError(errno.ENOSPC, "No space left on device"), "No space left.*TWINTRACK_CACHE_DIR"),
    ],
)
def test_a_download_that_breaks_off_says_what_to_do(tmp_path, monkeypatch, error, advice):
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", raising(error))
    with pytest.raises(ConfigError, match=advice):
        weights.text_model(tmp_path)
    assert contents(tmp_path) == []


def test_a_damaged_download_is_not_kept(tmp_path, downloads, monkeypatch):
    monkeypatch.setattr(convert, "convert_minilm", raising(ValueError("bad header")))
    with pytest.raises(ConfigError, match="damaged"):
        weights.embedding_model(tmp_path)
    assert contents(tmp_path) == []


def test_a_full_disk_is_noticed_before_the_download(tmp_path, downloads, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=10**6))
    with pytest.raises(ConfigError, match="TWINTRACK_CACHE_DIR"):
        weights.text_model(tmp_path)
    assert downloads == []


def test_a_cache_that_cannot_be_made_says_how_to_move_it(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ConfigError, match="TWINTRACK_CACHE_DIR"):
        weights.text_model(tmp_path / "file" / "cache")
