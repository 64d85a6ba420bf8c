"""The judge on the cases that its weights were not fitted to, and how often it costs a second request."""

from collections import Counter
from unittest.mock import patch

from benchmarks.harness.cases import Case
from benchmarks.harness.report import Report, Target, table
from tests.support import cases
from twintrack.parsing.recover import recover


def measure() -> Report:
    groups = {
        "unseen good values that look suspicious": cases.load("unseen/good-values.jsonl"),
        "unseen hard non-answers": cases.load("unseen/non-answers.jsonl"),
        "ordinary replies, seen": cases.load("tasks.jsonl"),
    }
    good, bad, ordinary = shares = [_shares(group) for group in groups.values()]
    columns = ("right", "wrong", "missed", "asked again")
    rows = [
        (f"{name} ({len(group)})", *(f"{share[column]:.1%}" for column in columns))
        for (name, group), share in zip(groups.items(), shares, strict=True)
    ]
    targets = [
        Target("good values: at least 96% right", f"{good['right']:.1%}", good["right"] >= 0.96),
        Target("good values: at most 2% wrong", f"{good['wrong']:.1%}", good["wrong"] <= 0.02),
        Target("good values: at most 8% asked again", f"{good['asked again']:.1%}", good["asked again"] <= 0.08),
        Target("non-answers: at least 90% refused", f"{bad['right']:.1%}", bad["right"] >= 0.9),
        Target("ordinary: at most 5% asked again", f"{ordinary['asked again']:.1%}", ordinary["asked again"] <= 0.05),
    ]
    return Report([table(("cases", *columns), rows)], targets)


def _shares(group: list[Case]) -> dict[str, float]:
    counts = Counter(outcome for case in group for outcome in _outcomes(case))
    return {name: counts[name] / len(group) for name in ("right", "wrong", "missed", "asked again")}


def _outcomes(case: Case) -> list[str]:
    """As `parse` reads it. A value that the judge is unsure of counts as given, though a call would ask again."""
    readings = []

    def watched(*arguments: object) -> object:
        readings.append(recover(*arguments))
        return readings[-1]

    with patch("twintrack.serving.replies.recover", watched):
        got = cases.read(case)
    outcome = "right" if cases.same(got, case["expect"]) else "missed" if got is None else "wrong"
    return [outcome, *("asked again" for reading in readings if reading.doubts)]
