"""Sentences, and a model's talk around a plain answer: greetings, announcements, sign-offs and remarks."""

import re
import unicodedata

from twintrack.fields.emoji_text import without_edge_emojis
from twintrack.fields.markup import content_lines, without_markdown
from twintrack.fields.words import key_word, keys, phrase
from twintrack.parsing.words import fold

QUESTION_MARKS = ("?", "？", "؟")
COLONS = (":", "：")
STOPS = (".", "。", "!", "！")

_NOT_ABBREVIATED = r"(?<!\b[A-Z][a-z]\.)(?<!\b\w\.)(?<!\b\d\d\.)(?<!\bvs\.)(?<!\.\.)"
_SENTENCE_BREAK = re.compile(rf"(?<=[.!?।؟]){_NOT_ABBREVIATED}\s+(?![a-z])|(?<=[。！？～])(?![”」』）。！？])")
_ABBREVIATION = re.compile(r"(?:\b[A-Za-z]\.[A-Za-z]|\b(?:etc|Inc|Ltd|Corp|Co|Jr|Sr|vs))\.\Z")
_ADDRESSED = r"(?:[,，] ?| )\w{1,12}(?: \w{1,12})?\s?[!！]+"  # "Good morning, dear friend!"
_GREETING_END = re.compile(rf"[呀啊啦了]?(?:{_ADDRESSED}|\s?[!！,，、.。~～،—–:：]+|(?<=[\u0e00-\u0e7f]) |\s*\Z)\s*")
_MARKUP = re.compile(r'^\s*+(?:<\w[^<>]{0,80}+>[^<>\n]*+</|"\w{1,40}+"\s*+:|\w{1,40}+\(\s*+(?:\w+=|$))', re.MULTILINE)
_PROGRAM = re.compile(r"^```(?!(?:text|txt|plain\w*|markdown|md|json|title|tip)?\s*$)\w{1,20}\s*$", re.MULTILINE)
_COLON = re.compile(r":(?=[\s*]|\Z)|：")
_GREEK = re.compile("[ά-ώ]")
_CODE = re.compile(
    r"\s*+(?:(?:class|interface) \w+ ?[(:{]|def \w+\(|import \w[\w.]*+$|from \S+ import|SELECT .* FROM |\{\s*[\"'“]"
    r"|\w+ ?= ?(?:[\"'\[]|\w+\())",
    re.MULTILINE,
)
_LONGEST_LEAD_IN = 200
_LONGEST_LABEL = 30


def sentences(text: str) -> list[str]:
    """Each with the space that follows it, so that joining them gives the text back."""
    starts = [0, *(found.end() for found in _SENTENCE_BREAK.finditer(text))]
    return [part for start, end in zip(starts, [*starts[1:], None], strict=True) if (part := text[start:end])]


def word_count(text: str) -> int:
    """Two Chinese, Japanese or Korean characters say about as much as a word, and so do six Thai ones."""
    wide = 0 if text.isascii() else sum(unicodedata.east_asian_width(sign) == "W" for sign in text if sign.isalpha())
    thai = 0 if text.isascii() else sum("\u0e00" <= sign <= "\u0e7f" for sign in text)
    return max(len(text.split()), wide // 2, thai // 6)


def ends_in_abbreviation(text: str) -> bool:
    return bool(_ABBREVIATION.search(text[-10:]))


def bare(line: str) -> str:
    return without_edge_emojis(without_markdown(line))[0]


def at_colon(line: str, within: int = _LONGEST_LEAD_IN) -> tuple[str, str] | None:
    """The words before a line's first colon, and those after it. The colon of "10:30" does not count."""
    colon = _COLON.search(line)
    return (line[: colon.start()], line[colon.end() :].strip()) if colon and colon.start() < within else None


def without_greeting(text: str, *, only_sentences: bool = False) -> str:
    """With `only_sentences`, the "Sure," of "Sure, sport matters, but rest too" stays."""
    for _ in range(4):
        opening = without_edge_emojis(text[:100] + ".")[0].lstrip("¡")
        greeting = phrase("greeting", "assent").match(opening)
        end = greeting and _GREETING_END.match(opening[:-1], greeting.end())
        if not end or (only_sentences and end[0].strip().endswith((",", "，", "、", "،"))):
            break
        text = text[text.index(opening[: end.end()]) + end.end() :]
    return text


def is_question(text: str, by_mark: bool = False) -> bool:
    """Greek asks with ";". Thai, Hindi and Chinese may have no mark, so their words tell, as a request's do."""
    is_greek = text.endswith((";", "\u037e")) and len(_GREEK.findall(text)) > 2
    return text.endswith(QUESTION_MARKS) or is_greek or (not by_mark and bool(phrase("asking").search(text)))


def speaks_to_user(text: str) -> bool:
    """Whether a line opens as talk does, so that its commas part clauses and not items."""
    opening = phrase("apology", "greeting", "assent").match(text)
    is_addressed = opening and text[opening.end() :].startswith((",", "，", "!", "！"))
    return bool(
        (is_addressed or phrase("speaker").search(text)) and phrase("inability", "offer", "negation").search(text)
    )


def is_sign_off(sentence: str) -> bool:
    return bool(phrase("sign_off").match(bare(sentence).lstrip("¡¿(（")))


def is_remark(line: str) -> bool:
    """Whether a line comments on the answer: it is in parentheses, labelled as a note, or a sign-off."""
    line = bare(line)
    parts = at_colon(line, _LONGEST_LABEL)
    in_parentheses = line[:1] in ("(", "（") and line[-1:] in (")", "）")
    return bool(parts and _names_remark(parts[0])) or in_parentheses or is_sign_off(line)


def _names_remark(label: str) -> bool:
    """As in "Note", "Why this works" and "命名理由"."""
    words = (found for found in key_word("remark").finditer(label) if len(found[0]) > 1)
    return fold(label) in keys("remark") or any(found.start() == 0 or found.end() == len(label) for found in words)


def is_musing(text: str) -> bool:
    return bool(phrase("musing").search(without_greeting(text.lstrip("*_# "))[:200]))


def is_markup(text: str) -> bool:
    """Whether a text is code, or the remains of a notation that could not be read."""
    return is_code(text) or bool(_MARKUP.search("\n".join(content_lines(text))))


def is_code(text: str) -> bool:
    return bool(_CODE.match(text) or _PROGRAM.search(text))
