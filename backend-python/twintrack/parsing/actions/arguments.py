"""Whatever a model gave as a tool's input, fitted to the tool's parameters. Its text is never altered."""

import re
from typing import Any

from twintrack.errors import ParseError
from twintrack.parsing import non_answers
from twintrack.parsing.actions.moves import NOTHING, Move, unclear, unreadable
from twintrack.parsing.fitting.fitter import Fitter
from twintrack.parsing.fitting.scalars import means_null
from twintrack.parsing.fitting.schema import Schema
from twintrack.parsing.limits import Budget
from twintrack.parsing.syntax.candidates import inside
from twintrack.parsing.syntax.patterns import ASSIGNED_KEY, CALL
from twintrack.parsing.syntax.reader import read
from twintrack.parsing.syntax.strict import read_strict
from twintrack.parsing.syntax.strings import Unreadable
from twintrack.parsing.values import Bare, Constructor, Cut, Merged
from twintrack.parsing.words import fold

_OBJECT = re.compile(r"(?:[{｛]\s*){1,4}(?:[\"'“}｝]|//|\Z)")
_ASSIGNMENT = re.compile(ASSIGNED_KEY)
_EXPRESSION = re.compile(r"[\w)][(\[]|[\"']| [+*] |\A[a-z]+_\w+\Z|\A\*|\A<.*>\Z")
# A string that was left open runs on to the first quote of the next call.
_NEXT_CALL = re.compile(r"\A[^()]*+\),? ?\n?[\w.\\]{1,80}+\([\w\\]{1,80}+=")
_LEADING_KEY = re.compile(r"[{｛(\s*-]*([^\W\d]\w*)\**\s*[:：=]")


class Arguments:
    def __init__(self, schema: Schema, budget: Budget) -> None:
        self._schema, self._fields, self._budget = schema, schema.shape.fields, budget
        self._fitter = Fitter(lambda text: inside(text, self._is_field, budget), budget)

    def _is_field(self, name: str) -> bool:
        return fold(name) in self._schema.shape.spellings

    def of(self, move: Move) -> dict[str, Any]:
        given = move.given
        if move.is_call:
            given = self._call(given, move.cut)
        elif isinstance(given, str) and not isinstance(given, Cut):
            given = self._written(given, move.cut)
        elif move.cut or isinstance(given, Cut):
            raise non_answers.cut_off()
        _check_said_once(given)
        members = self._as_members(given)
        self._check_spelled_once(members)
        data, _ = self._fitter.fit(members, self._schema.shape)
        if not isinstance(data, dict):
            raise unreadable()
        self._schema.build(data)
        return data

    def _check_spelled_once(self, members: dict[str, Any]) -> None:
        first: dict[str, Any] = {}
        spelled = {key: member for key, member in members.items() if self._is_field(key)}
        if spelled.keys() - self._fields and any(first.setdefault(fold(k), v) != v for k, v in spelled.items()):
            raise unclear("argument")

    def _call(self, text: str, may_be_cut: bool) -> Any:
        """The arguments in a call's parentheses. Words without quotes are one argument: `search(best rye bread)`."""
        source = f"call{text}"
        if not CALL.match(source):
            return self._bare_argument(text)
        try:
            span = read(source, 0, cut_off=may_be_cut, budget=self._budget)
        except Unreadable:
            raise unreadable() from None
        return span.value

    def _bare_argument(self, text: str) -> Bare:
        words, closer, _ = text.partition("\n")[0][1:].rpartition(")")
        if not closer:
            raise non_answers.cut_off()
        if self._is_field(words) or _is_code(Bare(words)):
            raise _not_values()
        return Bare(words.strip())

    def _written(self, text: str, may_be_cut: bool) -> Any:
        """Parse text that holds an object or named arguments. Other text stays as it is."""
        is_bare = isinstance(text, Bare)
        source = _unfenced(text) if is_bare else text.strip()
        key = _LEADING_KEY.match(source)
        names_field = bool(key and self._is_field(key[1]))
        is_object = _OBJECT.match(source) or (source.startswith(("{", "｛")) and names_field)
        if is_object and (value := self._literal(source, may_be_cut, is_bare)) is not NOTHING:
            return value
        if may_be_cut:
            raise non_answers.cut_off()
        if names_field and (members := self._members_in(source)):
            return members
        return _unquoted(source) if is_bare else text

    def _literal(self, source: str, may_be_cut: bool, is_bare: bool) -> Any:
        try:
            span = read(source, 0, cut_off=may_be_cut, budget=self._budget)
        except Unreadable:
            if is_bare:
                raise unreadable() from None
            return NOTHING
        value = span.value
        # A string that holds JSON may itself be the one argument, as a file's content is.
        is_ours = isinstance(value, dict) and (not value or any(map(self._is_field, value)) or not self._fields)
        return value if is_bare or (is_ours and span.end == len(source)) else NOTHING

    def _members_in(self, source: str) -> Any:
        """`city="Bern", days=3`, or a line for each argument."""
        if _ASSIGNMENT.match(source):
            try:
                span = read(source, 0, cut_off=False, budget=self._budget, assignments=True)
            except Unreadable:
                return None
            return span.value if span.end == len(source) and all(map(self._is_field, span.value)) else None
        found = next((each for each in inside(source, self._is_field, self._budget) if isinstance(each, dict)), None)
        return found if found and all(map(self._is_field, found)) else None

    def _as_members(self, given: Any) -> Any:
        if isinstance(given, Cut):
            raise non_answers.cut_off()
        if isinstance(given, Constructor):
            return self._from_call(given)
        takes_nothing = not self._fields and self._schema.shape.rest is None
        if given is NOTHING or given is None or takes_nothing or given == "" or given == []:
            return {}
        if isinstance(given, dict):
            return self._from_object(given)
        if isinstance(given, list) and len(given) == 1 and isinstance(given[0], dict):
            return self._from_object(given[0])
        if isinstance(given, Bare) and means_null(given) and not self._schema.shape.required:
            return {}
        return {self._only_parameter(): given}

    def _from_call(self, call: Constructor) -> Any:
        swallows_call = any(isinstance(each, str) and _NEXT_CALL.search(each) for each in call.values())
        if swallows_call:
            raise unreadable()
        if any(self._is_variable(*pair) for pair in call.items()) or _is_code([*call.positional, *call.values()]):
            raise _not_values()
        first = call.positional[0] if len(call.positional) == 1 and not call else None
        if isinstance(first, dict) and all(map(self._is_field, first)):
            return self._from_object(first)
        if len(call.positional) > len(self._fields):
            raise ParseError("There are more arguments than the tool has parameters.", code="invalid_value")
        members = Merged([*zip(self._fields, call.positional, strict=False), *call.items()])
        _check_said_once(members)
        return self._from_object(members)

    def _is_variable(self, key: str, argument: Any) -> bool:
        """In `f(city=place)`, a lower-case word without quotes is a variable, unless it is one of the choices."""
        field = self._fields.get(key)
        is_choice = field is not None and argument in field.shape.choices
        return isinstance(argument, Bare) and argument.isidentifier() and argument.islower() and not is_choice

    def _from_object(self, given: dict[str, Any]) -> Any:
        if given.keys() == {"value"} and not self._is_field("value") and not isinstance(given["value"], dict):
            return {self._only_parameter(): given["value"]}
        return {key: self._unwrapped(key, member) for key, member in given.items()}

    def _unwrapped(self, key: str, member: Any) -> Any:
        """The x of `{"value": x}`, unless the parameter is an object, which may well have such a key."""
        field = self._fields.get(self._schema.shape.spellings.get(fold(key), ""))
        wrapped = isinstance(member, dict) and member.keys() - {"type"} == {"value"}
        is_object = field is not None and field.shape.kind != "any" and field.shape.allows("object")
        return member["value"] if wrapped and field and not is_object else member

    def _only_parameter(self) -> str:
        name = self._schema.shape.sole_field()
        if name is None:
            wanted = ", ".join(self._fields)
            raise ParseError(f"The input must be a JSON object with the keys {wanted}.", code="invalid_value")
        return name


def _not_values() -> ParseError:
    return ParseError("The input holds variables or code where values belong.", code="invalid_value")


def _check_said_once(given: Any) -> None:
    """JSON keeps the last of two values for a key. Nothing says that the model meant that one."""
    if isinstance(given, dict):
        first: dict[str, Any] = {}
        if any(first.setdefault(key, member) != member for key, member in getattr(given, "pairs", ())):
            raise unclear("argument")
    for part in given.values() if isinstance(given, dict) else given if isinstance(given, list) else ():
        _check_said_once(part)


def _is_code(argument: Any) -> bool:
    """In a call, `price * 2` and `rows[0]` are code, and not text that the model meant to send."""
    if isinstance(argument, Constructor):
        return argument.name[0].islower() and argument.name != "dict"
    if isinstance(argument, dict | list):
        return any(map(_is_code, argument.values() if isinstance(argument, dict) else argument))
    return isinstance(argument, Bare) and bool(_EXPRESSION.search(argument))


def _unfenced(text: str) -> Bare:
    text = text.strip()
    if text.startswith("```"):
        body = (
            text[3:].partition("\n")[2] if re.match(r"```[\w+-]*[ \t]*\r?\n", text) else text[3:].removeprefix("json")
        )
        inner, fence, _ = body.rpartition("```")
        return Bare((inner if fence else body).strip("\r\n").rstrip())
    is_code = len(text) > 2 and text[0] == text[-1] == "`" and text.count("`") == 2
    return Bare(text[1:-1] if is_code else text.removesuffix("\n```") if text.count("```") == 1 else text)


def _unquoted(text: str) -> str:
    """A line's input without one pair of quotes around the whole."""
    if isinstance(document := read_strict(text), str):
        return document if "\\" not in text or not re.search(r"[A-Za-z]:\\[^\\]", text) else text[1:-1]
    for opener, closer in ('""', "''", "“”", "「」"):
        if len(text) > 1 and text[0] == opener and text[-1] == closer and closer not in text[1:-1]:
            return text[1:-1]
    if text.count('"') == 1 and text.startswith('"'):
        raise non_answers.cut_off()
    return Bare(text)
