"""Which of the offered labels a model's words name. The result is always an offered label, or none."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence

from twintrack.fields.emoji_text import without_edge_emojis
from twintrack.fields.words import key_word, keys, phrase
from twintrack.parsing.syntax.lines import after_marker
from twintrack.parsing.words import fold

_WRAPPING = " \t\n*_`\"'“”‘’„«»「」『』《》[]【】<>"
_DESCRIPTION = re.compile(
    r"\s[-/]\s|--|[-=]>|[—–|｜·•→:：(（\[【,，;；\n。]|\.\s|(?<=[^\x00-\x7f])-|\s(?:because|since)\s"
)
_ALTERNATIVES = re.compile(r"[/／|｜,，、;；&+]")
_HAN = re.compile(r"[\u3400-\u9fff]")
_LONGEST = 500


def match(text: str, labels: Sequence[str]) -> int | None:
    """The index of the label."""
    if text in labels:
        return labels.index(text)
    matcher, text = _Matcher(labels), text.strip()[:_LONGEST]
    # A label may itself hold " - ", ":" or "or", so the whole text is tried before any part of it.
    if found := matcher.spelled(text):
        return _only(found)
    if not text or fold(text.strip(_WRAPPING)) in keys("none"):
        return None
    if found := matcher.mistyped(text):
        return _only(found)
    return None if matcher.is_tie(text) else matcher.before_description(text)


def _only(found: list[int]) -> int | None:
    return found[0] if len(found) == 1 else None


class _Matcher:
    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = {label: index for index, label in reversed(list(enumerate(labels)))}
        self._tables: dict[Callable[[str], str], dict[str, list[int]]] = {}

    def spelled(self, text: str) -> list[int]:
        """The labels that differ from the text only in how they are written, the closest spelling first."""
        for form in _unwrappings(text):
            for spelling in (str, str.casefold, fold, _loosely):
                if found := self._table(spelling).get(spelling(form)):
                    return found
        return []

    def _table(self, spelling: Callable[[str], str]) -> dict[str, list[int]]:
        if spelling not in self._tables:
            table = self._tables[spelling] = {}
            for label, index in self._labels.items():
                table.setdefault(spelling(label), []).append(index)
            table.pop("", None)
        return self._tables[spelling]

    def mistyped(self, text: str) -> list[int]:
        """The labels within a slip of the pen. The nearest counts alone only with a margin over the next."""
        from rapidfuzz import process  # Most labels match without it.
        from rapidfuzz.distance import OSA

        table, typed = self._table(_loosely), _loosely(text.strip(_WRAPPING))
        near = process.extract(typed, list(table), scorer=OSA.distance, score_cutoff=3, limit=10)
        slips = [(distance, label) for label, distance, _ in near if _is_slip(typed, label, int(distance))]
        found = [index for distance, label in slips if distance == slips[0][0] for index in table[label]]
        names = {index: label for label, index in self._labels.items()}
        return [
            index for index in found if _marks(names[index]) == _marks(text) and _shares_word_starts(names[index], text)
        ]

    def is_tie(self, text: str) -> bool:
        parts = phrase("either").split(text.replace("(", " ").replace(")", " "))
        # Each sign splits by itself, since another may be part of a label: "Photos / Home & Garden".
        signs = set(_ALTERNATIVES.findall(text))
        pieces = [*parts, *(piece for sign in signs for part in [text, *parts] for piece in part.split(sign))]
        named = {found[0] for piece in pieces[:60] if (found := self.spelled(piece.strip()))}
        return len(named) > 1 and not re.search(r"[:：]| [-–—] ", text)

    def before_description(self, text: str) -> int | None:
        cuts = [cut.start() for cut in _DESCRIPTION.finditer(text)][:8]
        for rule in (self.spelled, self.mistyped):
            for cut in reversed(cuts):
                if cut and (found := rule(text[:cut].strip())):
                    return None if _is_denial(text[cut:]) else _only(found)
        return None


def _is_denial(tail: str) -> bool:
    """What follows the label says "no" or "does not fit", where a description would stand."""
    words = re.sub(r"\W+", " ", tail).strip()
    return fold(words) in keys("false") or bool(phrase("unfitting").match(words))


def _unwrappings(text: str) -> Iterator[str]:
    """The text, then with less and less around it."""
    yield text
    bare = (after_marker(text) or text).strip(_WRAPPING).rstrip(".。!！").strip(_WRAPPING)
    if bare != text:
        yield bare
    # "Space: Travel", "Travel space", "旅行规划空间".
    named = key_word("space", "agent")
    if (prefix := named.match(bare)) and bare[prefix.end() :].lstrip("*")[:1] in (":", "：", "="):
        yield bare[prefix.end() :].lstrip("*:：=").strip(_WRAPPING)
    for suffix in named.finditer(bare):
        if suffix.start() and suffix.end() == len(bare):
            yield bare[: suffix.start()].strip(_WRAPPING)


def _loosely(text: str) -> str:
    """Also without emoji and the accents of European letters, and with "&" as a word."""
    return _without_accents(fold(without_edge_emojis(text)[0].replace("&", " and ")))


def _without_accents(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", text)))


def _marks(text: str) -> list[str]:
    """What tells "Q3 Plan" from "Q4 Plan", "Team A" from "Team B" and "C#" from "C". No typo is allowed in these."""
    return re.findall(r"\d+|[#+]|\b(?:[a-z]|[ivx]{2,4})\b", unicodedata.normalize("NFKC", text).casefold())


def _shares_word_starts(label: str, text: str) -> bool:
    """A long label leaves room for a few edits, which must not all go to turning "Home" into "Game"."""
    words, typed = (re.findall(r"[^\W_]+", _without_accents(each.casefold())) for each in (label, text))
    return len(words) != len(typed) or all(
        a[0] == b[0] or sorted(a) == sorted(b) or _HAN.match(a) for a, b in zip(words, typed, strict=True)
    )


def _is_slip(typed: str, label: str, distance: int) -> bool:
    if _HAN.search(label):
        return _is_chinese_slip(typed, label, distance)
    if typed[:1] != label[:1] and sorted(typed) != sorted(label):
        return False  # "Wealth" is not "Health".
    if typed.removesuffix("s") == label.removesuffix("s"):
        return len(label) > 2
    if distance > 1:
        return min(len(typed), len(label)) >= (11 if distance == 2 else 14)
    # One letter for another makes a new word more often than a letter lost, doubled or swapped.
    substituted = len(typed) == len(label) and sorted(typed) != sorted(label)
    return len(label) >= (7 if substituted else 5)


def _is_chinese_slip(typed: str, label: str, distance: int) -> bool:
    """Another character is another meaning (前端, 后端), unless it has the same sound."""
    from anyascii import anyascii

    if len(typed) == len(label):
        return len(label) > 2 and (sorted(typed) == sorted(label) or anyascii(typed) == anyascii(label))
    return distance == 1 and min(len(typed), len(label)) >= 4 and typed[0] == label[0]
