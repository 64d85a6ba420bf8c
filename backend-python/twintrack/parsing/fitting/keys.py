"""Which of an object's keys stands for which field."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import product
from typing import Any

from twintrack.parsing.checks import Check
from twintrack.parsing.fitting.shapes import Shape
from twintrack.parsing.values import Cut, CutList
from twintrack.parsing.words import fold, key_word, keys, phrase

_NUMBERED = re.compile(r"(.*?)#?\d{1,2}")
_MOST_KEYS_GUESSED = 200


def match_keys(members: Mapping[str, Any], shape: Shape, checks: Mapping[str, Check]) -> dict[str, tuple[str, str]]:
    """For each field that came under another key: that key, and the kind of repair. Surer rules go first."""
    spare = {key: fold(key[:200]).strip("*`") for key in list(members)[:_MOST_KEYS_GUESSED] if key not in shape.fields}
    missing = [name for name in shape.fields if name not in members]
    matched: dict[str, tuple[str, str]] = {}
    # In {"question": "...", "related_questions": [...]}, the list is the one meant for a list.
    lists = [name for name in missing if name in checks and shape.fields[name].shape.kind == "array"]
    listed = {key: folded for key, folded in spare.items() if isinstance(members[key], list)}
    rules = _RULES if checks else [_RULES[0], _RULES[-1]]  # The others all need a check.
    for names, offered in ((lists, listed), (missing, spare)):
        for (rule, kind), name in product(rules, names if offered else ()):
            if offered and name not in matched and (key := next(rule(name, offered, shape, checks.get(name)), None)):
                matched[name] = (key, kind)
                listed.pop(key, None)
                del spare[key]
    # With one field known this is the answer's object, and a list's items speak for themselves.
    if checks and (matched or len(missing) < len(shape.fields) or len(lists) == len(shape.fields)):
        matched |= _recognized(members, spare, [name for name in missing if name not in matched], checks)
    return matched


def _recognized(
    members: Mapping[str, Any], spare: dict[str, str], missing: list[str], checks: Mapping[str, Check]
) -> dict[str, tuple[str, str]]:
    """Fields under unknown keys, each where exactly one value is of its kind. The first field is the least distinct."""
    unknown = [key for key, folded in spare.items() if folded not in keys("remark", "error", "notice", "example")]
    matched = {}
    for name in reversed(missing):
        if name in checks and len(found := [key for key in unknown if checks[name].recognize(members[key])]) == 1:
            matched[name] = (found[0], "key_synonym")
            unknown.remove(found[0])
    return matched


def _spelled(name: str, spare: dict[str, str], shape: Shape, check: Check | None) -> Iterator[str]:
    return (key for key, folded in spare.items() if shape.spellings.get(folded) == name)


def _synonym(name: str, spare: dict[str, str], shape: Shape, check: Check | None) -> Iterator[str]:
    return (
        key
        for synonym in (check.keys if check else ())
        for key, folded in spare.items()
        if folded in (synonym, f"{synonym}s")
    )


def _qualified(name: str, spare: dict[str, str], shape: Shape, check: Check | None) -> Iterator[str]:
    return (key for key in spare if ends_in_key(key, check))


def _weak(name: str, spare: dict[str, str], shape: Shape, check: Check | None) -> Iterator[str]:
    if not set(keys("arguments")).isdisjoint(spare.values()):
        return iter(())  # The "name" beside "arguments" is a tool's.
    return (key for synonym in (check.weak_keys if check else ()) for key, folded in spare.items() if folded == synonym)


def _misspelled(name: str, spare: dict[str, str], shape: Shape, check: Check | None) -> Iterator[str]:
    """A plural for a singular or the reverse, or a letter doubled or undoubled. Other edits make other words."""
    if shape.rest is not None and name not in shape.required:
        return iter(())
    return (key for key, folded in spare.items() if _stem(folded) == _stem(fold(name)))


@lru_cache(maxsize=4096)
def _stem(folded: str) -> str:
    return re.sub(r"([a-z])\1", r"\1", re.sub(r"ies$", "y", folded)).removesuffix("s")


_RULES = [
    (_spelled, "key_spelling"),
    (_synonym, "key_synonym"),
    (_qualified, "key_synonym"),
    (_weak, "key_synonym"),
    (_misspelled, "key_spelling"),
]


def ends_in_key(key: str, check: Check | None) -> bool:
    """Whether a key is the field's with words before it, other than those of "Why this title" or "Draft title"."""
    folded = fold(key)
    if not check or not any(
        folded.endswith(ending) for ending in check.keys if len(ending) > 1 or not ending.isascii()
    ):
        return False
    words = key.replace("_", " ")
    return not (key_word("remark").search(words) or phrase("aside").match(words))


def numbered_keys(members: Mapping[str, Any], name: str, check: Check | None) -> list[str]:
    """The keys `step1`, `step2` of a list named `steps`."""
    stems = ("", _stem(fold(name)), *map(_stem, check.keys if check else ()))
    numbered = ((key, _NUMBERED.fullmatch(fold(key[:200]))) for key in list(members)[:_MOST_KEYS_GUESSED])
    return [key for key, found in numbered if found and (_stem(found[1]) in stems or ends_in_key(found[1], check))]


def values_of(members: Mapping[str, Any], names: list[str]) -> list[Any]:
    values = [members[name] for name in names]
    return CutList(values) if isinstance(members, Cut) else values
