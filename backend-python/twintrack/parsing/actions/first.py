"""Picks the first tool call or final answer (a `Move`) that a reply really means, in whatever notation."""

import re
from dataclasses import replace

from twintrack.errors import ParseError
from twintrack.parsing.actions.calls import called_moves, is_in_program, only_illustrates
from twintrack.parsing.actions.envelopes import move_in
from twintrack.parsing.actions.lines import first_observation, labelled_moves
from twintrack.parsing.actions.moves import IsTool, Move
from twintrack.parsing.actions.native import native_moves
from twintrack.parsing.doubts import corrects, role
from twintrack.parsing.limits import MAX_CANDIDATES, Budget
from twintrack.parsing.non_answers import is_slot
from twintrack.parsing.syntax.candidates import Candidate, bracketed, last_object
from twintrack.parsing.syntax.strict import read_strict
from twintrack.parsing.syntax.yaml_text import yaml_value
from twintrack.parsing.values import Broken, Constructor
from twintrack.parsing.words import fold, phrase

_YAML_START = re.compile(r"(?:[^\n{]*\n+)?```ya?ml|[a-z_]+:")
_QUOTED_WORD = re.compile(r"""["']([\w.\\-]{1,80}+)["']""")
_NAMES_IN_FORMS = ("toolname", "functionname", "actionname", "name", "string", "tool")


def first_move(text: str, cut_off: bool, is_tool: IsTool, budget: Budget) -> Move | None:
    if move := _move_in_yaml(text, cut_off, is_tool, budget):
        return move
    text = _unquoted(text)
    found = bracketed(text, cut_off, budget)
    written = [
        *labelled_moves(text, cut_off, budget),
        *native_moves(text, cut_off, is_tool),
        *called_moves(text, cut_off, is_tool, budget),
    ]
    # A label or a call inside an object's string is part of that string.
    objects = [each for each in found[:MAX_CANDIDATES] if _is_object(each)]
    moves = [move for move in written if not any(each.start < move.position < each.end for each in objects)]
    stated = [(each, move) for each in found if (move := _move_of(each, text, is_tool))]
    moves = [*_meant(stated, cut_off or bool(moves), budget), *moves]
    return min(moves, key=lambda move: move.position, default=None)


def move_in_reasoning(reasoning: str, is_tool: IsTool, budget: Budget) -> Move | None:
    return next((move_in(found.value, 0, is_tool) for found in last_object(reasoning, budget)), None)


def _unquoted(text: str) -> str:
    """A call that was written as a JSON string, alone or in a list, has its own quotes escaped."""
    source = text.strip().removeprefix("```json").strip("`\n")
    document = read_strict(source) if '\\"' in source[:500] else None
    first = document[0] if isinstance(document, list) and document else document
    return first if isinstance(first, str) else text


def _move_in_yaml(text: str, cut_off: bool, is_tool: IsTool, budget: Budget) -> Move | None:
    """Only a reply that is YAML from its start: further down, YAML may be a file that a tool is to write."""
    if not _YAML_START.match(text):
        return None
    move = move_in(yaml_value(text, cut_off, budget), 0, is_tool)
    return move if move and move.name and is_tool(move.name) else None


def _is_object(candidate: Candidate) -> bool:
    is_plain = isinstance(candidate.value, dict) and not candidate.is_assignment
    return is_plain or (isinstance(candidate.value, list) and any(type(item) is dict for item in candidate.value[:1]))


def _move_of(candidate: Candidate, text: str, is_tool: IsTool) -> Move | None:
    if only_illustrates(candidate.lead) or _is_declined(candidate):
        return None
    if isinstance(candidate.value, Broken):
        name = next(filter(is_tool, _QUOTED_WORD.findall(candidate.value[:500])), None)
        objection = ParseError("The call's JSON is too broken to mend without guessing.", code="bad_arguments")
        return Move(candidate.start, name, objection=objection) if name else None
    move = move_in(candidate.value, candidate.start, is_tool)
    if move is None or (isinstance(move.given, Constructor) and is_in_program(text, candidate.start)):
        return None
    name = move.name or ""
    is_form = not is_tool(name) and (is_slot(name) or name.startswith("$") or fold(name) in _NAMES_IN_FORMS)
    return None if is_form else move


def _is_declined(candidate: Candidate) -> bool:
    """As in "I won't call start(engine=1) while the door is shut"."""
    clause = re.split(r"[\n,，。:：]|\. ", candidate.lead)[-1]
    return not candidate.alone and bool(phrase("inability").search(clause))


def _meant(stated: list[tuple[Candidate, Move]], may_have_others: bool, budget: Budget) -> list[Move]:
    """The moves that are not just mentioned in a sentence, or corrected at once."""
    if may_have_others or any(candidate.alone for candidate, _ in stated):
        stated = [(each, move) for each, move in stated if each.alone or not _is_mentioned(each, move)]
    if len(stated) > 1 and corrects(lead := stated[1][0].lead) and first_observation(lead, budget) is None:
        return [replace(stated[1][1], position=stated[0][1].position)]
    return [move for _, move in stated]


def _is_mentioned(candidate: Candidate, move: Move) -> bool:
    follows_words = any(map(str.isalpha, candidate.lead.rpartition("\n")[2].rpartition(">")[2]))
    return role(candidate.lead) == "aside" or (isinstance(move.given, Constructor) and follows_words)
