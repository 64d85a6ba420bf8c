"""What the routes share: the models, the database, and the record of calls."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import Request
from pydantic_core import to_json

from twintrack import tasks
from twintrack.errors import TwintrackError
from twintrack.generation.loop import StreamChatService, variant
from twintrack.generation.off_loop import off_loop
from twintrack.generation.report import Report
from twintrack.parsing.fitting.schema import Schema
from twintrack.parsing.fitting.schemas import compiled
from twintrack.serving.catalog import Catalog
from twintrack.serving.replies import read_reply
from twintrack.store.call_log import CallLog
from twintrack.store.database import Database
from twintrack.store.errors import StoreUnavailableError
from twintrack.store.spaces import SpaceStore
from twintrack.web.access import owner_of
from twintrack.web.bodies import ProviderBody
from twintrack.web.callers import CallersProviders
from twintrack.web.metrics import Metrics
from twintrack.web.sharing import Sharing

logger = logging.getLogger("twintrack")

_PATTERNS_AS_TEXT = 100_000  # Short patterns may take as long to compile as this much text does to parse.


class Service:
    def __init__(self, **keywords: Any) -> None:
        self.chat = StreamChatService(**keywords)
        self.chat.observers = [self._record]
        self.settings = self.chat.settings
        self.catalog = Catalog(self.settings.tasks)
        self._callers = CallersProviders(self.chat)
        self._database = Database(self.settings.database())
        self._log = CallLog(self._database, keep_text=self.settings.log_text)
        self._logging: asyncio.Task[None] | None = None
        self.spaces = SpaceStore(self._database, bounded=True)
        self.metrics = Metrics(self.chat.models)
        self.tips = Sharing()

    def chat_for(self, request: Request, body: ProviderBody | None = None) -> StreamChatService:
        chat = self._callers.chat_for(body, request.headers.get("x-llm-api-key")) if body else self.chat
        return variant(chat, metadata={"owner": owner_of(request)})

    async def check_database(self) -> None:
        """Migrate now. A database that is wrong raises; one that is only down may come back."""
        try:
            async with Database(self.settings.database()):
                pass
        except StoreUnavailableError as error:
            logger.warning("%s Requests with inline spaces will work.", error)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        _warm_parser()
        loading = asyncio.create_task(self._load_model())
        try:
            yield
        finally:
            loading.cancel()
            await self.close()

    async def close(self) -> None:
        await asyncio.sleep(0)  # A task that is cancelled before its first step would write nothing.
        if self._logging and self._logging.cancel():
            await asyncio.wait([self._logging])
        await self._database.close()

    async def _keep_log(self) -> None:
        """Started by the first call and not by the lifespan, which Starlette does not run for a mounted app."""
        async with self._log:
            await asyncio.Event().wait()

    async def _load_model(self) -> None:
        try:
            await self.chat.models[0].model.load()
        except TwintrackError as error:
            logger.warning("%s", error)

    def _record(self, report: Report) -> None:
        if report.reason == "cancelled":  # A user who pressed Stop is no failure of the model's.
            return
        self.metrics.count(report)
        self._log.record(report)
        if self._logging is None or self._logging.done():
            self._logging = asyncio.create_task(self._keep_log())


def _warm_parser() -> None:
    """It loads its tables and libraries on first use, which should not be a caller's request."""
    reply = "Sure!\ntitle: Warm Up :fire:\nspace:\n  name: Travle"
    read_reply(reply, tasks.title_space("How do I warm up before a trip?", ["Travel"]))
    read_reply("{}", None)


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def schema_of(request: Request, document: dict[str, Any]) -> Schema:
    """A caller's schema, compiled off the event loop and counted among the bytes in flight."""
    text = to_json(document)
    schema = await off_loop(len(text) + _PATTERNS_AS_TEXT * (b'"pattern' in text), lambda: compiled(document))
    request.scope["twintrack.share"].take(schema.weight)
    return schema
