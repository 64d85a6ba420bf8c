import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from twintrack.errors import ConfigError
from twintrack.local import server_process, weights
from twintrack.local.server import serve_embeddings, serve_text

EXIT_DURING_A_CALL = """
import pathlib, sys, httpx2
from twintrack.local import server, weights

cache = pathlib.Path(sys.argv[1])
server.serve_embeddings(weights.embedding_model(cache))
text = server.serve_text(weights.text_model(cache))
client = httpx2.Client(base_url=text.base_url, headers={"Authorization": f"Bearer {text.api_key}"}, trust_env=False)
endless = {"messages": [{"role": "user", "content": "Hi"}], "stream": True, "ignore_eos": True}
reply = client.send(client.build_request("POST", "/chat/completions", json=endless, timeout=60), stream=True)
lines = reply.iter_lines()
assert next(lines).startswith("data:")
"""


@pytest.fixture
def server(model_cache):
    return serve_text(weights.text_model(model_cache))


def chat(server, *texts, max_tokens=1):
    return httpx2.post(
        f"{server.base_url}/chat/completions",
        json={
            "messages": [{"role": "user", "content": text} for text in texts],
            "temperature": 0,
            "max_tokens": max_tokens,
        },
        headers={"Authorization": f"Bearer {server.api_key}"},
        timeout=120,
        trust_env=False,
    )


@pytest.mark.parametrize("serve", [serve_text, serve_embeddings])
@pytest.mark.parametrize(
    ("content", "complaint"),
    [(None, "Could not read"), (b"", "not a GGUF"), (b"<html>", "not a GGUF"), (b"GGUF\x03\0\0\0", "could not load")],
)
def test_a_bad_file_is_a_config_error(tmp_path, serve, content, complaint):
    path = tmp_path / "model.gguf"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(ConfigError, match=complaint):
        serve(path)


@pytest.mark.embedded
def test_the_converted_model_answers(server):
    reply = chat(server, "What is the capital of France?", max_tokens=12).json()
    assert "Paris" in reply["choices"][0]["message"]["content"]


@pytest.mark.embedded
def test_threads_share_one_server_for_a_file(model_cache):
    path = weights.embedding_model(model_cache)
    roundabout = path.parent / ".." / path.parent.name / path.name
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(serve_embeddings, [path, roundabout] * 2))) == 1


@pytest.mark.embedded
def test_the_server_is_private(server):
    assert server.base_url.startswith("http://127.0.0.1:")
    assert server.api_key not in repr(server)
    with httpx2.Client(headers={"Origin": "https://example.com"}, trust_env=False) as stranger:
        refusal = stranger.post(f"{server.base_url}/chat/completions", json={})
        page = stranger.get(server.base_url.removesuffix("v1"))
    assert refusal.status_code == 401
    assert not refusal.headers.get("access-control-allow-origin")
    assert page.status_code == 404


@pytest.mark.embedded
def test_calls_at_once_queue(server):
    with ThreadPoolExecutor(24) as pool:
        statuses = set(pool.map(lambda number: chat(server, str(number)).status_code, range(24)))
    assert statuses == {200}


@pytest.mark.embedded
def test_example_turns_stay_cached_while_another_task_runs(server):
    examples = "An example turn about tomato plants. " * 8
    chat(server, examples, "first")
    chat(server, "Another task has other examples. " * 8)
    usage = chat(server, examples, "second").json()["usage"]
    assert usage["prompt_tokens_details"]["cached_tokens"] > 0.8 * usage["prompt_tokens"]


@pytest.mark.embedded
def test_a_prompt_beyond_the_context_is_refused(server):
    assert chat(server, "word " * 9000).status_code == 400


@pytest.mark.embedded
def test_the_process_exits_cleanly_and_silently_during_a_call(model_cache):
    result = subprocess.run([sys.executable, "-c", EXIT_DURING_A_CALL, model_cache], capture_output=True, timeout=120)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


@pytest.mark.embedded
def test_the_server_ends_when_its_parent_is_gone(model_cache):
    request = {"model": str(weights.embedding_model(model_cache)), "threads": 1, "params": {"embedding": True}}
    command = [sys.executable, "-P", server_process.__file__]
    result = subprocess.run(command, input=json.dumps(request), capture_output=True, text=True, timeout=120)
    assert result.returncode == 0
    assert result.stdout.startswith("http://127.0.0.1:")
