"""A line of progress on standard error: live on a terminal, and now and then in a log."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.live import Live
from rich.text import Text

from twintrack.terminal import tell

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress(status: Callable[[], str]) -> Iterator[Callable[[], None]]:
    """The block calls what it is given after each step. A warning that every task would repeat is shown once."""
    console, logger, last_line, last_warning = (
        Console(stderr=True),
        logging.getLogger("twintrack"),
        time.monotonic(),
        "",
    )

    def show() -> None:
        nonlocal last_line
        if not console.is_terminal and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            tell(status())

    def is_news(record: logging.LogRecord) -> bool:
        nonlocal last_warning
        before, last_warning = last_warning, record.getMessage()
        return before != last_warning

    logger.addFilter(is_news)
    try:
        live = Live(console=console, get_renderable=lambda: Text(status()), transient=True)
        with live if console.is_terminal else nullcontext():
            yield show
    finally:
        logger.removeFilter(is_news)
