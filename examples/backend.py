"""A chat backend that streams a title to its own page, and routes a message to its own SQLAlchemy rows.

From the checkout: .venv/bin/uvicorn examples.backend:app
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.resources import files
from typing import Annotated

from fastapi import Body, FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from sqlalchemy import select
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

import twintrack
from twintrack.web import event_stream

PAGE = """<!doctype html>
<meta charset="utf-8">
<form><input aria-label="Message" required> <button>Send</button></form>
<h1></h1>
<script type="module">
  import { stream } from "/twintrack.js";

  document.querySelector("form").onsubmit = async (submit) => {
    submit.preventDefault();
    const show = (fields) => (document.querySelector("h1").textContent = fields?.title ?? "");
    const message = document.querySelector("input").value;
    const done = await stream("/title", { message }, { onUpdate: ({ partial }) => show(partial) });
    show(done.output);
  };
</script>
"""


class Base(DeclarativeBase):
    pass


class Folder(Base):
    __tablename__ = "folders"

    id: Mapped[int] = mapped_column(primary_key=True)
    label: Mapped[str]
    description: Mapped[str]


engine = create_async_engine("sqlite+aiosqlite://")
Session = async_sessionmaker(engine)
Message = Annotated[str, Body(embed=True)]


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with engine.begin() as connection:
        await connection.run_sync(Base.metadata.create_all)
    async with Session.begin() as session:
        session.add(Folder(label="Cooking", description="Recipes and baking"))
        session.add(Folder(label="Travel", description="Trips, flights and visas"))
    yield
    await engine.dispose()


app = FastAPI(lifespan=lifespan)


@app.post("/title")
async def title(message: Message) -> Response:
    return event_stream(twintrack.tasks.title(message))


@app.post("/chats")
async def new_chat(message: Message) -> dict[str, object]:
    async with Session() as session:
        folders = (await session.scalars(select(Folder))).all()
    result = await twintrack.generate_title_and_space(message, folders)
    return {"title": result.value.title, "folder_id": result.space.id if result.space else None}


@app.exception_handler(twintrack.InputError)
async def bad_input(request: Request, error: twintrack.InputError) -> Response:
    return JSONResponse({"error": str(error), "code": error.code}, 400)


@app.get("/")
async def page() -> Response:
    return HTMLResponse(PAGE)


@app.get("/twintrack.js")
async def browser_client() -> Response:
    return Response(files("twintrack.web").joinpath("static/twintrack.js").read_bytes(), media_type="text/javascript")
