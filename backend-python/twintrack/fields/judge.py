"""The one judge of whether a text is a real value: named features, one score, and three outcomes.

The score is the log-odds that the text is no answer. `python -m scripts.fit_judge` fits the weights.
"""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from twintrack.errors import ParseError
from twintrack.fields.features import features_of
from twintrack.fields.subject import Subject

Kind = Literal["title", "tag", "question", "text", "query"]

UNSURE, REFUSE = -1.5, 0.0
NON_ANSWERS = ("refusal", "error_text", "talk", "echo")  # The codes of a model that is not doing the task at all.
WEIGHTS = Path(__file__).with_name("words") / "weights.toml"

# What the model is told, by the code of the features that weigh most.
_REASONS = {
    "refusal": "The reply declines the task instead of doing it.",
    "error_text": "The reply is an error message.",
    "talk": "The reply talks to the user, or answers them, where a {kind} was asked for.",
    "echo": "The reply gives a placeholder, or repeats the instructions, in place of a real {kind}.",
    "wrong_language": "The {kind} is in the wrong language; write it in {language}.",
    "corrupt_text": "The {kind} holds corrupt characters; write it again.",
    "repetition": "The reply repeats itself instead of answering.",
    "invalid_value": "The {kind} holds a link or markup; give plain words.",
}


@dataclass(frozen=True, slots=True)
class Verdict:
    """Without an objection, the text is accepted. With one that does not refuse it, the judge is unsure."""

    objection: ParseError | None = None
    is_refused: bool = False


def judge(text: str, kind: Kind, subject: Subject, flags: frozenset[str], whole: str, prompt: str) -> Verdict:
    """The last three arguments are those of `features_of`."""
    weights = _weights(kind)
    by_code = dict.fromkeys(_REASONS, 0.0)
    for feature in features_of(text, subject, flags, whole, prompt):
        code, weight = weights[feature]
        by_code[code] += weight
    score = round(weights["bias"][1] + sum(by_code.values()), 1)
    if score < UNSURE:
        return Verdict()
    # Every refusal is talk too, so talk is the cause only where nothing else weighs much.
    code = max(by_code, key=lambda code: min(by_code[code], 1.5) if code == "talk" else by_code[code])
    language = subject.expected.demanded or "the language that the user writes in"
    return Verdict(ParseError(_REASONS[code].format(kind=kind, language=language), code=code), score >= REFUSE)


@cache
def _weights(kind: Kind) -> dict[str, tuple[str, float]]:
    """For each feature, its code and its weight."""
    table = tomllib.loads(WEIGHTS.read_text("utf-8"))
    column = table.pop("kinds").index(kind)
    return {name: (code, row[column]) for code, rows in table.items() for name, row in rows.items()}
