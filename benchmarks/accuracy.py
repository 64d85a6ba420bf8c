"""Right, wrong and missed values on the reply cases."""

from collections import Counter
from dataclasses import replace

from benchmarks.harness.cases import Case, chat_cases, is_value, schema_cases
from benchmarks.harness.parsers import PEERS, prepared
from benchmarks.harness.report import Report, Score, Target, table
from tests.support.cases import read, same


def measure() -> Report:
    return replace(scored({"chat tasks": chat_cases(), "schemas": schema_cases()}), chart={})


def scored(groups: dict[str, list[Case]]) -> Report:
    tables, targets, chart = [], [], {}
    for group, cases in groups.items():
        outcomes = {parser: Counter(_outcome(parser, case) for case in cases) for parser in ("twintrack", *PEERS)}
        scores = {parser: _score(counts) for parser, counts in outcomes.items()}
        rows = [_row(parser, score, outcomes[parser]["invented"]) for parser, score in scores.items()]
        tables.append(table((f"{group}, {len(cases)} cases", "right", "wrong", "of which invented", "missed"), rows))
        targets += _targets(group, scores["twintrack"])
        chart[f"{group.capitalize()} ({len(cases)} cases, seen in development)"] = scores
    return Report(tables, targets, chart)


def _outcome(parser: str, case: Case) -> str:
    expected = case["expect"]
    got = read(case) if parser == "twintrack" else prepared(parser, case["schema"])(case["reply"])
    if expected is None:
        return "right" if got is None else "invented"
    if got is None:
        return "missed"
    is_right = same(got, expected) if parser == "twintrack" else is_value(got, expected, case["schema"])
    return "right" if is_right else "wrong"


def _score(counts: Counter[str]) -> Score:
    return Score(counts["right"], counts["wrong"] + counts["invented"], counts["missed"])


def _row(parser: str, score: Score, invented: int) -> tuple[object, ...]:
    return parser, f"{score.right} ({score.right / score.cases:.1%})", score.wrong, invented, score.missed


def _targets(group: str, score: Score) -> list[Target]:
    share = score.right / score.cases
    return [
        Target(f"{group}: at least 99% right", f"{share:.1%}", share >= 0.99),
        Target(f"{group}: none wrong", str(score.wrong), score.wrong == 0),
    ]
