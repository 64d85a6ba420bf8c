"""`title`, `route`, `questions` and `tip`."""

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


def title(
    text: Text = None, file: File = None, language: Language = None, fallback: Fallback = True, as_json: AsJson = False
) -> None:
    """Give a message a title and an emoji."""
    from twintrack import tasks

    _run(tasks.title(given_text(text, file), language=language), fallback, as_json)


def route(
    text: Text = None,
    file: File = None,
    space: SpaceLabels = None,
    spaces: SpacesFile = None,
    owner: Annotated[str | None, typer.Option(help="Whose stored spaces, where no others are given.")] = None,
    language: Language = None,
    fallback: Fallback = True,
    as_json: AsJson = False,
) -> None:
    """Give a message a title, a space and an agent."""
    from twintrack import tasks
    from twintrack.tasks.spaces_and_agents import with_ids

    message = given_text(text, file)
    if space or spaces:
        _run(tasks.title_space_agent(message, given_spaces(space, spaces), language=language), fallback, as_json)
    else:
        _run(with_ids(tasks.title_space_agent(message, _stored_spaces(owner), language=language)), fallback, as_json)


def questions(
    text: Text = None,
    file: File = None,
    count: Annotated[int, typer.Option(help="How many.")] = 3,
    language: Language = None,
    fallback: Fallback = True,
    as_json: AsJson = False,
) -> None:
    """Suggest what the user might ask next."""
    from twintrack import tasks

    _run(tasks.related_questions(given_text(text, file), count=count, language=language), fallback, as_json)


def tip(
    category: Annotated[str | None, typer.Option(help="What the tip is about.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Whose today, such as Asia/Shanghai.")] = None,
    language: Language = None,
    as_json: AsJson = False,
) -> None:
    """Give a practical tip for the day."""
    from twintrack import tasks

    _run(tasks.daily_tip(category=category, timezone=timezone, language=language), True, as_json)


def given_spaces(labels: list[str] | None, file: Path | None) -> list[Any]:
    parts = (label.replace("：", ": ", 1).partition(": ") for label in labels or [])
    typed = [{"label": label.strip(), "description": description} for label, _, description in parts]
    listed = read_json(file) if file else []
    listed = listed.get("spaces") if isinstance(listed, dict) else listed
    if not isinstance(listed, list):
        raise InputError(f'{file} must hold a list of spaces, or {{"spaces": [...]}}.')
    return [*typed, *listed]


def _stored_spaces(owner: str | None) -> list[Any]:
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
    return [*lines, *fields.get("questions", []), *([fields["tip"]] if "tip" in fields else [])]
