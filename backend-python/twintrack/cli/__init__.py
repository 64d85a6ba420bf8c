"""The command line. Each command imports what it needs when it runs, so that `--help` and `parse` start at once."""

import io
import logging
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from twintrack.cli import agent, backfill, calls, check, demo, parse, serve, spaces, tasks
from twintrack.cli.terminal import print_json, tell
from twintrack.errors import ConfigError, InputError, TwintrackError


class _Commands(TyperGroup):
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


app = typer.Typer(
    cls=_Commands,
    help="Chat titles, routing, related questions and tool actions from any model.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # They would print local variables, a key among them.
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    tasks.title,
    tasks.route,
    tasks.tags,
    tasks.questions,
    tasks.starters,
    tasks.tip,
    parse.parse,
    agent.agent,
):
    app.command()(command)
for tool in (backfill.backfill, calls.calls, serve.serve, check.check, demo.demo):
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
