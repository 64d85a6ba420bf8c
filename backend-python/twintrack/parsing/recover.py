"""Stage four: tries the candidates, the surest notations first, and takes the best one that clears the floor."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic

from pydantic_core import to_json
from typing_extensions import TypeVar

from twintrack.errors import InputError, ParseError
from twintrack.parsing import choice, floor
from twintrack.parsing.choice import Reading
from twintrack.parsing.fitting.fitter import Fitter
from twintrack.parsing.fitting.schemas import Schema, compiled
from twintrack.parsing.limits import MAX_CANDIDATES, Budget, LimitError, check_size
from twintrack.parsing.reasoning import separate
from twintrack.parsing.repairs import Repair, reported
from twintrack.parsing.syntax.candidates import Candidate, bracketed, inside, last_object, unbracketed
from twintrack.parsing.syntax.strict import NOT_JSON, read_strict, whole_characters
from twintrack.parsing.target import Target
from twintrack.parsing.values import Bare, Cut, plain
from twintrack.parsing.words import fold, keys

T = TypeVar("T", default=Any)

_NATURAL_ENDS = {"stop", "end_turn", "stop_sequence", "eos", "eos_token", "tool_calls", "function_call", "normal"}
_OBJECT_ON_ITS_LINE = re.compile(r"^(?:```\w*[ \t]*)?[{｛]\s*[\"'“{]", re.MULTILINE)
_LONGEST_PLAIN_ANSWER = 20_000


@dataclass(frozen=True, slots=True)
class Parsed(Generic[T]):
    value: T
    repairs: tuple[Repair, ...] = ()


def parse(
    text: str, schema: type[T] | Mapping[str, Any], *, reasoning: str = "", finish_reason: str | None = "stop"
) -> Parsed[T]:
    """The value that a model's reply holds, with each repair that it took, or `ParseError`.

    `reasoning` is the provider's separate channel. Any `finish_reason` but a natural stop means a possible cut.
    """
    return recover(text, Target(compiled(schema)), reasoning, finish_reason)  # type: ignore[arg-type]


def is_cut_off(finish_reason: str | None) -> bool:
    return finish_reason is None or finish_reason.lower() not in _NATURAL_ENDS


def checked(text: str) -> str:
    """A reply within the limits, with no half characters."""
    if not isinstance(text, str):
        raise InputError(f"A reply is a string, not {type(text).__name__}.")
    check_size(text)
    return whole_characters(text)


def recover(text: str, target: Target, reasoning: str = "", finish_reason: str | None = "stop") -> Parsed[Any]:
    text = checked(text)
    if text[:1] == "{" and text[-1] == "}" and (exact := target.schema.exact(text)) is not None:
        value, repairs = target.finish(exact)
        return Parsed(value, tuple(repairs))
    return _Recovery(target, Budget(text + reasoning)).run(text, reasoning, is_cut_off(finish_reason))


def as_written(text: str, schema: Schema) -> Any:
    """The value of a reply that is one JSON document and needs no liberty at all, else None."""
    if not text.rstrip().endswith(("}", "]")) or checked(text) != text:
        return None
    if (value := schema.exact(text)) is not None or schema.is_model:
        return value
    if (document := read_strict(text)) is NOT_JSON:
        return None
    try:
        data, repairs = Fitter(lambda _: (), Budget(text)).fit(document, schema.shape)
        return None if repairs else schema.build(data)
    except ParseError:
        return None


class _Recovery:
    def __init__(self, target: Target, budget: Budget) -> None:
        self._target, self._budget = target, budget
        self._fitter = Fitter(self._reread, budget, target.hints, target.schema.is_model)
        self._objections: list[ParseError] = []

    def _reread(self, text: str) -> Iterator[Any]:
        return inside(text, self._target.is_label, self._budget)

    def run(self, text: str, reasoning: str, cut_off: bool) -> Parsed[Any]:
        document = read_strict(text) if text.rstrip().endswith(("}", "]")) else None
        if isinstance(document, dict | list):
            whole = Candidate(document, [], alone=True)
            reading, set_aside = self._best([whole], as_written=True) or self._sole_text([whole]), []
        else:
            parts = separate(text, self._budget, self._target.is_field, self._target.is_label)
            cut_off = (cut_off or parts.unfinished) and not parts.ended
            text, set_aside = parts.answer, parts.repairs
            reading = self._search(text, cut_off) if text.strip() else self._from_reasoning(reasoning)
        if reading is None:
            raise self._failure(text, cut_off)
        return Parsed(reading.value, reported([*set_aside, *reading.repairs]))

    def _from_reasoning(self, reasoning: str) -> Reading | None:
        found = last_object(checked(reasoning), self._budget)
        return self._best([found]) if found else None

    def _search(self, text: str, cut_off: bool) -> Reading | None:
        found = choice.after_last_correction(bracketed(text, cut_off, self._budget))
        if len(found) > 1 and (reading := self._best(self._as_one_list(found), quiet=True)):
            return reading
        # A list in the middle of a sentence is more often a part of the answer than the whole of it.
        inline_lists = [each for each in found if isinstance(each.value, list) and not each.alone]
        if reading := self._best(each for each in found if each.alone or not isinstance(each.value, list)):
            return reading
        # Read line by line, an object that has failed would give up its parts as if they were the whole.
        if _OBJECT_ON_ITS_LINE.search(text) or any(map(self._is_failed_answer, found)):
            return self._sole_text(found)
        if floor.is_refusal_or_error(text):
            return None
        for candidate in unbracketed(text, self._target.is_label, cut_off, self._budget):
            if self._suits(candidate) and (reading := self._best([candidate])):
                return reading
            if isinstance(candidate.value, Cut) and candidate.repairs[0].kind == "yaml" and not self._target.from_text:
                return None  # A looser reading of the same lines would not see the cut.
        if cut_off:
            return self._from_prose(_finished_lines(text))
        return self._best(inline_lists) or self._from_prose(text)

    def _as_one_list(self, found: list[Candidate]) -> list[Candidate]:
        """Items one after another, as in JSON Lines, where the schema wants a list of them."""
        name = self._target.schema.shape.sole_list_field()
        in_a_row = not any(each.lead.strip(", \r\n") for each in found[1:])
        if name and in_a_row and all(type(each.value) is list and len(each.value) == 1 for each in found):
            items = [each.value[0] for each in found]
            return [] if items[0] == items[1] else [Candidate(items, found[0].repairs)]
        if not name or not in_a_row or any(type(each.value) is not dict for each in found):
            return []
        holds_lists = any(
            isinstance(member, list) or key == name for each in found for key, member in each.value.items()
        )
        return [] if holds_lists else [Candidate([each.value for each in found], found[0].repairs)]

    def _is_failed_answer(self, candidate: Candidate) -> bool:
        if not isinstance(candidate.value, dict) or Repair("assignment") in candidate.repairs:
            return False
        return candidate.alone or any(map(self._target.is_field, candidate.value))

    def _suits(self, candidate: Candidate) -> bool:
        notation, shape = candidate.repairs[0].kind, self._target.schema.shape
        if notation == "list":
            return self._target.from_text is None  # A task that reads prose knows better what a list in it means.
        # Where any key will do, "Note: see above" would pass for an object.
        return notation in ("yaml", "table") or shape.names_keys()

    def _sole_text(self, found: list[Candidate]) -> Reading | None:
        """The text under an object's only key, whatever that is called, held to the standard of a plain reply."""
        if len(found) != 1 or self._target.from_text is None or isinstance(found[0].value, Cut):
            return None
        held = found[0].value
        if (
            isinstance(held, dict)
            and len(held) == 1
            and fold(next(iter(held))) not in keys("error", "notice", "remark")
        ):
            held = next(iter(held.values()))
        lines = held if isinstance(held, list) else [held]
        if not all(isinstance(line, str) for line in lines):
            return None
        text = "\n".join(lines)
        return None if floor.is_refusal_or_error(text) else self._from_prose(text)

    def _from_prose(self, text: str) -> Reading | None:
        if floor.is_prompt_echo(text):
            raise ParseError("The reply repeats the instructions instead of following them.", code="echo")
        if floor.speaks_of_inability(text):
            raise floor.refusal()
        read = self._target.from_text or self._sole_scalar
        data = read(text.strip()) if text.strip() and len(text) < _LONGEST_PLAIN_ANSWER else None
        return None if data is None else self._best([Candidate(data, [Repair("plain_text")])], quiet=True)

    def _sole_scalar(self, text: str) -> Any:
        """A bare "positive" or "42" for a schema with one such field. Any text at all would pass for a string."""
        shape = self._target.schema.shape
        name = shape.sole_field()
        wanted = shape.fields[name].shape if name else shape
        if wanted.kind == "string" and wanted is shape and isinstance(quoted := read_strict(text), str):
            return quoted
        if wanted.kind not in ("enum", "integer", "number", "boolean"):
            return None
        return {name: Bare(text)} if name else Bare(text)

    def _best(self, candidates: Iterable[Candidate], as_written: bool = False, quiet: bool = False) -> Reading | None:
        readings: list[Reading] = []
        for candidate in candidates:
            try:
                readings.append(self._read(candidate, as_written))
            except LimitError:
                raise
            except ParseError as objection:
                if self._is_worth_quoting(candidate, objection, quiet):
                    self._objections.append(objection)
            if len(readings) == MAX_CANDIDATES:
                break
        return choice.best(readings, any_will_do=self._target.from_text is not None) if readings else None

    def _is_worth_quoting(self, candidate: Candidate, objection: ParseError, quiet: bool) -> bool:
        if candidate.alone or objection.code in ("echo", "refusal", "error_text"):
            return True
        return not quiet and isinstance(candidate.value, dict) and any(map(self._target.is_field, candidate.value))

    def _read(self, candidate: Candidate, as_written: bool) -> Reading:
        self._budget.spend(10)
        data, value, repairs = self._build(candidate.value)
        share = 0 if as_written else floor.placeholder_share(data)
        only_illustrates = self._target.from_text is None and choice.only_illustrates(candidate.lead)
        if share == 1 or only_illustrates:
            raise ParseError("The reply shows an example of the format instead of the answer.", code="echo")
        value, normalized = self._target.finish(value)
        return Reading(value, [*candidate.repairs, *repairs, *normalized], candidate, has_placeholders=share > 0)

    def _build(self, found: Any) -> tuple[Any, Any, list[Repair]]:
        """The fitted data, the caller's value made from it, and the repairs."""
        schema = self._target.schema
        if schema.reads_for_itself and not self._target.hints and (value := self._as_its_validators_read(found)):
            return found, value, []
        try:
            data, repairs = self._fitter.fit(found, schema.shape)
        except ParseError as misfit:
            if schema.reads_for_itself and misfit.code in ("missing_field", "invalid_value") and schema.shape.required:
                with suppress(ParseError):
                    return found, schema.build(_finished(found)), []
            raise
        return data, schema.build(data), repairs

    def _as_its_validators_read(self, found: Any) -> Any:
        """A model that splits "a, b" itself must see it before the fitter makes a list of it."""
        with suppress(ParseError):
            return self._target.schema.exact(to_json(_finished(found)).decode())
        return None

    def _failure(self, text: str, cut_off: bool) -> ParseError:
        if floor.is_refusal(text):
            return floor.refusal()
        if self._objections:
            return self._objections[0]
        if floor.is_error_text(text):
            return floor.error_text()
        if cut_off:
            return floor.cut_off()
        if not text.strip():
            return ParseError("The reply is empty, apart from any reasoning.", code="empty")
        return ParseError("The reply holds no value in the format that was asked for.")


def _finished(value: Any) -> Any:
    if isinstance(value, Cut):
        raise floor.cut_off()
    return plain(value)


def _finished_lines(text: str) -> str:
    """A cut-off text without its last line, unless a question mark shows that line to be whole."""
    return text if text.rstrip().endswith(("?", "？", "؟")) else text.rpartition("\n")[0]
