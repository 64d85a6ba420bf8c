"""Notations made of lines: `Label: value`, bulleted or numbered lists, and Markdown tables."""

import re
from collections.abc import Callable
from textwrap import dedent
from typing import Any, NamedTuple

from twintrack.parsing.limits import Budget
from twintrack.parsing.repairs import Repair
from twintrack.parsing.values import Bare, CutList, CutObject, CutText, gather
from twintrack.parsing.words import fold, keys, phrase

IsKey = Callable[[str], bool]

_ORDINAL = r"(?:\d{1,3}|[一二三四五六七八九十]{1,2})"
_BULLET = r"[•·・‣⁃★☆✓✦✧\u2190-\u21ff\u25a0-\u25ff\u2794-\u27be]\ufe0f?"
LIST_MARKER = re.compile(
    rf"(?:[-*+–—](?: \[[ xX]\])?(?=\s)|{_BULLET}"
    rf"|\d\ufe0f?\u20e3|[①-⑳❶-❿]|[(（\[【]{_ORDINAL}[)）\]】]"
    rf"|\*{{0,2}}{_ORDINAL}(?:[.．](?!\d{{1,3}}(?![\d年]))|[)）、।]|[:：](?!\d)| ?[-–](?= ))(?:\*\*(?=\s))?"
    rf"|(?:[A-Ea-e]|II?I?|ii?i?|IV|iv)[.)](?=\s))[ \t]*"
)
_DECORATION = r"[^\w\n\"'“「【\[<{(（]{0,8}"
_LABEL = re.compile(
    rf"{_DECORATION}[_\"'“]{{0,2}}(?P<key>\w[\w\u0900-\u0e7f '’/-]{{0,40}}?)"
    rf"(?: ?[(（][^()（）]{{1,20}}[)）])?[*_`\"'”]{{0,3}}"
    r"[ \t\xa0]?(?P<colon>:(?!//)|：|=(?!=)| [-–—](?= ))(?:(?:\*\*|__)(?=\s|$|[^*]*$))?[ \t]*"
)
_HEADING = re.compile(r"(?:#{1,6} +\W{0,4}|\*\*|[【\[])(?P<key>\w[\w ]{0,40}?)(?:\*\*\s*$|[】\]][:：]?[ \t]*|\s*$)")
_NEXT_LABEL = re.compile(
    r"(?:[ \t]*[|｜,，;；/][ \t]*|\.? +|。)\*{0,2}(?P<key>\w{1,20}(?: \w{1,10})??)\*{0,2}[:：]\*{0,2} *"
)
_WRAPPED = re.compile(r"(\*\*|`)((?:(?!\1).)+)\1")
_QUOTED = re.compile(r"""(?:"([^"]*)"|'([^']*)'|“([^“”]*)”|「([^「」]*)」),?""")
_PROSE_ENDS = (".", "。", "!", "！", ":", "：", "$", "\\]", "\\)")
_LONGEST_LEAD = 300


class _Label(NamedTuple):
    key: str
    value: str
    indent: int
    is_field: bool


def scalar(text: str) -> str:
    """A line's value: a string if it is in quotes, else `Bare`."""
    text = text.strip()
    if "  # " in text and "\n" not in text:
        text = text.partition("  # ")[0].rstrip()  # A comment, as YAML and Python set it off.
    if wrapped := _WRAPPED.fullmatch(text):
        text = wrapped[2]
    quoted = _QUOTED.fullmatch(text)
    return quoted[quoted.lastindex or 0] if quoted else Bare(text)


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def after_marker(line: str) -> str | None:
    """The text of a list's item, or None if the line is no item."""
    line = line.strip()
    marker = LIST_MARKER.match(line)
    if not marker:
        return None
    rest = line[marker.end() :]
    return f"**{rest}" if marker[0].count("**") == 1 else rest


def prose_before(text: str, is_key: IsKey) -> str:
    """The lines that come before the first field, item, tag, table or fence."""
    lines = text[:_LONGEST_LEAD].split("\n")
    is_prose = (not line.lstrip().startswith(("<", "|", "```")) and after_marker(line) is None for line in lines)
    labels = (_label(line, is_key) for line in lines)
    ends = (not prose or (label and is_key(label.key)) for prose, label in zip(is_prose, labels, strict=True))
    return "\n".join(lines[: next((row for row, end in enumerate(ends) if end), 1)])


def first_label(lines: list[str], is_key: IsKey) -> int | None:
    """The row of the first line that begins with a key."""
    labels = (_label(line, is_key) for line in lines[:50])
    return next((row for row, label in enumerate(labels) if label and label.is_field), None)


def labelled_lines(text: str, is_key: IsKey, cut_off: bool, budget: Budget, left_out: list[Repair]) -> dict[str, Any]:
    """The text's labels and their values. A value may go on over the lines below. Other text goes to `left_out`."""
    lines = text.split("\n")
    budget.spend(3 * len(lines))
    labels = [_label(line, is_key) for line in lines]
    members: dict[str, Any] = {}
    row = 0
    while row < len(lines):
        label, first = labels[row], row
        row += 1
        if label is None:
            if any(map(str.isalpha, lines[first][:200])) and not _is_fence(lines[first]):
                left_out.append(Repair("dropped_remark" if members else "dropped_preamble"))
            members = {} if members and phrase("correction").search(lines[first][:200]) else members
            continue
        if label.is_field or _is_remark(label.key):
            row = _end_of_value(lines, labels, first)
        value = f"{label.value}\n{dedent(chr(10).join(lines[first + 1 : row]))}".strip("\r\n")
        may_go_on = row == len(lines) or (
            row == len(lines) - 1 and not lines[-1].strip(" -*0123456789.") and row > first + 1
        )
        may_go_on = may_go_on or (value.endswith(_PROSE_ENDS) and not "".join(lines[row : row + 3]).strip())
        _add(members, label.key, value, is_key, cut=cut_off and may_go_on)
    return CutObject(members) if cut_off and members else members


def _is_remark(key: str) -> bool:
    return fold(key) in keys("remark")


def _label(line: str, is_key: IsKey) -> _Label | None:
    content = (after_marker(line) or line).strip()
    if found := _LABEL.match(content):
        key, value = found["key"].strip("_ "), content[found.end() :]
        if (is_field := is_key(key)) or found["colon"] in ":：" or _is_remark(key):
            bold_line = found[0].count("**") == 1 and value.count("**") % 2
            return _Label(key, value.replace("**", "", 1) if bold_line else value, indent_of(line), is_field)
    heading = _HEADING.match(content)
    if heading and ((is_field := is_key(heading["key"])) or _is_remark(heading["key"])):
        return _Label(heading["key"], content[heading.end() :], indent_of(line), is_field)
    return None


def _end_of_value(lines: list[str], labels: list[_Label | None], first: int) -> int:
    """The row after the last one that belongs to the label in row `first`."""
    end = _end_of_block(lines, labels, first)
    label = labels[first]
    assert label
    # A prose value may continue past blank lines. After a single word or number, the rest is commentary.
    is_prose = lines[end - 1].rstrip().endswith(_PROSE_ENDS) and (end > first + 1 or label.value)
    return _end_of_paragraphs(lines, labels, end) if is_prose and label.is_field else end


def _end_of_block(lines: list[str], labels: list[_Label | None], first: int) -> int:
    label = labels[first]
    assert label
    end = first + 1
    for row in range(first + 1, len(lines)):
        line, other = lines[row], labels[row]
        if not line.strip():
            continue
        listed, adjacent = after_marker(line) is not None, row == end
        below = indent_of(line) > label.indent or (listed and not label.value and after_marker(lines[first]) is None)
        if _is_fence(line) or (other and (other.is_field or _is_remark(other.key)) and not below):
            break
        opens_block = not label.value and (end == first + 1 or (adjacent and not other and not listed))
        if not (below or opens_block or (adjacent and not other and _label_follows(lines, labels, row))):
            break
        end = row + 1
    return end


def _end_of_paragraphs(lines: list[str], labels: list[_Label | None], end: int) -> int:
    """Up to the next field. The last field's text ends where a remark or a sign-off begins."""
    start = end
    following = next((row for row in range(end, len(lines)) if (label := labels[row]) and label.is_field), None)
    for row in range(end, len(lines) if following is None else following):
        line, label = lines[row].strip(), labels[row]
        is_own_member = label and row == start  # Among labelled lines, one that the schema does not know.
        ends_reply = following is None and (
            (label and _is_remark(label.key)) or _is_fence(line) or phrase("sign_off").match(line.lstrip("*_(¡¿"))
        )
        if is_own_member or ends_reply or (line and not line.strip("-*_=")):
            break
        end = row + 1 if line else end
    return end


def _is_fence(line: str) -> bool:
    return line.lstrip().startswith("```")


def _label_follows(lines: list[str], labels: list[_Label | None], row: int) -> bool:
    """Whether a line without a label stands inside a run of labelled lines, and so continues a value."""
    for later in range(row + 1, min(row + 10, len(lines))):
        if labels[later] or not lines[later].strip():
            return labels[later] is not None and not phrase("correction").match(lines[row])
    return False


def _add(members: dict[str, Any], key: str, value: str, is_key: IsKey, cut: bool) -> None:
    """Add a label's value, and those of any further labels on its line."""
    start = 0
    for inline in _NEXT_LABEL.finditer(value.partition("\n")[0][:1000]):
        if inline["key"].casefold() != key.casefold() and (is_key(inline["key"]) or _is_remark(inline["key"])):
            gather(members, key, scalar(value[start : inline.start()]))
            key, start = inline["key"], inline.end()
    if value[start:].strip():
        rest = value[start:]
        gather(members, key, CutText(rest) if cut else Bare(rest) if "\n" in rest else scalar(rest))


def listed_items(text: str, cut_off: bool, budget: Budget) -> list[Any]:
    """The outermost items of the text's list, each with the lines indented under it."""
    lines = text.split("\n")
    budget.spend(len(lines))
    outermost = min((indent_of(line) for line in lines if after_marker(line)), default=0)
    items: list[list[str]] = []
    for line in lines:
        content = after_marker(line)
        if content and indent_of(line) == outermost:
            items.append([content])
        elif items and line.strip() and indent_of(line) > outermost:
            items[-1].append(line.strip())
    values = [scalar("\n".join(item)) for item in items]
    return CutList(values[:-1]) if cut_off and values else values


def table_readings(text: str, cut_off: bool, budget: Budget) -> list[Any]:
    """A table as a list of rows, and one of two columns also as keys and values."""
    lines = [line.strip() for line in text.split("\n") if line.lstrip().startswith("|")]
    if len(lines) < 3 or "-" not in lines[1] or lines[1].strip(" \t|:-"):
        return []
    budget.spend(text.count("|"))
    header, _, *rows = ([scalar(cell.replace("\\|", "|")) for cell in _cells(line)] for line in lines)
    if cut_off:
        rows.pop()
    if any(len(row) != len(header) for row in rows):
        return []
    records = [{str(key): cell for key, cell in zip(header, row, strict=True) if cell} for row in rows]
    readings: list[Any] = [CutList(records) if cut_off else records]
    if len(header) == 2:
        pairs = {str(key): cell for key, cell in rows if cell}
        readings.append(CutObject(pairs) if cut_off else pairs)
    return readings


def _cells(line: str) -> list[str]:
    return re.split(r"(?<!\\)\|", line.removeprefix("|").removesuffix("|"))
