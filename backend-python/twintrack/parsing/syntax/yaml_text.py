"""YAML, read by PyYAML with every scalar left as text: `no` stays a country and `1.10` a version."""

import re
from typing import Any

from twintrack.parsing.limits import MAX_DEPTH, Budget, too_deep
from twintrack.parsing.values import Bare, CutList, CutObject, CutText

_FENCED = re.compile(r"```ya?ml[ \t]*\r?\n(.*?)(?:(^```)|\Z)", re.DOTALL | re.IGNORECASE | re.MULTILINE)
_BLOCK = re.compile(r"^[\w-]{1,80}:(?:[ \t].*)?(?:\n++(?:[\w-]{1,80}:(?!\S)|[ #]|- ).*)*+\n?", re.MULTILINE)
# Without these a block is only labelled lines, where "#" and ": " are part of the text.
_STRUCTURE = re.compile(r":[ \t]*+(?:[|>][-+]?\s*\n|\r?\n *+(?:- |[\w-]+:)(?<![\n]..:))|^ +[\w-]+: ", re.MULTILINE)


def yaml_value(text: str, cut_off: bool, budget: Budget) -> Any:
    """The value of a YAML fence or of a nested block, else None."""
    if fenced := _FENCED.search(text):
        return _load(fenced[1], cut_off and not fenced[2], budget)
    for block in _BLOCK.finditer(text):
        budget.spend()
        if _STRUCTURE.search(block[0]):
            return _load(block[0], cut_off and block.end() >= len(text.rstrip()), budget)
    return None


def _load(source: str, cut_off: bool, budget: Budget) -> Any:
    import yaml  # Few replies need it, and it would slow every start.

    stack: list[list[Any]] = [[]]
    try:
        for event in yaml.parse(source, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            budget.spend()
            if isinstance(event, yaml.AliasEvent):
                return None  # An alias lets a few lines stand for gigabytes.
            if isinstance(event, yaml.ScalarEvent):
                stack[-1].append(event.value if event.style else Bare(event.value))
            elif isinstance(event, yaml.CollectionStartEvent):
                stack.append([])
            elif isinstance(event, yaml.CollectionEndEvent):
                entries = stack.pop()
                stack[-1].append(_mapping(entries) if isinstance(event, yaml.MappingEndEvent) else entries)
            if len(stack) > MAX_DEPTH + 1:
                raise too_deep()
    except yaml.YAMLError:
        return None
    value = stack[0][0] if stack[0] else None
    return _mark_cut(value) if cut_off and value else value


def _mapping(entries: list[Any]) -> dict[str, Any]:
    pairs = zip(entries[::2], entries[1::2], strict=True)
    return {str(key): None if isinstance(value, Bare) and not value else value for key, value in pairs}


def _mark_cut(value: Any) -> Any:
    """YAML has no closing brackets, so the last value at every level may have gone on."""
    if isinstance(value, dict) and value:
        last = next(reversed(value))
        return CutObject(value | {last: _mark_cut(value[last])})
    if isinstance(value, list) and value:
        return CutList([*value[:-1], _mark_cut(value[-1])])
    return CutText(value or "")
