"""Signs that a text is "talk" (the model addressing the user) and not a value. `checks` weighs them by kind."""

import re
from collections.abc import Iterator

from twintrack.parsing.non_answers import has_status_code
from twintrack.tasks.text import talk
from twintrack.tasks.text.subject import Subject
from twintrack.tasks.words import phrase

# Phrase tables whose match is ignored if the user wrote it too, since it is then the chat's subject.
_TOPICS = ("apology", "inability", "helping", "matter", "error", "service", "retry", "error_label", "musing")
# Every user writes these, so a match is ignored only if the user also wrote the word after it.
_VOICES = ("speaker", "listener", "offer", "asking_for_input")
_NEXT_WORD = re.compile(r"\W*+(?:[a-zа-яà-ỹ]++|\w\w?)", re.IGNORECASE)
_QUOTED = re.compile(
    r"\"[^\"\n]*+\"|“[^“”\n]*+”|「[^「」\n]*+」|《[^《》\n]*+》|«[^«»\n]*+»|`[^`\n]*+`|(?<!\w)['‘]\w[^\n]{0,80}?['’](?!\w)"
)
# Words that contain the character for "I" or "you" but do not mean it.
_LOOKALIKES = re.compile("我们|我們|自我|我国|迷你|私立|私服|私人")
_FEWEST_WORDS_OF_A_SENTENCE = 4
_MOST_WORDS_OF_A_TITLE = 8
_FINISHED_IS_LONGER = 3  # Extra words counted for a full sentence if the chat is known, so six words are "long".


def signs_in(text: str, subject: Subject) -> set[str]:
    """The names of the signs that the text shows, other than in quotes and in words that the user wrote."""
    said = _LOOKALIKES.sub(" ", _QUOTED.sub(" ", text))
    signs = set(_shape(said.strip(), text, subject))
    if (rest := talk.without_greeting(said)) != said:
        signs.add("greeting")
        said = rest
    if (apology := phrase("apology").match(said)) and said[apology.end() :].startswith((",", "，", "、", "،")):
        signs.add("opens_with_apology")
    for name in (*_TOPICS, *_VOICES):
        if any(not _is_users(found, name, subject) for found in phrase(name).finditer(said)):
            signs.add(name)
    signs.update(name for name in ("statement", "heading", "condition") if phrase(name).search(said))
    if talk.at_colon(said) and not signs & {"error", "error_label", "finished"}:
        signs.add("colon")  # As in "I can't come: how to say no", where the first words are quoted.
    if "title_case" in signs:
        signs.discard("statement")
    if signs & {"statement", "long"} and not signs & {"finished", "listener"} and phrase("asking").search(said):
        signs -= {"statement", "long"}  # A title may be a question, and that has a verb.
    if "error" in signs and has_status_code(said) and not subject.is_known:
        signs.add("service")
    return signs


def _is_users(found: re.Match[str], name: str, subject: Subject) -> bool:
    if not subject.says(found[0]):
        return False
    following = _NEXT_WORD.match(found.string, found.end())
    return name in _TOPICS or bool(following and subject.says(found[0] + following[0]))


def _shape(said: str, text: str, subject: Subject) -> Iterator[str]:
    words = talk.word_count(text)
    if _is_title_case(text):
        yield "title_case"
    else:
        has_stop = said.endswith((".", "。", "!", "！", "।", "～")) and words >= _FEWEST_WORDS_OF_A_SENTENCE
        if (has_stop and not talk.ends_in_abbreviation(said)) or phrase("sentence_end").search(said):
            yield "finished"
            words += _FINISHED_IS_LONGER * subject.is_known
        if any(comma in said for comma in (", ", "，", "،")):
            yield "clauses"
        if words > _MOST_WORDS_OF_A_TITLE:
            yield "long"
    if len(sentences := talk.sentences(said)) > 1:
        yield "sentences"
        if sentences[0].strip().endswith(talk.QUESTION_MARKS):
            yield "condition"  # "Timed out? Restart the router."
    if said.endswith(talk.QUESTION_MARKS):
        yield "question"


def _is_title_case(text: str) -> bool:
    """Short words may stay small. German capitalizes its nouns, but not the verbs of a sentence."""
    words = [word for word in text.split() if len(word) > 3 and word[0].isalpha()]
    capitals = sum(word[0].isupper() for word in words)
    return capitals > 1 and capitals >= len(words) * 0.8 and text.isascii()


def own_words(text: str, subject: Subject, *more_tables: str) -> str:
    """What is left of a text without the words that any reply might hold. A word that the user wrote stays."""

    def unless_users(found: re.Match[str]) -> str:
        return found[0] if subject.says(found[0]) and not phrase("filler").fullmatch(found[0]) else " "

    tables = ("filler", "placeholder", "matter", "helping", "listener", *more_tables)
    return "".join(filter(str.isalpha, phrase(*tables).sub(unless_users, text)))
