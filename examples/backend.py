"""A chat backend that streams a title and follow-ups to its page, and files each chat in one of its own ORM rows.

From the checkout: .venv/bin/uvicorn examples.backend:app
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from fastapi import Body, FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from sqlalchemy import ForeignKey, select
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

import twintrack
from twintrack.web import event_stream


class Base(DeclarativeBase):
    pass


class Folder(Base):
    __tablename__ = "folders"

    id: Mapped[int] = mapped_column(primary_key=True)
    label: Mapped[str]
    description: Mapped[str]


class Chat(Base):
    __tablename__ = "chats"

    id: Mapped[int] = mapped_column(primary_key=True)
    message: Mapped[str]
    title: Mapped[str]
    folder_id: Mapped[int | None] = mapped_column(ForeignKey("folders.id"))


engine = create_async_engine("sqlite+aiosqlite:///example.db")
Session = async_sessionmaker(engine)
client = twintrack.Client()


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with engine.begin() as connection:
        await connection.run_sync(Base.metadata.create_all)
    async with Session.begin() as session:
        await session.merge(Folder(id=1, label="Cooking", description="Recipes and baking"))
        await session.merge(Folder(id=2, label="Travel", description="Trips, flights and visas"))
    yield
    await engine.dispose()


app = FastAPI(lifespan=lifespan)


@app.post("/chats")
async def new_chat(message: Annotated[str, Body()], stream: Annotated[bool, Body()] = False) -> Response:
    async with Session() as session:
        task = twintrack.tasks.describe_chat(message, spaces=await session.scalars(select(Folder)), tags=0)

    async def store(report: twintrack.Report) -> None:
        """It runs before the stream's last event, so the page then finds the chat."""
        if result := report.result:
            async with Session.begin() as session:
                session.add(Chat(message=message, title=result.value.title, folder_id=result.space and result.space.id))

    storing = client.with_options(on_report=store)
    if stream:
        return event_stream(task, client=storing)
    result = await storing.run(task)
    return JSONResponse(
        {
            "title": result.value.title,
            "questions": result.value.questions,
            "folder_id": result.space and result.space.id,
        }
    )


@app.get("/chats")
async def chats_by_folder() -> dict[str, list[str]]:
    folders: dict[str, list[str]] = {}
    async with Session() as session:
        rows = await session.execute(select(Chat.title, Folder.label).outerjoin(Folder).order_by(Chat.id.desc()))
    for title, label in rows:
        folders.setdefault(label or "No folder", []).append(title)
    return folders


@app.exception_handler(twintrack.TwintrackError)
async def failure(request: Request, error: twintrack.TwintrackError) -> Response:
    status = 400 if isinstance(error, twintrack.InputError) else 502
    return JSONResponse({"error": str(error), "code": error.code}, status)


@app.get("/")
async def page() -> Response:
    return FileResponse(Path(__file__).with_suffix(".html"))


@app.get("/twintrack.js")
async def browser_client() -> Response:
    return Response(files("twintrack.web").joinpath("static/twintrack.js").read_bytes(), media_type="text/javascript")
