"""`parse`."""

from pathlib import Path
from typing import Annotated

import typer

from twintrack.cli.tasks import Choices, Count, Current, MaxLength, SpaceLabels, SpacesFile, given_spaces
from twintrack.cli.terminal import AsJson, File, Text, given_text, print_json, read_json, tell
from twintrack.errors import InputError, ParseError


def parse(
    text: Text = None,
    file: File = None,
    task: Annotated[str | None, typer.Option(help="A built-in task, such as title or related_questions.")] = None,
    schema: Annotated[Path | None, typer.Option(help="A JSON Schema file.")] = None,
    message: Annotated[str | None, typer.Option(help="The chat that a task's reply was made for.")] = None,
    language: Annotated[str | None, typer.Option(help="The language that it was asked for in.")] = None,
    space: SpaceLabels = None,
    spaces: SpacesFile = None,
    finish_reason: Annotated[str, typer.Option(help="'length' for a reply that the token limit cut off.")] = "stop",
    as_json: AsJson = False,
    count: Count = 3,
    choices: Choices = None,
    max_length: MaxLength = 60,
    current: Current = None,
) -> None:
    """Recover the value in a model's reply, and explain how. No model is called."""
    from twintrack.parsing.fitting.keywords import unknown_keywords
    from twintrack.parsing.repairs import KINDS
    from twintrack.tasks.by_name import read_reply

    if task and schema:
        raise InputError("Give --task or --schema, not both.")
    reply = given_text(text, file)
    document = read_json(schema) if schema else None
    for warning in unknown_keywords(document) if isinstance(document, dict) else ():
        tell(f"Warning: {warning}")
    try:
        result = read_reply(
            reply,
            task=task,
            schema=document,
            chat=message,
            language=language,
            spaces=given_spaces(space, spaces),
            finish_reason=finish_reason,
            count=count,
            choices=choices or None,
            max_length=max_length,
            current=current,
        )
    except ParseError as error:
        if as_json:
            print_json({"error": str(error), "code": error.code})
        tell(f"Refused ({error.code}): {error}")
        raise typer.Exit(1) from None
    if as_json:
        print_json({"value": result.value, "meta": result.meta()})
        return
    print_json(result.value)
    for repair in result.repairs:
        tell(f"{repair.path}: {KINDS[repair.kind]} ({repair.kind})")
