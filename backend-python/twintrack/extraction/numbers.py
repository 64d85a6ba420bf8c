"""The numbers that a text holds, in digits or in English or Chinese words."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache

from text_to_num import text2num

from twintrack.result import Span

_SCALES = {"k": 3, "千": 3, "thousand": 3, "万": 4, "萬": 4, "w": 4, "m": 6, "million": 6, "百万": 6, "千万": 7}
_SCALES |= {"亿": 8, "億": 8, "bn": 9, "billion": 9, "%": -2, "％": -2}
_ONLY_SCALES = ("千", "万", "萬", "百万", "千万", "亿", "億", "thousand", "million", "billion")  # "5 m" may be metres.
_WORDS = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    "|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|billion"
)
_IDIOMS = {"a couple": 2, "a pair": 2, "half a dozen": 6, "a dozen": 12, "once": 1, "twice": 2, "俩": 2, "仨": 3}
_HAN = "零〇一二两兩三四五六七八九十百千万萬亿億壹贰叁肆伍陆柒捌玖拾佰仟"
# One numeral by itself is often part of a word, as in 一起, unless it counts something.
_MEASURE = re.compile(
    "[个個位人名间間晚夜天日号月年周张張件本台只杯份次元块岁星分折箱瓶套条双辆层楼点小大米斤克盒包把支]"
)
_NUMBER = re.compile(
    rf"(?P<han>(?:\d{{1,9}}[万萬亿億](?=\d))*(?:\d{{1,4}}[千百])+(?:\d{{1,3}}(?![\d.]))?(?<![百千](?=万))"
    rf"|[{_HAN}]{{1,20}}(?:点[零一二三四五六七八九]+(?![十刻分]))?)"
    rf"|(?P<minus>(?<![\w)-])[-−][$€£¥]?)?(?P<digits>\d+(?:[.,．]\d+)*)"
    rf"(?: ?(?P<scale>{'|'.join(sorted(_SCALES, key=len, reverse=True))})(?![a-z克米瓦]))?"
    rf"|(?<![a-z])(?:(?P<idiom>{'|'.join(_IDIOMS)})"
    rf"|(?P<words>(?:{_WORDS})(?:(?:[ -]| and | point )(?:{_WORDS})){{0,12}}))(?![a-z])",
    re.IGNORECASE,
)
_ENGLISH_FORM = re.compile(r"(?:\d+|\d{1,3}(?:,\d\d)*(?:,\d{3})+)(?:\.\d+)?")
_EUROPEAN_FORM = re.compile(r"\d{1,3}(?:\.\d{3})+,\d+|\d+,\d\d?|\d{1,3}(?:\.\d{3}){2,}")
_MAX_DIGITS = 40


def numbers_in(text: str) -> Iterator[tuple[Decimal, Span]]:
    """A place may be given twice: "15%" is 15, and 0.15."""
    for found in _NUMBER.finditer(text):
        span = Span(*found.span())
        if found["digits"]:
            yield from _in_digits(found)
        elif found["idiom"]:
            yield Decimal(_IDIOMS[found["idiom"].lower()]), span
        elif found["words"]:
            yield from _in_english(found["words"].lower(), span)
        elif (len(found[0]) > 1 or _MEASURE.match(text, span.end)) and (value := _in_chinese(found[0])) is not None:
            yield value, span


def _in_digits(found: re.Match[str]) -> Iterator[tuple[Decimal, Span]]:
    digits, scale = unicodedata.normalize("NFKC", found["digits"]), (found["scale"] or "").lower()
    if _ENGLISH_FORM.fullmatch(digits):
        digits = digits.replace(",", "")
    elif _EUROPEAN_FORM.fullmatch(digits):
        digits = digits.replace(".", "").replace(",", ".")
    else:
        return  # A version, or an address.
    if len(digits) <= _MAX_DIGITS:
        value = Decimal(f"-{digits}" if found["minus"] else digits)
        if scale not in _ONLY_SCALES:
            yield value, Span(found.start(), found.end("digits"))
        if scale:
            yield value.scaleb(_SCALES[scale]), Span(*found.span())


def _in_english(words: str, span: Span) -> Iterator[tuple[Decimal, Span]]:
    """Words that are no one number, such as "two and three", are each a number."""
    whole, _, decimals = words.partition(" point ")
    with suppress(ValueError):
        fraction = "".join(str(text2num(digit, "en")) for digit in decimals.split())
        yield Decimal(f"{text2num(whole, 'en')}.{fraction}" if fraction else text2num(whole, "en")), span
        return
    for word in re.finditer(rf"\b(?:{_WORDS})\b", words):
        yield Decimal(text2num(word[0], "en")), Span(span.start + word.start(), span.start + word.end())


@lru_cache(maxsize=4096)
def _in_chinese(numerals: str) -> Decimal | None:
    import cn2an  # It takes a moment to load, which an English text never needs.

    try:
        return Decimal(str(cn2an.cn2an(numerals.translate(str.maketrans("兩萬億〇", "两万亿零")), "smart")))
    except (ValueError, LookupError):
        return None


def number_of(written: str) -> Decimal | None:
    """The one number in an amount as a text writes it, such as "$1,296.00"."""
    found = [*numbers_in(f"{written}个" if len(written) == 1 else written)]
    return found[0][0] if len({span.start for _, span in found}) == 1 else None
