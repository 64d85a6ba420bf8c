"""The text that values are looked for in, and what the words beside a place say that it is."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import date, time
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import TypeVar

from pydantic.alias_generators import to_snake

from twintrack.extraction.dates import Mention, dates_in, times_in
from twintrack.extraction.numbers import numbers_in
from twintrack.extraction.strings import Strings
from twintrack.result import Span

K = TypeVar("K")

_MAX_PLACES = 50
# What is counted, by the words for it. A number of one of these is no number of another.
_KINDS = {
    "adults": r"adult|grown.?up|成人|大人",
    "children": r"child|kid|infant|bab(?:y|ies)|sons?\b|daughter|boys?\b|girls?\b|儿童|小孩|孩子",
    "people": r"people|person|guest|pax\b|of us|人|位",
    "rooms": r"(?:bed)?room|suite|房间|间",
    "days": r"night|days?\b|晚|天",
    "weeks": r"week|周",
    "months": r"month|个月",
    "years": r"years?\b|age[ds]?\b|岁|年",
    "hours": r"hour|minute|小时|分钟",
}
_KIND = re.compile("|".join(f"(?P<{kind}>(?<![a-z])(?:{words}))" for kind, words in _KINDS.items()), re.IGNORECASE)
_PEOPLE = ({"people", "adults"}, {"people", "children"})
_PART_OF_A_DATE = re.compile("year|month|day|hour|minute|time|date|[年月日时]")
_AFTER = re.compile(r"[ -]?(?:[个名](?!月)|(?:double|single|twin|family|more|extra|small|young) )?", re.IGNORECASE)
_LABEL = re.compile(r"(?:^|(?<=[,;.，；。|]))([^,;.，；。|:：\n\d]{1,30})[:：=]\W{0,4}\Z", re.MULTILINE)
_WORD = re.compile(r"[^\W\d_]+")
_FILLERS = {"of", "the", "number", "num", "count", "no", "id", "name", "date", "amount"}


class Source:
    def __init__(self, text: str, today: date) -> None:
        self.text, self.today = text, today

    def spans_of_string(self, value: str) -> list[Span]:
        return [*islice(self._strings.spans_of(value), _MAX_PLACES)]

    def spans_of_number(self, value: Decimal, name: str) -> list[Span]:
        wanted = _KIND.search(words := to_snake(name).replace("_", " "))
        is_count = wanted and not re.search("price|rate|cost|per |fee", words)
        spans = (
            each for each in self._numbers.get(value, ()) if _PART_OF_A_DATE.search(words) or not self._dates_it(each)
        )
        return [
            *islice((each for each in spans if not (wanted and is_count) or self._counts(each, wanted)), _MAX_PLACES)
        ]

    def spans_of_date(self, value: date) -> list[Span]:
        return self._days.get(value, [])[:_MAX_PLACES]

    def spans_of_time(self, value: time) -> list[Span]:
        return self._times.get(value, [])[:_MAX_PLACES]

    def names(self, span: Span, field: str) -> bool:
        """Whether the label before a place, or the word after it, is a field's."""
        label = _LABEL.search(self.text, max(0, span.start - 40), span.start)
        beside = (
            label[1] if label else "".join(_WORD.findall(self.text[span.end : span.end + 20].partition(",")[0])[:1])
        )
        return not _stems(beside).isdisjoint(_stems(to_snake(field)))

    def _counts(self, span: Span, wanted: re.Match[str]) -> bool:
        gap = _AFTER.match(self.text, span.end)
        said = gap and _KIND.match(self.text, gap.end())
        return not said or said.lastgroup == wanted.lastgroup or {said.lastgroup, wanted.lastgroup} in _PEOPLE

    def _dates_it(self, span: Span) -> bool:
        return span.start in self._in_dates

    @cached_property
    def _in_dates(self) -> set[int]:
        spans = [each.span for each in self._mentions if each.has_month]
        spans += [span for each in self._times.values() for span in each]
        return {index for span in spans for index in range(*span)}

    @cached_property
    def _strings(self) -> Strings:
        return Strings(self.text)

    @cached_property
    def _mentions(self) -> list[Mention]:
        return dates_in(self.text, self.today)

    @cached_property
    def _numbers(self) -> dict[Decimal, list[Span]]:
        return _by_value(numbers_in(self.text))

    @cached_property
    def _days(self) -> dict[date, list[Span]]:
        return _by_value((day, each.span) for each in self._mentions for day in each.days)

    @cached_property
    def _times(self) -> dict[time, list[Span]]:
        return _by_value(times_in(self.text))


def _by_value(found: Iterable[tuple[K, Span]]) -> dict[K, list[Span]]:
    spans: dict[K, list[Span]] = defaultdict(list)
    for value, span in found:
        spans[value].append(span)
    return spans


def _stems(text: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in _WORD.findall(text)} - _FILLERS
