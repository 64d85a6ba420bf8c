"""The worst CPU time on 1 MB of text, and whether time and memory grow in step with the text."""

import contextlib
import math
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import psutil

import twintrack
from benchmarks.harness.report import Report, Target, table, within

SMALL, LARGE = 250_000, 1_000_000
MOST_SECONDS = 2.5
MOST_GROWTH = 8  # Four times the text costs 4x if the work is linear, and 16x if it is quadratic.
SECONDS_TO_GIVE_UP = 60


class Cost(NamedTuple):
    seconds: float
    megabytes: float


# A smaller cost is mostly noise, so growth is reckoned from at least this.
_NOISE = Cost(seconds=0.02, megabytes=4)

_ITEM = {"type": "object", "properties": {"id": {"type": "integer"}, "name": {"type": "string"}}, "required": ["id"]}
_FIELDS = {"title": {"type": "string"}, "items": {"type": "array", "items": _ITEM}}
_SCHEMA = {"type": "object", "properties": _FIELDS, "required": ["title"]}
_TOOLS = [{"name": "save", "parameters": _SCHEMA}]

READERS: dict[str, Callable[[str], object]] = {
    "parse": lambda text: twintrack.parse(text, _SCHEMA),
    "safe_json_parse": twintrack.safe_json_parse,
    "parse_action": lambda text: twintrack.parse_action(text, _TOOLS),
}

# A start, a piece that is repeated to fill the size, and an end. Each @ becomes the piece's number.
TEXTS = {
    "valid records": ('{"title": "a", "items": [', '{"id": @, "name": "n"}, ', '{"id": 0}]}'),
    "valid string": ('{"title": "', "word \\n", '"}'),
    "valid keys": ("{", '"key@": 1, ', '"title": "a"}'),
    "valid action": ('{"action": "save", "action_input": {"title": "a", "items": [', '{"id": @}, ', '{"id": 0}]}}'),
    "Python literals": ("{'title': 'a', 'items': [", "{'id': @, 'name': 'n'}, ", "]}"),
    "unquoted keys": ("{title: a, items: [", "{id: @, name: n}, ", "]}"),
    "missing commas": ('{"title": "a" "items": [', '{"id": @ "name": "n"} ', "]}"),
    "values to convert": ('{"title": "a", "items": [', '{"ID": "@", "Name": 1}, ', '{"id": 0}]}'),
    "broken action": ("Action: save\nAction Input: {title: 'a', items: [", "{id: @}, ", "]}"),
    "cut-off numbers": ('{"title": "a", "items": [', "1,", ""),
    "inner quotes": ('{"title": "', 'say "hi" ', '"}'),
    "comments": ('{"title": "a", ', "/* c */ // d\n", "}"),
    "YAML": ("title: a\nitems:\n", "  - id: @\n    name: n\n", ""),
    "labelled lines": ("", "key@: value\n", ""),
    "prose": ("", "The loaf (see [@]) didn't rise. ", ""),
    "Chinese prose": ("", "面包没有发起来，标题：“酸面包”。", ""),
    "repeated object": ("", '{"title": "a"}\n', ""),
    "repeated `{}`": ("", "{}", ""),
    "repeated `{`": ("", "{", ""),
    "repeated `]`": ("", "]", ""),
    "repeated quote": ("{", '"', ""),
    "repeated backslash": ('{"title": "', "\\", ""),
    "repeated space": ('{"title":', " ", ""),
    "blank lines after a bare value": ('{"title": a b', " \r\n", "c, d"),
    "repeated fence": ("", "```json\n", ""),
    "repeated `<think>`": ("", "<think>", ""),
    "repeated tag": ("", "<title>a</title>", ""),
    "repeated call": ("", "save(title=", ""),
    "repeated `Action:`": ("", "Action: save\n", ""),
}


def measure() -> Report:
    _warm_up()
    rows, slowest, time_growth, memory_growth = [], [], [], []
    for reader in READERS:
        small, large = ({kind: _cost_alone(reader, kind, size) for kind in TEXTS} for size in (SMALL, LARGE))
        seconds, slow_kind = max((cost.seconds, kind) for kind, cost in large.items())
        megabytes, big_kind = max((cost.megabytes, kind) for kind, cost in large.items())
        rows.append((f"`{reader}`", f"{seconds:.2f} ({slow_kind})", f"{megabytes:.0f} ({big_kind})"))
        slowest.append(seconds)
        for kind in TEXTS:
            where = f"`{reader}`, {kind}"
            time_growth.append((large[kind].seconds / max(small[kind].seconds, _NOISE.seconds), where))
            memory_growth.append((large[kind].megabytes / max(small[kind].megabytes, _NOISE.megabytes), where))
    targets = [
        Target(f"CPU for 1 MB: at most {MOST_SECONDS} s", f"{max(slowest):.2f} s", max(slowest) <= MOST_SECONDS),
        _linear("time", *max(time_growth)),
        _linear("peak memory", *max(memory_growth)),
    ]
    return Report([table((f"{len(TEXTS)} kinds of 1 MB", "worst CPU, s", "worst peak memory, MB"), rows)], targets)


def _linear(what: str, growth: float, where: str) -> Target:
    return within(f"worst growth of {what} from 250 KB ({where})", growth, MOST_GROWTH)


def text_of(kind: str, size: int) -> str:
    """`size` bytes, to within one piece."""
    start, piece, end = TEXTS[kind]
    if "@" not in piece:
        return start + piece * (size // len(piece.encode())) + end
    numbers = range(100_000, 100_000 + size // len(piece.replace("@", "100000").encode()))
    return start + "".join(piece.replace("@", str(number)) for number in numbers) + end


def _warm_up() -> None:
    """Lazy imports and compiled patterns are then inherited by every child."""
    for reader in READERS:
        for kind in TEXTS:
            _cost(reader, kind, 200)


def _cost_alone(reader: str, kind: str, size: int) -> Cost:
    """A process's peak memory never falls, so each reading gets a process of its own."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            return pool.apply_async(_cost, (reader, kind, size)).get(SECONDS_TO_GIVE_UP)
        except multiprocessing.TimeoutError:
            return Cost(math.inf, math.inf)


def _cost(reader: str, kind: str, size: int) -> Cost:
    text = text_of(kind, size)
    resident, started = psutil.Process().memory_info().rss, time.process_time()
    with contextlib.suppress(twintrack.ParseError):
        READERS[reader](text)
    seconds = time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, max(peak - resident, 0) / 1e6)
