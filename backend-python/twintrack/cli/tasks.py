"""`run`, and the short names of the commonest tasks."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from twintrack.cli.task_options import TaskOptions
from twintrack.terminal import AsJson, File, Text, given_text, print_json, say

if TYPE_CHECKING:
    from twintrack.result import Result
    from twintrack.task import Task

# Written out, so that `twintrack --help` need not import the tasks.
SHORT_NAMES = {
    "title": "Give a message a title and an emoji.",
    "route": "Give a message a title, a space and an agent.",
    "tags": "Give a message tags: free ones, or some of your own.",
    "questions": "Suggest what the user might ask next.",
    "starters": 'Suggest questions for an empty chat in a space, given as "Label: description".',
    "extract": "Extract values of a schema, each of which is in the text.",
    "tip": "Give a practical tip for the day.",
}

Fallback = Annotated[bool, typer.Option(help="Where no model answers, make a value locally instead of failing.")]


def run(
    options: TaskOptions,
    name: Annotated[str, typer.Argument(help="A task's name, or module:function. It comes first.")],
    text: Text = None,
    file: File = None,
    fallback: Fallback = True,
    as_json: AsJson = False,
) -> None:
    """Run any task, built in or your own. `twintrack run NAME --help` lists its options."""
    run_task(options, text, file, fallback, as_json)


def run_task(
    options: TaskOptions, text: Text = None, file: File = None, fallback: Fallback = True, as_json: AsJson = False
) -> None:
    import asyncio

    from twintrack.client import Client
    from twintrack.serving.replies import fields_of

    served = options.served
    said = given_text(text, file) if served.chat or served.text or text or file else None
    task = served.task(said, options.arguments(None if served.chat else said))
    result = asyncio.run(Client().run(task, fallback=fallback))
    if as_json:
        print_json(fields_of(task, result, has_ids=options.are_stored) | {"meta": result.meta()})
    elif lines := describe(task, result):
        say("\n".join(lines))


def describe(task: "Task[Any]", result: "Result[Any]") -> list[str]:
    """The value for a person to read: a line for each field, or the only field by itself."""
    from twintrack.parsing.fitting.schemas import compiled
    from twintrack.tasks.built_in import Response

    is_built_in = isinstance(result.value, Response)
    data = dict(result.value) if is_built_in else compiled(task.schema).as_data(result.value)
    fields = dict(data) if isinstance(data, dict) else {"value": data}
    lines = [" ".join([*fields.pop("emojis"), fields.pop("title")])] if is_built_in and "title" in fields else []
    for name, value in fields.items():
        items = [str(each) for each in (value if isinstance(value, list) else [value]) if each is not None]
        label = name.removesuffix("_label").removesuffix("_name") if is_built_in else name
        if len(fields) == 1 and not lines and label == name:
            return items
        shown = "".join(f"\n  {each}" for each in items) if len(items) > 1 else f" {''.join(items) or '(none)'}"
        lines += f"{label.replace('_', ' ').capitalize()}:{shown}".splitlines()
    return lines
