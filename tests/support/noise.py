"""Material for property tests and for the fuzzer: `python -m tests.support.noise SECONDS`."""

import json
import random
import sys
import time
import traceback
from contextlib import suppress

import twintrack
from tests.support import cases
from twintrack.tasks.by_name import read_reply

PIECES = [
    *"{}[]()\"'“”‘’:：,，=\\`*_#|<>/-.?!。？ \n\t\r\x00\ud83c\u200d\ufeff²",
    *[
        "```json\n",
        "```yaml\n",
        "```",
        "<think>",
        "</think>",
        "<|im_end|>",
        "<|begin_of_box|>",
        "<answer>",
        "analysisA",
    ],
    *['"name"', '"count"', '"tags"', "name", "count: 3", "title", "Title: ", "tip", "questions", "emojis", "extra"],
    *["true", "None", "null", "NaN", "1", "-0.5", "1e999", "1,000", "\\u", "\\ud83c", "\\n", "C:\\", "...", "//", "/*"],
    *["Action: ", "Action Input: ", "Final Answer: ", "\nObservation:", "save", "save(", "<tool_call>", "<arg_key>"],
    *[
        "🍞",
        "👩🏽‍💻",
        "🇻",
        ":rocket:",
        "U+FFFFF",
        "好的",
        "Sure! ",
        "Sorry, ",
        "1. ",
        "- ",
        "<name>",
        "</name>",
        "&#xD800;",
    ],
]
SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "count": {"type": "integer"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "extra": {},
    },
    "required": ["name", "count"],
}
_TOOLS = [{"name": "save", "parameters": SCHEMA}]
_SPACES = [{"label": "Travel", "agents": ["Guide"]}, "学习"]


def read_every_way(text, finish_reason, schema=SCHEMA, tools=_TOOLS):
    """Each value that some entry point finds. Anything but a ParseError escapes."""
    yield twintrack.safe_json_parse(text, partial=True)
    yield twintrack.match_label(text, _SPACES)
    for task in (None, "title_space_agent", "related_questions", "daily_tip"):
        with suppress(twintrack.ParseError):
            yield read_reply(text, task=task, schema=schema, spaces=_SPACES, finish_reason=finish_reason).value
    with suppress(twintrack.ParseError):
        move = twintrack.parse_action(text, tools, finish_reason=finish_reason)
        yield move.text if isinstance(move, twintrack.FinalAnswer) else move.args


def _mutated(text, others):
    for _ in range(random.randint(1, 5)):
        start = random.randint(0, len(text))
        end = min(len(text), start + random.choice([0, 0, 1, 1, 3, 20, 10_000]))
        other = random.choice(others)["reply"]
        inserted = random.choice(
            ["", random.choice(PIECES), text[start:end] * 3, other[random.randint(0, len(other)) :]]
        )
        text = text[:start] + inserted + text[end:]
    return text


def fuzz(seconds):
    seeds, found, runs, end = cases.load(), set(), 0, time.monotonic() + seconds
    while time.monotonic() < end:
        case, runs = random.choice(seeds), runs + 1
        text, finish_reason = _mutated(case["reply"], seeds), random.choice(["stop", "length"])
        try:
            values = list(read_every_way(text, finish_reason, case.get("schema", SCHEMA), case.get("tools", _TOOLS)))
            json.dumps(values, ensure_ascii=False, allow_nan=False).encode()
        except Exception as error:  # noqa: BLE001 - Finding these is the point.
            place = traceback.extract_tb(error.__traceback__)[-1]
            if (place.filename, place.lineno) not in found:
                found.add((place.filename, place.lineno))
                print(f"{error!r:.200} at {place.filename}:{place.lineno} ({case['id']})\n  {text!r}", flush=True)
    print(f"{runs} texts, {len(found)} faults")
    return len(found)


if __name__ == "__main__":
    sys.exit(fuzz(float(sys.argv[1])))
