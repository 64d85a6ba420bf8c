"""`check`."""

from typing import Annotated, Any

import typer

from twintrack.cli.terminal import print_json, print_table, say, tell


def check(
    models: Annotated[
        list[str] | None, typer.Argument(help="Each as model or preset:model. By default, the configured ones.")
    ] = None,
    require: Annotated[float, typer.Option(min=0, max=100, help="The least share of answers, in percent.")] = 80,
    as_json: Annotated[bool, typer.Option("--json", help="Print the settings and figures as JSON.")] = False,
) -> None:
    """See whether a model works, and compare several. Exits with 1 if one falls short."""
    import asyncio
    import logging

    from twintrack.cli.trial import candidates, describe_settings, run_trials

    settings, runners = candidates(models or [])
    in_force = describe_settings(settings, runners[0])
    if not as_json:
        print_table(["setting", "in force"], [[name, str(value)] for name, value in in_force.items()])
        say("")
    logging.getLogger("twintrack").setLevel(logging.ERROR)  # Every failure is explained below.
    reports = [trial.summary(require) for trial in asyncio.run(run_trials(runners))]
    if as_json:
        print_json({"settings": in_force, "models": reports})
    else:
        print_table(list(_row(reports[0])), [list(_row(report).values()) for report in reports])
    for report in reports:
        for problem in report["problems"]:
            tell(f"{report['model']}: {problem}")
    if not all(report["ok"] for report in reports):
        raise typer.Exit(1)


def _row(report: dict[str, Any]) -> dict[str, str]:
    shares = {track: f"{count / report['calls']:.0%}" for track, count in report["tracks"].items()}
    return {
        "model": report["model"],
        "works": "yes" if report["ok"] else "no",
        **shares,
        "spaces": f"{report['right_spaces']}/{report['routed']}",
        "median": "-" if report["median_ms"] is None else f"{report['median_ms'] / 1000:.1f} s",
        "tokens": str(report["tokens"]),
        "schema mode": report["schema_mode"] or "-",
    }
