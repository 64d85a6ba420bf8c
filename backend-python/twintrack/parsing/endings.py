"""Whether a reply may have been cut off."""

from twintrack.parsing.limits import Budget
from twintrack.parsing.reasoning import Separated
from twintrack.parsing.syntax.candidates import bracketed
from twintrack.parsing.values import Cut

# The finish reason of a reply that came through a framework which tells none.
UNTOLD = "untold"

_NATURAL = {"stop", "end_turn", "stop_sequence", "eos", "eos_token", "tool_calls", "function_call", "normal"}


def is_natural(finish_reason: str) -> bool:
    return finish_reason.lower() in _NATURAL


def is_cut_off(reply: Separated, finish_reason: str | None, budget: Budget) -> bool:
    if reply.ended or reply.unfinished:
        return not reply.ended
    if finish_reason == UNTOLD:  # A bracket left open is then the one sign of a cut.
        return any(isinstance(found.value, Cut) for found in bracketed(reply.answer, True, budget)[-1:])
    return finish_reason is None or not is_natural(finish_reason)
