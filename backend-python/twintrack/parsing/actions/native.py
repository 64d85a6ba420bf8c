"""Actions in models' own tool syntax, which reaches the text when a server has no parser for it."""

import json
import re
import tomllib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from twintrack.parsing.actions.moves import NOTHING, IsTool, Move
from twintrack.parsing.values import Bare, Merged

_NAME = r"(?:functions\.)?(?P<name>[^\s<>{}\[\]()\"'“”:=][^<>{}\[\]()\"'“”\n:=]{0,80}?)"
_NAMESPACE = r"(?:[\w｜|]{1,12}[:｜|])?"
_NOTATIONS = tomllib.loads(Path(__file__).with_name("notations.toml").read_text("utf-8"))
_HEAD = [re.compile(head.replace("NAMESPACE", _NAMESPACE).replace("NAME", _NAME), re.M) for head in _NOTATIONS["heads"]]
_TOOL_AS_TAG = re.compile(rf"^<{_NAMESPACE}(?P<name>\w{{1,80}}+)>(?=\s*+[<{{])", re.MULTILINE)
_GLM_KEY = r"<arg_key>(?P<glm>.{1,100}?)</arg_key>\s*(?:<arg_value>)?"
_NAMED_TAG = (
    rf"<(?P<tag>{_NAMESPACE}(?:parameter|param|arg))[= ](?:name=)?[\"'“]?(?P<named>[^<>\"'“”\n]{{1,100}})"
    r"(?:[^<>\n]{0,40}>|(?=\n))"
)
_ARGUMENT = re.compile(rf"\s*(?:{_GLM_KEY}|{_NAMED_TAG}|<(?P<plain>\w{{1,60}})>)")
_NEXT_TAG = rf"</?{_NAMESPACE}(?:parameter|param|arg|invoke|function)"
_MAX_ARGUMENTS = 200  # Each may cost a search of the whole reply.
_GROUP = re.compile(r"\s*(?:</?(?:arguments|parameters|args)>)?")
_JSON_AHEAD = re.compile(r"\s*(?:```\w*\s*)?(?=[{(])")
# Gemma puts the same token before and after a string, and escapes nothing inside it.
_GEMMA_STRING = re.compile(r"(<\|\"\|>|<escape>)(.*?)(?:(\1)|\Z)", re.DOTALL)


def is_tool_token(name: str) -> bool:
    """Control tokens that belong to a call's syntax."""
    return "tool" in name


def in_usual_tags(text: str) -> str:
    """A reply whose family spells the usual tags in tokens of its own."""
    for dialect in _NOTATIONS["dialects"]:
        if dialect["sign"] in text:
            for pattern, usual in dialect["rewrites"]:
                text = re.sub(pattern, usual, text)
    return text


def native_moves(text: str, cut_off: bool, is_tool: IsTool) -> Iterator[Move]:
    """The first call in each syntax."""
    for pattern in _HEAD:
        if head := pattern.search(text):
            yield _with_arguments(head, cut_off)
    if head := next((tag for tag in islice(_TOOL_AS_TAG.finditer(text), 20) if is_tool(tag["name"])), None):
        yield _with_arguments(head, cut_off)


def _with_arguments(head: re.Match[str], cut_off: bool) -> Move:
    text, name = head.string, head["name"].strip()
    if head[0].endswith("/>"):
        return Move(head.start(), name)
    position = _past_group(text, head.end())
    if ahead := _JSON_AHEAD.match(text, position):
        written = text[ahead.end() :]
        written = _GEMMA_STRING.sub(_as_json, written) if head[0].startswith("call:") else written
        return Move(head.start(), name, Bare(written), cut=cut_off, is_call=written.startswith("("))
    pairs: list[tuple[str, Any]] = []
    while len(pairs) < _MAX_ARGUMENTS and (argument := _ARGUMENT.match(text, position)):
        if not (ends := _value_ends(argument)):
            return Move(head.start(), name, dict(pairs), cut=True)
        key = argument["glm"] or argument["named"] or argument["plain"]
        # One line break on each side belongs to the tags.
        pairs.append((key.strip(), Bare(text[argument.end() : ends[0]].removeprefix("\n").removesuffix("\n"))))
        position = ends[1]
    rest = text[position:].strip()
    is_closed = rest.startswith("</") and ">" in rest
    return Move(head.start(), name, Merged(pairs) or NOTHING, cut=not is_closed and (cut_off or bool(rest)))


def _as_json(string: re.Match[str]) -> str:
    written = json.dumps(string[2], ensure_ascii=False)
    return written if string[3] else written[:-1]


def _value_ends(argument: re.Match[str]) -> tuple[int, int] | None:
    """Where a value ends, and where reading goes on. One that was left open ends at the next tag of its call."""
    text, start = argument.string, argument.end()
    closer = f"</{argument['tag'] or argument['plain'] or 'arg_value'}>"
    end = _closing(text, closer, start)
    if argument["named"] and (own := _own_closer(argument, end)):
        return own.span()
    following = ["<arg_key>", "</tool_call>"] if argument["glm"] else ["\n<parameter=", "\n</function>"]
    places = [text.find(tag, start, end if end >= 0 else None) for tag in following[: 1 if end >= 0 else 2]]
    if early := [place for place in places if place >= 0]:
        return min(early), min(early)
    return (end, end + len(closer)) if end >= 0 else None


def _own_closer(argument: re.Match[str], end: int) -> re.Match[str] | None:
    """A parameter may be closed by its own name, as `<parameter name="body">` by `</body>`."""
    text, start, name = argument.string, argument.end(), argument["named"]
    own = re.compile(rf"</{re.escape(name)}>(?=\s*+{_NEXT_TAG})").search(text, start, end if end >= 0 else len(text))
    return own if own and f"<{name}" not in text[start : own.start()] else None


def _closing(text: str, closer: str, start: int) -> int:
    """The first closer that a tag or the end follows. One that words follow is part of the value, if there is such."""
    if (first := text.find(closer, start)) < 0:
        return first
    found = re.compile(rf"{re.escape(closer)}(?=\s*+(?:<|\Z))").search(text, first)
    return found.start() if found and not re.search(_NEXT_TAG, text[first + len(closer) : found.start()]) else first


def _past_group(text: str, position: int) -> int:
    group = _GROUP.match(text, position)
    return group.end() if group else position
