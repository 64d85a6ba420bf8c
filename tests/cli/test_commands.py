import json
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.provider import Fail
from tests.support.service import COMMAND, free_port
from twintrack.cli.samples import MESSAGES


def test_text_comes_from_an_argument_a_file_or_standard_input(run, provider):
    Path("m.txt").write_bytes("\ufeffLisbon\r\n里斯本".encode())
    outcomes = [
        run("title", "Lisbon\n里斯本"),
        run("title", "-f", "m.txt"),
        run("title", stdin="Lisbon\n里斯本".encode()),
    ]
    assert outcomes == [(0, "🚋 Lisbon Trip\n", "")] * 3
    assert provider.requests[0] == provider.requests[1] == provider.requests[2]


def test_route_with_given_and_with_stored_spaces(run):
    assert (
        run("route", "Lisbon?", "-s", "Work", "-s", "Travel: trips")[1]
        == "🚋 Lisbon Trip\nSpace: Travel\nAgent: (none)\n"
    )
    Path("s.json").write_text(json.dumps([{"label": "Travel", "agents": ["Planner"]}]))
    run("spaces", "import", "s.json")
    reply = json.loads(run("route", "Lisbon?", "--json")[1])
    assert (reply["agentName"], reply["meta"]["track"]) == ("Planner", "recovered") and reply["spaceId"]


def test_questions_and_tip(run, provider):
    provider.script("1. Why?\n2. How?\n3. When?", "Tip: Pack light.")
    assert run("questions", "Lisbon", "--count", "2")[1] == "Why?\nHow?\n"
    assert run("tip", "--category", "travel")[1] == "Pack light.\n"


def test_tags_starters_and_house_style(run, provider):
    provider.script("#travel #food", "1. Where to?\n2. When?", "Lisbon in Four Days")
    assert run("tags", "Lisbon", "--choice", "Travel")[1] == "Travel\n"
    assert run("starters", "Travel: trips", "--count", "1")[1] == "Where to?\n"
    assert run("title", "Lisbon", "--max-length", "10", "--instructions", "Be dry.")[1] == "Lisbon\n"
    assert "Be dry." in provider.requests[2]["messages"][0]["content"]


def test_a_fallback_is_said_on_standard_error(run, provider):
    provider.script(Fail(503, "\x1b[2J"))
    status, out, err = run("title", "Lisbon")
    assert (status, out) == (0, "Lisbon\n") and "fell back" in err and "\x1b" not in err
    assert run("title", "Lisbon", "--no-fallback")[:2] == (1, "")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["title", ""], "empty"),
        (["title", "-f", "absent.txt"], "absent.txt"),
        (["route", "Lisbon?"], "no spaces"),
        (["parse", "x", "--task", "poem"], "daily_tip"),
        (["serve", "--host", "0.0.0.0"], "TWINTRACK_TOKENS"),
        (["agent", "How many?", "--database", "sqlite:///absent.db"], "absent.db"),
    ],
)
def test_wrong_input_is_one_line_and_status_2(run, arguments, named):
    status, out, err = run(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1) and named in err
    if arguments[0] != "serve":
        assert named in json.loads(run(*arguments, "--json")[1])["error"]


def test_a_wrong_option_is_an_object_too_and_a_misspelled_keyword_a_warning(run):
    status, out, _ = run("spaces", "list", "--json", "--nonsense")
    assert (status, json.loads(out)["code"]) == (2, "bad_input")
    Path("schema.json").write_text('{"requried": ["n"]}')
    assert "did you mean required?" in run("parse", "{}", "--schema", "schema.json")[2]


def test_parse_explains_what_it_mended_and_why_it_refused(run):
    Path("schema.json").write_text('{"properties": {"n": {"type": "integer"}}, "required": ["n"]}')
    status, out, err = run("parse", "{'N': '3'}", "--schema", "schema.json")
    assert (status, json.loads(out)) == (0, {"n": 3}) and "$.n: converted a value to its type" in err
    status, out, err = run("parse", '{"n": 2.6}', "--schema", "schema.json")
    assert (status, out) == (1, "") and "$.n must be of the type integer" in err


def test_agent_prints_its_trace_once(run, provider):
    with closing(sqlite3.connect("shop.db")) as database:
        database.execute("CREATE TABLE orders (id)")
    provider.script("Action: sql_db_query\nAction Input: SELECT COUNT(*) FROM orders", "Final Answer: None yet.")
    status, out, _ = run("agent", "How many?", "--database", "sqlite:///shop.db")
    labels = [line.partition(":")[0] for line in out.splitlines()]
    assert labels == ["Question", "Thought", "Action", "Action Input", "Observation", "Thought", "Final Answer"]
    assert status == 0 and "Observation: [[0]]" in out


def test_check_compares_models_and_shows_no_key(run, provider, monkeypatch):
    monkeypatch.setenv("TWINTRACK_API_KEY", "sk-secret")
    answer = {"title": "Banana", "space_label": "Travel", "agent_name": None, "questions": ["Why?"], "tip": "Rest."}
    answer |= {"item": "a", "quantity": 1}

    def apt(body):
        known = (
            {"title": about.split()[0], "space_label": label} for text, label, about in MESSAGES if text in str(body)
        )
        return json.dumps(answer | next(known, {}))

    provider.script(
        Fail(404, "No such model"), lambda body: Fail(400, "json_schema") if "json_schema" in str(body) else apt(body)
    )
    status, out, err = run("check", "absent", "present", "--json")
    absent, present = json.loads(out)["models"]
    assert (status, absent["ok"], present["ok"], present["schema_mode"]) == (1, False, True, "json_object")
    assert (present["right_spaces"], present["routed"], present["tracks"]["failed"]) == (4, 4, 0)
    assert "absent does not know that model" in err
    provider.script(json.dumps(answer))
    status, table, why = run("check")
    assert status == 1 and "Banana → Travel ✗" in table and "0 of 6 titles" in why and "1 of 4 messages" in why
    assert "sk-secret" not in out + err + table


def test_check_compares_models_on_the_user_s_chats(run, provider):
    def reply(body):
        is_first = len(body["messages"]) == 2
        title = "Making Braised Pork" if body["model"] == "b" and is_first else "红烧肉做法"
        return json.dumps({"title": title, "space": "Food" if body["model"] == "a" else None})

    provider.script(reply)
    Path("chats.csv").write_text("ID;Message;Space\n1;红烧肉怎么做？;Food\n2;红烧肉要炖多久？;\n3;;\n", "utf-8")
    status, out, err = run("check", "a", "b", "--chats", "chats.csv", "--json")
    names = ("right_spaces", "routed", "second_requests", "wrong_languages", "tokens")
    assert [[model[name] for name in names] for model in json.loads(out)["models"]] == [
        [1, 1, 0, 0, 36],
        [0, 1, 2, 2, 72],
    ]
    assert status == 0 and "Line 4" in err
    assert re.search("红烧肉做法 → Food +红烧肉做法 → .none. ✗", run("check", "a", "b", "--chats", "chats.csv")[1])


def test_check_explains_a_server_that_is_not_there(run, monkeypatch):
    monkeypatch.setenv("TWINTRACK_BASE_URL", url := f"http://127.0.0.1:{free_port()}/v1")
    status, _, err = run("check")
    assert status == 1 and f"{url} could not be reached" in err


@pytest.mark.parametrize("arguments", [["--help"], ["parse", "Title: A", "--task", "title"]])
def test_help_and_parse_load_no_heavy_library(arguments):
    command = [COMMAND[0], "-X", "importtime", *COMMAND[1:], *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "typer" in imports and not any(
        f" {name}\n" in imports for name in ("agno", "openai", "fastapi", "sqlalchemy")
    )
