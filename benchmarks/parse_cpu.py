"""CPU for a parse, over the schema cases."""

import gc
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import twintrack
from benchmarks.harness.cases import Case, is_clean, schema_cases
from benchmarks.harness.parsers import BAML, JSON_REPAIR_WITH_SCHEMA, PEERS, Parser, prepared, refusing
from benchmarks.harness.report import Report, table, within
from benchmarks.harness.schemas import model_of

ROUNDS = 9
SECONDS_A_ROUND = 0.05
WITH_MODELS, WITH_DICTS, PYDANTIC = "twintrack, Pydantic model", "twintrack, JSON Schema", "`model_validate_json`"


def measure() -> Report:
    cases = schema_cases()
    groups = {"clean": [*filter(is_clean, cases)], "broken": [case for case in cases if not is_clean(case)]}
    costs = {group: _microseconds(members) for group, members in groups.items()}
    header = ("µs a parse", *(f"{group}, {len(members)} cases" for group, members in groups.items()))
    rows = [(name, *(f"{cost[name]:,.1f}" for cost in costs.values())) for name in costs["clean"]]
    targets = []
    for ours in (WITH_MODELS, WITH_DICTS):
        targets.append(within(f"{ours}, clean, against Pydantic", costs["clean"][ours] / costs["clean"][PYDANTIC], 10))
        targets += [
            within(f"{ours}, {group}, against {peer}", cost[ours] / cost[peer], 1)
            for group, cost in costs.items()
            for peer in (BAML, JSON_REPAIR_WITH_SCHEMA)
        ]
    return Report([table(header, rows)], targets)


def _microseconds(cases: list[Case]) -> dict[str, float]:
    """The parsers take turns, so that a slow spell of the machine falls on all. The best round counts."""
    makers: dict[str, Callable[[Case], Parser]] = {
        WITH_MODELS: lambda case: _twintrack(case, model_of(case["schema"])),
        WITH_DICTS: lambda case: _twintrack(case, case["schema"]),
        **{peer: partial(_peer, peer) for peer in PEERS},
        PYDANTIC: lambda case: refusing(model_of(case["schema"]).model_validate_json),
    }
    work = {name: [(make(case), case["reply"]) for case in cases] for name, make in makers.items()}
    gc.freeze()  # The peers' modules are not there to be walked at a parser's expense.
    rounds = [{name: _seconds_each(parses) for name, parses in work.items()} for _ in range(ROUNDS)]
    return {name: min(each[name] for each in rounds) * 1e6 for name in work}


def _twintrack(case: Case, schema: Any) -> Parser:
    reasoning, finish_reason = case.get("reasoning", ""), case.get("finish_reason", "stop")
    return refusing(
        lambda text: twintrack.parse(text, schema, reasoning=reasoning, finish_reason=finish_reason).value,
        twintrack.ParseError,
    )


def _peer(peer: str, case: Case) -> Parser:
    return prepared(peer, case["schema"])


def _seconds_each(parses: list[tuple[Parser, str]]) -> float:
    started, passes = time.process_time(), 0
    while (spent := time.process_time() - started) < SECONDS_A_ROUND:
        for parse, reply in parses:
            parse(reply)
        passes += 1
    return spent / passes / len(parses)
