"""`parse`."""

from pathlib import Path
from typing import Annotated

import typer

from twintrack.cli.task_options import TaskOptions
from twintrack.errors import InputError, ParseError
from twintrack.terminal import AsJson, File, Text, given_text, print_json, read_json, tell


def parse(
    options: TaskOptions | None,
    text: Text = None,
    file: File = None,
    task: Annotated[str | None, typer.Option(help="A task's name, or module:function. Its options apply too.")] = None,
    schema: Annotated[Path | None, typer.Option(help="A JSON Schema file.")] = None,
    message: Annotated[str | None, typer.Option(help="The chat that a task's reply was made for.")] = None,
    finish_reason: Annotated[str, typer.Option(help="'length' for a reply that the token limit cut off.")] = "stop",
    as_json: AsJson = False,
) -> None:
    """Recover the value in a model's reply, and explain how. No model is called."""
    from twintrack.parsing.fitting.keywords import unknown_keywords
    from twintrack.parsing.repairs import KINDS
    from twintrack.serving.replies import read_reply, task_for_reply

    if options and schema and "schema" in (each.name for each in options.served.parameters):
        options.inputs["schema"], schema = read_json(schema), None
    if options and schema:
        raise InputError("Give --task or --schema, not both.")
    reply = given_text(text, file)
    document = read_json(schema) if schema else None
    for warning in unknown_keywords(document) if isinstance(document, dict) else ():
        tell(f"Warning: {warning}")
    try:
        source = task_for_reply(options.served, message, options.inputs) if options else document
        result = read_reply(reply, source, finish_reason=finish_reason)
    except ParseError as error:
        if as_json:
            print_json({"error": str(error), "code": error.code})
        tell(f"Refused ({error.code}): {error}")
        raise typer.Exit(1) from None
    if as_json:
        print_json({"value": result.value, "meta": result.meta()})
        return
    print_json(result.value)
    for name, code in result.failed.items():
        tell(f"{name} fell back ({code}).")
    for repair in result.repairs:
        tell(f"{repair.path}: {KINDS[repair.kind]} ({repair.kind})")
