"""How long the command takes to start, beside a script that defines one Pydantic model."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.harness.report import Report, table, within

ROUNDS = 11
BASELINE = "one Pydantic model"

_TWINTRACK = str(Path(sys.executable).with_name("twintrack"))
_SCRIPT = "from pydantic import BaseModel\nclass Title(BaseModel):\n    title: str"
_REPLY = "{title: 'Fixing Dense Sourdough', emojis: ['🍞'],}"
COMMANDS = {
    BASELINE: [sys.executable, "-c", _SCRIPT],
    "`twintrack --help`": [_TWINTRACK, "--help"],
    "`twintrack parse`": [_TWINTRACK, "parse", _REPLY],
    "`twintrack parse --task title`": [_TWINTRACK, "parse", "--task", "title", _REPLY],
}


def measure() -> Report:
    with tempfile.TemporaryDirectory() as bytecode:
        # An installed package has its bytecode. The first round writes it, whatever the environment says.
        env = os.environ | {"PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}
        rounds = [{name: _run(command, env) for name, command in COMMANDS.items()} for _ in range(1 + ROUNDS)][1:]
    wall = {name: median(each[name][0] for each in rounds) for name in COMMANDS}
    cpu = {name: median(each[name][1] for each in rounds) for name in COMMANDS}
    rows = [(name, f"{wall[name] * 1000:.0f}", f"{cpu[name] * 1000:.0f}") for name in COMMANDS]
    targets = [
        within(f"CPU of {name}, against the script", cpu[name] / cpu[BASELINE], 3)
        for name in COMMANDS
        if name != BASELINE
    ]
    return Report([table(("command", "elapsed, ms", "CPU, ms"), rows)], targets)


def _run(command: list[str], env: dict[str, str]) -> tuple[float, float]:
    """Elapsed and CPU seconds."""
    started, cpu_before = time.perf_counter(), _cpu_of_children()
    subprocess.run(command, env=env, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    return time.perf_counter() - started, _cpu_of_children() - cpu_before


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
