import json
import sys
from pathlib import Path

import pytest

HAND_OFF, NOTE = "tests.support.house:hand_off", '{"note": "The parcel never came."}'


def test_run_takes_any_task_with_its_own_options(run, provider, monkeypatch):
    provider.script(NOTE)
    assert run("run", HAND_OFF, "Where is my parcel?", "--max-words", "9")[:2] == (
        0,
        "Note: The parcel never came.\nIs urgent: False\n",
    )
    assert "at most 9 words" in str(provider.requests[0])
    assert "--max-words" in run("run", HAND_OFF, "--help")[1]
    assert run("run", "hand-off", "Hi")[0] == 2
    monkeypatch.setenv("TWINTRACK_TASKS", HAND_OFF)
    assert json.loads(run("run", "hand-off", "--json", stdin=b"My parcel?")[1])["note"] == "The parcel never came."
    provider.script("The user waits for a parcel.")
    assert run("run", "summary", "Where is my parcel?")[1] == "The user waits for a parcel.\n"


def test_options_of_every_type(run, provider):
    provider.script('["Buy it"]')
    options = ["--tone", "warm", "--limit", "4", "--until", "2030-01-02", "--no-short", "--prices", '{"a": 1}']
    assert run("run", "tests.support.house:slogans", "Tea", *options)[:2] == (0, "Buy it\n")
    assert "Tea warm 4 datetime.date(2030, 1, 2) False {'a': 1}" in provider.requests[0]["messages"][-1]["content"]
    code, _, said = run("run", "tests.support.house:slogans", "Tea", "--tone", "loud")
    assert code == 2 and "tone" in said


def test_a_task_s_module_may_be_a_file_in_the_current_folder(run, provider, monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    Path("my_house.py").write_text("from tests.support.house import hand_off")
    assert json.loads(run("parse", NOTE, "--task", "my_house:hand_off")[1])["note"] == "The parcel never came."


@pytest.fixture
def chats():
    Path("in.jsonl").write_text('{"id": 1, "message": "Where is my parcel?"}')
    return lambda: [json.loads(line) for line in Path("out.jsonl").read_text("utf-8").splitlines()]


def test_a_back_fill_of_one_s_own_task_resumes_and_knows_its_options(run, provider, chats):
    provider.script(NOTE)
    command = ("backfill", "--max-words", "9", "in.jsonl", "--out", "out.jsonl", "--task", HAND_OFF)
    assert run(*command)[0] == run(*command)[0] == 0 and len(provider.requests) == 1
    assert chats()[0]["note"] == "The parcel never came."
    assert "other options" in run("backfill", *command[3:])[2]
    assert "no result of this task" in run("backfill", *command[3:6], "--redo")[2]


def test_a_field_or_an_option_that_back_fill_has_too_is_not_lost(run, provider, chats):
    provider.script('{"id": "T-7"}')
    run("backfill", "in.jsonl", "--out", "out.jsonl", "--task=tests.support.house:ticket", "--task-limit", "4")
    assert (chats()[0]["id"], chats()[0]["value"]) == (1, {"id": "T-7"}) and "at most 4" in str(provider.requests)


def test_a_description_with_a_failed_field_is_not_written(run, provider, chats):
    provider.script('{"title": "Lost Parcel", "tags": ["parcel"]}', "Sorry, I can't help with that.")
    assert run("backfill", "in.jsonl", "--out", "out.jsonl", "--task", "describe_chat")[0] == 1 and chats() == []


def test_extract_as_a_command_and_a_back_fill(run, provider, chats):
    provider.script('{"thing": "parcel"}')
    Path("schema.json").write_text('{"type": "object", "properties": {"thing": {"type": "string"}}}')
    assert run("extract", "--schema", "schema.json", stdin=b"My parcel")[:2] == (0, "parcel\n")
    assert run("backfill", "in.jsonl", "--out", "out.jsonl", "--task", "extract", "--schema", "schema.json")[0] == 0
    assert (chats()[0]["value"], chats()[0]["evidence"]) == ({"thing": "parcel"}, {"$.thing": {"start": 12, "end": 18}})
