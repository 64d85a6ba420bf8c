"""Providers' words for why a reply ended."""

from twintrack.errors import ProviderError
from twintrack.parsing.endings import UNTOLD, is_natural

REFUSAL = "refusal"  # Anthropic's word. A reply in OpenAI's `refusal` field gets it too.

_FAILED = {"error", "failed", "network_error", "insufficient_system_resource", "abort", "aborted"}
_FILTERED = {REFUSAL, "content_filter", "sensitive", "safety", "recitation", "prohibited_content", "blocklist", "spii"}


def check_finish(model: str, reason: str) -> str:
    """The reason, unless it says that the provider failed."""
    if reason.lower() in _FAILED:
        raise ProviderError(f"The provider of {model} gave up in the middle of its reply ({reason}).")
    return reason


def as_openai(reason: str | None) -> str:
    """One of the three that OpenAI's clients know. A word that is not known here is no sign of a natural stop."""
    if reason is None or reason == UNTOLD or is_natural(reason):  # Some servers never give one.
        return "stop"
    return "content_filter" if reason.lower().partition(":")[0] in _FILTERED else "length"
