"""uvicorn, with what it lacks for a hostile network: time limits on connections, and a limit on their number."""

import asyncio
import logging
import socket
import time
from typing import Any

import uvicorn
from fastapi import FastAPI

from twintrack.errors import ConfigError
from twintrack.web.capacity import most_calls, most_connections

logger = logging.getLogger("uvicorn.error")

SECONDS_FOR_HEADERS, SECONDS_UNREAD = 10, 30

_SECONDS_IDLE = 75  # Longer than proxies keep an idle connection, so that they are the ones to close it.
_SECONDS_WHEN_FULL = 2
_SECONDS_TO_FINISH = 20
_BACKLOG = 2048


def run(app: FastAPI, host: str, port: int, max_in_flight: int) -> None:
    config = uvicorn.Config(
        app,
        access_log=False,  # twintrack logs each call itself.
        server_header=False,
        timeout_keep_alive=_SECONDS_IDLE,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH + 2,
        http="h11",
        ws="none",
    )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise ConfigError(f"The service cannot listen on {host}, port {port}: {error.strerror}.") from None
    with listener:
        listener.setblocking(False)
        _Server(config, listener, most_connections(most_calls(max_in_flight))).run()


class _Server(uvicorn.Server):
    """It accepts connections itself. Past its limit they wait in the kernel's queue, where they cost no file."""

    def __init__(self, config: uvicorn.Config, listener: socket.socket, most_connections: int) -> None:
        super().__init__(config)
        self._listener, self._most_connections = listener, most_connections
        self._opening: set[asyncio.Task[Any]] = set()
        self._stuck_since: dict[Any, tuple[object, float]] = {}

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets=[])
        self._accepting, self._watching = asyncio.create_task(self._accept()), asyncio.create_task(self._watch())
        host, port = self._listener.getsockname()[:2]
        logger.info("Running on http://%s:%d (press Ctrl-C to stop)", f"[{host}]" if ":" in host else host, port)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._accepting.cancel()
        await asyncio.wait([self._accepting, *self._opening])
        self._listener.close()
        hanging_up = asyncio.get_running_loop().call_later(_SECONDS_TO_FINISH, self._hang_up)
        await super().shutdown()
        hanging_up.cancel()
        self._watching.cancel()

    def _hang_up(self) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()  # type: ignore[attr-defined, unused-ignore]

    @property
    def _is_full(self) -> bool:
        return len(self.server_state.connections) + len(self._opening) >= self._most_connections

    async def _accept(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            try:
                if not self._is_full:
                    client, _ = await loop.sock_accept(self._listener)
                    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self._opening.add(
                        opening := asyncio.create_task(loop.connect_accepted_socket(self._protocol, client))
                    )
                    opening.add_done_callback(self._opening.discard)
                    continue
            except OSError as error:
                logger.warning("A connection could not be accepted: %s.", error.strerror)
            await asyncio.sleep(0.05)

    def _protocol(self) -> asyncio.Protocol:
        protocol: Any = self.config.http_protocol_class
        made: asyncio.Protocol = protocol(
            config=self.config, server_state=self.server_state, app_state=self.lifespan.state
        )
        return made

    async def _watch(self) -> None:
        """Drop the connections that have been in one state for longer than it allows."""
        while True:
            await asyncio.sleep(0.5)
            now, before, self._stuck_since = time.monotonic(), self._stuck_since, {}
            connections: list[Any] = list(self.server_state.connections)
            for connection in connections:
                if waiting := self._waiting_for(connection):
                    state, seconds = waiting
                    last_state, since = before.get(connection, (None, now))
                    self._stuck_since[connection] = (state, since := since if state == last_state else now)
                    if now - since > seconds:
                        connection.transport.abort()

    def _waiting_for(self, connection: Any) -> tuple[object, float] | None:
        """What the server waits for from this client, and for how long it will."""
        cycle, is_pressed = connection.cycle, self._is_full
        if unread := connection.transport.get_write_buffer_size():
            return unread, SECONDS_UNREAD
        if cycle is not None and not cycle.response_complete:
            return None
        is_idle = connection.timeout_keep_alive_task is not None  # Not a byte of the next request has come.
        return (cycle, is_idle), _SECONDS_WHEN_FULL if is_pressed else _SECONDS_IDLE if is_idle else SECONDS_FOR_HEADERS
