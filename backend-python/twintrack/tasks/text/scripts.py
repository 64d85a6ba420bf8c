"""Whether a text is in the language that it should be in, as far as its script can tell."""

import tomllib
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path

import regex

from twintrack.parsing.words import whole_words

_SCRIPTS = ("Latin", "Han", "Hangul", "Cyrillic", "Arabic", "Devanagari", "Bengali", "Tamil", "Thai", "Greek", "Hebrew")
_WORD = regex.compile(
    r"(?<Japanese>[\p{Hiragana}\p{Katakana}ー]+)|"
    + "|".join(rf"(?<{name}>\p{{{name}}}[\p{{{name}}}\p{{M}}]*)" for name in _SCRIPTS)
)
# In scripts without spaces, so many letters say about as much as a word.
_LETTERS_A_WORD = {"Han": 2, "Japanese": 3, "Thai": 5}
_QUOTED = regex.compile(r"```[^`]*+(?:```)?|`[^`\n]*+`|\"[^\"\n]*+\"|“[^“”\n]*+”|「[^「」\n]*+」|《[^《》\n]*+》")
# `os.path`, `max_len`, `v2`, `useState`, `HTTP`.
_NAME_OR_CODE = regex.compile(r"(?<![!-~])[!-~]*?(?:[A-Za-z0-9][._/:=(<\[][A-Za-z_]|[A-Za-z][A-Z0-9])[!-~]*+")
_CODE_LINE = regex.compile(
    r"^[ \t]{2}|[={}\[\]<>;]|\w\(|(?-i:Error|Exception)\b|^(?:(?:error|fatal|warning) ?[:\[\d]|[$#/])", regex.I
)
_ENGLISH_SMALL_WORDS = frozenset(
    [
        "the",
        "this",
        "a",
        "to",
        "of",
        "is",
        "are",
        "do",
        "does",
        "i",
        "my",
        "how",
        "what",
        "why",
        "which",
        "should",
        "can",
    ]
)
_ENGLISH_ENDINGS = ("s", "ing", "ed", "ion", "ment", "ty", "ce", "or", "ide", "up", "ew")
_FEWEST_FOREIGN_WORDS = 2  # One word may be a name.


def scripts_of_language(language: str) -> frozenset[str]:
    """For a name such as "Chinese (Simplified)" or a code such as "pt-BR". Empty where it is unknown."""
    code = language.lower().replace("_", "-").partition("-")[0]
    return frozenset(script for script, (codes, names) in _languages().items() if code in codes or names(language))


@cache
def _languages() -> dict[str, tuple[list[str], Callable[[str], object]]]:
    table = tomllib.loads((Path(__file__).parent.parent / "words" / "languages.toml").read_text("utf-8"))
    # Within a longer name, "no" and "it" are words and not codes.
    return {
        script: (entries, whole_words([each for each in entries if len(each) > 3 or not each.isascii()]).search)
        for script, entries in table.items()
    }


def scripts_of_chat(text: str) -> frozenset[str]:
    """The scripts in which the user writes. What they quote, or paste from a program, does not count."""
    scripts: set[str] = set()
    for line in _QUOTED.sub(" ", text).splitlines():
        words = _words(line)
        used = {script for script, count in words.items() if count > 1 or script != "Greek"}  # π is no word.
        used |= {"Han"} if "Japanese" in used and _is_chinese(line) else set()
        # Every language borrows Latin words, and no program's output is in another script.
        is_latin = (words["Latin"] * 2 >= words.total() or _has_latin_prose(line)) and not _CODE_LINE.search(line)
        scripts |= used if is_latin else used - {"Latin"}
    return frozenset(scripts)


def _has_latin_prose(text: str) -> bool:
    """Whether the text has English function words. Other languages borrow terms and names, but not those."""
    return not _ENGLISH_SMALL_WORDS.isdisjoint(text.lower().split())


def _is_product_name(text: str) -> bool:
    """ "Steam Deck OLED" has an acronym or a number, and none of the English endings of "Fixing CORS Errors"."""
    rest = _NAME_OR_CODE.sub(" ", text)
    return rest != text and len(rest.split()) <= 2 and not any(word.endswith(_ENGLISH_ENDINGS) for word in rest.split())


def is_in(scripts: frozenset[str], text: str, is_borrowed: Callable[[str], bool]) -> bool:
    """Whether the text is mostly in these scripts, ignoring names, code and words that `is_borrowed` accepts."""
    if not scripts or (text.isascii() and "Latin" in scripts):
        return True
    unquoted = _QUOTED.sub(" ", text)
    words = _words(unquoted, lambda word, script: script not in scripts and is_borrowed(word))
    if "Japanese" in scripts and not _is_chinese(unquoted):
        words["Japanese"] += words.pop("Han", 0)
    own = sum(words.pop(script, 0) for script in scripts)
    if (own and not _has_latin_prose(unquoted)) or _is_product_name(unquoted):
        words.pop("Latin", 0)
    foreign = words.total()
    return foreign <= own or foreign < _FEWEST_FOREIGN_WORDS


def _words(text: str, is_left_out: Callable[[str, str], bool] = lambda *_: False) -> Counter[str]:
    """How many words the text has in each script."""
    words: Counter[str] = Counter()
    for word in _WORD.finditer(_NAME_OR_CODE.sub(" ", text)):
        if (script := word.lastgroup) and not is_left_out(word[0], script):
            words[script] += -(-len(word[0]) // _LETTERS_A_WORD.get(script, len(word[0])))
    if words.get("Japanese"):
        words["Japanese"] += words.pop("Han", 0)
    return words


def _is_chinese(text: str) -> bool:
    """Japanese may be all Han characters too, but not simplified ones, which its own encoding lacks."""
    han = "".join(word[0] for word in _WORD.finditer(text) if word.lastgroup == "Han")
    return "?" in han.encode("cp932", errors="replace").decode("cp932")
