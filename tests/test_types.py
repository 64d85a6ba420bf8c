"""The public calls keep their types through the lazy exports and the derived functions."""

import subprocess
import sys
from pathlib import Path

PROGRAM = """
from typing import Any, Literal, assert_type

from pydantic import BaseModel
from sqlalchemy.orm import DeclarativeBase, Mapped

import twintrack


class Order(BaseModel):
    count: int


class Base(DeclarativeBase):
    pass


class Bot(Base):
    name: Mapped[str]


class Folder(Base):
    label: Mapped[str]
    agents: Mapped[list[Bot]]


async def rows(client: twintrack.Client, folders: list[Folder]) -> None:
    routed = await client.with_options(temperature=0).generate_title_space_and_agent("x", folders)
    assert_type(routed.space, Folder | None)
    assert_type(routed.agent, Bot | None)
    assert_type(twintrack.sync.choose_agent("x", folders[0]).agent, Bot | None)
    assert_type(twintrack.sync.Client().generate_title_and_space("x", ["a"]).space, str | None)
    options = [twintrack.Option(folder, folder.label) for folder in folders]
    assert_type((await client.generate_title_and_space("x", options)).space, Folder | None)
    async with client.stream(twintrack.tasks.title_space("x", folders)) as events:
        async for event in events:
            if isinstance(event, twintrack.DoneEvent) and event.result:
                assert_type(event.result.value, twintrack.TitleSpaceResponse)
                assert_type(event.result.space, Folder | None)


async def main() -> None:
    assert_type((await twintrack.generate(list[Order], "x")).value, list[Order])
    assert_type(twintrack.sync.Client().generate(Order, "x").value, Order)
    assert_type(twintrack.parse("x", Literal["a", "b"]).value, Literal["a", "b"])
    assert_type(twintrack.sync.generate(Order | None, "x", context=1).value, Order | None)
    assert_type((await twintrack.generate(Literal["a"], "x")).value, Literal["a"])
    assert_type(twintrack.parse("x", Order | None).value, Order | None)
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
