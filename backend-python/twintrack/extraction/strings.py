"""Where a text has a string, whatever its case, spacing, width and punctuation."""

import unicodedata
from collections.abc import Iterator

import regex

from twintrack.result import Span

# "C++" is not "C", nor "12.50" "1250".
_SIGNIFICANT = regex.compile(r"[\p{L}\p{N}\p{M}]+|[+#%＋＃％]|(?<=\d)[.:．：](?=\d)")
_SPACED = r"[\p{Latin}\p{Cyrillic}\p{Greek}]"
_INSIDE_A_WORD = regex.compile(rf"(?<={_SPACED}){_SPACED}|(?<=\d)[.,]?\d|(?<=\d[.,])\d")
_DIGITS = regex.compile(r"\d+")
_MIN_DIGITS_OF_A_CODE = 7  # A telephone or account number is grouped at will.


class Strings:
    def __init__(self, text: str) -> None:
        self._text, self._indexes, parts = text, list[int](), []
        for run in _SIGNIFICANT.finditer(text):
            parts.append(folded := _fold(run[0]))
            if len(folded) == len(run[0]):
                self._indexes += range(*run.span())
                continue
            parts[-1:] = map(_fold, run[0])  # As for "ß", which folds to two letters.
            self._indexes += (run.start() + at for at, each in enumerate(run[0]) for _ in _fold(each))
        self._folded = "".join(parts)

    def spans_of(self, value: str) -> Iterator[Span]:
        if not (wanted := _fold("".join(_SIGNIFICANT.findall(value)))):
            if value.strip() and (at := self._text.find(value.strip())) >= 0:  # A sign, such as "€".
                yield Span(at, at + len(value.strip()))
            return
        groups, at = _groups(value), self._folded.find(wanted)
        while at >= 0:
            span = Span(self._indexes[at], self._indexes[at + len(wanted) - 1] + 1)
            is_whole = not any(_INSIDE_A_WORD.match(self._text, edge) for edge in span)
            if is_whole and groups == _groups(self._text[span.start : span.end]):
                yield span
            at = self._folded.find(wanted, at + len(wanted) if is_whole else at + 1)


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKD", text).casefold()


def _groups(text: str) -> list[int]:
    lengths = [len(each) for each in _DIGITS.findall(regex.sub(r"(?<=\d),(?=\d{3})", "", text))]
    return lengths if sum(lengths) < _MIN_DIGITS_OF_A_CODE else []
