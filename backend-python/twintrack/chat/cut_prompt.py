"""Ollama cuts a prompt that is longer than its context, and answers as usual. Only its count of tokens tells."""

import re

_MIN_CONTEXT = 2048
# No tokenizer needs fewer tokens than there are of these: words, groups of digits, runs of signs, and Han triples.
_AT_LEAST_A_TOKEN = re.compile(r"[\u3040-\u9fff]{1,3}|[^\W\d_\u3040-\u9fff]+|\d{1,3}|(?<=\w)[^\w\s]+(?!\w)")
_KEPT_TOKENS = 5  # It fills its context, or half of it, give or take so many.


def was_cut(prompt: str, counted: int, is_ollama: bool) -> bool:
    """Another server is suspected only if its count is also that of a full context, since it may leave out a cache."""
    if len(prompt) < _MIN_CONTEXT or not counted:
        return False
    fills_context = counted >= _MIN_CONTEXT - _KEPT_TOKENS and (counted + _KEPT_TOKENS) % 1024 <= 2 * _KEPT_TOKENS
    if is_ollama and fills_context:
        return len(prompt.encode()) > 3 * counted
    return (is_ollama or fills_context) and len(_AT_LEAST_A_TOKEN.findall(prompt)) > max(counted, _MIN_CONTEXT)
