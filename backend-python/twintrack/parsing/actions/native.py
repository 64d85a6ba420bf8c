"""Actions in models' own tool syntax, which reaches the text when a server has no parser for it."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from twintrack.parsing.actions.moves import NOTHING, Move
from twintrack.parsing.values import Bare

_NAME = r"(?:functions\.)?(?P<name>[^\s<>{}\[\]\"':=][^<>{}\[\]\"'\n:=]{0,80}?)"
_NAMESPACE = r"(?:[\w｜|]{1,12}[:｜|])?"
# Each finds the tool's name. The arguments follow, as JSON or as tags.
_HEADS = [
    rf"<{_NAMESPACE}function[= ](?:name=)?[\"']?{_NAME}[\"']?>",  # Qwen Coder, Llama, Seed
    rf"<{_NAMESPACE}(?:invoke|tool|tool_call) name=[\"']{_NAME}[\"']\s*>",  # MiniMax, DeepSeek V3.2
    rf"<tool_call>\s*{_NAME}\s*(?=<arg_key>|</tool_call>|\n\s*\{{|\{{)",  # GLM
    rf"<(?:tool_call|tool_use|tool|invoke)>\s*<(?:tool_)?name>{_NAME}</(?:tool_)?name>",
    rf"<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?{_NAME}(?:<｜tool▁sep｜>|\n)",  # DeepSeek
    rf"<\|tool_call_begin\|>\s*{_NAME}(?::\d+)?\s*<\|tool_call_argument_begin\|>",  # Kimi
    rf"\[TOOL_CALLS\]\s*{_NAME}(?:\[CALL_ID\]\w+)?(?:\[ARGS\]|(?=\{{))",  # Mistral
    rf"\bto=(?=functions\.){_NAME}(?: *(?:commentary|json|code)){{0,3}}\s*(?=\{{)",  # gpt-oss
    rf"(?:<\|tool_call>|<start_function_call>)call:{_NAME}(?=\{{)",  # Gemma
    rf"✿FUNCTION✿[:：] *{_NAME}\s*✿ARGS✿[:：]",  # Qwen-Agent
]
_HEAD = [re.compile(head) for head in _HEADS]
_TOOL_AS_TAG = re.compile(r"^<(?P<name>\w{1,80}+)>(?=\s*+[<{])", re.MULTILINE)
_ARGUMENT = re.compile(
    rf"\s*(?:<arg_key>(?P<glm>[^<>]{{1,100}})</arg_key>\s*<arg_value>"
    rf"|<(?P<tag>{_NAMESPACE}(?:parameter|param|arg))[= ](?:name=)?[\"']?(?P<named>[^<>\"']{{1,100}})[^<>]{{0,40}}>"
    rf"|<(?P<plain>\w{{1,60}})>)"
)
_GROUP = re.compile(r"\s*(?:</?(?:arguments|parameters|args)>)?")
_END = re.compile(r"\s*</")
_JSON_AHEAD = re.compile(r"\s*(?:```\w*\s*)?(?=\{)")
_GEMMA_QUOTE = re.compile(r"<\|\"\|>|<escape>")


def is_tool_token(name: str) -> bool:
    """Control tokens that belong to a call's syntax."""
    return "tool" in name


def native_moves(text: str, cut_off: bool, is_tool: Callable[[str], bool]) -> Iterator[Move]:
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
        return Move(
            head.start(), name, Bare(_GEMMA_QUOTE.sub('"""', written) if "call:" in head[0] else written), cut=cut_off
        )
    given: dict[str, Bare] = {}
    while argument := _ARGUMENT.match(text, position):
        closer = f"</{argument['tag'] or argument['plain'] or 'arg_value'}>"
        end = text.find(closer, argument.end())
        if end < 0:
            return Move(head.start(), name, given, cut=True)
        key = argument["glm"] or argument["named"] or argument["plain"]
        # One line break on each side belongs to the tags.
        given[key.strip()] = Bare(text[argument.end() : end].removeprefix("\n").removesuffix("\n"))
        position = end + len(closer)
    closed = bool(_END.match(text, position)) and ">" in text[position:]
    return Move(head.start(), name, given or NOTHING, cut=not closed and (cut_off or bool(text[position:].strip())))


def _past_group(text: str, position: int) -> int:
    group = _GROUP.match(text, position)
    return group.end() if group else position
