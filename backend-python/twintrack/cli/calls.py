"""`twintrack calls`: the service's call log, read back. Heavy imports wait until the command runs."""

from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from twintrack.terminal import print_json, print_table, say, tell

if TYPE_CHECKING:
    from twintrack.store.call_summary import CallSummary, Failure, Rates


def calls(
    hours: Annotated[int | None, typer.Option(min=1, max=1_000_000, help="Only the calls of the last hours.")] = None,
    failures: Annotated[int, typer.Option(min=0, max=100_000, help="How many recent failures to show.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    by_owner: Annotated[bool, typer.Option("--by-owner", help="Show each owner's calls and tokens instead.")] = False,
) -> None:
    """Show how the service's calls went: rates by model and task, and recent failures."""
    summary = _read(timedelta(hours=hours) if hours else None, failures)
    if as_json:
        print_json(summary.model_dump(mode="json"))
    elif not summary.rates:
        tell(f"No calls are logged{' in that time' if hours else ''}. They are written by: twintrack serve")
    elif by_owner:
        rows = [
            [each.owner or "(unknown)", *map(str, (each.calls, each.input_tokens, each.output_tokens))]
            for each in summary.owners
        ]
        print_table(["Owner", "Calls", "Input tokens", "Output tokens"], rows)
    else:
        _print_rates(summary.rates)
        if summary.failures:
            say("\nRecent failures")
        for failure in summary.failures:
            _print_failure(failure)


def _read(within: timedelta | None, failures: int) -> "CallSummary":
    import asyncio

    from twintrack import settings
    from twintrack.store.call_summary import summarize
    from twintrack.store.database import Database

    async def run() -> "CallSummary":
        async with Database(settings.load().database()) as database:
            return await summarize(database, within=within, failures=failures)

    return asyncio.run(run())


def _print_rates(groups: list["Rates"]) -> None:
    tracks = [track for track in groups[0].rates if track != "text" or any(group.rates[track] for group in groups)]
    rows = [
        [group.model, group.task, str(group.calls), *(f"{group.rates[t]:.1%}" for t in tracks), str(group.mean_ms)]
        for group in groups
    ]
    print_table(["Model", "Task", "Calls", *map(str.capitalize, tracks), "Mean ms"], rows)


def _print_failure(failure: "Failure") -> None:
    say(f"{failure.at:%Y-%m-%d %H:%M:%S} UTC  {failure.model}  {failure.task}  {failure.track}: {failure.reason}")
    for name, text in (("message", failure.message), ("reply", failure.reply)):
        if text:
            say(f"  {name}: {text!r}")
