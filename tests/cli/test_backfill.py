import json
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.provider import Fail, Say
from tests.support.service import COMMAND, environment

RECORDS = [{"id": "007", "message": 'Order 1; it is late,\nand "wet"'}, {"id": "8", "message": "订单 Order 2"}]
FILES = {
    "lines": "\n\n".join(map(json.dumps, RECORDS)),
    "array": json.dumps(RECORDS, indent=2),
    "large array": json.dumps([each | {"padding": "x" * 100_000} for each in RECORDS]),
    "csv": 'id,message\n007,"Order 1; it is late,\nand ""wet"""\n8,订单 Order 2\n',
    "excel": 'Export\n ID ;Message;\n;;\n007;"Order 1; it is late,\nand ""wet""";\n\n8;订单 Order 2;\n',
    "messages": 'id\tmessages\n007\t[{"content": "Order 1; it is late,\\nand \\"wet\\""}]\n'
    '8\t[{"content": "订单 Order 2"}]',
}
# Before fingerprints, and with one. A change in how it is computed would outdate users' files.
RELEASED_METAS = [{"track": "structured", "repairs": []}, {"track": "structured", "fingerprint": "14bfbb2387ab4fb4"}]


def echo(body):
    return "".join(re.findall(r"Order \d+", body["messages"][-1]["content"])[:1])


def written():
    return sorted((row["id"], row["title"]) for row in map(json.loads, Path("out").read_text("utf-8").splitlines()))


def orders(count):
    Path("in").write_text("".join(f'{{"id": {n}, "message": "Where is Order {n}?"}}\n' for n in range(count)))
    return [(n, f"Order {n}") for n in range(count)]


@pytest.fixture
def backfill(run, provider):
    provider.script(echo)
    return lambda *more: run("backfill", "in", "--out", "out", *more)


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
@pytest.mark.parametrize("kind", FILES)
def test_every_kind_of_file_gives_the_same(backfill, provider, kind, saved):
    Path("in").write_bytes(saved(FILES[kind]))
    assert backfill()[0] == 0 and written() == [("007", "Order 1"), ("8", "Order 2")]
    assert any(RECORDS[0]["message"] in each["messages"][1]["content"] for each in provider.requests)


@pytest.mark.parametrize(
    "text",
    [
        '{"id": 1, "message": "Order 1"}\n\n{"id": 2, "mess\n{"message": "Order 3"}\n{"id": "1", "message": "Again"}',
        '[{"id": 1,\n"message": "Order 1"},\n5,\n{"id": 3, "message": " "},\n{"id": 4, "messages": "Order 4"}]',
        'id,message\n1,Order 1\n2,late, and wet\n3,"a"b\n,Order 4',
    ],
)
def test_a_bad_record_is_named_by_its_line_and_skipped(backfill, text):
    Path("in").write_text(text)
    status, _, err = backfill()
    assert (status, re.findall(r"Line (\d) is skipped", err), len(written())) == (1, ["3", "4", "5"], 1)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        ("id,message\n1,你好".encode("gbk"), "UTF-8"),
        ("id,message\n1,hi".encode("utf-16"), "UTF-8"),
        (b"key,text\n1,hi", "header"),
        (b'id,message\n1,"open\n2,hi\n', "quote in line 2"),
        (b'[{"id": 1, "message": "a"},\n{"id": 2', "line 2"),
        (b'{"chats": []}', "no `id`"),
    ],
)
def test_a_file_that_cannot_be_used_costs_no_request(backfill, provider, data, cause):
    Path("in").write_bytes(data)
    status, _, err = backfill()
    assert (status, err.count("\n"), provider.requests, Path("out").exists()) == (2, 1, [], False) and cause in err


def test_a_fallback_is_never_written_and_the_next_run_tries_again(backfill, provider):
    expected = orders(5)
    provider.script(lambda body: "Sorry, I can't help with that." if "Order 3" in str(body) else echo(body))
    status, _, err = backfill()
    assert (status, len(written())) == (1, 4) and "1 refusal" in err
    provider.script(echo)
    assert (backfill()[0], written(), len(provider.requests)) == (0, expected, 1)


@pytest.mark.parametrize("kept", [3, 30, -1])
def test_a_torn_last_line_is_neither_lost_nor_doubled(backfill, kept):
    expected = orders(4)
    assert "All 4 chats will take about 72 tokens" in backfill("--limit", "2")[2]
    first, second = Path("out").read_bytes().splitlines(keepends=True)
    Path("out").write_bytes(first + second[:kept])
    assert (backfill()[0], written()) == (0, expected)


@pytest.mark.parametrize("text", ["my notes", '{"id": 1, "tags": [], "meta": {}}\n'])
def test_another_file_is_never_written_over(backfill, text):
    orders(1)
    Path("out").write_text(text)
    assert backfill()[0] == 2 and Path("out").read_text() == text


def test_other_tasks_take_their_options(backfill, provider):
    orders(1)
    provider.script("title='Order Number Zero' space='shop'")
    assert json.loads(backfill("--task", "route", "-s", "Shop", "--max-length", "12", "--json")[1])["written"] == 1
    row = json.loads(Path("out").read_text())
    assert (row["title"], row["spaceLabel"], row["meta"]["track"]) == ("Order Number", "Shop", "recovered")
    assert backfill("--task", "tip")[0] == 2


def test_a_wrong_key_stops_at_once(backfill, provider):
    orders(500)
    provider.script(Fail(401))
    status, _, err = backfill()
    assert status == 1 and "API key" in err and len(provider.requests) <= 2


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_the_same_command_goes_on_after_a_stop(provider, stop):
    expected = orders(60)
    provider.script(lambda body: Say(echo(body), pause=0.05))
    command, env = (
        [*COMMAND, "backfill", "in", "--out", "out", "--concurrency", "2"],
        environment(base_url=provider.url, model="m"),
    )
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        while len(provider.requests) < 8 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode and 0 < len(written()) < 60
    provider.script(echo)
    assert (subprocess.run(command, env=env).returncode, written()) == (0, expected)


def test_a_schema_s_results_are_not_taken_for_another_s(backfill, provider):
    orders(1)
    provider.script("a: 1")
    for name, status in (("a", 0), ("a", 0), ("b", 2)):
        Path("schema").write_text(json.dumps({"properties": {name: {"type": "integer"}}, "required": [name]}))
        assert backfill("--schema", "schema")[0] == status
    assert json.loads(Path("out").read_text())["value"] == {"a": 1}


@pytest.mark.parametrize(
    ("export", "options", "asked"),
    [
        ({0: "Where is Order 0?", 1: "Where is Order 7?"}, [], 1),
        ({5: "Where is Order 5?"}, [], 1),
        ({0: "Where is Order 0?", 1: "Where is Order 1?"}, ["--instructions", "Be brief."], 2),
    ],
)
def test_rows_of_another_export_or_other_options_are_refused_or_redone(backfill, provider, export, options, asked):
    before = orders(2)
    backfill()
    Path("in").write_text("".join(f'{{"id": {key}, "message": "{text}"}}\n' for key, text in export.items()))
    provider.script(echo)
    status, _, err = backfill(*options)
    assert (status, written(), provider.requests) == (2, before, []) and "--redo" in err
    assert (backfill(*options, "--redo")[0], len(provider.requests)) == (0, asked)
    assert written() == [(key, text[9:-1]) for key, text in export.items()]


def test_the_outputs_of_earlier_releases_resume(backfill, provider):
    expected = orders(3)
    rows = ({"id": key, "title": f"Order {key}", "emojis": [], "meta": meta} for key, meta in enumerate(RELEASED_METAS))
    Path("out").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    assert (backfill()[0], written(), len(provider.requests)) == (0, expected, 1)


@pytest.mark.parametrize("status", [403, 405])
def test_a_chat_that_a_firewall_blocks_is_one_failed_record(backfill, provider, status):
    expected = orders(6)
    blocked = Fail(status, "Blocked by the web application firewall.")
    provider.script(lambda body: blocked if "Order 3" in str(body) else echo(body))
    code, out, err = backfill("--json")
    assert (code, written(), json.loads(out)["failed_ids"]) == (1, [*expected[:3], *expected[4:]], [3])
    assert "1 request_rejected.\nTheir ids: 3." in err
