"""`agent`."""

from typing import Annotated, Literal

import typer

from twintrack.terminal import File, Text, given_text, print_json, say

_INSTRUCTIONS = (
    "The tools read a SQL database. Look at its tables and their schemas before you write a query, and base your "
    "answer only on what a query returned."
)


def agent(
    text: Text = None,
    file: File = None,
    *,
    database: Annotated[str, typer.Option(help="sqlite:///path or postgresql://... It is only read.")],
    protocol: Annotated[Literal["chat", "nested", "flat"], typer.Option(help="How actions are asked for.")] = "chat",
    max_steps: Annotated[int, typer.Option(min=1)] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print the run as JSON, instead of the trace.")] = False,
) -> None:
    """Answer a question from a SQL database, and print the trace."""
    import asyncio
    from dataclasses import asdict

    from twintrack.agent.steps import closing, opening
    from twintrack.client import Client
    from twintrack.messages import as_messages
    from twintrack.store.sql_tools import sql_tools

    question = given_text(text, file).strip()
    as_messages(question)  # An empty question is refused before anything is printed.
    tools, client = sql_tools(database), Client()
    show = (lambda line: None) if as_json else say
    show(opening(question))
    run = asyncio.run(
        client.run_agent(
            question,
            tools,
            protocol=protocol,
            max_steps=max_steps,
            on_step=lambda step: show(step.trace()),
            instructions=_INSTRUCTIONS,
        )
    )
    show(closing(run))
    if as_json:
        print_json(asdict(run))
