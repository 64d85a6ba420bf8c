"""The reasons to doubt that a candidate is the answer, from its place in the reply. `prices` weighs each."""

import re
from collections.abc import Iterator
from typing import Any

from twintrack.parsing.limits import MAX_CANDIDATES
from twintrack.parsing.non_answers import objection_to, placeholder_share
from twintrack.parsing.syntax.candidates import Candidate
from twintrack.parsing.values import Bare, Broken, Cut
from twintrack.parsing.words import fold, keys, phrase

_ADDRESS = re.compile(r"https?://\S+|\w+@\S+|\w+\.(?:com|org|net)\b")
_SENTENCE_END = re.compile(r"(?<!e\.g)[.!?](?=\s)|[。！？]|\n(?=\s*\w)")
_LINE_LABEL = re.compile(r"^(?:#++ ?(\w{1,20}+)[ :：]*+$|[#* ]*+(\w{1,20}+)(?: \d++)?\**+[:：])", re.MULTILINE)
_STATEMENT = re.compile(r"^[ \t]*+(?:(?:def|import|function|const|let|for|return) |[a-z_]\w*+ = )", re.MULTILINE)
# Most objects hold none of these, and then their strings need no closer look.
_SIGN_OF_SLOT = re.compile(
    r"""[<…]|\.\.|["'“ ][_{\[](?!["{\n\d])|str|number|integer|boolean|字符串|[Hh]ere|HERE|\{\{"""
)
_DEFINITION = re.compile(r"(?:def|function|class) \w++\(")

_LONGEST_CORRECTION = 400  # How far before an object the words may stand that make it a correction.
_LONGEST_LEAD_IN = 200
_NOT_SYNTAX = ("code_fence", "surrounding_text")


def add_doubts(candidates: list[Candidate], text: str) -> None:
    """Add to each candidate's `doubts`, from the text before it and from the other candidates."""
    for candidate in candidates:
        candidate.doubts += _own_doubts(candidate, text)
    if len(candidates) > 1:
        _doubt_made_up_turns(candidates, text)
        _doubt_withdrawn(candidates, text)


def _own_doubts(candidate: Candidate, text: str) -> Iterator[str]:
    stated = role(candidate.lead)
    yield stated
    if not candidate.alone:
        yield (
            "list_in_sentence" if isinstance(candidate.value, list) and candidate.notation != "table" else "in_sentence"
        )
    may_hold_slot = not candidate.end or _SIGN_OF_SLOT.search(text, candidate.start, candidate.end)
    if may_hold_slot and (share := placeholder_share(candidate.value)):
        yield "template" if share == 1 and not _is_offered_as_it_stands(candidate, text) else "placeholders"
    if (stated == "example" or candidate.notation != "brackets") and _follows_refusal(candidate):
        yield "declined"
    if candidate.lead and phrase("invented").search(candidate.lead) and phrase("missing").search(candidate.lead):
        yield "disclaimed"
    if _holds_variables(candidate) or (candidate.notation == "labelled_lines" and _DEFINITION.match(text)):
        yield "variables"


def role(lead: str) -> str:
    """What the last sentence before a value calls it: `answer`, `unannounced`, `aside` or `example`."""
    words = (lead.rpartition("```")[0] if "```" in lead else lead).rstrip()
    if not words:
        return "unannounced"
    if words.endswith("//") and not words.endswith("://"):
        return "example"
    sentence = _SENTENCE_END.split(_ADDRESS.sub("", words) if "." in words else words)[-1].strip(" *#(")
    if not phrase("example", "aside", "other_case").search(sentence):
        return "answer" if phrase("final", "answer").search(sentence) else "unannounced"
    if phrase("other_case").search(sentence):
        return "aside"
    clause = _last_clause(sentence)
    if phrase("example").match(sentence):
        return "example"
    if phrase("final", "correction").search(clause):
        return "answer"  # "The final JSON would look like this", "Here is the corrected format".
    if phrase("example").search(clause):
        return "example"
    is_answer = phrase("final", "answer").search(sentence) and not phrase("aside").search(clause)
    return "answer" if is_answer else "aside"


def _last_clause(text: str) -> str:
    return text[max(map(text.rfind, (",", "，", ";", "；", ". ", "。"))) + 1 :]


def _is_offered_as_it_stands(candidate: Candidate, text: str) -> bool:
    """Valid JSON after a mere lead-in means what it would mean alone, even if its strings look like placeholders."""
    is_valid = all(repair.kind in _NOT_SYNTAX for repair in candidate.repairs)
    ends_line = not text[candidate.end : candidate.end + 20].partition("\n")[0].strip(" .。`\r")
    is_introduced = candidate.start < _LONGEST_LEAD_IN and ends_line
    return is_valid and is_introduced and not phrase("example", "aside").search(candidate.lead)


def _follows_refusal(candidate: Candidate) -> bool:
    """ "I can't see a date, but here is the rest:" introduces an answer, so it is no refusal."""
    if not (lead := candidate.lead.strip()):
        return False
    clause = _last_clause(lead)
    hands_over = lead.endswith((":", "：")) and role(lead) != "example" and not phrase("inability").search(clause)
    if not hands_over:
        return bool(objection_to(lead) or phrase("asking_for_input").search(lead))
    # Keys show that an object is the answer. Bullets have none, and may be the refusal's reasons or advice.
    return bool(candidate.notation == "list" and phrase("diversion").search(clause) and objection_to(lead))


def _holds_variables(candidate: Candidate) -> bool:
    """In a program, a word without quotes is a variable and not a string."""
    if not candidate.lead or not any(repair.kind in ("bare_value", "labelled_lines") for repair in candidate.repairs):
        return False
    return isinstance(candidate.value, dict) and bool(_STATEMENT.search(candidate.lead)) and _has_bare(candidate.value)


def _has_bare(value: dict[str, Any]) -> bool:
    return any(_has_bare(each) if isinstance(each, dict) else isinstance(each, Bare) for each in value.values())


def _doubt_made_up_turns(candidates: list[Candidate], text: str) -> None:
    """A model that does not stop after its answer invents a question, or repeats the template, and answers that."""
    answer = next((each for each in candidates if each.alone and _is_plain_answer(each)), None)
    if answer is None or _new_turn(text, 0, answer.start) is not None:
        return
    later = [each for each in candidates if each.start > answer.start]
    forms = (each.start for each in later if _is_form_of(answer, each))
    ends = [end for end in (_new_turn(text, answer.end, len(text)), next(forms, None)) if end is not None]
    for candidate in later if ends else ():
        if candidate.start >= min(ends):
            candidate.doubts.append("made_up_turn")


def _is_plain_answer(candidate: Candidate) -> bool:
    return isinstance(candidate.value, dict) and {"answer", "unannounced"}.issuperset(candidate.doubts)


def _is_form_of(answer: Candidate, candidate: Candidate) -> bool:
    return placeholder_share(candidate.value) == 1 and _are_rivals(answer, candidate)


def _new_turn(text: str, start: int, end: int) -> int | None:
    labels = _LINE_LABEL.finditer(text, start, end)
    return next((label.start() for label in labels if fold(label[1] or label[2]) in keys("turn")), None)


def _doubt_withdrawn(candidates: list[Candidate], text: str) -> None:
    """A correction withdraws what came before it, even if the correction itself is unusable."""
    for index in range(len(candidates) - 1, 0, -1):
        later = candidates[index]
        if not {"answer", "unannounced", "in_sentence", "list_in_sentence"}.issuperset(later.doubts):
            continue
        rivals = [each for each in candidates[max(0, index - MAX_CANDIDATES) : index] if _are_rivals(each, later)]
        if rivals and corrects(text[max(rivals[-1].end, later.start - _LONGEST_CORRECTION) : later.start]):
            for rival in rivals:
                rival.doubts.append("withdrawn")


def corrects(lead: str) -> bool:
    return bool(phrase("correction").search(lead))


def _are_rivals(earlier: Candidate, later: Candidate) -> bool:
    """Whether two candidates are versions of one answer. An equation in the prose does not compete with an object."""
    first, second = earlier.value, later.value
    if isinstance(first, list):
        return isinstance(second, list)
    if not isinstance(first, dict) or (later.is_assignment and not later.alone and not earlier.is_assignment):
        return False
    if isinstance(second, Broken):
        return any(key in second for key in first)
    return isinstance(second, dict) and (
        (isinstance(second, Cut) and not second) or not first.keys().isdisjoint(second)
    )
