import asyncio
import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from twintrack.cli import app
from twintrack.generation.report import Report
from twintrack.result import Usage
from twintrack.store.call_log import CallLog
from twintrack.store.database import Database

URL = "sqlite:///calls.db"
GOOD = Report(
    task="title",
    model="small",
    track="structured",
    reason=None,
    repairs=(),
    attempts=1,
    usage=Usage(10, 2),
    ms=80,
    message="Hi",
    reply="\x1b[2JNo.",
)


@pytest.fixture(autouse=True)
def scratch_database(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TWINTRACK_DATABASE_URL", URL)


@pytest.fixture
def logged():
    async def write():
        async with Database(URL) as database, CallLog(database, keep_text=True) as log:
            for report in (GOOD, GOOD, GOOD, replace(GOOD, track="fallback", reason="no_answer")):
                log.record(report)

    asyncio.run(write())


def calls(*arguments):
    result = CliRunner().invoke(app, ["calls", *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def test_rates_and_failures_are_printed(logged):
    lines = calls().stdout.splitlines()
    assert lines[1].split() == ["small", "title", "4", "75.0%", "0.0%", "25.0%", "0.0%", "80"]
    assert lines[-3].endswith("small  title  fallback: no_answer")
    assert lines[-1] == r"  reply: '\x1b[2JNo.'"


def test_json_holds_the_same(logged):
    summary = json.loads(calls("--json", "--hours", "1").stdout)
    assert (summary["rates"][0]["rates"]["fallback"], summary["failures"][0]["reason"]) == (0.25, "no_answer")
    assert json.loads(calls("--json", "--failures", "0").stdout)["failures"] == []


def test_an_empty_log_says_so():
    result = calls()
    assert (result.stdout, "No calls" in result.stderr) == ("", True)
    assert json.loads(calls("--json").stdout) == {"rates": [], "failures": [], "owners": []}
