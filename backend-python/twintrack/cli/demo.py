"""`demo`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from twintrack.cli.tasks import describe
from twintrack.errors import ProviderError
from twintrack.terminal import say, tell

if TYPE_CHECKING:
    from twintrack.client import Client
    from twintrack.task import Task

_MESSAGE = "My bread keeps coming out dense and flat. How do I get it to rise?"


def demo(message: Annotated[str, typer.Argument(help="A message of your own.")] = _MESSAGE) -> None:
    """Watch a model describe one message, and give a tip."""
    import asyncio

    from twintrack import tasks
    from twintrack.cli.samples import SPACES
    from twintrack.client import Client

    steps: dict[str, Task[Any]] = {
        "The chat, described": tasks.describe_chat(message, spaces=SPACES),
        "Daily tip": tasks.daily_tip(),
    }
    client = Client()
    say(f"Message: {message}\nSpaces:  {', '.join(str(space['label']) for space in SPACES)}")
    for heading, task in steps.items():
        say(f"\n{heading}")
        try:
            asyncio.run(_show(client, task))
        except ProviderError as error:
            if error.code != "model_too_small":
                raise
            tell(f"  {error}")
    tell("\nNext: `twintrack serve` shows a playground at http://127.0.0.1:3001.")


async def _show(client: "Client", task: "Task[Any]") -> None:
    result = await client.run(task, fallback=False)
    for line in describe(task, result):
        say(f"  {line}")
    say(f"  ({result.track}, {result.model}, {result.ms / 1000:.1f} s)")
