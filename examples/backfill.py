"""Give the untitled chats of an app's own table a title and a folder. Run it again to go on, or to retry what failed.

From the checkout: .venv/bin/python examples/backfill.py sqlite:///app.db
"""

import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Engine, ForeignKey, create_engine, select, update
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

import twintrack

BATCH = 200


class Base(DeclarativeBase):
    pass


class Folder(Base):
    __tablename__ = "folders"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]


class Chat(Base):
    __tablename__ = "chats"

    id: Mapped[int] = mapped_column(primary_key=True)
    first_message: Mapped[str]
    title: Mapped[str | None]
    folder_id: Mapped[int | None] = mapped_column(ForeignKey("folders.id"))


def untitled(engine: Engine) -> Iterator[tuple[int, str]]:
    """A page at a time, so that no transaction stays open while the model works."""
    last = -1
    while True:
        query = select(Chat.id, Chat.first_message).where(Chat.title.is_(None), Chat.id > last)
        with Session(engine) as session:
            page = session.execute(query.order_by(Chat.id).limit(BATCH)).all()
        if not page:
            return
        yield from ((key, message) for key, message in page if message.strip())
        last = page[-1].id


def save(engine: Engine, rows: list[dict[str, Any]]) -> None:
    if rows:
        with Session(engine) as session, session.begin():
            # A user may have named the chat meanwhile.
            session.execute(update(Chat).where(Chat.title.is_(None)).execution_options(synchronize_session=None), rows)
        rows.clear()


def backfill(engine: Engine) -> Counter[str]:
    with Session(engine) as session:
        folders = [twintrack.Option(folder.id, folder.name) for folder in session.scalars(select(Folder))]
    tasks = ((key, twintrack.tasks.title_space(message, folders)) for key, message in untitled(engine))
    counts: Counter[str] = Counter()
    rows: list[dict[str, Any]] = []
    try:
        for outcome in twintrack.sync.Client().map(tasks):
            counts["titled" if outcome.result else "failed"] += 1
            if result := outcome.result:
                rows.append({"id": outcome.key, "title": result.value.title, "folder_id": result.space})
            if len(rows) >= BATCH:
                save(engine, rows)
    finally:
        save(engine, rows)
    return counts


if __name__ == "__main__":
    print(dict(backfill(create_engine(sys.argv[1]))))
