"""The figures in docs/benchmarks.md, each between a pair of marker comments."""

import platform
import re
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmarks.harness.report import Report

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs" / "benchmarks.md"
CHART = ROOT / "docs" / "images" / "benchmark.svg"

_OURS = ("twintrack", "agno", "openai", "pydantic", "fastapi", "uvicorn")
_PEERS = ("json-repair", "baml-py", "langchain-core", "instructor", "pydantic-ai-slim")


def setup() -> str:
    memory = psutil.virtual_memory().total / 2**30
    return (
        f"- Hardware: {_processor()}, {psutil.cpu_count()} logical cores, {memory:.0f} GB; {platform.system()}.\n"
        f"- Python {platform.python_version()}; {', '.join(f'{name} {version(name)}' for name in _OURS + _PEERS)}."
    )


def _processor() -> str:
    described = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", described.read_text()) if described.exists() else None
    return named[1] if named else platform.machine()


def write(name: str, report: Report) -> None:
    text = _with_block(PAGE.read_text("utf-8"), name, report.markdown())
    PAGE.write_text(_with_block(text, "setup", setup()), "utf-8")
    if report.chart:
        from benchmarks.harness.chart import draw  # Matplotlib is slow to import.

        draw(report.chart, CHART)


def _with_block(text: str, name: str, block: str) -> str:
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    return f"{text[: text.index(start)]}{start}\n{block}\n{text[text.index(end) :]}"
