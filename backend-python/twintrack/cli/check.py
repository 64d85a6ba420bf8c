"""`check`."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from twintrack.cli.task_options import SpaceLabels, SpacesFile, given_spaces
from twintrack.terminal import print_json, print_table, say, tell

if TYPE_CHECKING:
    from twintrack.cli.trial import Case

_LONGEST_MESSAGE_SHOWN = 40


def check(
    models: Annotated[
        list[str] | None,
        typer.Argument(help='Each as model, preset:model, "embedded" or a GGUF file. By default, the configured ones.'),
    ] = None,
    require: Annotated[float, typer.Option(min=0, max=100, help="The least share of answers, in percent.")] = 80,
    as_json: Annotated[bool, typer.Option("--json", help="Print the settings and figures as JSON.")] = False,
    chats: Annotated[Path | None, typer.Option(help="Your own chats, as for backfill, perhaps with a `space`.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most chats to read from that file.")] = 200,
    space: SpaceLabels = None,
    spaces: SpacesFile = None,
    language: Annotated[str | None, typer.Option(help="The language of the titles.")] = None,
    instructions: Annotated[str | None, typer.Option(help="Your own wishes, such as a house style.")] = None,
    max_length: Annotated[int, typer.Option(help="The most characters in a title.")] = 60,
) -> None:
    """See whether a model works, and compare several. Exits with 1 if one falls short."""
    import asyncio
    import logging

    from twintrack.cli.trial import built_in_cases, candidates, describe_settings, run_trials

    style = {"language": language, "instructions": instructions, "max_length": max_length}
    cases = _own_cases(chats, limit, given_spaces(space, spaces), style) if chats else built_in_cases()
    settings, runners = candidates(models or [])
    in_force = describe_settings(settings, runners[0])
    if not as_json:
        print_table(["setting", "in force"], [[name, str(value)] for name, value in in_force.items()])
        say("")
    logging.getLogger("twintrack").setLevel(logging.ERROR)  # Every failure is explained below.
    reports = [trial.summary(require) for trial in asyncio.run(run_trials(runners, cases))]
    if as_json:
        print_json({"settings": in_force, "models": reports})
    else:
        _print_side_by_side(reports)
    for report in reports:
        for problem in report["problems"]:
            tell(f"{report['model']}: {problem}")
    if not all(report["ok"] for report in reports):
        raise typer.Exit(1)


def _own_cases(path: Path, limit: int, spaces: list[Any], style: dict[str, Any]) -> list["Case"]:
    """Where no spaces are given, those that the file expects are offered."""
    from twintrack.backfill.chat_files import BadRecord, ChatRecord, no_usable_record, read_chats
    from twintrack.cli.trial import case_of

    rows = read_chats(path)
    read = list(islice(rows, limit))
    records, bad = (
        [each for each in read if isinstance(each, ChatRecord)],
        [each for each in read if isinstance(each, BadRecord)],
    )
    if not records:
        raise no_usable_record(path, bad[0] if bad else None)
    for each in bad:
        tell(str(each))
    if next(rows, None):
        tell(f"Only the first {limit:,} records are read; --limit sets that number.")
    expected = (str(each.fields.get("space") or "").strip() for each in reversed(records))
    offered = spaces or sorted({label.casefold(): label for label in expected if label}.values())
    return [case_of(record, offered, **style) for record in records]


def _print_side_by_side(reports: list[dict[str, Any]]) -> None:
    names = [report["model"] for report in reports]
    chats = zip(*(report["chats"] for report in reports), strict=True)
    rows = [[" ".join(each[0]["message"].split())[:_LONGEST_MESSAGE_SHOWN], *map(_answer, each)] for each in chats]
    print_table(["message", *names], rows)
    say("")
    figures = [_figures(report) for report in reports]
    print_table(["", *names], [[name, *(each[name] for each in figures)] for name in figures[0]])


def _answer(chat: dict[str, Any]) -> str:
    if chat["error"]:
        return f"(failed: {chat['error']})"
    is_wrong = chat.get("expected_space", chat["space"]) != chat["space"]
    space = f" → {chat['space'] or '(none)'}" if chat["space"] or "expected_space" in chat else ""
    return f"{chat['title']}{space}{' ✗' if is_wrong else ''}"


def _figures(report: dict[str, Any]) -> dict[str, str]:
    def seconds(ms: int | None) -> str:
        return "-" if ms is None else f"{ms / 1000:.1f} s"

    return {
        "works": "yes" if report["ok"] else "no",
        **{track: f"{count / report['calls']:.0%}" for track, count in report["tracks"].items()},
        "second requests": str(report["second_requests"]),
        "wrong languages": str(report["wrong_languages"]),
        "right spaces": f"{report['right_spaces']}/{report['routed']}" if report["routed"] else "-",
        "median": seconds(report["median_ms"]),
        "95th percentile": seconds(report["p95_ms"]),
        "tokens": str(report["tokens"]),
        "schema mode": report["schema_mode"] or "-",
    }
