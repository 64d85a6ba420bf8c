"""`serve`."""

import logging
from typing import Annotated

import typer

from twintrack.errors import ConfigError
from twintrack.presets import is_loopback


def serve(
    host: Annotated[str, typer.Option(help="Any but loopback needs TWINTRACK_TOKENS.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 3001,
) -> None:
    """Run the HTTP service and its playground."""
    import asyncio

    import uvicorn

    from twintrack.web.app import app_for
    from twintrack.web.service import Service

    service = Service()
    if not is_loopback(host) and not service.settings.tokens:
        raise ConfigError(f"Anyone who can reach {host} could use your model: set TWINTRACK_TOKENS first.")
    asyncio.run(service.check_database())  # Here a refusal is one line; from inside uvicorn it is a traceback.
    logging.getLogger("twintrack").setLevel(logging.INFO)
    # Each call has a log line of its own. On SIGTERM, uvicorn lets open streams finish.
    uvicorn.run(app_for(service), host=host, port=port, access_log=False, server_header=False, timeout_keep_alive=75)
