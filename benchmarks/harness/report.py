"""What a measure hands back."""

import asyncio
import contextlib
import importlib
import inspect
import logging
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Target:
    claim: str
    measured: str
    held: bool


def within(claim: str, ratio: float, limit: float) -> Target:
    return Target(f"{claim}: at most {limit:g}x", f"{ratio:.2f}x", 0 <= ratio <= limit)


@dataclass(frozen=True)
class Score:
    right: int
    wrong: int
    missed: int

    @property
    def cases(self) -> int:
        return self.right + self.wrong + self.missed


@dataclass(frozen=True)
class Report:
    tables: list[str]
    targets: list[Target]
    chart: dict[str, dict[str, Score]] = field(default_factory=dict)  # By panel, then by parser.

    def markdown(self) -> str:
        rows = [(target.claim, target.measured, "yes" if target.held else "**no**") for target in self.targets]
        return "\n\n".join([*self.tables, table(("target", "measured", "held"), rows)])


def table(header: Sequence[object], rows: Sequence[Sequence[object]]) -> str:
    """Markdown, padded so that it also reads well in a terminal."""
    head, *body = lines = [[str(cell) for cell in line] for line in (header, *rows)]
    first, *widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    rule = ["-" * first, *("-" * (width - 1) + ":" for width in widths)]
    padded = ([name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in (head, rule, *body))
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)


def run_part(name: str) -> Report:
    logging.disable()  # Some peers log each failed parse, and the terminal's cost is not theirs.
    measure = importlib.import_module(f"benchmarks.{name}").measure
    with tempfile.TemporaryDirectory() as empty, contextlib.chdir(empty):  # Away from any `.env`.
        return asyncio.run(measure()) if inspect.iscoroutinefunction(measure) else measure()
