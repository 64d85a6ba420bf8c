"""Stage one: sets reasoning and control tokens aside. Markers inside a string, or only mentioned, stay as text."""

import re
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache

from twintrack.errors import ParseError
from twintrack.parsing.limits import Budget
from twintrack.parsing.repairs import Repair
from twintrack.parsing.syntax.lines import IsKey
from twintrack.parsing.syntax.spans import find_spans
from twintrack.parsing.values import Broken, Cut
from twintrack.parsing.words import any_of, markers

_SPECIAL_TOKEN = r"<[|｜][\w▁/ -]{1,40}[|｜]>"
# gpt-oss, served with its special tokens stripped: "analysisThe user wants...assistantfinal..."
_STRIPPED_CHANNEL = r"\A(?:assistant)?analysis(?=[A-Z\u0400-\u042f\u3040-\ud7a3])"
_ROLE_NAME = r"\A[Aa]ssistant(?:: |\n)"
_QUOTES = "`\"'“「"


def _tag(slash: str) -> str:
    names = any_of(markers("reasoning_tags"))
    named = r"(?=\w[\w:]{2}|[^\x00-\x7f])"
    return rf"<{slash}{named}(?:\w{{1,12}}+:)?(?i:{names})(?: [^<>\n]{{0,60}})?>|\[{slash}{named}(?i:{names})\]"


@cache
def opener_pattern() -> str:
    return f"{_tag('')}|{any_of([block[0] for block in markers('reasoning_blocks')])}|{_STRIPPED_CHANNEL}"


@cache
def control_pattern() -> str:
    return f"{any_of(markers('control_tokens'))}|{_SPECIAL_TOKEN}"


@lru_cache(maxsize=64)
def closer_pattern(opener: str) -> str:
    for block_opener, *closers in markers("reasoning_blocks"):
        if opener == block_opener:
            return any_of(closers)
    return "assistantfinal|assistantcommentary" if opener.endswith("analysis") else _tag("/")


@cache
def _marker() -> re.Pattern[str]:
    boxes = markers("answer_boxes")
    kinds = {
        "opener": opener_pattern(),
        "closer": lone_closer().pattern,
        "box": any_of([box[0] for box in boxes]),
        "box_end": any_of([box[1] for box in boxes]),
        "turn_end": any_of(markers("turn_ends")),
        "control": f"{control_pattern()}|{_ROLE_NAME}",
    }
    literals = [block[0] for block in [*boxes, *markers("reasoning_blocks")]]
    literals += [*markers("lone_closers"), *markers("turn_ends"), *markers("control_tokens")]
    # Most places in a text begin no marker, and one test of the first character tells.
    first = re.escape("".join({"<", "[", "a", "A", *(literal[0] for literal in literals)}))
    return re.compile(f"(?=[{first}])(?:{'|'.join(f'(?P<{kind}>{pattern})' for kind, pattern in kinds.items())})")


@dataclass(slots=True)
class Separated:
    answer: str
    thought: str = ""
    repairs: list[Repair] = field(default_factory=list)
    unfinished: bool = False  # The reply ended inside its reasoning.
    ended: bool = False  # A marker closed the answer, so it is whole even if the reply was cut off later.


def _never(name: str) -> bool:
    return False


def separate(text: str, budget: Budget, keep: IsKey = _never, is_label: IsKey = _never) -> Separated:
    """Split a reply. A marker whose name the caller wants to `keep`, such as a field `<reason>`, stays."""
    text = text.lstrip("\ufeff\u200b").lstrip()
    if not _marker().search(text):
        return Separated(text)
    return _Separation(text, budget, keep, is_label).run()


@cache
def lone_closer() -> re.Pattern[str]:
    return re.compile(f"{_tag('/')}|{any_of(markers('lone_closers'))}")


def unopened_reasoning(text: str) -> re.Match[str] | None:
    """The marker that ends reasoning whose opener is missing, as it is where a chat template writes the opener."""
    closer = lone_closer().search(text)
    if not closer or re.search(opener_pattern(), before := text[: closer.start()]) or before.count("```") % 2:
        return None
    with suppress(ParseError):
        start = text[: closer.end() + 2]
        return closer if Repair("reasoning") in separate(start, Budget(start)).repairs else None
    return None


def after_reasoning_heading(text: str) -> str:
    heading = text[:60].partition("\n")[0].strip("#* \r").casefold()
    return text.rpartition("\n\n")[2] if heading in map(str.casefold, markers("reasoning_headings")) else text


class _Separation:
    def __init__(self, text: str, budget: Budget, keep: IsKey, is_label: IsKey) -> None:
        self._text, self._budget, self._is_wanted = text, budget, keep
        self._is_label = is_label
        self._position = 0
        self._answer: list[str] = []
        self._begun = False
        self._thoughts: list[str] = []
        self._result = Separated("")
        self._strings_from = 0
        self._mentioned = False

    def run(self) -> Separated:
        while not self._result.ended and (marker := _marker().search(self._text, self._position)):
            self._budget.spend(3)
            self._keep(self._text[self._position : marker.start()])
            self._position = marker.end()
            if self._is_text(marker):
                self._keep(marker[0])
            else:
                self._obey(marker)
        if not self._result.ended:
            self._keep(self._text[self._position :])
        self._result.answer = "".join(self._answer).lstrip()
        self._result.thought = "\n".join(filter(None, map(str.strip, self._thoughts)))
        return self._result

    def _keep(self, text: str) -> None:
        self._answer.append(text)
        self._begun = self._begun or bool(text.strip())

    def _obey(self, marker: re.Match[str]) -> None:
        kind = marker.lastgroup
        if kind in ("box", "box_end") and self._boxes_fields:
            kind = "control"
        if kind == "opener":
            self._skip_block(marker[0])
        elif kind == "closer" and not self._text[self._position : self._position + 200].strip() and self._thoughts:
            pass  # A second closer, after the answer.
        elif kind in ("closer", "box"):
            self._thoughts += ["".join(self._answer)] if kind == "closer" else []
            self._answer, self._begun = [], False
        elif kind in ("box_end", "turn_end"):
            self._result.ended = self._begun and not self._answer_follows()
        repair = Repair("reasoning" if kind in ("opener", "closer") else "control_token")
        if repair not in self._result.repairs:
            self._result.repairs.append(repair)

    @cached_property
    def _boxes_fields(self) -> bool:
        """Whether the `answer_boxes` markers wrap single fields here, and not the whole answer."""
        text = self._text[self._strings_from :]
        openers = [opener for opener, _ in markers("answer_boxes") if opener in text]
        labels = (text.partition(opener)[0].rpartition("\n")[2][-80:].strip(" *:：") for opener in openers)
        return any(text.count(opener) > 1 for opener in openers) or any(map(self._is_label, labels))

    def _answer_follows(self) -> bool:
        return self._text.startswith("<|start|>assistant", self._position)

    def _skip_block(self, opener: str) -> None:
        closer = re.compile(closer_pattern(opener)).search(self._text, self._position)
        self._thoughts.append(self._text[self._position : closer.start() if closer else None])
        self._position = closer.end() if closer else len(self._text)
        self._result.unfinished = closer is None
        if not self._begun:
            self._strings_from = self._position

    def _is_text(self, marker: re.Match[str]) -> bool:
        if marker[0][0] in "<[" and self._is_wanted(marker[0].strip("</>[]")):
            return True
        if not self._begun:
            return False
        if marker.lastgroup == "opener" and marker[0][0] not in "<[◁`【":
            return True  # Everyday words open reasoning only at the very start.
        return self._is_mentioned(marker) or self._is_in_string(marker.start())

    def _is_mentioned(self, marker: re.Match[str]) -> bool:
        """Whether a sentence speaks of the marker: "Stripping <think> Tags"."""
        before = self._text[max(0, marker.start() - 2) : marker.start()].rjust(2)
        after = self._text[marker.end() : marker.end() + 2].ljust(2, "\n")
        quoted = before[1] in _QUOTES and after[0] in "`\"'”」"
        follows_word = before[1].isalnum() or (before[1] == " " and before[0].isalnum())
        precedes_word = after[0] == " " and after[1].isalnum()
        if marker.lastgroup == "opener":
            line = self._text[marker.end() : marker.end() + 2000].partition("\n")[0].rstrip()
            encloses_rest = line.endswith(f"</{marker[0][1:]}") or after[0] == "\n"
            self._mentioned = quoted or (follows_word and (before[1] == " " or not encloses_rest))
            return self._mentioned
        if marker.lastgroup == "closer" and self._mentioned:
            self._mentioned = False
            return True
        return quoted or (before[1] == " " and follows_word and precedes_word)

    def _is_in_string(self, position: int) -> bool:
        starts, ends = self._values
        index = bisect_right(starts, position) - 1
        return index >= 0 and position < ends[index]

    @cached_property
    def _values(self) -> tuple[list[int], list[int]]:
        """Where the values of the reply start and end. The reader takes a marker only as part of a string."""
        offset = self._strings_from
        text = self._text[offset:]
        spans = [
            span
            for span in find_spans(text, cut_off=False, budget=self._budget)
            if not isinstance(span.value, Broken)
            # Skip drafts left unfinished in the reasoning: they would swallow its closing marker.
            if text[: span.start].strip() in ("", "```", "```json")
            or not (isinstance(span.value, Cut) or any(r.kind in ("inner_quote", "bare_value") for r in span.repairs))
        ]
        return [offset + span.start for span in spans], [offset + span.end for span in spans]
