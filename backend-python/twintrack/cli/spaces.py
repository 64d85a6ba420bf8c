"""`twintrack spaces`: the stored spaces, straight from the database. Heavy imports wait until a command runs."""

import json
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from twintrack.errors import InputError
from twintrack.terminal import AsJson, print_json, print_table, say, tell

if TYPE_CHECKING:
    from twintrack.store.records import NewSpace, Space
    from twintrack.store.spaces import SpaceStore

T = TypeVar("T")

app = typer.Typer(help="Manage the stored spaces and their agents.", no_args_is_help=True)

_Owner = Annotated[
    str, typer.Option(help="Whose spaces, as in the header X-User-Id.", show_default="the default owner")
]


@app.command("list")
def list_spaces(owner: _Owner = "", as_json: AsJson = False) -> None:
    """List the spaces."""
    spaces = _in_store(owner, lambda store, owner: store.all(owner))
    if as_json:
        print_json(_listing(spaces))
    elif spaces:
        print_table(["Id", "Label", "Emoji", "Agents", "Description"], [_cells(space) for space in spaces])
    else:
        tell("There are no spaces yet; add one with: twintrack spaces add LABEL")


@app.command()
def add(
    label: Annotated[str, typer.Argument(help="The space's name.")],
    description: Annotated[str, typer.Option(help="What belongs in it. Routing reads this.")] = "",
    emoji: Annotated[str, typer.Option(help="Its emoji.")] = "",
    agent: Annotated[list[str] | None, typer.Option(help="An agent, as NAME or NAME=DESCRIPTION. Repeat it.")] = None,
    owner: _Owner = "",
    as_json: AsJson = False,
) -> None:
    """Add a space, and print its id."""
    agents = [dict(zip(("name", "description"), each.split("=", 1), strict=False)) for each in agent or ()]
    new = _validated({"label": label, "description": description, "emoji": emoji, "agents": agents}, "The space")
    space = _in_store(owner, lambda store, owner: store.create(owner, new))
    if as_json:
        print_json(space.model_dump())
    else:
        say(space.id)


@app.command()
def remove(space: Annotated[str, typer.Argument(help="Its id or its label.")], owner: _Owner = "") -> None:
    """Remove a space and its agents."""

    async def find_and_delete(store: "SpaceStore", owner: str) -> "Space":
        found = _named(space, await store.all(owner))
        await store.delete(owner, found.id)
        return found

    tell(f"Removed {_in_store(owner, find_and_delete).label}.")


@app.command("import")
def import_spaces(
    file: Annotated[Path, typer.Argument(help="What export writes, or a JSON list; - is standard input.")],
    owner: _Owner = "",
    as_json: AsJson = False,
) -> None:
    """Add every space in a JSON file or, if one is at fault, none."""
    entries = _entries(_read_json(file))
    new = [_validated(entry, f"Entry {number}") for number, entry in enumerate(entries, 1)]
    spaces = _in_store(owner, lambda store, owner: store.import_all(owner, new))
    if as_json:
        print_json(_listing(spaces))
    else:
        tell(f"Imported {len(spaces)} {'space' if len(spaces) == 1 else 'spaces'}.")


@app.command()
def export(owner: _Owner = "", as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True) -> None:
    """Print the spaces as JSON, which import reads."""
    list_spaces(owner, as_json=True)


def _in_store(owner: str, work: Callable[["SpaceStore", str], Awaitable[T]]) -> T:
    import asyncio

    from twintrack import settings
    from twintrack.store.database import Database
    from twintrack.store.spaces import DEFAULT_OWNER, SpaceStore

    async def run() -> T:
        async with Database(settings.load().database()) as database:
            return await work(SpaceStore(database), owner or DEFAULT_OWNER)

    return asyncio.run(run())


def _listing(spaces: list["Space"]) -> dict[str, Any]:
    return {"spaces": [space.model_dump() for space in spaces]}


def _cells(space: "Space") -> list[str]:
    return [space.id, space.label, space.emoji, ", ".join(agent.name for agent in space.agents), space.description]


def _named(text: str, spaces: list["Space"]) -> "Space":
    from twintrack.store.errors import NotFoundError
    from twintrack.store.records import caseless

    matches = [space for space in spaces if space.id == text]
    matches += [space for space in spaces if caseless(space.label) == caseless(text)]
    if not matches:
        raise NotFoundError(f"There is no space with the id or label {text!r}.")
    return matches[0]


def _read_json(file: Path) -> Any:
    """As bytes: `json` then reads UTF-16 too, which is what PowerShell makes of `export > spaces.json`."""
    try:
        return json.loads(sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes())
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{file} is neither UTF-8 nor UTF-16; save it again as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON: {error}.") from None


def _entries(document: Any) -> list[Any]:
    entries = document.get("spaces") if isinstance(document, dict) else document
    if not isinstance(entries, list):
        raise InputError('The file must hold a list of spaces, or {"spaces": [...]}.')
    return [{"label": entry} if isinstance(entry, str) else entry for entry in entries]


def _validated(entry: Any, where: str) -> "NewSpace":
    from pydantic import ValidationError

    from twintrack.store.records import NewSpace

    if not isinstance(entry, dict):
        raise InputError(f"{where} must be a label, or an object that has one.")
    try:
        return NewSpace.model_validate(entry)
    except ValidationError as error:
        first = error.errors()[0]
        field = " ".join(str(part + 1) if isinstance(part, int) else part for part in first["loc"])
        label = f" ({entry['label']!r:.60})" if entry.get("label") else ""
        raise InputError(f"{where}{label} is not valid: {field}: {first['msg']}.") from None
