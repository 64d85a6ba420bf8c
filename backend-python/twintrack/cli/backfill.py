"""`backfill`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from twintrack.cli.task_options import TaskOptions
from twintrack.errors import InputError
from twintrack.terminal import print_json, read_json, tell

if TYPE_CHECKING:
    from twintrack.backfill.run import Work


def backfill(
    options: TaskOptions,
    source: Annotated[Path, typer.Argument(metavar="IN", help="JSON Lines, a JSON array or CSV, with id and message.")],
    out: Annotated[Path, typer.Option(help="JSON Lines. What is already there is not asked for again.")],
    task: Annotated[str, typer.Option(help="A task's name, or module:function. Its options apply too.")] = "title",
    concurrency: Annotated[int | None, typer.Option(min=1, help="The most requests at once.")] = None,
    per_minute: Annotated[float | None, typer.Option(min=0.01, help="The most requests a minute.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Try only so many, and estimate the tokens of all.")] = None,
    schema: Annotated[Path | None, typer.Option(help="A JSON Schema file, in place of a task.")] = None,
    redo: Annotated[bool, typer.Option("--redo", help="Replace rows made from other chats or options.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Run a task for every chat in a file. Run it again to go on after a stop, or to retry what failed."""
    import asyncio

    from twintrack.backfill.run import Backfill
    from twintrack.client import Client

    if schema and "schema" in (each.name for each in options.served.parameters):
        options.inputs["schema"], schema = read_json(schema), None
    if schema and task != "title":
        raise InputError("Give --task or --schema, not both.")
    if task == "custom" or not (options.served.chat or options.served.text):
        raise InputError("--task must be one that takes a chat, such as title, route or describe_chat.")
    job = Backfill(source, out, _for_schema(read_json(schema), options) if schema else _for_task(options), limit)
    try:
        asyncio.run(job.run(Client(max_concurrency=concurrency, per_minute=per_minute), redo))
    except KeyboardInterrupt:
        raise typer.Exit(130) from None
    finally:
        for line in job.summary():
            tell(line)
    if as_json:
        print_json(job.figures())
    if job.failures or job.skipped:
        raise typer.Exit(1)


def _for_task(options: TaskOptions) -> "Work":
    from twintrack.backfill.run import Work
    from twintrack.serving.replies import fields_of

    served = options.served
    arguments = options.arguments("-" if served.text else None)
    arguments.pop(served.text.name if served.text else "", None)  # Each record gives its own.
    # Only those that differ from their defaults, so that a new option does not outdate earlier results.
    shaping = {p.name: arguments[p.name] for p in served.parameters if arguments.get(p.name, p.default) != p.default}
    return Work(
        lambda chat: served.task(chat, arguments),
        lambda task, result: fields_of(task, result, has_ids=options.are_stored, beside="id"),
        shaping | {"task": served.name},
    )


def _for_schema(schema: Any, options: TaskOptions) -> "Work":
    from twintrack import tasks
    from twintrack.backfill.run import Work

    style = {name: value for name, value in options.inputs.items() if name in ("language", "instructions")}
    return Work(
        lambda chat: tasks.custom(schema, chat, **style),
        lambda _, result: {"value": result.value},
        style | {"schema": schema},
    )
