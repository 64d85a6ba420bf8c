"""The public calls keep their types through the lazy exports and the derived functions."""

import subprocess
import sys
from pathlib import Path

PROGRAM = """
from typing import Any, assert_type

from pydantic import BaseModel

import twintrack


class Order(BaseModel):
    count: int


async def main() -> None:
    assert_type((await twintrack.generate_title("x")).value, twintrack.TitleResponse)
    assert_type((await twintrack.generate(Order, "x")).value, Order)
    assert_type(twintrack.sync.related_questions("x", count=2).value.questions, list[str])
    assert_type((await twintrack.Client().run(twintrack.tasks.daily_tip())).value.tip, str)
    assert_type(twintrack.parse("x", Order).value, Order)
    assert_type(twintrack.parse("x", {"type": "object"}).value, Any)
    await twintrack.generate_title("x", langauge="fr")  # type: ignore[call-arg]
"""


def test_a_user_s_program_type_checks():
    Path("program.py").write_text(PROGRAM)
    cache = Path(__file__).parent.parent / ".mypy_cache"
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", cache, "program.py"]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout
