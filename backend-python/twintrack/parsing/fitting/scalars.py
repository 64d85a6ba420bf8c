"""Conversions between scalars that lose nothing. Each gives None where it would have to round or guess."""

import math
import re
import unicodedata
from decimal import Decimal
from typing import Any

from twintrack.parsing.fitting.dates import to_iso
from twintrack.parsing.values import Number
from twintrack.parsing.words import fold, keys

_NUMBER = re.compile(
    r"[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+(?:_\d+)*|(?=\.\d))(?:\.\d*)?(?:[eE][-+]?\d{1,3})?",
)
# Seconds or milliseconds, from 1973 to 2030. From 19 or 20 on, ten digits may as well be a year, a day and an hour.
_UNIX_TIME = re.compile(r"(?:1[0-8]\d{8}|\d{9})(?:\d{3})?(?:\.\d*)?")
_DECORATION = " \t\r\n*`\"'“”「」"


def undecorated(text: str) -> str:
    return text.strip(_DECORATION).removesuffix(".").removesuffix("。").strip(_DECORATION)


def to_string(value: Any) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Number):
        return value.written
    return str(value) if isinstance(value, str | int | float) else None


def to_number(value: Any) -> int | float | None:
    if (written := _digits(value)) is None:
        return None
    if written.lstrip("+-").isdigit():
        return int(written)
    return number if math.isfinite(number := float(written)) else None


def to_integer(value: Any) -> int | None:
    if isinstance(value, str) and value.isdecimal() and len(value) < 20:
        return int(value)
    if (written := _digits(value)) is None:
        return None
    number = Decimal(written)
    return int(number) if number == number.to_integral_value() else None


def to_decimal(value: Any) -> str | None:
    """As text, which keeps every digit."""
    return _digits(value)


def to_date(value: Any) -> str | None:
    """Other text is left to the validator. It reads any number as Unix time, so only a likely one is passed on."""
    text = None if isinstance(value, bool) else to_string(value)
    if text is None:
        return None
    is_other_number = re.fullmatch(r"[-+]?\d+(?:\.\d*)?", text) and not _UNIX_TIME.fullmatch(text)
    return to_iso(undecorated(text)) or (None if is_other_number else text)


def _digits(value: Any) -> str | None:
    text = None if isinstance(value, bool) else to_string(value)
    if text is None or len(text) > 500:
        return None
    text = unicodedata.normalize("NFKC", undecorated(text)).replace("−", "-")
    # NFKC would also turn the power in "10²" into a digit.
    if not _NUMBER.fullmatch(text) or any(sign.isdigit() and not sign.isdecimal() for sign in str(value)):
        return None
    return text.replace(",", "").replace("_", "")


def to_boolean(value: Any) -> bool | None:
    word = fold(undecorated(to_string(value) or ""))
    return True if word in keys("true") else False if word in keys("false") else None


def means_null(value: Any) -> bool:
    return isinstance(value, str) and len(value) < 20 and fold(undecorated(value)) in ("", *keys("none"))


def to_choice(value: Any, choices: list[Any]) -> list[Any]:
    """The choices that the value spells. More than one is as bad as none."""
    text = to_string(value)
    if text is None:
        return []
    spelled = fold(undecorated(text))
    number, truth = to_number(value), to_boolean(value)
    return [
        choice
        for choice in choices
        if (isinstance(choice, str) and fold(undecorated(choice)) == spelled)
        or (isinstance(choice, bool) and choice is truth)
        or (type(choice) in (int, float) and choice == number)
        or (choice is None and spelled == "null")
    ]
