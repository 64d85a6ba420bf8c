"""Actions as objects: nested, flat and structured-chat JSON, OpenAI's `function` envelope, and Python calls."""

from dataclasses import replace
from typing import Any

from twintrack.parsing.actions.moves import NOTHING, IsTool, Move, unclear
from twintrack.parsing.values import Constructor, Cut, CutText, Merged
from twintrack.parsing.words import fold, keys

_ENVELOPE_KEYS = ("id", "type", "index", "callid", "toolcallid")


def move_in(value: Any, position: int, is_tool: IsTool, depth: int = 0) -> Move | None:
    """The action that a value states, or None if it is mere data."""
    if isinstance(value, list):
        return move_in(value[0], position, is_tool, depth + 1) if value and depth < 4 else None
    if isinstance(value, Constructor):
        return _called(value, position, is_tool)
    if not isinstance(value, dict) or depth > 4:
        return None
    if isinstance(value, Merged):
        return _first_of_merged(value.pairs, position, is_tool, depth)
    move = _named(value, position, is_tool) or _nested(value, position, is_tool, depth)
    return replace(move, thought=_thought(_member(value, "thought"))) if move and not move.thought else move


def _first_of_merged(pairs: list[tuple[str, Any]], position: int, is_tool: IsTool, depth: int) -> Move | None:
    """Two calls in one object. JSON would keep the last name, and join it to the first call's arguments."""
    names = [index for index, (key, _) in enumerate(pairs) if _names_tool(key)]
    second = next((index for index in names[1:] if pairs[index][0] == pairs[names[0]][0]), len(pairs))
    if second < len(pairs) and fold(pairs[0][0]) in keys("arguments") and pairs[second - 1][0] == pairs[0][0]:
        second -= 1  # Each call begins with its arguments.
    first = dict(pairs[:second])
    move = move_in(first, position, is_tool, depth)
    said_twice = any(first[key] != member for key, member in pairs[:second] if fold(key) not in keys("thought"))
    # In {"name": "a", "name": "b", "args": ...} the arguments may be those of either.
    shares_arguments = move and move.given is NOTHING and not all(_names_tool(key) for key, _ in pairs[second:])
    return replace(move, objection=unclear("call")) if move and (said_twice or shares_arguments) else move


def _names_tool(key: str) -> bool:
    return fold(key) in (*keys("tool"), "name")


def _called(call: Constructor, position: int, is_tool: IsTool) -> Move | None:
    name = call.name.removesuffix(".call")
    return Move(position, name, call) if is_tool(name) else move_in(dict(call), position, is_tool)


def _named(value: dict[str, Any], position: int, is_tool: IsTool) -> Move | None:
    """`{"name": ..., "args": ...}` and its relatives."""
    names = [key for key in value if isinstance(value[key], str) and _names_tool(key)]
    if not names:
        return None
    key = max(names, key=lambda key: (is_tool(value[key]), fold(key) != "name"))
    name, given = value[key], _member(value, "arguments")
    if given is NOTHING:
        rest = {k: v for k, v in value.items() if k != key and fold(k) not in (*keys("thought"), *_ENVELOPE_KEYS)}
        if fold(key) == "name" and rest and not is_tool(name):
            return None  # A record that has a name.
        # The arguments stand beside the name, or there are none; in an open object, more may have been coming.
        return Move(position, name, rest or NOTHING, cut=isinstance(value, Cut))
    if len({fold(value[each]) for each in names if is_tool(value[each])}) > 1:
        return Move(position, name, given, objection=unclear("tool"))
    # The quote that seems to close a last string may have been one inside it.
    may_go_on = isinstance(value, Cut) and isinstance(given, str) and given is next(reversed(value.values()))
    return Move(
        position, name, CutText(given) if may_go_on else given, cut=isinstance(name, Cut) or isinstance(given, Cut)
    )


def _nested(value: dict[str, Any], position: int, is_tool: IsTool, depth: int) -> Move | None:
    for key, member in value.items():
        if fold(key) in keys("finish") and len(value) > 1:
            continue  # Among other keys it is an everyday word.
        if fold(key) in keys("tool") and (move := move_in(member, position, is_tool, depth + 1)):
            beside = _member(value, "arguments")
            if move.given is NOTHING and beside is not NOTHING:
                return replace(move, given=beside, cut=move.cut or isinstance(beside, Cut))
            return move
        if is_tool(key) and (isinstance(member, dict) or fold(key) in keys("final", "finish")):
            return Move(position, key, member, cut=isinstance(member, Cut))
    thoughts = _member(value, "thought")
    if isinstance(thoughts, dict) and isinstance(_member(thoughts, "tool"), dict):
        return move_in(thoughts, position, is_tool, depth + 1)  # The thoughts object lacks its closing bracket.
    held = [member for key, member in value.items() if fold(key) not in keys("thought", "observation", "example")]
    return move_in(held[0], position, is_tool, depth + 1) if len(held) == 1 and isinstance(held[0], dict) else None


def _member(value: dict[str, Any], table: str) -> Any:
    folded = {fold(key): member for key, member in value.items()}
    return next((folded[key] for key in keys(table) if key in folded), NOTHING)


def _thought(given: Any) -> str | None:
    if isinstance(given, dict):
        ranked = [given.get(key) for key in ("text", "reasoning")]
        return next(filter(None, map(_thought, [*ranked, *given.values()])), None)
    return given.strip() or None if isinstance(given, str) else None
