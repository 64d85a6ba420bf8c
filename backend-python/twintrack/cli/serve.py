"""`serve`."""

import logging
from contextlib import suppress
from typing import Annotated

import typer

from twintrack.errors import ConfigError
from twintrack.presets import is_loopback
from twintrack.terminal import tell


def serve(
    host: Annotated[str, typer.Option(help="Any but loopback needs TWINTRACK_TOKENS.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 3001,
) -> None:
    """Run the HTTP service and its playground."""
    import asyncio

    from twintrack.web import capacity, server
    from twintrack.web.app import app_for
    from twintrack.web.service import Service

    capacity.raise_file_limit()
    service = Service()
    if not is_loopback(host) and not service.settings.tokens:
        raise ConfigError(f"Anyone who can reach {host} could use your model: set TWINTRACK_TOKENS first.")
    asyncio.run(service.check_database())  # Here a refusal is one line; from inside uvicorn it is a traceback.
    logging.getLogger("twintrack").setLevel(logging.INFO)
    wanted = service.settings.max_in_flight
    if (most := capacity.most_calls(wanted)) < wanted:
        tell(f"The limit on open files allows {most} calls in flight, not {wanted}; raise it with `ulimit -n`.")
    with suppress(KeyboardInterrupt):
        server.run(app_for(service), host, port, wanted)
