"""Whether a reply may have been cut off."""

from twintrack.parsing.limits import Budget
from twintrack.parsing.reasoning import Separated
from twintrack.parsing.syntax.candidates import Candidate, bracketed
from twintrack.parsing.values import Cut

# Stands in for the finish reason when the framework does not report one.
UNTOLD = "untold"

_NATURAL = {"stop", "end_turn", "stop_sequence", "eos", "eos_token", "tool_calls", "function_call", "normal"}


def is_natural(finish_reason: str) -> bool:
    return finish_reason.lower() in _NATURAL


def is_cut_off(reply: Separated, finish_reason: str | None, budget: Budget) -> bool:
    if reply.ended or reply.unfinished:
        return not reply.ended
    if finish_reason == UNTOLD:
        return any(_is_left_open(found, reply.answer) for found in bracketed(reply.answer, True, budget)[-1:])
    return finish_reason is None or not is_natural(finish_reason)


def _is_left_open(found: Candidate, text: str) -> bool:
    """Without a finish reason, an open bracket or quote is the one sign of a cut. `count=3` has neither to close."""
    if not isinstance(found.value, Cut) or not found.is_assignment:
        return isinstance(found.value, Cut)
    last = text.rpartition("=")[2].strip()
    is_in_quotes = last[:1] in ("'", '"') and last.count(last[0]) == 1
    return is_in_quotes or any(repair.kind == "missing_bracket" and repair.path != "$" for repair in found.repairs)
