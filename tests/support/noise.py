"""Material for property tests and for the fuzzer: `python -m tests.support.noise SECONDS`."""

import faulthandler
import json
import random
import resource
import sys
import time
import traceback
from contextlib import suppress

import twintrack
from tests.support import cases
from tests.support.reading import read_reply
from twintrack.chat.strict_mode import json_schema_format
from twintrack.parsing.fitting.keywords import unknown_keywords
from twintrack.parsing.fitting.schemas import compiled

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
    for task in (None, "title_space_agent", "related_questions", "daily_tip", "tags"):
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


_LEAVES = [True, False, None, 0, -1, 1.5, 10**30, "", "a", "int", "#", "(", [], {}, [[]], ["a", "a"], [1, "a", None]]
_REFERENCES = ["#", "#/$defs/a", "#/$defs/b", "#/properties/name", "#/anyOf/0", "#/anyOf/x", "#/enum/0", "#a", "urn:x"]
_TYPES = ["string", "integer", "number", "boolean", "null", "array", "object"]
_PATTERNS = ["^a+$", "(a*)*b", "^(?=.*a).{1,9}$", r"^[\p{L} ]{1,20}$", r"(\w+)\1", "^(a|aa)+(?!b)$"]
_NAMES = ["name", "count", "tags", "value", "type", "$ref", "Name", ""]


def any_schema(depth=3):
    """Mostly a schema, and now and then not quite."""
    if depth == 0 or random.random() < 0.1:
        return random.choice([True, {}, {"type": random.choice(_TYPES)}, {"$ref": random.choice(_REFERENCES[:4])}])

    def one():
        return any_schema(depth - 1)

    def named(names):
        return lambda: {name: one() for name in random.sample(names, random.randint(1, min(3, len(names))))}

    makers = {
        **dict.fromkeys(
            ("anyOf", "oneOf", "allOf", "prefixItems"), lambda: [one() for _ in range(random.randint(1, 4))]
        ),
        **dict.fromkeys(("items", "not", "if", "then", "else", "contains", "additionalProperties"), one),
        **dict.fromkeys(("unevaluatedProperties", "unevaluatedItems", "propertyNames"), one),
        **dict.fromkeys(("properties", "dependentSchemas"), named(_NAMES)),
        **dict.fromkeys(("minimum", "maxLength", "minItems", "multipleOf"), lambda: random.choice([1, 2, 10**9])),
        **dict.fromkeys(
            ("const", "default", "title", "uniqueItems", "$id", "x-other-names"), lambda: random.choice(_LEAVES)
        ),
        "patternProperties": named(_PATTERNS),
        "$ref": lambda: random.choice(_REFERENCES),
        "$schema": lambda: f"http://json-schema.org/draft-0{random.choice('47')}/schema#",
        "type": lambda: random.choice([random.choice(_TYPES), random.sample(_TYPES, 2)]),
        "enum": lambda: random.sample(_LEAVES, 3),
        "required": lambda: random.sample(_NAMES, 2),
        "pattern": lambda: random.choice(_PATTERNS),
        "format": lambda: random.choice(["date", "date-time", "regex", "email"]),
    }
    keywords = random.sample([*makers, *["properties", "type", "anyOf", "items"] * 3], random.randint(1, 3))
    schema = {key: random.choice(_LEAVES) if random.random() < 0.02 else makers[key]() for key in keywords}
    return schema | {"$defs": {"a": one(), "b": one()}} if depth == 3 else schema


def any_value(depth=4):
    if depth <= 0 or random.random() < 0.1:
        return random.choice([*_LEAVES, "2026/03/04", "1,5", "a" * 40, "a, b"])
    inner = [any_value(depth - 1) for _ in range(random.randint(1, 3 if depth < 4 else 1))]
    return inner if random.random() < 0.4 else dict(zip(random.sample(_NAMES, len(inner)), inner, strict=True))


def read_under(schema, text, finish_reason):
    """What a request with a stranger's schema runs. Anything but a ParseError or an InputError escapes."""
    with suppress(twintrack.ParseError, twintrack.InputError):
        unknown_keywords(schema if isinstance(schema, dict) else {})
        json_schema_format(compiled(schema))
        yield twintrack.parse(text, schema, finish_reason=finish_reason).value


def fuzz(seconds):
    """Replies and schemas in turn, within 2 GB. A reading that takes a second is a fault too."""
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    seeds, found, runs, end = cases.load(), set(), 0, time.monotonic() + seconds
    while time.monotonic() < end:
        case, runs, finish_reason = random.choice(seeds), runs + 1, random.choice(["stop", "length"])
        if runs % 10:
            schema, text = any_schema(), json.dumps(any_value(random.choice([0, 1, 2, 4, 40])))
            readings = read_under(schema, text := random.choice([text, text, _mutated(text, seeds)]), finish_reason)
        else:
            schema, text = case.get("schema", SCHEMA), _mutated(case["reply"], seeds)
            readings = read_every_way(text, finish_reason, schema, case.get("tools", _TOOLS))
        faulthandler.dump_traceback_later(60, exit=True)
        try:
            started = time.process_time()
            json.dumps(list(readings), ensure_ascii=False, allow_nan=False).encode()
            assert runs < 20 or time.process_time() - started < 1, "slow"
        except Exception as error:  # noqa: BLE001 - Finding these is the point.
            place = traceback.extract_tb(error.__traceback__)[-1]
            if (place.filename, place.lineno) not in found:
                found.add((place.filename, place.lineno))
                print(
                    f"{error!r:.200} at {place.filename}:{place.lineno}\n  {text!r}\n  {json.dumps(schema)}", flush=True
                )
    print(f"{runs} readings, {len(found)} faults")
    return len(found)


if __name__ == "__main__":
    sys.exit(fuzz(float(sys.argv[1])))
