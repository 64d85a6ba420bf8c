"""Right, wrong and missed values on real models' replies that other people collected."""

import json

from benchmarks.accuracy import scored
from benchmarks.harness import outside
from benchmarks.harness.report import Report


def measure() -> Report:
    lines = outside.file("zeroeval.jsonl").read_text("utf-8").split("\n")
    return scored({"real replies": [json.loads(line) for line in lines if line.strip()]})
