"""Spaces and agents as a list for a prompt, which keeps within a size however many there are."""

import math
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from cachetools import LRUCache, cached

from twintrack import credentials
from twintrack.fields.subject import stems_of
from twintrack.parsing.syntax.strict import whole_characters
from twintrack.tasks.records import Record

ROOM = 20_000  # Characters: about 5,000 tokens of English.

_LONGEST_DESCRIPTION = 200
_EXAMPLES_SHOWN, _LONGEST_EXAMPLE = 3, 80
_LEAST_USEFUL_DETAIL = 40
_SHARE_FOR_NAMES = 0.7  # Where not all fits. The rest describes the likeliest spaces.
_MARKS_AROUND_A_NAME = 16
_EXAMPLES_SEARCHED = 5
_AGENTS_SHOWN = 30
_MAX_STEMS_KEPT = 300_000  # About 30 MB.


class Listing(NamedTuple):
    text: str
    is_whole: bool  # Every name is in it.


def listing(records: Sequence[Record], chat: str, room: int = ROOM) -> Listing:
    """Shorten the details to fit `room`. If that is not enough, list first those that share words with the chat."""
    count = sum(1 + len(record.agents) for record in records)
    spare = room - sum(len(each.name) + _MARKS_AROUND_A_NAME for _, each in _rows(records))
    if spare >= count * _LEAST_USEFUL_DETAIL:
        lines = [_line(lead, record, _details(record)[: spare // count]) for lead, record in _rows(records)]
        return Listing(whole_characters("\n".join(lines)) or "(none)", True)
    shown, spare = [], room
    for lead, record in _rows(_with_fewer_agents(each, chat) for each in by_shared_words(records, chat)):
        if (spare := spare - len(record.name) - _MARKS_AROUND_A_NAME) < room * (1 - _SHARE_FOR_NAMES):
            break
        shown.append((lead, record))
    lines = []
    for lead, record in shown:
        details = _details(record) if spare > _LEAST_USEFUL_DETAIL else ""
        lines.append(_line(lead, record, details[:spare]))
        spare -= len(details)
    return Listing(whole_characters("\n".join(lines)) or "(none)", len(shown) == count)


def by_shared_words(records: Sequence[Record], chat: str) -> list[Record]:
    """A word counts for more, the fewer spaces have it. Among equals, the caller's order stays."""
    wanted = frozenset(stems_of(chat[:2000]))
    shared = [_stems_of_space(searched_text(record)) & wanted for record in records]
    spread = Counter(stem for stems in shared for stem in stems)
    scores = [sum(math.log(len(records) / spread[stem]) for stem in stems) for stems in shared]
    return [records[index] for index in sorted(range(len(records)), key=lambda index: -scores[index])]


def searched_text(record: Record) -> str:
    """What stands for a space in a search, by words or by meaning."""
    examples = map(_example, record.examples[:_EXAMPLES_SEARCHED])
    return ". ".join([record.summary[: 2 * _LONGEST_DESCRIPTION], *examples])


@cached(LRUCache(_MAX_STEMS_KEPT, len), lock=threading.Lock())
def _stems_of_space(text: str) -> frozenset[str]:
    return frozenset(stems_of(text))


def _with_fewer_agents(space: Record, chat: str) -> Record:
    """So that one space's agents cannot crowd out the other spaces."""
    if len(space.agents) <= _AGENTS_SHOWN:
        return space
    return replace(space, agents=tuple(by_shared_words(space.agents, chat)[:_AGENTS_SHOWN]))


def _rows(records: Iterable[Record]) -> Iterator[tuple[str, Record]]:
    for record in records:
        yield "- ", record
        yield from (("  - agent ", agent) for agent in record.agents)


def _details(record: Record) -> str:
    examples = " | ".join(map(_example, record.examples[:_EXAMPLES_SHOWN]))
    parts = (record.description[:_LONGEST_DESCRIPTION].strip(), examples and f"filed here: {examples}")
    return " ".join("; ".join(filter(None, parts)).split())


def _example(message: str) -> str:
    """An example is a message of an earlier chat, so it may hold a credential too."""
    return credentials.mask(message[: 3 * _LONGEST_EXAMPLE])[:_LONGEST_EXAMPLE]


def _line(lead: str, record: Record, details: str) -> str:
    return f'{lead}"{record.name}" ({details})' if details else f'{lead}"{record.name}"'
