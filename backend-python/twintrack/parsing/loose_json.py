"""The JSON in a text, for callers without a schema."""

from typing import Any

from twintrack.errors import InputError, ParseError
from twintrack.parsing.choice import Chooser, Reading
from twintrack.parsing.doubts import add_doubts
from twintrack.parsing.limits import Budget
from twintrack.parsing.reasoning import separate
from twintrack.parsing.recover import checked
from twintrack.parsing.syntax.candidates import Candidate, bracketed
from twintrack.parsing.syntax.strict import NOT_JSON, read_strict
from twintrack.parsing.values import Bare, Broken, Cut, plain


def safe_json_parse(text: str, *, partial: bool = False) -> Any:
    """The JSON value in a text, mended where need be, else None. It never raises.

    Args:
        text: A model's reply.
        partial: If True, a value that is cut off is returned as far as it goes. Otherwise the result is None.
    """
    try:
        return _json_in(checked(text), partial)
    except (ParseError, InputError, RecursionError):
        return None


def _json_in(text: str, partial: bool) -> Any:
    budget = Budget(text)
    if (document := read_strict(text)) is not NOT_JSON:
        return None if isinstance(document, Bare) else plain(document)
    parts = separate(text, budget)
    # Nothing says that the model stopped by itself, so a bracket left open at the very end is a cut.
    found = bracketed(parts.answer, not partial and not parts.ended, budget)
    add_doubts(found, parts.answer)
    for candidate in found:
        # The caller asks for any JSON at all, so an example or a template will do where there is nothing else.
        candidate.doubts = ["placeholders" if each in ("template", "declined") else each for each in candidate.doubts]
    choice = Chooser(lambda each: Reading(each.value, []), is_attempt=lambda each: False, first_will_do=True)
    choice.consider(filter(_could_be_data, found))
    value = reading.value if (reading := choice.winner()) else None
    return None if isinstance(value, Cut) and not partial else plain(value)


def _could_be_data(candidate: Candidate) -> bool:
    """Within a sentence, `[1]` is a citation and `x = 5` is arithmetic."""
    value = candidate.value
    if isinstance(value, list) and not candidate.alone:
        return len(value) > 1 or any(isinstance(item, dict | list) or type(item) is str for item in value)
    return not isinstance(value, Broken) and (candidate.alone or not candidate.is_assignment)
