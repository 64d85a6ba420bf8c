"""The named features of a text, which `judge` weighs. None of them decides anything by itself."""

import re
from collections.abc import Iterator

from twintrack.fields import scripts, talk
from twintrack.fields.subject import Subject, holds, plain
from twintrack.fields.words import key_word, phrase
from twintrack.parsing.non_answers import has_status_code, is_slot

# Tables whose match is ignored if the chat has it too, since it is then the subject.
_TOPICS = (
    "apology",
    "inability",
    "helping",
    "matter",
    "norms",
    "error",
    "service",
    "retry",
    "error_label",
    "musing",
    "machine",
    "notice",
)
_TOPICS_OF_ANY_TURN = ("error", "service", "norms")
# Every user writes these, so a match is ignored only if the user also wrote the word after it.
_VOICES = ("speaker", "listener", "offer", "asking_for_input", "the_user")
# Features that say more together than their sum does.
_PAIRS = {
    "i_cannot": ("speaker", "inability"),
    "cannot_help": ("inability", "helping"),
    "cannot_do_this": ("inability", "matter"),
    "cannot_for_norms": ("inability", "norms"),
    "cannot_give": ("inability", "names_field"),
    "i_and_the_field": ("speaker", "names_field"),
    "sorry_cannot": ("apology", "inability"),
    "i_and_you": ("speaker", "listener"),
    "i_and_the_task": ("speaker", "matter"),
    "i_help": ("speaker", "helping"),
    "you_and_the_task": ("listener", "matter"),
    "asks_you": ("listener", "question"),
    "service_error": ("error", "service"),
    "error_retry": ("error", "retry"),
    "service_retry": ("service", "retry"),
    "error_in_prose": ("error", "in_prose"),
    "stray_error": ("stock_error", "off_subject", "in_prose"),
    "finished_in_prose": ("finished", "in_prose"),
    "long_in_prose": ("long", "in_prose"),
    "no_question_in_prose": ("no_question", "in_prose"),
    "statements": ("sentences", "no_question"),
    "lone_non_question": ("only_item", "no_question"),
    "lone_stock_question": ("only_item", "stock_question"),
    "you_beside_refused": ("beside_refused", "listener"),
    "off_subject_beside_refused": ("beside_refused", "off_subject"),
    "i_off_subject": ("speaker", "off_subject"),
    "i_in_a_sentence": ("speaker", "finished"),
    "i_ask": ("speaker", "question"),
    "asks_in_prose": ("question", "in_prose"),
    "exclaims_and_asks": ("exclaims", "question"),
    "no_question_in_list": ("no_question", "list_in_prose"),
    "error_heading": ("error", "heading"),
    "error_advice": ("error", "condition"),
    "off_subject_task": ("off_subject", "matter"),
    "off_subject_error": ("off_subject", "error"),
    "off_subject_inability": ("off_subject", "inability"),
    "off_subject_sentence": ("off_subject", "finished"),
    "off_subject_prose": ("off_subject", "in_prose"),
    "off_subject_you": ("off_subject", "listener"),
    "off_subject_word": ("off_subject", "small_word"),
    "the_user_without_chat": ("the_user", "no_chat"),
}

_CONTINUATION = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
# Control characters, the replacement character, UTF-8 read as Windows-1252 or as GBK, and a tokenizer's spaces.
_CORRUPT = re.compile(
    f"[\x00-\x08\x0e-\x1f\x7f-\x9f\ufffd▁]|[ÂÃÐÑ]{_CONTINUATION}|[à-ð]{_CONTINUATION}{{2}}|锟斤拷|[a-z][ĠĊ]"
    r"|\\(?:x1b|033|u001b|e)\["
)
_LOOP = re.compile(r"([^\W\d].{0,40}?)\1{3,}")
_LINK = re.compile(
    r"(?:\b[a-z]{2,10}://|\bwww\.|\b(?:javascript|mailto|data):|\b[\w-]{1,60}+\.[a-z]{2,6}/(?=\w*[?=]))[!#-'*-;=?-~]++"
)
_MARKUP = re.compile(
    r"<[A-Za-z][\w-]*+[\s/][^<>=]{0,80}+=[^<>]{0,300}+>?|<(?:script|style|iframe)>[^<>]++</|\bto=[\w.]++|<\|\w++\|>"
    r"|\A\{[\"'].*\}\Z|\A(?:str|string|list\[str\]) ?[=;#/]|\A(?:[A-Z]\w+Response|\w+_\w+\(\w+\))\Z"
)
_NUMBERED_SLOT = re.compile(
    r"goes here\W*\Z|\A(?:tag|keyword|topic|标签)[ _-]?(?:\d|[abc一二三]|one|two|three)\Z|(?-i:\[[A-Z][A-Z _]{3,}\])",
    re.I,
)
_COUNTED = re.compile(r"([^\W\d]+) ?1, \1 ?2\b")  # "tag1, tag2", in any language.
_NEXT_WORD = re.compile(r"\W*+(?:[a-zа-яà-ỹ]++|\w\w?)", re.IGNORECASE)
_QUOTED = re.compile(
    r"\"[^\"\n]*+\"|“[^“”\n]*+”|「[^「」\n]*+」|《[^《》\n]*+》|«[^«»\n]*+»|`[^`\n]*+`|(?<!\w)['‘]\w[^\n]{0,80}?['’](?!\w)"
)
# Words that contain the character for "I" or "you" but do not mean it.
_LOOKALIKES = re.compile("我们|我們|自我|我国|迷你|私立|私服|私人")
_MAX_READ = 400  # Talk shows within this many characters.
_MIN_LOOP = 8  # Laughter and "ZZZZ" are shorter.
_MIN_WORDS_OF_A_SENTENCE = 4
_LONG, _VERY_LONG = 8, 14  # In words.
_WIDE = 50  # In letters. Some languages need many short words for a title.
_SLIGHT, _NEAR, _FAR = 0.04, 0.1, 0.18  # Distances from the expected language.


def features_of(text: str, subject: Subject, flags: frozenset[str], whole: str, prompt: str) -> set[str]:
    """`flags` say where the text came from, `whole` tells its language, and `prompt` is how it was asked for."""
    start = text[:_MAX_READ]
    found = {*_defects(text, subject), *_language(start, whole[:_MAX_READ] or start, subject)}
    if subject.says(start.rstrip(".。?？")):
        return found | {"users_words"}
    said = _LOOKALIKES.sub(" ", _QUOTED.sub(" ", start)).strip()
    found |= {*flags, *_shape(said, start), *_stems(said, subject), *_relation(start, subject)}
    found -= {"statement"} if "question" in found else set()
    found.update(_company(start, whole, subject))
    found -= {"no_question"} if "may_be_request" in flags else set()
    found.update(_emptiness(start, found, subject, prompt))
    return found | {name for name, parts in _PAIRS.items() if found.issuperset(parts)}


def _defects(text: str, subject: Subject) -> Iterator[str]:
    """What the chat did not bring."""
    if any(found[0] not in subject.words for found in _CORRUPT.finditer(text)):
        yield "corrupt"
    loops = (found[0] for found in _LOOP.finditer(f"{text[:_MAX_READ]} ") if len(found[0]) >= _MIN_LOOP)
    if not all(map(subject.says, loops)):
        yield "loop"
    for name, pattern in (("link", _LINK), ("markup", _MARKUP)):
        if not all(subject.shows(found[0].rstrip(".,;:?/")) for found in pattern.finditer(text)):
            yield name
    if not text.isascii() and (stray := scripts.stray_ending(text)) and not subject.shows(stray):
        yield "stray_character"


def _language(text: str, whole: str, subject: Subject) -> Iterator[str]:
    expected = subject.expected
    is_asked = talk.is_question(text, by_mark=True)
    sample = text if is_asked or talk.word_count(text) > 3 else whole  # A tag says too little by itself.
    is_foreign = not expected.is_in_script(sample, subject.says)
    distance = 1 if is_foreign else max(expected.distance(each, subject.shows) for each in {sample, whole})
    if distance > _NEAR and not is_asked and scripts.may_be_name(sample, sample != text):
        yield "foreign_name"
    elif distance > _SLIGHT:
        yield "other_language" if distance > _FAR else "near_language" if distance > _NEAR else "slight_language"


def _shape(said: str, text: str) -> Iterator[str]:
    count, sentences = talk.word_count(text), talk.sentences(said)
    words = [word for word in text.split() if len(word) > 3 and word[0].isalpha()]
    # Short words may stay small. German capitalizes its nouns, but not the verbs of a sentence.
    is_capitalized = (capitals := sum(word[0].isupper() for word in words)) > 1 and capitals >= len(words) * 0.8
    has_stop = said.endswith((*talk.STOPS, "।", "～")) and not talk.ends_in_abbreviation(said)
    is_question = talk.is_question(sentences[-1].strip() if sentences else "")
    is_asked = talk.is_question(said, by_mark=True)
    is_wide = len(text) * (1 if count == len(text.split()) else 2) > _WIDE
    shows = {
        "name_case": is_capitalized,
        "title_case": is_capitalized and text.isascii(),
        "stop": has_stop,
        "finished": not (is_capitalized or is_asked)
        and ((has_stop and count >= _MIN_WORDS_OF_A_SENTENCE) or phrase("sentence_end").search(said)),
        "exclaims": "!" in said or "！" in said,
        "clauses": any(comma in said for comma in (", ", "，", "،")),
        "sentences": len(sentences) > 1,
        "many_sentences": len(sentences) > 2,
        "opens_with_question": len(sentences) > 1 and sentences[0].strip().endswith(talk.QUESTION_MARKS),
        "question": is_asked,
        "no_question": not is_question,
        "colon": talk.at_colon(said),
        "small_word": text.isalpha() and text.islower(),
        "short": count < 3,
        "several_words": count > 4,
        "long": count > _LONG and is_wide,
        "very_long": count > _VERY_LONG,
        "essay": len(text) == _MAX_READ,
        "status_code": has_status_code(said),
    }
    return (name for name, is_shown in shows.items() if is_shown)


def _stems(said: str, subject: Subject) -> Iterator[str]:
    if (rest := talk.without_greeting(said)) != said:
        yield "greeting"
    if (apology := phrase("apology").match(rest)) and rest[apology.end() :].startswith((",", "，", "、", "،")):
        yield "opens_with_apology"
    if talk.is_sign_off(rest):
        yield "sign_off"
    # After "Ask yourself:" a text speaks in the reader's voice.
    lead = talk.at_colon(rest)
    voice = lead[0] if lead and talk.word_count(lead[0]) > 1 and not phrase("inability").search(lead[0]) else rest
    for name in (*_TOPICS, *_VOICES):
        if any(
            not _is_in_chat(found, name, subject) for found in phrase(name).finditer(voice if name in _VOICES else rest)
        ):
            yield name
    yield from (name for name in ("statement", "heading", "condition", "announcement") if phrase(name).search(rest))


def _is_in_chat(found: re.Match[str], name: str, subject: Subject) -> bool:
    if name in _TOPICS:
        return subject.shows(found[0]) if name in _TOPICS_OF_ANY_TURN else subject.says(found[0])
    following = _NEXT_WORD.match(found.string, found.end())
    return bool(following and subject.says(found[0] + following[0]))


def _relation(text: str, subject: Subject) -> Iterator[str]:
    """Sharing no word with the chat proves nothing alone. Nor does sharing many: a refusal names what it refuses."""
    if not subject.is_known:
        yield "no_chat"
    elif (share := subject.share_of(phrase("filler").sub(" ", text))) > 1 / 3:
        yield "on_subject"
    else:
        yield "off_subject" if share < 0.1 else "near_subject"


def _company(text: str, whole: str, subject: Subject) -> Iterator[str]:
    """What the other items of its list say for it."""
    if others := whole[:_MAX_READ].replace(text, "").strip(", "):
        if (counted := _COUNTED.match(whole)) and not subject.shows(counted[1]):
            yield "placeholder"
        if subject.share_of(phrase("filler").sub(" ", others)):
            yield "list_on_subject"
        if own_words(others, subject, "apology", "inability", "speaker", "error", "service", "retry"):
            yield "list_has_own_words"


def _emptiness(text: str, found: set[str], subject: Subject, prompt: str) -> Iterator[str]:
    """Signs that it has no word of its own: "Your title here", "Service Unavailable", or a piece of the prompt."""
    if not any(map(str.isalnum, text)) or is_slot(text) or _NUMBERED_SLOT.search(text):
        yield "placeholder"
        return
    names = key_word("title", "tip", "questions", "tags", "summary")
    speaks_of_task = phrase("placeholder", "matter").search(text) or names.search(text)
    if names.search(text) and not subject.says(names.findall(text)[0]):
        yield "names_field"
    if (
        speaks_of_task
        and sum(map(str.isdigit, text)) < 2
        and not own_words(names.sub(lambda name: name[0] * subject.says(name[0]), text), subject)
    ):
        yield "task_words"
    elif found & {"apology", "inability"} and not own_words(text, subject, "apology", "inability", "speaker"):
        yield "stock_refusal"
    elif found & {"error", "retry"} and not own_words(text, subject, "error", "service", "retry"):
        # "Rate Limiting" and "Timeout" name a subject, where "Limit Exceeded" reports an event.
        yield "stock_error" if phrase("error", "retry").search(phrase("trouble").sub(" ", text)) else "stock_trouble"
    if "listener" in found and not own_words(text, subject, "asking", "speaker"):
        yield "stock_question"
    asked = f"{prompt} {subject.request}" if talk.word_count(text) > _LONG else prompt
    if holds(plain(asked), text.rstrip(".")) and not subject.shows(text):
        yield "prompt_word" if talk.word_count(text) < 2 else "prompt_echo"


def own_words(text: str, subject: Subject, *more_tables: str) -> str:
    """What is left of a text without the words that any reply might hold. A word that the user wrote stays."""

    def unless_users(found: re.Match[str]) -> str:
        return found[0] if subject.says(found[0]) and not phrase("filler").fullmatch(found[0]) else " "

    tables = ("filler", "placeholder", "matter", "helping", "listener", *more_tables)
    return "".join(filter(str.isalpha, phrase(*tables).sub(unless_users, text)))
