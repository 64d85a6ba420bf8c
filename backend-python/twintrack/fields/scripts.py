"""Whether a text is in the language that it should be in, as far as its script can tell."""

from collections import Counter
from collections.abc import Callable

import regex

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
ONLY_ENGLISH = frozenset({"the", "this", "does", "how", "what", "why", "which", "should", "with", "your"})
_ENGLISH_SMALL_WORDS = ONLY_ENGLISH | {"a", "to", "of", "is", "are", "do", "i", "my", "can", "for"}
_ENGLISH_ENDINGS = ("s", "ing", "ed", "ion", "ment", "ty", "ce", "ide", "up", "ew")
_FEWEST_FOREIGN_WORDS = 2  # One word may be a name.


def scripts_of_chat(text: str) -> frozenset[str]:
    """The scripts in which the user writes. What they quote, or paste from a program, does not count."""
    scripts: set[str] = set()
    for line in _QUOTED.sub(" ", text).splitlines():
        words = _words(line)
        used = {script for script, count in words.items() if count > 1 or script != "Greek"}  # π is no word.
        used |= {"Han"} if "Japanese" in used and _is_chinese(line) else set()
        # Every language borrows Latin words, and no program's output is in another script.
        is_latin = (words["Latin"] * 2 >= words.total() or _has_latin_prose(line)) and not _is_code(line)
        scripts |= used if is_latin else used - {"Latin"}
    return frozenset(scripts)


def _is_code(line: str) -> bool:
    """A long paragraph may hold a bracket or a semicolon too."""
    return 12 * len(_CODE_LINE.findall(line)) >= len(line.split()) > 0


def prose_of(text: str) -> str:
    """What the user wrote themselves: no quotation, no line of a program, and no name from code."""
    lines = (line for line in _QUOTED.sub(" ", text).splitlines() if not _is_code(line))
    return _NAME_OR_CODE.sub(" ", "\n".join(lines))


def words_in(text: str, script: str) -> list[str]:
    """The words of one script, but for quotations and names from code."""
    return [
        word[0] for word in _WORD.finditer(_NAME_OR_CODE.sub(" ", _QUOTED.sub(" ", text))) if word.lastgroup == script
    ]


def stray_ending(text: str) -> str:
    """A character or two of another script, stuck to the end of the last word."""
    words = list(_WORD.finditer(text[-40:]))
    if len(words) < 2 or words[-1].start() != words[-2].end() or words[-1].string[words[-1].end() :].strip(".?!"):
        return ""
    script = words[-1].lastgroup
    # Chinese and Japanese end in Latin letters at will, as in 维生素C, and in each other's.
    is_usual = script in ("Latin", "Greek") or {script, words[-2].lastgroup} == {"Han", "Japanese"}
    is_alone = sum(word.lastgroup == script for word in _WORD.finditer(text)) == 1
    return words[-1][0] if is_alone and not is_usual and len(words[-1][0]) <= 2 else ""


def _has_latin_prose(text: str) -> bool:
    """Whether the text has English function words. Other languages borrow terms and names, but not those."""
    return not _ENGLISH_SMALL_WORDS.isdisjoint(text.lower().split())


def has_term(text: str) -> bool:
    return bool(_NAME_OR_CODE.search(text)) or any(map(str.isdigit, text))


def may_be_name(text: str, is_list: bool) -> bool:
    """Whether foreign words may be a name or jargon, such as "Steam Deck OLED", and not like "Fixing CORS Errors"."""
    words = words_in(text, "Latin")
    if _words(text).keys() - {"Latin"} or not words or not _ENGLISH_SMALL_WORDS.isdisjoint(map(str.lower, words)):
        return False
    capitals = {word[0].isupper() for word in words if len(word) > 3}
    if is_list:  # Among tags in small letters, a capital marks a name.
        return has_term(text) or len(capitals) > 1
    return (
        False not in capitals
        and (has_term(text) or len(words) < 3)
        and not any(each.endswith(_ENGLISH_ENDINGS) for each in words)
    )


def is_in(scripts: frozenset[str], text: str, is_borrowed: Callable[[str], bool]) -> bool:
    """Whether the text is mostly in these scripts, ignoring names, code and words that `is_borrowed` accepts."""
    if not scripts or (text.isascii() and "Latin" in scripts):
        return True
    unquoted = _QUOTED.sub(" ", text)
    words = _words(unquoted, lambda word, script: script not in scripts and is_borrowed(word))
    if "Japanese" in scripts and not _is_chinese(unquoted):
        words["Japanese"] += words.pop("Han", 0)
    own = sum(words.pop(script, 0) for script in scripts)
    if own and not _has_latin_prose(unquoted):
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
