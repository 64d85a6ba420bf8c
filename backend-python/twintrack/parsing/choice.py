"""Which of several objects in one reply is the answer, going by the words that introduce each."""

import re
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from twintrack.errors import ParseError
from twintrack.parsing.repairs import Repair, cost
from twintrack.parsing.syntax.candidates import Candidate
from twintrack.parsing.values import Cut
from twintrack.parsing.words import phrase

_COMMENTED_OUT = re.compile(r"(?<!:)//[ \t]*\Z")
_ADDRESS = re.compile(r"https?://\S+|\w+@\S+|\w+\.(?:com|org|net)\b")
_SENTENCE_END = re.compile(r"(?<!e\.g)[.!?](?=\s)|[。！？]|\n(?=\s*\w)")


class Role(IntEnum):
    ANSWER = 0
    UNANNOUNCED = 1
    ASIDE = 2
    EXAMPLE = 3


@dataclass(slots=True)
class Reading:
    """A candidate that fits."""

    value: Any
    repairs: list[Repair]
    candidate: Candidate
    has_placeholders: bool = False


def role(lead: str) -> Role:
    if _COMMENTED_OUT.search(lead[-8:]):
        return Role.EXAMPLE
    words = _ADDRESS.sub("", lead.rpartition("```")[0] if "```" in lead else lead)
    if not words.strip():
        return Role.UNANNOUNCED
    sentence = _SENTENCE_END.split(words.rstrip())[-1]
    clause = re.split(r"[,，;；]", sentence)[-1]
    if phrase("example").search(clause):
        return Role.EXAMPLE
    if phrase("example").match(sentence.strip(" *#(")):
        return Role.EXAMPLE
    if phrase("aside").search(clause):
        return Role.ASIDE
    if phrase("answer").search(sentence):
        return Role.ANSWER
    return Role.ASIDE if phrase("aside", "example").search(sentence) else Role.UNANNOUNCED


def only_illustrates(lead: str) -> bool:
    return (
        bool(lead and (phrase("example").search(lead) or _COMMENTED_OUT.search(lead[-8:])))
        and role(lead) is Role.EXAMPLE
    )


def after_last_correction(candidates: list[Candidate]) -> list[Candidate]:
    """A correction withdraws what came before it, even where it turns out to be no good itself."""
    for index in range(len(candidates) - 1, 0, -1):
        candidate = candidates[index]
        if _shares_keys(candidate.value, candidates[index - 1].value) and corrects(candidate.lead):
            return [Candidate(candidate.value, candidate.repairs, alone=True), *candidates[index + 1 :]]
    return candidates


def corrects(lead: str) -> bool:
    return bool(phrase("correction").search(lead))


def _shares_keys(value: Any, other: Any) -> bool:
    if isinstance(value, dict) and isinstance(other, dict):
        return isinstance(value, Cut) or not value.keys().isdisjoint(other)
    return isinstance(value, list) and isinstance(other, list)


def best(readings: list[Reading], *, any_will_do: bool) -> Reading:
    """Of two titles either is a title. Of two different invoices, one is wrong, and nothing says which."""
    if len(readings) == 1:
        return readings[0]
    ranks = [_rank(reading) for reading in readings]
    top = min(ranks)
    tied = [reading for reading, rank in zip(readings, ranks, strict=True) if rank == top]
    if not any_will_do and any(reading.value != tied[0].value for reading in tied):
        raise ParseError("The reply gives several different answers; give exactly one.", code="ambiguous")
    return tied[0]


def _rank(reading: Reading) -> tuple[int, ...]:
    candidate = reading.candidate
    stated = role(candidate.lead)
    return (
        reading.has_placeholders,
        stated is Role.EXAMPLE,
        isinstance(candidate.value, Cut),
        stated,
        not candidate.alone,
        cost(repair for repair in reading.repairs if repair.kind != "dropped_key"),
    )
