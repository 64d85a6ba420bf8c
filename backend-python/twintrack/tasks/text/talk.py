"""A model's talk around a plain answer: greetings, announcements, sign-offs, remarks and thinking aloud."""

import re

from twintrack.parsing.words import fold, key_word, keys, phrase
from twintrack.tasks.text.emojis import without_edge_emojis
from twintrack.tasks.text.markup import content_lines, without_markdown

_SENTENCE_BREAK = re.compile(
    r"(?<=[.!?।؟])(?<!\b[A-Z][a-z]\.)(?<!\b[A-Za-z]\.)(?<!\bvs\.)\s+(?![a-z])|(?<=[。！？～])(?![”」』）。！？])"
)
_GREETING_END = re.compile(r"(?:[,，] ?| )\w{1,12}(?: \w{1,12})?\s?[!！]+\s*|\s?[!！,，、.。~～،—–:：]+\s*|\s*\Z")
_MARKUP = re.compile(r'^\s*+(?:<\w[^<>]{0,80}+>[^<>\n]*+</|"\w{1,40}+"\s*+:|\w{1,40}+\(\s*+(?:\w+=|$))', re.MULTILINE)
_PROGRAM = re.compile(r"^```(?!(?:text|txt|plain\w*|markdown|md|json|title|tip)?\s*$)\w{1,20}\s*$", re.MULTILINE)
_COLON = re.compile(r":(?=\s|\Z)|：")


def sentences(text: str) -> list[str]:
    """Each with the space that follows it, so that joining them gives the text back."""
    starts = [0, *(found.end() for found in _SENTENCE_BREAK.finditer(text))]
    return [part for start, end in zip(starts, [*starts[1:], None], strict=True) if (part := text[start:end])]


def bare(line: str) -> str:
    return without_edge_emojis(without_markdown(line))[0]


def without_greeting(text: str) -> str:
    for _ in range(4):
        opening = without_edge_emojis(text[:100] + ".")[0].lstrip("¡")
        greeting = phrase("greeting").match(opening)
        end = greeting and _GREETING_END.match(opening[:-1], greeting.end())
        if not end:
            break
        text = text[text.index(opening[: end.end()]) + end.end() :]
    return text


def announces(text: str, *subjects: str) -> bool:
    """Whether words only hand the answer over: "Here is your tip", "以下是相关问题"."""
    return bool(phrase("announcement").search(text) and key_word(*subjects).search(text))


def without_lead_in(line: str, *subjects: str) -> str:
    """A line without its greeting and its announcement. Nothing is left of a line that holds no more."""
    line = without_greeting(line)
    colon = _COLON.search(line, 0, 200)
    if colon:
        lead, rest_of_line = line[: colon.start()], line[colon.end() :].strip()
        if not rest_of_line or announces(lead, *subjects) or (len(lead) < 50 and phrase("announcement").match(lead)):
            return rest_of_line
    first, *rest = sentences(line) or [""]
    if announces(first, *subjects) and len(first) < 100 and not re.search(r"[\"“「《«]", first):
        return "".join(rest)
    return "" if fold(bare(line).strip("【】[]!！")) in keys(*subjects) else line


def is_sign_off(sentence: str) -> bool:
    return bool(phrase("sign_off").match(bare(sentence).lstrip("¡¿(（")))


def is_remark(line: str) -> bool:
    """Whether a line comments on the answer: it is in parentheses, labelled as a note, or a sign-off."""
    line = bare(line)
    label = _COLON.search(line, 0, 30)
    labelled = label and (fold(line[: label.start()]) in keys("remark") or _names_remark(line[: label.start()]))
    return bool(labelled or (line[:1] in ("(", "（") and line[-1:] in (")", "）")) or is_sign_off(line))


def _names_remark(label: str) -> bool:
    """As in "Why this works", "命名理由"."""
    return any(
        found.start() == 0 or found.end() == len(label)
        for found in key_word("remark").finditer(label)
        if len(found[0]) > 1
    )


def is_musing(text: str) -> bool:
    return bool(phrase("musing").match(text.lstrip("*_# ")))


def is_markup(text: str) -> bool:
    """Whether a text is code, or the remains of a notation that could not be read."""
    return bool(_PROGRAM.search(text) or _MARKUP.search("\n".join(content_lines(text))))


def is_looping(text: str) -> bool:
    """Whether a short text repeats one word or phrase over and over."""
    return bool(re.search(r"([^\W\d].{0,30}?)\1{5,}", text[:400]))
