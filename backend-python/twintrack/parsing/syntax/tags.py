"""XML-like tags. Models write them too loosely for an XML parser: no root, no escaping, prose in between."""

import html
import re
from typing import Any

from twintrack.parsing.limits import Budget
from twintrack.parsing.values import Bare, CutObject, CutText, gather

_TAG = re.compile(r"<(?P<closing>/?)(?P<name>[^\W\d][\w:.-]{0,60}+)(?P<attributes>[ =][^<>]{0,200}+)?>")
_NAMED = re.compile(r"""(?:^=|\b(?:name|key)=)["']?([^"'\s/]+)""")
_KEY_TAGS = ("arg_key",)  # Such a tag holds the key of the element after it.
_CDATA = re.compile(r"<!\[CDATA\[(.*)\]\]>", re.DOTALL)
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")


def tagged_values(text: str, cut_off: bool, budget: Budget) -> dict[str, Any]:
    """The outermost elements by name. Their content stays text, to be read again if the schema wants more."""
    tags = []
    for tag in _TAG.finditer(text):
        budget.spend(2)
        tags.append(tag)
    closers = _pair(tags)
    members: dict[str, Any] = {}
    position, pending_key = 0, ""
    for index, tag in enumerate(tags):
        if tag["closing"] or tag.start() < position or tag[0].endswith("/>"):
            continue
        if closer := closers.get(index):
            content, position = _content(text[tag.end() : closer.start()]), closer.end()
            if tag["name"] in _KEY_TAGS:
                pending_key = str(content)
            else:
                gather(members, pending_key or _key(tag), content)
                pending_key = ""
            continue
        wraps_more = _TAG.match(text[tag.end() : tag.end() + 300].lstrip())
        if cut_off or (members and not wraps_more):
            is_outermost = not members
            gather(members, _key(tag), CutText(text[tag.end() :]))
            if not (wraps_more and is_outermost):
                return CutObject(members)
    return CutObject(members) if cut_off and members else members


def _pair(tags: list[re.Match[str]]) -> dict[int, re.Match[str]]:
    """The closing tag for the index of each opening tag that has one."""
    waiting: dict[str, list[int]] = {}
    closers = {}
    for index, tag in enumerate(tags):
        openers = waiting.setdefault(tag["name"].casefold(), [])
        if not tag["closing"]:
            openers.append(index)
        elif openers:
            closers[openers.pop()] = tag
    return closers


def _key(tag: re.Match[str]) -> str:
    named = _NAMED.search(tag["attributes"] or "")
    return named[1] if named else tag["name"]


def _content(written: str) -> str:
    written = written.strip()
    if data := _CDATA.fullmatch(written):
        return data[1]
    return Bare(written if _TAG.match(written) else _ENTITY.sub(lambda entity: html.unescape(entity[0]), written))
