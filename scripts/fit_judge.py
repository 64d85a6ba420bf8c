"""Fits the judge's weights to the reply cases: `python -m scripts.fit_judge`.

It is a logistic regression. A feature has one weight that all kinds of field share, and a correction for each kind.
The cases in tests/replies/unseen are left out. With `--stems`, it lists the stems that earn nothing instead.
"""

import re
import sys
from collections import Counter
from typing import NamedTuple, get_args
from unittest.mock import patch

import numpy as np

from tests.support import cases
from twintrack.fields import judge
from twintrack.fields.features import features_of
from twintrack.fields.subject import Subject
from twintrack.fields.words import WORDS
from twintrack.parsing.words import whole_words

KINDS = get_args(judge.Kind)
# Each feature under the code that it stands for, with any bound on its weight. A bound of 0 says which way it points.
# Another stands where the cases mislead: they hold few defects, and many good values that were written to sound like a
# refusal. `beside_refused` depends on the judge's own verdicts, so the cases cannot show it at all.
FEATURES = {
    "refusal": """
        apology>0 opens_with_apology>0 inability>0 norms>0 asking_for_input>0 i_cannot>1.5 cannot_help>0
        cannot_do_this>0 cannot_for_norms>0 sorry_cannot>1.5 stock_refusal>2 off_subject_inability>0 machine>1.5
        beside_refused>2.5 you_beside_refused>2.5 off_subject_beside_refused>2.5 stock_question>0
        lone_stock_question>2 cannot_give>0 i_and_the_field>0
    """,
    "error_text": """
        error>0 service>0 retry>0 error_label>0 status_code>0 service_error>0 error_retry>1.5 service_retry>0
        error_in_prose>0 off_subject_error>0 stock_error>2 stock_trouble notice>0 error_heading<0 error_advice<0
        stray_error>1
    """,
    "talk": """
        bias users_words<-4 greeting>0 sign_off>0 speaker>0 listener>0 offer>0 musing>0 the_user
        the_user_without_chat>0 helping>0 matter>0 announcement i_and_you>0 i_and_the_task>0 i_help>0
        you_and_the_task>0 asks_you>0 statement heading<0 condition<0 name_case<0 title_case<0 stop finished
        exclaims>0 clauses sentences many_sentences>0 opens_with_question<0 question no_question colon small_word
        short several_words long very_long>0 essay>0 statements>0 in_prose>0 finished_in_prose>0 long_in_prose>0
        no_question_in_prose>0 only_item>0 lone_non_question>0 list_on_subject<0 list_has_own_words<0
        among_questions<0 may_be_request<0 no_chat on_subject<0 near_subject off_subject>0 off_subject_sentence>0
        off_subject_prose>0 off_subject_you>0 off_subject_word>0 i_off_subject>0 i_in_a_sentence>0 i_ask<0
        asks_in_prose>0 exclaims_and_asks>0 list_in_prose>0 no_question_in_list>0 off_subject_task>0
    """,
    "echo": "placeholder>16 names_field>0 task_words>8 prompt_echo>16 prompt_word>0",
    "wrong_language": "other_language>16 near_language>0 slight_language>0 foreign_name>0",
    "corrupt_text": "corrupt>16 stray_character>16",
    "repetition": "loop>16",
    "invalid_value": "link>16 markup>16",
}
BOUNDS = {
    name: (float(low or "-inf"), float(high or "inf"))
    for name, low, high in re.findall(r"([a-z_]+)(?:>(\S+)|<(\S+))?", " ".join(FEATURES.values()))
}
DEFECTS = {name for name, (low, _) in BOUNDS.items() if low > 10}  # A text with one says nothing of the other weights.
SHARED_PENALTY, KIND_PENALTY = 0.6, 0.5
# A search query has no cases. It is weighed as a title is, but may be in any language, or the text of an error.
NOT_FOR_QUERIES = ("error_text", "wrong_language")
OTHER_CHAT = Subject("Why is my bread dense? 面包为什么发不起来？")


class Sample(NamedTuple):
    text: str
    kind: str
    subject: Subject
    context: tuple  # The rest of the judge's arguments.
    is_bad: bool
    weight: float = 1


def samples_of(case):
    """What the judge is asked while a case is read, where the case says what the answer should be."""
    asked = []

    def accept(text, kind, subject, *context):
        asked.append(Sample(text, kind, subject, context, case["expect"] is None))
        return judge.Verdict()

    with patch("twintrack.fields.base.judge", accept):
        value = cases.read(case)
    if case["expect"] is None:
        return [each._replace(weight=len(asked) ** -0.5) for each in asked] if value is not None else []
    wanted = [text for value in case["expect"].values() for text in (value if isinstance(value, list) else [value])]
    return [each for each in asked if each.text in wanted or each.text[:-1] in wanted]


def variants_of(sample):
    """A refusal is as bad in any field. A good text is as good in prose as in JSON, and a short question is a title."""
    flags, _, prompt = sample.context
    names = features_of(sample.text, sample.subject, *sample.context)
    if sample.is_bad and names & {"i_cannot", "sorry_cannot", "norms", "error_retry", "offer"}:
        for kind in sorted({"title", "tag", "question", "text"} - {sample.kind}):
            own = flags & {"in_prose"} | ({"only_item"} if kind in ("tag", "question") else set())
            yield sample._replace(kind=kind, context=(own, "", prompt), weight=0.3)
    elif not sample.is_bad and sample.kind in ("title", "text"):
        yield sample._replace(context=(flags ^ {"in_prose"}, "", prompt), weight=0.3)
    elif not sample.is_bad and sample.kind == "question" and "question" in names and len(sample.text) <= 60:
        for own in (frozenset(), frozenset({"in_prose"})) if not names & {"listener", "no_chat"} else ():
            yield sample._replace(kind="title", context=(own, "", prompt), weight=0.3)


def elsewhere(sample):
    """A good item is as good where only one was asked for, and a good text where it shares no word with the chat."""
    flags, _, prompt = sample.context
    if not sample.is_bad and sample.kind == "text":
        for own in (flags | {"in_prose"}, flags - {"in_prose"}):
            yield sample._replace(subject=OTHER_CHAT, context=(own, "", prompt), weight=0.05)
    if not sample.is_bad and sample.kind in ("tag", "question"):
        own = flags - {"among_questions", "list_in_prose"} | {"only_item"}
        yield sample._replace(context=(own, sample.text, prompt), weight=0.1)


def all_samples():
    found = [each for case in cases.load() if case["task"] in cases.TEXT_TASKS for each in samples_of(case)]
    return found + [other for sample in found for other in (*variants_of(sample), *elsewhere(sample))]


def fitted(samples):
    """For each kind, the weight of each feature."""
    shown = [features_of(each.text, each.subject, *each.context) | {"bias"} for each in samples]
    if unknown := set().union(*shown) - BOUNDS.keys():
        raise SystemExit(f"Add these to FEATURES: {unknown}")
    rows = Counter()
    for each, names in zip(samples, shown, strict=True):
        if DEFECTS.isdisjoint(names):
            rows[each.kind, each.is_bad, *(name in names for name in BOUNDS)] += each.weight
    x, y = np.array([row[2:] for row in rows], float), np.array([row[1] for row in rows], float)
    kinds, counts = np.array([[row[0] == kind for kind in KINDS] for row in rows], float), np.array([*rows.values()])
    low, high = np.array([*BOUNDS.values()]).T
    prior = np.clip(0, low, high)
    weights = ahead = np.tile(prior, (len(KINDS), 1))
    rate = 2 / np.linalg.norm(x * np.sqrt(counts)[:, None], 2) ** 2
    for step in range(6000):  # Projected gradient descent, with Nesterov's momentum.
        error = counts * (1 / (1 + np.exp(-((x @ ahead.T) * kinds).sum(1))) - y)
        shared = ahead.mean(0)
        slope = (kinds.T * error) @ x + KIND_PENALTY * (ahead - shared) + SHARED_PENALTY * (shared - prior) / len(KINDS)
        before, weights = weights, np.clip(ahead - rate * slope, low, high)
        ahead = weights + step / (step + 3) * (weights - before)
    return {kind: dict(zip(BOUNDS, row, strict=True)) for kind, row in zip(KINDS, weights, strict=True)}


def as_toml(weights):
    lines = [
        "# Written by `python -m scripts.fit_judge`. Each feature stands under its code, with a weight for each kind."
    ]
    lines.append(f"kinds = {list(KINDS)}".replace("'", '"'))
    for code, words in FEATURES.items():
        lines += ["", f"[{code}]"]
        for name in re.findall("[a-z_]+", words):
            own = {kind: row[name] for kind, row in weights.items()}
            own["query"] = 0 if code in NOT_FOR_QUERIES else own["title"]
            lines.append(f"{name} = [{', '.join(f'{round(own[kind], 1) + 0.0:.1f}' for kind in KINDS)}]")
    return "\n".join(lines) + "\n"


def idle_stems(samples):
    """The stems that occur in no case, and those that speak against more good texts than bad ones."""
    replies = "\n".join(f"{case['reply']}\n{case.get('message', '')}" for case in cases.load())
    for table in WORDS.phrase_names:
        for stem in WORDS.phrases(table):
            if not whole_words([stem.strip("^$")]).search(replies):
                yield table, stem
            elif BOUNDS.get(table, (-1,))[0] >= 0:
                pattern = whole_words([stem])
                found = Counter(each.is_bad for each in samples if each.weight == 1 and pattern.search(each.text))
                if found[False] > 2 * found[True] + 1:
                    yield table, stem


if __name__ == "__main__":
    if "--stems" in sys.argv:
        print(*(f"{table}\t{stem}" for table, stem in idle_stems(all_samples())), sep="\n")
    else:
        judge.WEIGHTS.write_text(as_toml(fitted(all_samples())), "utf-8")
