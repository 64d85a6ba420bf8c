"""Which languages a value may be in, and how far a text is from them."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from twintrack.fields import scripts
from twintrack.parsing.words import whole_words

_SHARED_SCRIPTS = ("Latin", "Cyrillic", "Arabic", "Devanagari")
_MIN_WORDS_OF_A_CHAT, _MIN_WORDS_OF_A_VALUE = 4, 2
_MAX_READ = 2000
_AS_LIKELY = 0.04  # The detector lacks many languages, and then scores their neighbours about alike.
# Instructions that name one language in this way, with no condition, ask for it.
_DEMAND = re.compile(
    r"\b(?:write|reply|respond|answer|titles?|always|must be)\b[\w ]{0,25} in \Z|(?:用|使用|以)\Z", re.I
)
_AS_A_LANGUAGE = re.compile(
    r"\b(?:in|into|to|auf|ins|en|em|på)(?: Simplified| Traditional)? [A-Za-z]+"
    r"(?:[.,:;?!]|\Z| (?:please|only|for|and|instead))"
    r"|transla|tradu|übersetz|language|version|phrase|word|title|repl|answer|antwort|respond|write|learn|practi[cs]e",
    re.I,
)
_CONDITION = re.compile(r"\b(?:if|unless|when|except|never|not|names?|terms?)\b|n't|如果|除非|不要|术语|名词", re.I)


class Language(NamedTuple):
    code: str
    script: str


@dataclass(frozen=True)
class Expected:
    """Without any script, every language is."""

    scripts: frozenset[str] = frozenset()
    asked: frozenset[Language] = frozenset()
    chat: str = ""  # The user's words, unless another language than theirs is demanded.
    demanded: str | None = None

    @classmethod
    def of(cls, chat: str, language: str | None, instructions: str) -> "Expected":
        """A language that the chat or the instructions may be asking for is allowed beside the chat's own."""
        if demanded := language or _demanded_in(instructions):
            asked = named(demanded)
            is_usual = scripts.scripts_of_chat(chat) <= {each.script for each in asked}
            return cls(frozenset(each.script for each in asked), asked, chat if is_usual else "", demanded)
        own, asked = scripts.scripts_of_chat(chat), _named_in(instructions) | _asked_for_in(chat)
        return cls(own and own | {each.script for each in asked}, asked, chat)

    def is_in_script(self, text: str, is_said: Callable[[str], bool]) -> bool:
        """The user's words are excused as names only if the user writes in an expected script."""
        return scripts.is_in(self.scripts, text, lambda word: bool(self.chat) and is_said(word))

    def distance(self, text: str, is_said: Callable[[str], bool]) -> float:
        """How much likelier a text is in another language of its script than in an expected one, from 0 to 1."""
        for script in sorted(self.scripts.intersection(_SHARED_SCRIPTS)):
            words = [word for word in scripts.words_in(text, script) if self.demanded or not is_said(word)]
            # Beside a name from code, the other words are likely jargon too.
            if len(words) >= _MIN_WORDS_OF_A_VALUE + scripts.has_term(text) and (codes := self._codes.get(script)):
                scores = _scores(" ".join(words))
                return max(scores.values(), default=0) - max(scores.get(code, 0) for code in codes)
        return 0

    @cached_property
    def _codes(self) -> dict[str, set[str]]:
        """The expected languages of each script, where the detector knows them all."""
        codes = {}
        for script in self.scripts.intersection(_SHARED_SCRIPTS):
            asked = {each.code for each in self.asked if each.script == script}
            own = set() if self.demanded else self._codes_of_chat(script)
            if own is not None and asked <= set(_detector()[1]):
                codes[script] = asked | own
        return codes

    def _codes_of_chat(self, script: str) -> set[str] | None:
        """Of each line, since a user may ask in one language about a text in another. None if all are too short."""
        lines = [scripts.words_in(line, script) for line in scripts.prose_of(self.chat[:_MAX_READ]).splitlines()]
        texts = [" ".join(words) for words in lines if len(words) >= _MIN_WORDS_OF_A_CHAT]
        found = [scores for text in texts if (scores := _scores(text))]
        codes = {code for each in found for code in each if each[code] >= max(each.values()) - _AS_LIKELY}
        # A line may also be English around a foreign phrase, which the detector goes by.
        is_mixed = any(word.lower() in scripts.ONLY_ENGLISH for words in lines for word in words)
        return (codes | {"en"} if is_mixed else codes) if codes else None


def named(language: str) -> frozenset[Language]:
    """For a name such as "Chinese (Simplified)" or a code such as "pt-BR". Empty where it is unknown."""
    code = language.lower().replace("_", "-").partition("-")[0]
    return frozenset(each for each, names in _table().items() if code in (each.code, *names)) or _named_in(language)


def _named_in(text: str) -> frozenset[Language]:
    names = {found[0] for found in _any_name().finditer(text)}
    return frozenset(each for name in names for each in _table() if _names_of(each).fullmatch(name))


def _asked_for_in(chat: str) -> frozenset[Language]:
    """In English, "French" is mostly said of other things than the language."""
    names = (
        found[0]
        for found in _any_name().finditer(chat)
        if not found[0].isascii() or _AS_A_LANGUAGE.search(chat, max(0, found.start() - 40), found.end() + 30)
    )
    return _named_in(" ".join(set(names)))


def _demanded_in(instructions: str) -> str | None:
    found = list(_any_name().finditer(instructions))
    if len(found) != 1 or _CONDITION.search(instructions):
        return None
    lead = re.sub(r"(?:Simplified|Traditional|Brazilian|British|American) \Z", "", instructions[: found[0].start()])
    return found[0][0] if _DEMAND.search(lead[-60:]) else None


@cache
def _table() -> dict[Language, list[str]]:
    table = tomllib.loads((Path(__file__).with_name("words") / "languages.toml").read_text("utf-8"))
    return {Language(code, script): names for script, codes in table.items() for code, names in codes.items()}


def _in_text(names: list[str]) -> re.Pattern[str]:
    return whole_words([name for name in names if len(name) > 3 or not name.isascii()])  # "id" is a word too.


@cache
def _names_of(language: Language) -> re.Pattern[str]:
    return _in_text(_table()[language])


@cache
def _any_name() -> re.Pattern[str]:
    return _in_text([name for names in _table().values() for name in names])


def _scores(text: str) -> dict[str, float]:
    return dict(_detector()[0].detect_details(text).scores)


@cache
def _detector() -> tuple[Any, list[str]]:
    import eldc  # Its tables take 23 MB, which a Chinese chat never needs.

    eldc.init()
    detector = eldc.instance()  # Our own, since the app may have configured the module's.
    detector.set_scores(20)
    return detector, eldc.LANGUAGES
