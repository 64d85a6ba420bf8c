"""`demo`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from twintrack.cli.tasks import describe
from twintrack.cli.terminal import say, tell
from twintrack.errors import ProviderError

if TYPE_CHECKING:
    from twintrack.client import Client
    from twintrack.task import Task

_MESSAGE = "My bread keeps coming out dense and flat. How do I get it to rise?"


def demo(message: Annotated[str, typer.Argument(help="A message of your own.")] = _MESSAGE) -> None:
    """Watch a model do every task for one message."""
    import asyncio

    from twintrack import tasks
    from twintrack.cli.samples import SPACES
    from twintrack.client import Client

    steps: dict[str, Task[Any]] = {
        "Title, space and agent": tasks.title_space_agent(message, SPACES),
        "Related questions": tasks.related_questions(message),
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
    for line in describe(result):
        say(f"  {line}")
    say(f"  ({result.track}, {result.model}, {result.ms / 1000:.1f} s)")
