"""Dates as people write them, in ISO 8601. A date that can be read in two ways is left as it is."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:.,Zz+-]+)?")
_TIME = re.compile(
    r"(?:T|[\s,]+(?:at )?|(?<=日))(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?([AaPp][Mm])? ?(Z|UTC|[+-]\d\d:?\d\d)?\Z"
)
_SEPARATORS = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b|[\s,./年月日号년월일-]+")
_ORDERS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %B %Y", "%B %d %Y", "%d %b %Y", "%b %d %Y")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:T?(\d\d)(\d\d)(\d\d)?)?")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_WEEKDAY = re.compile(rf"({'|'.join(_WEEKDAYS)})[a-z]* ", re.IGNORECASE)
_LONGEST = 60


def to_iso(text: str) -> str | None:
    if _ISO.fullmatch(text):
        return text
    text = unicodedata.normalize("NFKC", text[: _LONGEST + 1]).strip()
    if compact := _COMPACT.fullmatch(text):
        text = f"{' '.join(compact.groups()[:3])} {':'.join(filter(None, compact.groups()[3:]))}".strip()
    time = _TIME.search(text)
    day = _day(text[: time.start()] if time else text) if len(text) <= _LONGEST else None
    if day is None or time is None:
        return day.isoformat() if day else None
    hour, rest, half, zone = int(time[1]), time[2], time[3], (time[4] or "").replace("UTC", "Z")
    if half and hour <= 12:
        hour = hour % 12 + 12 * (half.lower() == "pm")
    return f"{day.isoformat()}T{hour:02}{rest}{zone}"


def _day(text: str) -> date | None:
    parts, readings = " ".join(_SEPARATORS.sub(" ", text).replace("Sept ", "Sep ").split()), set()
    weekday = _WEEKDAY.match(parts)
    parts = parts[weekday.end() :] if weekday else parts
    for order in _ORDERS:
        with suppress(ValueError):
            readings.add(datetime.strptime(parts, order).date())
    readings = {day for day in readings if not weekday or day.weekday() == _WEEKDAYS.index(weekday[1].lower())}
    return readings.pop() if len(readings) == 1 else None
