"""Actions in models' own tool syntax, which reaches the text when a server has no parser for it."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from twintrack.parsing.actions.moves import NOTHING, IsTool, Move
from twintrack.parsing.values import Bare, Merged

_NAME = r"(?:functions\.)?(?P<name>[^\s<>{}\[\]()\"':=][^<>{}\[\]()\"'\n:=]{0,80}?)"
_NAMESPACE = r"(?:[\w｜|]{1,12}[:｜|])?"
_DEEPSEEK_SEPARATOR = r"<[｜|]tool[▁_]sep[｜|]>"
# Each finds the tool's name. The arguments follow, as JSON or as tags.
_HEADS = [
    rf"<{_NAMESPACE}function[= ](?:name=)?[\"']?{_NAME}[\"']?(?:>|(?= ?[{{(]))",  # Qwen Coder, Llama, Seed
    rf"<{_NAMESPACE}(?:invoke|tool|tool_call) name=[\"']{_NAME}[\"']\s*>",  # MiniMax, DeepSeek V3.2
    rf"<tool_call>\s*{_NAME}\s*(?=<arg_key>|</tool_call>|\{{)",  # GLM
    rf"<(?:tool_call|tool_use|tool|invoke)>\s*<(?:tool_)?name>{_NAME}</(?:tool_)?name>",
    rf"function{_DEEPSEEK_SEPARATOR}{_NAME}\n",  # DeepSeek V3 and R1
    rf"<[｜|]tool▁call▁begin[｜|]>(?!function<){_NAME}(?:{_DEEPSEEK_SEPARATOR}|\n)",  # DeepSeek V3.1
    rf"<\|tool_call_begin\|>\s*{_NAME}(?::\d+)?\s*<\|tool_call_argument_begin\|>",  # Kimi
    rf"\[TOOL_CALLS\]\s*{_NAME}(?:\[CALL_ID\]\w+)?(?:\[ARGS\]|(?=\{{))",  # Mistral
    rf"\bto=(?=functions\.){_NAME}(?: *(?:commentary|json|code)){{0,3}}:?\s*(?=\{{)",  # gpt-oss
    rf"(?:^|(?<=call>))call:(?:\w{{1,40}}+:)?{_NAME}(?=\{{)",  # Gemma, Gemini
    rf"✿FUNCTION✿[:：] *{_NAME}\s*✿ARGS✿[:：]",  # Qwen-Agent
    rf"^>>>{_NAME}\n(?=\{{)",  # Functionary
]
_HEAD = [re.compile(head, re.MULTILINE) for head in _HEADS]
_TOOL_AS_TAG = re.compile(r"^<(?P<name>\w{1,80}+)>(?=\s*+[<{])", re.MULTILINE)
_GLM_KEY = r"<arg_key>(?P<glm>.{1,100}?)</arg_key>\s*(?:<arg_value>)?"
_NAMED_TAG = (
    rf"<(?P<tag>{_NAMESPACE}(?:parameter|param|arg))[= ](?:name=)?[\"']?(?P<named>[^<>\"']{{1,100}})[^<>]{{0,40}}>"
)
_ARGUMENT = re.compile(rf"\s*(?:{_GLM_KEY}|{_NAMED_TAG}|<(?P<plain>\w{{1,60}})>)")
_GROUP = re.compile(r"\s*(?:</?(?:arguments|parameters|args)>)?")
_JSON_AHEAD = re.compile(r"\s*(?:```\w*\s*)?(?=[{(])")
# Gemma puts the same token before and after a string, and escapes nothing inside it.
_GEMMA_STRING = re.compile(r"(<\|\"\|>|<escape>)(.*?)(?:(\1)|\Z)", re.DOTALL)


def is_tool_token(name: str) -> bool:
    """Control tokens that belong to a call's syntax."""
    return "tool" in name


def native_moves(text: str, cut_off: bool, is_tool: IsTool) -> Iterator[Move]:
    """The first call in each syntax."""
    for pattern in _HEAD:
        if head := pattern.search(text):
            yield _with_arguments(head, cut_off)
    if head := next((tag for tag in islice(_TOOL_AS_TAG.finditer(text), 20) if is_tool(tag["name"])), None):
        yield _with_arguments(head, cut_off)


def _with_arguments(head: re.Match[str], cut_off: bool) -> Move:
    text, name = head.string, head["name"].strip()
    position = _past_group(text, head.end())
    if ahead := _JSON_AHEAD.match(text, position):
        written = text[ahead.end() :]
        written = _GEMMA_STRING.sub(_as_json, written) if head[0].startswith("call:") else written
        return Move(head.start(), name, Bare(written), cut=cut_off, is_call=written.startswith("("))
    pairs: list[tuple[str, Any]] = []
    while argument := _ARGUMENT.match(text, position):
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
    end = text.find(closer, start)
    following = ["<arg_key>", "</tool_call>"] if argument["glm"] else ["\n<parameter=", "\n</function>"]
    places = [text.find(tag, start, end if end >= 0 else None) for tag in following[: 1 if end >= 0 else 2]]
    if early := [place for place in places if place >= 0]:
        return min(early), min(early)
    return (end, end + len(closer)) if end >= 0 else None


def _past_group(text: str, position: int) -> int:
    group = _GROUP.match(text, position)
    return group.end() if group else position
