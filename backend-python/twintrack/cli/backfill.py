"""`backfill`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from twintrack.cli.tasks import (
    Choices,
    Count,
    Instructions,
    Language,
    MaxLength,
    Owner,
    SpaceLabels,
    SpacesFile,
    given_spaces,
    stored_spaces,
)
from twintrack.cli.terminal import print_json, read_json, tell
from twintrack.errors import InputError

if TYPE_CHECKING:
    from twintrack.messages import Chat
    from twintrack.task import Task
    from twintrack.tasks.by_name import TaskOptions

    _Job = tuple[Callable[[Chat], Task[Any]], dict[str, Any]]  # What makes a chat's task, and its options as data.

_TASKS = "title, title_space, route, agent, tags or questions"


def backfill(
    source: Annotated[Path, typer.Argument(metavar="IN", help="JSON Lines, a JSON array or CSV, with id and message.")],
    out: Annotated[Path, typer.Option(help="JSON Lines. What is already there is not asked for again.")],
    task: Annotated[str, typer.Option(help=f"{_TASKS}.")] = "title",
    concurrency: Annotated[int | None, typer.Option(min=1, help="The most requests at once.")] = None,
    per_minute: Annotated[float | None, typer.Option(min=0.01, help="The most requests a minute.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Try only so many, and estimate the tokens of all.")] = None,
    schema: Annotated[Path | None, typer.Option(help="A JSON Schema file, in place of a task.")] = None,
    space: SpaceLabels = None,
    spaces: SpacesFile = None,
    owner: Owner = None,
    language: Language = None,
    instructions: Instructions = None,
    max_length: MaxLength = 60,
    count: Count = 3,
    choices: Choices = None,
    redo: Annotated[bool, typer.Option("--redo", help="Replace rows made from other chats or options.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Run a task for every chat in a file. Run it again to go on after a stop, or to retry what failed."""
    import asyncio

    from twintrack.cli.filling import Filling
    from twintrack.client import Client
    from twintrack.tasks.by_name import TaskOptions

    options = TaskOptions(
        language=language, instructions=instructions, max_length=max_length, count=count, choices=choices or None
    )
    if schema and task != "title":
        raise InputError("Give --task or --schema, not both.")
    make, shaping = (
        _for_schema(schema, options) if schema else _for_task(task, options, given_spaces(space, spaces), owner)
    )
    filling = Filling(source, out, make, shaping, limit)
    try:
        asyncio.run(filling.run(Client(max_concurrency=concurrency, per_minute=per_minute), redo))
    except KeyboardInterrupt:
        raise typer.Exit(130) from None
    finally:
        for line in filling.summary():
            tell(line)
    if as_json:
        print_json(filling.figures())
    if filling.failures or filling.skipped:
        raise typer.Exit(1)


def _for_task(name: str, options: "TaskOptions", spaces: list[Any], owner: str | None) -> "_Job":
    from twintrack.tasks.by_name import task_name, task_named
    from twintrack.tasks.spaces import with_ids

    name = task_name(name)
    if name not in ("title", "title_space", "title_space_agent", "agent", "tags", "related_questions"):
        raise InputError(f"--task must be one that takes a chat: {_TASKS}.")
    if spaces and name in ("title", "tags", "related_questions"):
        raise InputError(f"The task {name} takes no spaces; to file the chats too, give --task route.")
    is_stored = name.startswith("title_space") and not spaces
    options = replace(options, spaces=stored_spaces(owner) if is_stored else spaces)
    if is_stored and name == "title_space_agent":
        return lambda chat: with_ids(task_named(name, chat, options)), _as_data(options, task=name)
    return lambda chat: task_named(name, chat, options), _as_data(options, task=name)


def _as_data(options: "TaskOptions", **more: Any) -> dict[str, Any]:
    """Only those that differ from their defaults, so that a new option does not outdate earlier results."""
    from pydantic_core import to_jsonable_python

    defaults = vars(type(options)())
    given = {name: value for name, value in vars(options).items() if value and value != defaults[name]}
    return dict(to_jsonable_python(given | more))


def _for_schema(path: Path, options: "TaskOptions") -> "_Job":
    from twintrack import tasks

    schema = read_json(path)

    def make(chat: "Chat") -> "Task[Any]":
        task = tasks.custom(schema, chat, language=options.language, instructions=options.instructions)
        return replace(task, wire=lambda result: {"value": result.value})

    return make, _as_data(options, schema=schema)
