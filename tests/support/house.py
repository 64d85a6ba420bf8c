"""An app's own tasks."""

from datetime import date
from typing import Literal

from pydantic import BaseModel

import twintrack
from twintrack import fields


class Handoff(BaseModel):
    note: fields.Text
    is_urgent: bool = False


def hand_off(chat: twintrack.Chat, *, max_words: int = 30) -> twintrack.Task[Handoff]:
    """A note for the next support agent."""
    return twintrack.tasks.about_chat(Handoff, chat, prompt=f"Write a note of at most {max_words} words.")


def slogans(
    product: str,
    *,
    tone: Literal["dry", "warm"] = "dry",
    limit: int = 2,
    until: date | None = None,
    short: bool = True,
    prices: dict[str, int] | None = None,
) -> twintrack.Task[list[str]]:
    asked = f"{product} {tone} {limit} {until!r} {short} {prices}"
    return twintrack.Task(name="anything", schema=list[str], messages=[{"role": "user", "content": asked}])


class Ticket(BaseModel):
    id: str


def ticket(chat: twintrack.Chat, limit: int = 1) -> twintrack.Task[Ticket]:
    return twintrack.tasks.about_chat(Ticket, chat, prompt=f"Name at most {limit} ticket.")
