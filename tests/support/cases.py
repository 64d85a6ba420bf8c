"""The reply cases in tests/replies, and how twintrack reads one."""

import json
from pathlib import Path

import twintrack
from tests.support.reading import read_reply

FOLDER = Path(__file__).parent.parent / "replies"
TEXT_TASKS = ("title", "title_space", "title_space_agent", "related_questions", "daily_tip", "tags", "summary")


def load(pattern="*.jsonl"):
    lines = (line for path in sorted(FOLDER.glob(pattern)) for line in path.read_text("utf-8").split("\n"))
    return [json.loads(line) for line in lines if line]


def same(got, expected):
    """JSON equality, except that true is not 1 and an absent key equals null."""
    if isinstance(got, dict) and isinstance(expected, dict):
        return all(same(got.get(key), expected.get(key)) for key in {*got, *expected})
    if isinstance(got, list) and isinstance(expected, list):
        return len(got) == len(expected) and all(map(same, got, expected))
    return got == expected and isinstance(got, bool) == isinstance(expected, bool)


def read(case):
    """The case's value in the shape of its `expect`, or None where twintrack reports a failure."""
    reply = {"reasoning": case.get("reasoning", ""), "finish_reason": case.get("finish_reason", "stop")}
    try:
        if case["task"] == "schema":
            return twintrack.parse(case["reply"], case["schema"], **reply).value
        if "tools" not in case:
            asked = {"chat": case.get("message") or case.get("category"), "language": case.get("language")}
            return read_reply(case["reply"], task=case["task"], spaces=case.get("spaces", ()), **asked, **reply).value
        move = twintrack.parse_action(case["reply"], case["tools"], **reply)
    except twintrack.ParseError:
        return None
    return {"final": move.text} if isinstance(move, twintrack.FinalAnswer) else {"name": move.name, "args": move.args}
