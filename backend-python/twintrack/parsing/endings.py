"""Whether a reply may have been cut off."""

from twintrack.parsing.reasoning import Separated

# The finish reason of a reply that came to an end, where nothing says why.
UNTOLD = "unknown"
_NATURAL = {"stop", "end_turn", "stop_sequence", "eos", "eos_token", "tool_calls", "function_call", "normal"}
_NATURAL |= {"complete", "completed", "tool_use"}


def is_natural(finish_reason: str) -> bool:
    return finish_reason.lower() in _NATURAL


def is_cut_off(reply: Separated, finish_reason: str | None) -> bool:
    """True unless a marker or the finish reason shows that the model stopped by itself."""
    if reply.ended or reply.unfinished:
        return not reply.ended
    return finish_reason is None or not is_natural(finish_reason)
