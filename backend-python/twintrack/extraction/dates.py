"""The days and times of day that a text names. Words such as "Friday" may mean several days, and each is given."""

import re
from calendar import monthrange
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from twintrack.extraction.numbers import number_of
from twintrack.result import Span

_MONTHS = ["january", "february", "march", "april", "may", "june", "july", "august", "september", "october"]
_MONTHS += ["november", "december"]
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAYS_AWAY = {"today": 0, "tonight": 0, "now": 0, "this morning": 0, "this afternoon": 0, "this evening": 0}
_DAYS_AWAY |= {"tomorrow": 1, "day after tomorrow": 2, "yesterday": -1, "last night": -1, "day before yesterday": -2}
_DAYS_AWAY |= {"今天": 0, "今日": 0, "今晚": 0, "今早": 0, "明天": 1, "明日": 1, "明晚": 1, "明早": 1, "后天": 2}
_DAYS_AWAY |= {"大后天": 3, "昨天": -1, "昨日": -1, "昨晚": -1, "前天": -2, "大前天": -3}
_SHIFTS = {"last": -1, "this": 0, "next": 1, "上上": -2, "上": -1, "去": -1, "本": 0, "这": 0, "今": 0, "下": 1}
_SHIFTS |= {"明": 1, "下下": 2}
_UNITS = {
    "day": 1,
    "天": 1,
    "week": 7,
    "周": 7,
    "星期": 7,
    "fortnight": 14,
    "month": 30,
    "月": 30,
    "year": 365,
    "年": 365,
}
_HOLIDAYS = {"christmas eve": (12, 24), "christmas": (12, 25), "new years eve": (12, 31), "new years day": (1, 1)}
_HOLIDAYS |= {"元旦": (1, 1), "国庆": (10, 1), "圣诞": (12, 25)}

_PARTS = {
    "MONTH": rf"(?P<month>{'|'.join(_MONTHS)}|(?:{'|'.join(each[:3] for each in _MONTHS)}|sept)\b\.?)",
    "DAY": r"(?<![\d:.])(?P<day>\d\d?)(?:st|nd|rd|th)?(?![\da-z]|[:.]\d)",
    "YEAR": r"(?:,? (?:of )?(?P<year>(?:19|20)\d\d)\b)?",
    "WDAY": r"(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day|tues?|thurs?|fri|mon|wed)\b",
    "COUNT": r"(?P<count>\d{1,3}|an?|a couple(?= of)|[a-z]{3,9})(?: of)? (?P<unit>day|week|fortnight|month|year)s?",
    "HAN": r"[\d一二两三四五六七八九十]{1,3}",
}
_NEAR = 40  # Characters between the two ends of a range.


class Mention(NamedTuple):
    span: Span
    days: list[date]
    has_month: bool = False  # So its digits count nothing else.


def dates_in(text: str, today: date) -> list[Mention]:
    """Each pattern's matches are blanked out before the next is tried, so "3 May" is not also "May"."""
    reader, mentions = _Reader(today, text), list[Mention]()

    def take(found: re.Match[str]) -> str:
        with suppress(ValueError, OverflowError):
            if days := read(reader, {name: part.lower() for name, part in found.groupdict().items() if part}):
                has_month = read in (_Reader.numeric, _Reader.named) and any(map(str.isdigit, found[0]))
                mentions.append(Mention(Span(*found.span()), days, has_month))
                if (day := found.groupdict().get("day")) and read is _Reader.bare_day:
                    bare[found.start()] = _int(day)
                return "\0" * len(found[0])
        return found[0]

    bare: dict[int, int] = {}
    for pattern, read in _PATTERNS:  # noqa: B007 - `take` reads it.
        text = pattern.sub(take, text)
    mentions.sort()
    # In "the 3rd to the 6th of January", one end gives the other its month.
    for one, other in [*pairwise(mentions), *pairwise(reversed(mentions))]:
        if one.span.start in bare and other.has_month and abs(one.span.start - other.span.start) < _NEAR:
            one.days.extend(_valid((each.year, each.month, bare[one.span.start]) for each in other.days))
    return mentions


class _Reader:
    def __init__(self, today: date, text: str) -> None:
        self._today = today
        self._years = [int(each) for each in dict.fromkeys(re.findall(r"(?<!\d)(?:19|20)\d\d(?!\d)", text))][:5]

    def numeric(self, parts: dict[str, str]) -> list[date]:
        """Nothing says whether the day or the month of 03/04/2026 comes first."""
        first, second = int(parts["a"]), int(parts["b"])
        if "iso" in parts:
            return [date(int(parts["iso"]), first, second)]
        year = int(parts.get("year", 0))
        year += 2000 * (0 < year < 100)
        return [*self._in_years(first, second, year), *self._in_years(second, first, year)]

    def named(self, parts: dict[str, str]) -> list[date]:
        name, year = parts.get("month", ""), int(parts.get("year", 0))
        year = self._today.year + _SHIFTS[parts["shift"]] if "shift" in parts else year
        if "holiday" in parts:
            return self._in_years(*_HOLIDAYS[re.sub("['’]", "", parts["holiday"])], year)
        month = next((n for n, each in enumerate(_MONTHS, 1) if each[:3] == name[:3]), None) or _int(name)
        if "day" in parts:
            return self._in_years(month, _int(parts["day"]), year)
        firsts = self._in_years(month, 1, year)
        return [*firsts, *map(_last_of_month, firsts)]

    def bare_day(self, parts: dict[str, str]) -> list[date]:
        shift = _SHIFTS.get(parts.get("shift", ""))
        months = [_months_on(self._today.replace(day=1), n) for n in (range(-14, 15) if shift is None else [shift])]
        days = _valid((each.year, each.month, _int(parts["day"])) for each in months)
        return self._nearest([each for each in days if "weekday" not in parts or each.weekday() == _weekday(parts)])

    def weekday(self, parts: dict[str, str]) -> list[date]:
        today, shift = self._today, parts.get("shift") or parts.get("later")
        this_week = today + timedelta(_weekday(parts) - today.weekday())
        coming = this_week + timedelta(7 * (this_week <= today))
        past = this_week - timedelta(7 * (this_week >= today))
        if shift in _SHIFTS:
            by_week = this_week + timedelta(7 * _SHIFTS[shift])
            return [by_week, *{"last": [past], "this": [coming], "next": [coming]}.get(parts.get("shift", ""), [])]
        return [coming, coming + timedelta(7)] if shift else [coming, past]

    def counted(self, parts: dict[str, str]) -> list[date]:
        count = 1 if parts["count"] in ("a", "an") else _int(parts["count"])
        count, days = count * (-1 if parts.get("way") in ("ago", "前", "以前", "之前") else 1), _UNITS[parts["unit"]]
        return [self._today + timedelta(count * days) if days < 30 else _months_on(self._today, count * (days // 30))]

    def period(self, parts: dict[str, str]) -> list[date]:
        """Its first day and its last."""
        today, shift, days = self._today, _SHIFTS[parts["shift"]], _UNITS[parts["unit"]]
        if days == 7:
            return [today + timedelta(7 * shift - today.weekday() + each) for each in (0, 6)]
        if days == 30:
            return [first := _months_on(today.replace(day=1), shift), _last_of_month(first)]
        return [date(today.year + shift, 1, 1), date(today.year + shift, 12, 31)]

    def word(self, parts: dict[str, str]) -> list[date]:
        return [self._today + timedelta(_DAYS_AWAY[parts["word"]])]

    def _in_years(self, month: int, day: int, year: int) -> list[date]:
        """Without a year, it is the next such day, the last one, or one in a year that the text names."""
        if year:
            return _valid([(year, month, day)])
        around = _valid((self._today.year + each, month, day) for each in (-1, 0, 1))
        return self._nearest(around) + _valid((each, month, day) for each in self._years)

    def _nearest(self, days: list[date]) -> list[date]:
        return [each for each in days if each >= self._today][:1] + [each for each in days if each < self._today][-1:]


def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(re.sub("|".join(_PARTS), lambda name: _PARTS[name[0]], pattern), re.IGNORECASE)


_WORD = "|".join(sorted(_DAYS_AWAY, key=len, reverse=True))
_HOLIDAY = "|".join(_HOLIDAYS).replace("years", "year['’]?s")
_PATTERNS: list[tuple[re.Pattern[str], Callable[[_Reader, dict[str, str]], list[date]]]] = [
    (_compiled(pattern), read)
    for pattern, read in [
        (r"(?<!\d)(?P<iso>\d{4})[-/.](?P<a>\d\d?)[-/.](?P<b>\d\d?)(?!\d)", _Reader.numeric),
        (r"(?<![\d.])(?P<a>\d\d?)[-/.](?P<b>\d\d?)[-/.](?P<year>\d{4}|\d\d)(?!\.?\d)", _Reader.numeric),
        (r"(?<![\d/])(?P<a>\d\d?)/(?P<b>\d\d?)(?![\d/])", _Reader.numeric),
        (r"(?:(?P<year>\d{4}) ?年 ?|(?P<shift>[去今明])年)?(?P<month>HAN) ?月 ?(?P<day>HAN) ?[日号號]?", _Reader.named),
        (r"DAY[ -]?(?:of )?MONTH(?![a-z]| \d\d?(?:st|nd|rd|th)?\b)YEAR", _Reader.named),
        (r"\bMONTH ?(?:the )?DAYYEAR", _Reader.named),
        (rf"(?P<holiday>{_HOLIDAY})YEAR", _Reader.named),
        (r"\b(?:in|of|since|from|until|till|to|by|for|during|and) MONTH\bYEAR", _Reader.named),
        (r"\bWDAY,? (?:the )?(?P<day>\d\d?)(?:st|nd|rd|th)\b", _Reader.bare_day),
        (r"\b(?P<day>\d\d?)(?:st|nd|rd|th)\b(?: (?:of )?(?P<shift>last|this|next) month)?", _Reader.bare_day),
        (r"(?:(?P<shift>[上本这下])个?月)?(?<!\d)(?P<day>HAN)[日号號](?![线楼房])", _Reader.bare_day),
        (r"(?<![\d.:])(?P<day>\d\d?)(?= ?(?:-|–|to|till|until|and) ?(?:the )?\0)", _Reader.bare_day),
        (r"(?<=\0)(?: ?[-–]| to| till| until) ?(?:the )?(?P<day>\d\d?)\b(?![.:]\d)", _Reader.bare_day),
        (
            r"\b(?:(?P<shift>last|this|next) (?:week,? (?:on )?)?)?WDAY(?: (?P<later>last|this|next|in a) week)?",
            _Reader.weekday,
        ),
        (r"(?P<later>上上|下下|[上本这下])?个?(?:周|星期|礼拜)(?P<weekday>[一二三四五六日天])", _Reader.weekday),
        (r"\bCOUNT (?P<way>ago|later|from now|from today|today)\b", _Reader.counted),
        (r"\b(?:in|within) COUNT\b", _Reader.counted),
        (r"(?P<count>HAN)个?(?P<unit>天|周|星期|月|年)(?P<way>[以之]?[前后内])", _Reader.counted),
        (r"\b(?P<shift>last|this|next) (?P<unit>week|month|year)\b", _Reader.period),
        (r"(?P<shift>[上本这下去今明])个?(?P<unit>周|星期|月|年)", _Reader.period),
        (rf"(?<![a-z])(?P<word>{_WORD})(?![a-z])", _Reader.word),
    ]
]
_CLOCK = _compiled(
    r"(?P<before>[上中下]午|[早晚]上|[今明]晚)?(?<![\d:])(?P<hour>HAN)"
    r"(?:[:：](?P<minute>\d\d)(?::\d\d)?|点(?:(?P<half>半)|(?P<minutes>HAN)分?)?"
    r"|(?:\.(?P<dot>\d\d))?(?= ?(?:[ap]\.?m\b|o'clock)))"
    r" ?(?P<after>[ap](?=\.?m\b))?"
)


def times_in(text: str) -> Iterator[tuple[time, Span]]:
    """Where nothing says which half of the day is meant, both are given."""
    for found in _CLOCK.finditer(text):
        with suppress(ValueError):
            hour, half = _int(found["hour"]), (found["after"] or found["before"] or "").lower()
            minute = 30 if found["half"] else _int(found["minute"] or found["minutes"] or found["dot"] or "0")
            is_early, is_open = half in ("a", "上午", "早上"), not half and not found["hour"].startswith("0")
            hours = [hour] if hour > 12 or not (half or is_open) else [hour % 12 + 12 * (not is_early)]
            yield from [(time(each, minute), Span(*found.span())) for each in {*hours, *[hour] * is_open}]


def _int(written: str) -> int:
    if (number := Decimal(written) if written.isdecimal() else number_of(written)) is None:
        raise ValueError(written)
    return int(number)


def _weekday(parts: dict[str, str]) -> int:
    name = parts["weekday"]
    return _WEEKDAYS.index(name[:3]) if name.isascii() else min("一二三四五六日天".index(name), 6)


def _valid(triples: Iterable[tuple[int, int, int]]) -> list[date]:
    return [date(y, m, d) for y, m, d in triples if y > 0 and 1 <= m <= 12 and 1 <= d <= monthrange(y, m)[1]]


def _months_on(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def _last_of_month(day: date) -> date:
    return day.replace(day=monthrange(day.year, day.month)[1])
