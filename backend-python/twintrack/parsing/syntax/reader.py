"""The tolerant reader: JSON, JavaScript and Python literals, constructor calls and assignments, broken or whole.

It mends what it can without guessing, and marks what the reply's end cut off. It keeps its own stack, so it never
recurses.
"""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from twintrack.parsing.limits import MAX_DEPTH, Budget, too_deep
from twintrack.parsing.repairs import Repair, path_to
from twintrack.parsing.syntax import escapes, patterns
from twintrack.parsing.syntax.sequels import GAP, KEY_WITHOUT_COLON, PLUS, UNFINISHED_KEY, Place
from twintrack.parsing.syntax.strict import NOT_JSON, read_strict_start
from twintrack.parsing.syntax.strings import StringEnd, Unreadable, find_end
from twintrack.parsing.syntax.tokens import QUOTES
from twintrack.parsing.values import Bare, Constructor, Cut, CutList, CutObject, CutText, Merged, Number

_LONGEST_SHORTCUT = 2000
_MOST_MISSES = 20  # After so many failures in a row, the parts are all broken alike and `_read_valid` only wastes time.
_REPORTS_A_KIND = 20
_SHORT_TAIL = 80  # In a cut-off reply, so little text after the last assignment may be the start of another.
_LONGEST_BARE_TEXT = 20_000


@dataclass(slots=True)
class Span:
    """A value, and where it stands in the text."""

    value: Any
    start: int
    end: int
    repairs: list[Repair]


@dataclass(slots=True)
class _Container:
    place: Place
    name: str = ""
    members: dict[str, Any] = field(default_factory=dict)
    items: list[Any] = field(default_factory=list)
    pairs: list[tuple[str, Any]] | None = None  # All the members, once a key has come again.
    key: str | None = None  # The member that waits for its value.
    elided: bool = False  # "..." stood for some of its entries.

    def add(self, value: Any) -> None:
        if self.key is None:
            self.items.append(value)
        else:
            if self.pairs or self.key in self.members:
                self.pairs = self.pairs or list(self.members.items())
                self.pairs.append((self.key, value))
            self.members[self.key] = value
            self.key = None


def read(text: str, start: int, *, cut_off: bool, budget: Budget, assignments: bool = False) -> Span:
    """Read the bracketed value or call at `start`, or with `assignments` a run of members without brackets."""
    reader = _Reader(text, start, cut_off, budget)
    try:
        span = reader.read(assignments)
    except Unreadable:
        if restarted := _after_false_start(text, start, cut_off, budget):
            return restarted
        raise
    return (reader.is_suspect and _after_false_start(text, start, cut_off, budget)) or span


def _after_false_start(text: str, start: int, cut_off: bool, budget: Budget) -> Span | None:
    """The second object of `{"city": "Ber{"city": "Bern"}`, where the model broke off and started again."""
    second = text.find("{", start + 1, start + _LONGEST_SHORTCUT) if text.startswith("{", start) else -1
    begun = "".join(text[start : max(start, second)].split())
    if not begun or begun.endswith((":", "[")):
        return None
    if not "".join(text[second : second + 2 * (second - start) + 20].split()).startswith(begun):
        return None
    span = _Reader(text, second, cut_off, budget).read(assignments=False)
    return Span(span.value, start, span.end, [Repair("false_start"), *span.repairs])


class _Reader:
    def __init__(self, text: str, start: int, cut_off: bool, budget: Budget) -> None:
        self._text, self._start, self._position = text, start, start
        self._cut_off, self._budget = cut_off, budget
        self._root = _Container("list")
        self._open: list[_Container] = []
        self._repairs: list[Repair] = []
        self._misses = 0
        self._reports: dict[str, int] = {}

    @property
    def is_suspect(self) -> bool:
        """Whether what was mended could be the trace of a false start."""
        return "missing_bracket" in self._reports or "inner_quote" in self._reports

    def read(self, assignments: bool) -> Span:
        if assignments:
            self._note("assignment")
            self._open.append(_Container("assignment"))
        else:
            self._read_value(self._root)
        while self._open:
            if not self._simple_steps(self._open[-1]):
                self._step(self._open[-1])
        return Span(self._root.items[0], self._start, self._position, self._repairs)

    def _step(self, container: _Container) -> None:
        """Read one entry of the innermost container, or its end."""
        entry_end = self._position
        commas = self._skip_gap()
        character = self._text[self._position : self._position + 1]
        if character not in patterns.BRACKETS and (
            key := patterns.KEYS[container.place].match(self._text, self._position)
        ):
            self._budget.spend()
            self._note_commas(container, commas)
            self._read_member(container, key)
        elif container.place == "assignment":
            self._position = entry_end
            self._close()
        elif not character:
            self._close_all(cut=self._cut_off or bool(commas) or not (container.members or container.items))
        elif character in patterns.CLOSERS:
            if commas:
                self._note("extra_comma")
            self._read_closer(character)
        elif self._is_interrupted(container, entry_end, commas):
            self._position = entry_end
            self._close_all(cut=False)
        else:
            self._budget.spend()
            self._note_commas(container, commas)
            self._read_item(container)

    def _simple_steps(self, container: _Container) -> bool:
        """A fast path for the commonest cases of `_step`. True if a container opened or closed."""
        if container.place == "object":
            while member := patterns.SIMPLE_MEMBER.match(self._text, self._position):
                self._add_simple(container, member)
            if len(self._open) > 1 and self._text.startswith("}", self._position):
                self._position += 1
                self._close()
                return True
        elif container.place == "list" and (gap := patterns.BEFORE_OBJECT.match(self._text, self._position)):
            self._budget.spend()
            self._note_commas(container, gap[1])
            self._position = gap.end()
            self._read_brackets(container)
            return True
        return False

    def _add_simple(self, container: _Container, member: re.Match[str]) -> None:
        commas, key_quote, key, string, whole_number, word = member.groups()
        self._budget.spend()
        self._note_commas(container, commas)
        container.key = key
        if key_quote != '"':
            self._note("quotes" if key_quote else "bare_key")
        if string and string[0] != '"':
            self._note("quotes")
        container.add(string[1:-1] if string else int(whole_number) if whole_number else patterns.JSON_LITERALS[word])
        self._position = member.end()

    def _skip_gap(self) -> str:
        gap = GAP.match(self._text, self._position)
        assert gap
        self._position = gap.end()
        if "/" in gap[0] or "#" in gap[0]:
            self._note("comment")
        return gap["commas"]

    def _note_commas(self, container: _Container, commas: str) -> None:
        is_first = not (container.members or container.items)
        if not commas and not is_first and container.place != "assignment":
            self._note("missing_comma")
        elif commas and is_first:
            self._note("extra_comma")
        elif commas and not commas[0].isascii():
            self._note("full_width")

    def _is_interrupted(self, container: _Container, entry_end: int, commas: str) -> bool:
        """Whether the model left its brackets open and went on to something else."""
        if patterns.INTERRUPTION.match(self._text, self._position):
            return True
        new_paragraph = self._text.count("\n", entry_end, self._position) > 1
        return new_paragraph and not commas and bool(container.members) and self._text[self._position].isalpha()

    def _read_member(self, container: _Container, key: re.Match[str]) -> None:
        if container.place == "list" and container.items and len(self._open) > 1:
            self._note("missing_bracket")
            self._close()
            return
        container.key = escapes.decode(key["quoted"][1:-1]) if key["quoted"] else key["bare"]
        if not key["quoted"] and container.place == "object":
            self._note("bare_key")
        elif key["quoted"] and key["quoted"][0] != '"':
            self._note("quotes")
        if key[0][-1] == "：":
            self._note("full_width")
        space = patterns.ANY_SPACE.match(self._text, key.end())
        assert space
        self._position = space.end()
        self._read_value(container)

    def _read_item(self, container: _Container) -> None:
        if self._text.startswith(("...", "…"), self._position):
            container.elided = True
            self._position += 1 if self._text[self._position] == "…" else 3
        elif container.place == "object" and UNFINISHED_KEY.match(self._text, self._position):
            self._position = len(self._text)
            self._close_all(cut=True)
        elif container.place == "object" and (key := KEY_WITHOUT_COLON.match(self._text, self._position)):
            container.key, self._position = key["key"].strip(QUOTES), key.end()
            self._note("missing_colon")
            self._read_value(container)
        elif container.place == "object" and container.members:
            self._read_stray_item(container)
        elif container.place == "list" and (run := patterns.PLAIN_ITEMS.match(self._text, self._position)):
            items = run[0].rstrip(", \n")
            container.items += json.loads(f"[{items}]", parse_float=Number)
            self._position += len(items)
        else:
            self._read_value(container)

    def _read_stray_item(self, container: _Container) -> None:
        """In `"key": ["a"], ["b"]`, the list was closed after each of its items. Nothing else may lack a key."""
        last, stray = next(reversed(container.members.values())), patterns.LIST_OF_ONE.match(self._text, self._position)
        if not stray or type(last) is not list or not all(isinstance(item, str) for item in last[-1:]):
            raise Unreadable(self._position)
        self._note("extra_bracket")
        last.append(escapes.decode(stray[1]))
        self._position = stray.end()

    def _read_value(self, container: _Container) -> None:
        text, position = self._text, self._position
        if position == len(text):
            self._end_inside(container, "")
        elif opening := patterns.STRING_START.match(text, position):
            self._read_string(container, opening)
        elif text[position] in patterns.OPENERS and not patterns.TAGGED_TEXT.match(text, position):
            self._read_brackets(container)
        elif call := patterns.CALL.match(text, position):
            self._note("constructor")
            self._enter(_Container("call", call["name"]), call.end())
        else:
            self._read_unquoted(container)

    def _read_brackets(self, container: _Container) -> None:
        if not self._read_valid(container):
            self._enter(_Container(patterns.OPENERS[self._text[self._position]]), self._position + 1)

    def _read_valid(self, container: _Container) -> bool:
        """A value that is valid JSON is read as that, and by the standard library, which is many times faster."""
        text, start = self._text, self._position
        if self._misses > _MOST_MISSES or not patterns.LOOKS_VALID.match(text, start):
            return False
        # Any number of nested values may fail here, so each gets only a short slice of the text.
        ahead = text[start : start + _LONGEST_SHORTCUT] if self._open else text[start:]
        self._budget.spend(len(ahead) // 10_000)
        value, length = read_strict_start(ahead, levels=MAX_DEPTH - len(self._open))
        self._misses = self._misses + 1 if value is NOT_JSON else 0
        if value is NOT_JSON or patterns.RUNS_ON.match(text, start + length):
            return False
        # Within broken JSON, a backslash may belong to a path or to LaTeX.
        if "\\" in ahead[:length] if self._open else patterns.MORE_MEMBERS.match(text, start + length):
            return False
        container.add(value)
        self._position += length
        return True

    def _enter(self, container: _Container, position: int) -> None:
        if len(self._open) >= MAX_DEPTH:
            raise too_deep()
        if not self._text[position - 1].isascii():
            self._note("full_width")
        self._open.append(container)
        self._position = position

    def _read_string(self, container: _Container, opening: re.Match[str]) -> None:
        # In braces, a string that has no key can only be an item of a set.
        place = "list" if container.place == "object" and container.key is None else container.place
        parts: list[str] = []
        following: re.Match[str] | None = opening
        while following:
            part = self._string_from(following, place)
            parts.append(part)
            if isinstance(part, Cut):
                self._end_inside(container, "".join(parts))
                return
            following = self._next_part(place)
            self._budget.spend(bool(following))
        text = "".join(parts)
        if text in ("{", "[") and self._text.startswith("\n", self._position) and self._is_before_key():
            raise Unreadable(self._position)  # The model began an object inside the string, and closed the string.
        container.add(text)

    def _next_part(self, place: Place) -> re.Match[str] | None:
        if plus := PLUS.match(self._text, self._position):
            self._note("joined_strings")
            return patterns.STRING_START.match(self._text, plus.end())
        # Python joins the strings that stand side by side in parentheses.
        return patterns.NEXT_STRING.match(self._text, self._position) if place == "call" else None

    def _is_before_key(self) -> bool:
        gap = GAP.match(self._text, self._position)
        return bool(gap and not gap["commas"] and patterns.KEYS["object"].match(self._text, gap.end()))

    def _string_from(self, opening: re.Match[str], place: Place) -> str:
        start, quote = opening.end(), opening["quote"]
        ending: StringEnd | None
        if quote in ('"""', "'''", "`"):
            end = self._text.find(quote, start)
            ending = StringEnd(end, end + len(quote)) if end >= 0 else None
        else:
            ending = find_end(self._text, start, place, self._cut_off, self._budget)
        # An earlier string held an unescaped quote, so this one may be text too, and the reply may be cut off.
        if ending is None or (self._cut_off and "inner_quote" in self._reports and ending.resume == len(self._text)):
            return CutText(escapes.decode(self._text[start:]))
        end, self._position, repair = ending
        written = self._text[start:end]
        self._note_string(written, repair or (None if quote == '"' else "quotes"))
        return written if opening["prefix"] == "r" else escapes.decode(written, "\\" in written and self._has_latex)

    @cached_property
    def _has_latex(self) -> bool:
        """If one string holds `\\frac`, then `\\rho` in another is LaTeX too, and not a carriage return."""
        return escapes.is_latex(self._text[self._start : self._start + 10_000])

    def _note_string(self, written: str, repair: str | None) -> None:
        if repair:
            self._note(repair)
        if "\n" in written:
            self._note("raw_newline")
        if "\\" in written and escapes.has_bad_escape(written):
            self._note("bad_escape")

    def _read_unquoted(self, container: _Container) -> None:
        text, position = self._text, self._position
        grouped = container.place == "object" and patterns.THOUSANDS.match(text, position)
        scalar = None if grouped else patterns.SCALAR.match(text, position)
        after = text[scalar.end() : scalar.end() + 4] if scalar and scalar["number"] else ""
        if after[:1] == "," and after[1:2].isdigit() and container.place == "object":
            scalar = None  # A decimal comma: keep it as text, for the fitting stage to interpret.
        elif after[:2] == ",0" and after[2:].isdigit() and len(after) == 4:
            raise Unreadable(position)  # In [1,000, 2,500] the commas may separate thousands or items.
        found = grouped or scalar or patterns.BARE_VALUES[container.place].match(text, position)
        if not found:
            raise Unreadable(position)
        self._position = found.end()
        # A number at the very end of a cut-off reply may have lost digits: "15" of "1500".
        if self._cut_off and self._may_go_on(found) and found[0] not in patterns.JSON_LITERALS:
            self._end_inside(container, found[0])
        elif scalar:
            container.add(self._scalar(scalar))
        else:
            self._budget.spend()
            self._note("bare_value")
            if container.place == "object" and container.key is not None and not grouped:
                self._position = self._end_of_bare_text()
            written = text[position : self._position].strip()
            if self._cut_off and self._position == len(text):
                self._end_inside(container, written)
            else:
                container.add(Bare(written.removesuffix('"') if written.count('"') == 1 else written))

    def _end_of_bare_text(self) -> int:
        """Where a value without quotes ends, whose first line has been read."""
        text, position = self._text, self._position
        gap = GAP.match(text, position)
        if not gap or "\n" not in gap[0] or patterns.KEYS["object"].match(text, gap.end()):
            return position
        last_word_end = position
        while text[last_word_end - 1].isspace():
            last_word_end -= 1
        end = patterns.BARE_TEXT_END.search(text, last_word_end, position + _LONGEST_BARE_TEXT)
        self._budget.spend((abs(end.start() - position) if end else _LONGEST_BARE_TEXT) // 100)
        if not end and self._cut_off:
            return len(text)
        return end.start() if end and not end[0].endswith("{") else position

    def _may_go_on(self, found: re.Match[str]) -> bool:
        rest = self._text[found.end() : found.end() + 4]
        could_be_thousands = re.fullmatch(r"-?[\d,]*\d", found[0]) and re.fullmatch(r",\d{0,2}|\.", rest)
        return len(rest) < 4 and (not rest.strip(" ") or bool(could_be_thousands))

    def _scalar(self, scalar: re.Match[str]) -> Any:
        if number := scalar["number"]:
            return int(number) if number.lstrip("-").isdigit() else Number(number)
        if scalar["word"] not in patterns.JSON_LITERALS:
            self._note("python_literal")
        return patterns.LITERALS[scalar["word"].casefold()]

    def _read_closer(self, character: str) -> None:
        place = patterns.CLOSERS[character]
        self._position += 1
        if self._open[-1].place == "list" != place and patterns.MORE_ITEMS.match(self._text, self._position):
            self._note("extra_bracket")
            return
        if self._open[-1].place != place:
            self._note("missing_bracket")
            # A wrong bracket before a comma was meant for this container; elsewhere it closes an outer one too.
            if not self._text.startswith(",", self._position) and any(outer.place == place for outer in self._open):
                self._position -= 1
        if len(self._open) == 1 and self._open[0].members and patterns.MORE_MEMBERS.match(self._text, self._position):
            self._note("extra_bracket")
        else:
            self._close()

    def _end_inside(self, container: _Container, text_so_far: str) -> None:
        container.add(CutText(text_so_far))
        self._position = len(self._text)
        self._close_all(cut=True)

    def _close_all(self, cut: bool) -> None:
        if any(container.place != "assignment" for container in self._open):
            self._note("missing_bracket")
        while self._open:
            self._close(cut)

    def _close(self, cut: bool = False) -> None:
        container = self._open[-1]
        if container.place == "assignment" and self._cut_off:
            cut = cut or len(self._text) - self._position < _SHORT_TAIL
        value = self._finish(container, cut or container.elided)
        self._open.pop()
        (self._open[-1] if self._open else self._root).add(value)

    def _finish(self, container: _Container, cut: bool) -> Any:
        members, items = container.members, container.items
        if container.name:
            return CutObject(members) if cut else _call(container)
        if members and items:
            raise Unreadable(self._position)
        if members or (container.place != "list" and container.place != "call" and not items):
            return CutObject(members) if cut else Merged(container.pairs) if container.pairs else members
        if container.place == "object":
            return self._keyless(items, cut)
        if container.place == "call" and len(items) == 1 and not cut:
            return items[0]
        return CutList(items) if cut else items

    def _keyless(self, items: list[Any], cut: bool) -> Any:
        """Braces without keys: doubled as in a template, or a Python set."""
        if len(items) == 1 and isinstance(items[0], dict):
            self._note("extra_bracket")
            return items[0]
        if "inner_quote" in self._reports or any(isinstance(item, Bare | Cut) for item in items):
            raise Unreadable(self._position)
        self._note("python_literal")
        return CutList(items) if cut else items

    def _note(self, kind: str) -> None:
        self._reports[kind] = reports = self._reports.get(kind, 0) + 1
        if reports > _REPORTS_A_KIND:
            return
        path = "$"
        for container in self._open:
            if container.key is not None:
                path = path_to(path, container.key)
            elif container.place == "list":
                path = path_to(path, len(container.items))
        self._repairs.append(Repair(kind, path))


def _call(container: _Container) -> Constructor:
    call = Constructor(container.members)
    call.name, call.positional, call.pairs = container.name, container.items, container.pairs or []
    return call
