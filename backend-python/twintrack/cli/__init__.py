"""The command line. Each command imports what it needs when it runs, so that `--help` and `parse` start at once."""

import io
import logging
import sys
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import typer
from typer.core import TyperGroup

from twintrack.cli import agent, backfill, calls, check, demo, parse, serve, spaces, tasks
from twintrack.cli.task_options import task_named, with_options_of
from twintrack.errors import ConfigError, InputError, TwintrackError
from twintrack.terminal import print_json, tell

# These also take the options of their task, which are known only once the command line names it.
_WITH_A_TASK: dict[str, Callable[..., None]] = dict.fromkeys(tasks.SHORT_NAMES, tasks.run_task)
_WITH_A_TASK |= {"run": tasks.run, "parse": parse.parse, "backfill": backfill.backfill}


class _Commands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if name not in _WITH_A_TASK or (task := _task_in(name, rest)) is None:
            return name, command, rest
        served, alone = task_named(task), typer.Typer(add_completion=False, rich_markup_mode=None)
        said = served.description if name == "run" else tasks.SHORT_NAMES.get(name)
        alone.command(name, help=said)(with_options_of(served, _WITH_A_TASK[name]))
        return name, typer.main.get_command(alone), rest

    def invoke(self, ctx: Any) -> Any:
        """With --json, a failure is an object on standard output too."""
        try:
            return super().invoke(ctx)
        except Exception as error:
            is_usage = hasattr(error, "format_message")  # Typer's own errors, whose class differs between its versions.
            if "--json" in sys.argv and (is_usage or isinstance(error, TwintrackError)):
                message = getattr(error, "format_message", error.__str__)()
                print_json({"error": message, "code": getattr(error, "code", "bad_input")})
            raise


def _task_in(command: str, args: list[str]) -> str | None:
    if command in tasks.SHORT_NAMES:
        return command
    if command == "run":
        return next((each for each in args[:1] if not each.startswith("-")), None)
    words = [word for each in args for word in (each.split("=", 1) if each.startswith("--task=") else [each])]
    named = [name for flag, name in pairwise(words) if flag == "--task" and name != "custom"]
    # A back-fill for a schema takes a language and instructions, as one of titles does.
    return named[-1] if named else "title" if command == "backfill" else None


app = typer.Typer(
    cls=_Commands,
    help="Chat titles, routing, related questions and tool actions from any model.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # They would print local variables, a key among them.
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name, command in _WITH_A_TASK.items():
    app.command(name, help=tasks.SHORT_NAMES.get(name))(with_options_of(None, command))
for tool in (agent.agent, calls.calls, serve.serve, check.check, demo.demo):
    app.command()(tool)
app.add_typer(spaces.app, name="spaces")


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(self.format(record))


def main() -> None:
    """Exit status: 0 done, 1 no value could be had, 2 wrong input or settings."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # On Windows a pipe has a code page, which holds no emoji.
    logging.getLogger("twintrack").addHandler(_Messages())
    try:
        app(prog_name="twintrack")
    except TwintrackError as error:
        tell(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError | ConfigError) else 1)
