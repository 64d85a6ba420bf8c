"""A command for each built-in task."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from twintrack.cli.terminal import AsJson, File, Text, given_text, print_json, read_json, say
from twintrack.errors import InputError

if TYPE_CHECKING:
    from twintrack.result import Result
    from twintrack.task import Task

Language = Annotated[str | None, typer.Option(help="The language of the answer; by default that of the text.")]
Fallback = Annotated[bool, typer.Option(help="Where no model answers, make a value locally instead of failing.")]
SpaceLabels = Annotated[
    list[str] | None, typer.Option("--space", "-s", help='A space, as "Label" or "Label: description". Repeat it.')
]
SpacesFile = Annotated[Path | None, typer.Option("--spaces", help="A JSON file of spaces, with their agents.")]
Owner = Annotated[str | None, typer.Option(help="Whose stored spaces, where no others are given.")]
Instructions = Annotated[str | None, typer.Option(help="Your own wishes, such as a house style.")]
MaxLength = Annotated[int, typer.Option(help="The most characters in a title.")]
Current = Annotated[str | None, typer.Option(help="The chat's title, which stays unless the chat has moved on.")]
Count = Annotated[int, typer.Option(help="The most questions or tags.")]
Choices = Annotated[list[str] | None, typer.Option("--choice", help="A tag that may be given. Repeat it.")]


def title(
    text: Text = None,
    file: File = None,
    language: Language = None,
    fallback: Fallback = True,
    as_json: AsJson = False,
    instructions: Instructions = None,
    max_length: MaxLength = 60,
    current: Current = None,
) -> None:
    """Give a message a title and an emoji."""
    from twintrack import tasks

    message = given_text(text, file)
    _run(
        tasks.title(message, language=language, instructions=instructions, max_length=max_length, current=current),
        fallback,
        as_json,
    )


def route(
    text: Text = None,
    file: File = None,
    space: SpaceLabels = None,
    spaces: SpacesFile = None,
    owner: Owner = None,
    language: Language = None,
    fallback: Fallback = True,
    as_json: AsJson = False,
    instructions: Instructions = None,
    max_length: MaxLength = 60,
) -> None:
    """Give a message a title, a space and an agent."""
    from twintrack import tasks
    from twintrack.tasks.spaces import with_ids

    message = given_text(text, file)
    offered = given_spaces(space, spaces) if space or spaces else stored_spaces(owner)
    task = tasks.title_space_agent(
        message, offered, language=language, instructions=instructions, max_length=max_length
    )
    _run(task if space or spaces else with_ids(task), fallback, as_json)


def tags(
    text: Text = None,
    file: File = None,
    count: Count = 3,
    choices: Choices = None,
    language: Language = None,
    instructions: Instructions = None,
    fallback: Fallback = True,
    as_json: AsJson = False,
) -> None:
    """Give a message tags: free ones, or some of your own."""
    from twintrack import tasks

    task = tasks.tags(
        given_text(text, file), count=count, choices=choices or None, language=language, instructions=instructions
    )
    _run(task, fallback, as_json)


def questions(
    text: Text = None,
    file: File = None,
    count: Count = 3,
    language: Language = None,
    fallback: Fallback = True,
    as_json: AsJson = False,
    instructions: Instructions = None,
) -> None:
    """Suggest what the user might ask next."""
    from twintrack import tasks

    task = tasks.related_questions(given_text(text, file), count=count, language=language, instructions=instructions)
    _run(task, fallback, as_json)


def starters(
    space: Annotated[str, typer.Argument(help='The space, as "Label" or "Label: description".')],
    count: Count = 3,
    language: Language = None,
    instructions: Instructions = None,
    fallback: Fallback = True,
    as_json: AsJson = False,
) -> None:
    """Suggest questions for an empty chat in a space."""
    from twintrack import tasks

    (given,) = given_spaces([space], None)
    _run(tasks.starter_questions(given, count=count, language=language, instructions=instructions), fallback, as_json)


def tip(
    category: Annotated[str | None, typer.Option(help="What the tip is about.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Whose today, such as Asia/Shanghai.")] = None,
    language: Language = None,
    as_json: AsJson = False,
    instructions: Instructions = None,
    avoid: Annotated[list[str] | None, typer.Option(help="An earlier tip, not to be repeated. Repeat it.")] = None,
) -> None:
    """Give a practical tip for the day."""
    from twintrack import tasks

    task = tasks.daily_tip(
        category=category, timezone=timezone, language=language, instructions=instructions, avoid=avoid
    )
    _run(task, True, as_json)


def given_spaces(labels: list[str] | None, file: Path | None) -> list[Any]:
    parts = (label.replace("：", ": ", 1).partition(": ") for label in labels or [])
    typed = [{"label": label.strip(), "description": description} for label, _, description in parts]
    listed = read_json(file) if file else []
    listed = listed.get("spaces") if isinstance(listed, dict) else listed
    if not isinstance(listed, list):
        raise InputError(f'{file} must hold a list of spaces, or {{"spaces": [...]}}.')
    return [*typed, *listed]


def stored_spaces(owner: str | None) -> list[Any]:
    import asyncio

    from twintrack import settings
    from twintrack.store.database import Database
    from twintrack.store.spaces import DEFAULT_OWNER, SpaceStore

    async def read() -> list[Any]:
        async with Database(settings.load().database()) as database:
            return await SpaceStore(database).all(owner or DEFAULT_OWNER)

    if stored := asyncio.run(read()):
        return stored
    raise InputError("There are no spaces to choose from. Give --space or --spaces, or run `twintrack spaces add`.")


def _run(task: "Task[Any]", fallback: bool, as_json: bool) -> None:
    import asyncio

    from twintrack.client import Client
    from twintrack.task import wire_reply

    result = asyncio.run(Client().run(task, fallback=fallback))
    if as_json:
        print_json(wire_reply(task, result) | {"meta": result.meta()})
    elif lines := describe(result):
        say("\n".join(lines))


def describe(result: "Result[Any]") -> list[str]:
    fields = result.value.model_dump()
    lines = [" ".join([*fields["emojis"], fields["title"]])] if "title" in fields else []
    for key, label in (("space_label", "Space"), ("agent_name", "Agent")):
        if key in fields:
            lines.append(f"{label}: {fields[key] or '(none)'}")
    return [
        *lines,
        *fields.get("questions", []),
        *fields.get("tags", []),
        *([fields["tip"]] if "tip" in fields else []),
    ]
