"""The commands' input and output. Users' and models' text can neither be markup nor move the cursor."""

import io
import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from twintrack.errors import InputError
from twintrack.printable import printable

Text = Annotated[str | None, typer.Argument(help="The text. Without it, --file or standard input.", show_default=False)]
File = Annotated[Path | None, typer.Option("--file", "-f", help="Read the text from this file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print what the HTTP route would.")]


def say(text: str) -> None:
    print(printable(text), flush=True)


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def print_json(data: Any) -> None:
    say(json.dumps(data, ensure_ascii=False, indent=2))


def print_table(headers: list[str], rows: list[list[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text as Plain

    table = Table(*(Column(header, overflow="fold") for header in headers), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Plain(printable(cell)) for cell in row))
    # In a pipe there is no width to fit, and a wrapped row would be harder to search.
    Console(width=None if sys.stdout.isatty() else 10_000, highlight=False).print(table)


def read_file(path: Path) -> str:
    """A file's text, or for "-" that of standard input."""
    is_stdin = str(path) == "-"
    try:
        data = sys.stdin.buffer.read() if is_stdin else path.read_bytes()
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise InputError(f"{'The input' if is_stdin else path} is not UTF-8; save it again in that encoding.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def read_json(path: Path) -> Any:
    text = read_file(path)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}.") from None


def given_text(text: str | None, file: Path | None) -> str:
    if text is not None and file is not None:
        raise InputError("Give the text or --file, not both.")
    if text is not None and text != "-":
        if os.path.isfile(text):
            tell(f"{text} is taken as the text itself. To read that file, use --file.")
        return text
    if text is None and file is None and sys.stdin.isatty():
        raise InputError("Give the text as an argument, with --file, or on standard input.")
    return read_file(file or Path("-"))
