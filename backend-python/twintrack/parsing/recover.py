"""Track two from end to end: finds a reply's candidates, fits each, and lets `choice` take the best."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Generic, overload

from pydantic_core import to_json
from typing_extensions import TypeForm, TypeVar

from twintrack.errors import InputError, ParseError
from twintrack.parsing import non_answers
from twintrack.parsing.checks import Review
from twintrack.parsing.choice import Chooser, Reading
from twintrack.parsing.doubts import add_doubts
from twintrack.parsing.endings import is_cut_off
from twintrack.parsing.fitting import valid
from twintrack.parsing.fitting.documents import ROOT_KEY
from twintrack.parsing.fitting.fitter import Fitter
from twintrack.parsing.fitting.schema import NOT_FINITE, Schema
from twintrack.parsing.fitting.schemas import compiled
from twintrack.parsing.limits import Budget, check_size
from twintrack.parsing.plain_text import data_in_prose, may_be_prose, sole_text
from twintrack.parsing.prices import PRICES
from twintrack.parsing.reasoning import after_reasoning_heading, separate
from twintrack.parsing.repairs import Repair, reported
from twintrack.parsing.syntax.candidates import (
    LOOSE_NOTATIONS,
    Candidate,
    bracketed,
    inside,
    items_in_a_row,
    last_object,
    unbracketed,
)
from twintrack.parsing.syntax.strict import NOT_JSON, read_strict, whole_characters
from twintrack.parsing.target import Target
from twintrack.parsing.values import Broken, Cut, CutText, plain

T = TypeVar("T", default=Any)

_FENCED = re.compile(r"\s*+```(?:json)?\s(.*)```\s*+", re.DOTALL)
_CHECKBOX = re.compile(r"^[-*+] \[[ xX]\] ", re.MULTILINE)
_LONGEST_LOOKED_AT = 300


@dataclass(frozen=True, slots=True)
class Parsed(Generic[T]):
    value: T
    repairs: tuple[Repair, ...] = ()


@overload
def parse(
    text: str, schema: Mapping[str, Any], *, reasoning: str = ..., finish_reason: str | None = ..., context: Any = ...
) -> Parsed[Any]: ...
@overload
def parse(
    text: str, schema: TypeForm[T], *, reasoning: str = ..., finish_reason: str | None = ..., context: Any = ...
) -> Parsed[T]: ...
def parse(
    text: str, schema: Any, *, reasoning: str = "", finish_reason: str | None = "stop", context: Any = None
) -> Parsed[Any]:
    """The value that a model's reply holds, with each repair that it took. No model is called.

    Args:
        text: The reply, as the model sent it.
        schema: A JSON Schema dict, or any type that Pydantic takes, such as a model, `list[Item]` or a `Literal`.
        reasoning: The provider's separate channel for reasoning, where some models leave their answer.
        finish_reason: The provider's. Anything but a natural stop means that the reply may be cut off.
        context: Reaches the schema's validators as `info.context`.

    Raises:
        ParseError: The reply holds no such value. The message can be quoted back to the model.
    """
    try:
        reading = recover(text, Target(compiled(schema).with_context(context)), reasoning, finish_reason)
    except ParseError as error:
        error.reply = text
        raise
    return Parsed(reading.value, reported(reading.repairs))


def checked(text: str) -> str:
    """A reply within the limits, with no lone surrogates."""
    if not isinstance(text, str):
        raise InputError(f"A reply is a string, not {type(text).__name__}.")
    check_size(text)
    return whole_characters(text)


def recover(text: str, target: Target, reasoning: str = "", finish_reason: str | None = "stop") -> Reading:
    text = checked(text)
    target.schema.check_work(len(text))
    is_plain = not (target.normalize or target.schema.needs_fitting or target.has_checks)
    if is_plain and text[:1] == "{" and text[-1] == "}" and (exact := target.schema.exact(text)) is not None:
        return Reading(exact, [])
    return _Recovery(target, Budget(text + reasoning)).run(text, reasoning, finish_reason)


def as_written(text: str, schema: Schema) -> Any:
    """The value of a reply that is one JSON document and needs no repair at all, else None."""
    if not text.rstrip().endswith(("}", "]")) or checked(text) != text:
        return None
    schema.check_work(len(text))
    if not schema.needs_fitting and ((value := schema.exact(text)) is not None or schema.fills_defaults):
        return value
    if (document := read_strict(text)) is NOT_JSON:
        return None

    def build(found: Any) -> Any:
        data, repairs = Fitter(lambda _: (), Budget(text)).fit(found, schema.shape)
        return None if repairs else schema.build(found if schema.checks else data)

    try:
        return _in_or_out_of_wrapper(document, schema, build)
    except ParseError:
        return None


class _Recovery:
    def __init__(self, target: Target, budget: Budget) -> None:
        self._target, self._budget = target, budget
        self._fitter = Fitter(
            lambda text: inside(text, target.is_label, budget),
            budget,
            target.checks,
            target.schema.fills_defaults,
            target.by_field,
        )
        self._validator_fault: BaseException | None = None

    def run(self, text: str, reasoning: str, finish_reason: str | None) -> Reading:
        if non_answers.is_error_page(text) and not self._target.is_field(text.strip()[1:].partition(">")[0]):
            raise non_answers.error_text()
        choice = Chooser(self._read, self._is_attempt, first_will_do=self._target.reads_prose)
        document = read_strict(text) if text.rstrip().endswith(("}", "]")) else None
        set_aside, cut_off = [], False
        if reading := self._as_valid(text):
            return reading
        if isinstance(document, dict | list):
            choice.consider([Candidate(document, [], alone=True)])
        else:
            parts = separate(text, self._budget, self._target.is_field, self._target.is_label)
            text, set_aside, cut_off = parts.answer, parts.repairs, is_cut_off(parts, finish_reason)
            for candidates in self._candidates(text, reasoning, cut_off, choice):
                if candidates:
                    add_doubts(candidates, text)
                    choice.consider(candidates)
        if (reading := choice.winner()) is None:
            failure = choice.objection or _failure(text, cut_off)
            raise failure from failure.__cause__ or self._validator_fault
        reading.repairs[:0] = set_aside
        return reading

    def _as_valid(self, text: str) -> Reading | None:
        target, fenced = self._target, _FENCED.fullmatch(text)
        if target.schema.fills_defaults or target.has_checks or NOT_FINITE.search(text):
            return None
        document = read_strict(fenced[1] if fenced else text)
        if document is NOT_JSON or not valid.is_answer(plain(document), target.schema):
            return None
        data, repairs = valid.kept(document, target.schema, self._fitter)
        value, normalized = target.finish(data)
        return Reading(value, [*[Repair("code_fence")] * bool(fenced), *repairs, *normalized])

    def _candidates(self, text: str, reasoning: str, cut_off: bool, choice: Chooser) -> Iterator[list[Candidate]]:
        """The candidates of each notation in turn, until a notation is too costly to win."""
        if not text.strip():
            yield last_object(checked(reasoning), self._budget)
            return
        found = bracketed(text, cut_off, self._budget)
        found = [each for each in found if each.alone or not _is_mere_mark(each.value, text)]
        schema = self._target.schema
        name = ROOT_KEY if schema.is_wrapped and schema.shape.kind == "array" else schema.shape.sole_list_field()
        if len(found) > 1 and name:
            yield items_in_a_row(found, name)
        # In a reply that was cut off, "[0, 5]" within a sentence is likely prose before an answer that never came.
        yield [each for each in found if each.alone or type(each.value) is not list] if cut_off else found
        # Reasoning is full of labels and lists, which only brackets can be told from.
        answer = after_reasoning_heading(text)
        aside = [Repair("reasoning")] if answer != text else []
        for candidates in () if aside and cut_off else self._loose_candidates(answer, cut_off, choice):
            yield [replace(each, repairs=[*aside, *each.repairs]) for each in candidates] if aside else candidates

    def _loose_candidates(self, text: str, cut_off: bool, choice: Chooser) -> Iterator[list[Candidate]]:
        for notation in LOOSE_NOTATIONS:
            if not choice.is_open(PRICES[notation]):
                return
            if self._suits(notation, text):
                yield unbracketed(notation, text, self._target.is_label, cut_off, self._budget)
        if choice.is_open(PRICES["plain_text"]) and may_be_prose(self._target):
            yield [Candidate(CutText(text) if cut_off else text, [Repair("plain_text")], "plain_text")]

    def _suits(self, notation: str, text: str) -> bool:
        if notation == "list":
            return not self._target.reads_prose  # A reader of prose knows better what a list in it means.
        # Where any key will do, "Note: see above" would pass for an object.
        return notation in ("yaml", "table") or self._target.schema.shape.names_keys()

    def _is_attempt(self, candidate: Candidate) -> bool:
        """Whether a failed candidate was meant as the answer. If so, looser notations must not pick up its parts."""
        value = candidate.value
        if candidate.notation != "brackets":
            return candidate.notation == "yaml" and isinstance(value, Cut) and not self._target.reads_prose
        if isinstance(value, Broken):
            return candidate.alone
        if isinstance(value, list):
            return candidate.alone and bool(value) and isinstance(value[0], dict)
        if candidate.is_assignment:
            return False
        return candidate.alone or any(map(self._target.is_field, value))

    def _read(self, candidate: Candidate) -> Reading:
        self._budget.spend(10)
        try:
            return self._reading(candidate)
        except ParseError as misfit:
            # If the object's only key is unknown, try the text under it as a plain reply.
            may_be_text = self._target.reads_prose and candidate.alone and not candidate.is_assignment
            may_be_text = may_be_text and misfit.code in ("missing_field", "invalid_value")
            if may_be_text and (text := sole_text(candidate.value, self._target)):
                with suppress(ParseError):
                    return self._reading(Candidate(text, [Repair("unwrapped")], "plain_text"))
            raise

    def _reading(self, candidate: Candidate) -> Reading:
        if isinstance(candidate.value, Broken):
            raise ParseError("The reply's JSON is too broken to mend without guessing.")
        review, found = Review(self._target.subject), candidate.value
        if candidate.notation == "plain_text":
            found = data_in_prose(found, self._target, review)
        value, repairs = _in_or_out_of_wrapper(found, self._target.schema, lambda each: self._build(each, review))
        value, normalized = self._target.finish(value)
        return Reading(
            value, [*candidate.repairs, *repairs, *review.repairs, *normalized], review.doubts, review.failures
        )

    def _build(self, found: Any, review: Review) -> tuple[Any, list[Repair]]:
        """The caller's value, and the repairs that fitting took."""
        schema = self._target.schema
        if self._target.has_checks:
            data, repairs = self._fitter.fit(found, schema.shape)
            return self._each_field(data, found, review) if self._target.by_field else self._validated(
                review.whole(data)
            ), repairs
        if schema.reads_for_itself and (value := self._as_its_validators_read(found)) is not None:
            return value, []
        try:
            data, repairs = self._fitter.fit(found, schema.shape)
        except ParseError as misfit:
            if schema.reads_for_itself and misfit.code in ("missing_field", "invalid_value") and schema.shape.required:
                with suppress(ParseError):
                    return self._validated(_finished(found)), []
            raise
        return self._validated(data), repairs

    def _each_field(self, data: dict[str, Any], found: Any, review: Review) -> dict[str, Any]:
        passed = review.each_field(data)
        if review.failures and not any(passed.values()):
            raise next(iter(review.failures.values()))
        for name in self._target.schema.shape.fields.keys() - data.keys():
            lacking = ParseError(f'The reply lacks "{name}".', code="missing_field")
            review.failures[name] = non_answers.cut_off() if isinstance(found, Cut) else lacking
        return passed

    def _validated(self, data: Any) -> Any:
        try:
            return self._target.schema.build(data)
        except ParseError as error:
            self._validator_fault = self._validator_fault or error.__cause__
            raise

    def _as_its_validators_read(self, found: Any) -> Any:
        """A Pydantic validator that splits "a, b" itself must see it before the fitter makes a list of it."""
        with suppress(ParseError):
            return self._target.schema.exact(to_json(_finished(found)).decode())
        return None


def _in_or_out_of_wrapper(found: Any, schema: Schema, build: Callable[[Any], T]) -> T:
    """Build the value with or without the `ROOT_KEY` wrapper that was asked for. Neither counts as a repair."""
    if not (schema.is_wrapped and isinstance(found, dict) and found.keys() == {ROOT_KEY}):
        return build(found)
    try:
        return build(found[ROOT_KEY])
    except ParseError as misfit:
        with suppress(ParseError):
            return build(found)  # The type may have a field of the wrapper's name.
        raise misfit


def _is_mere_mark(value: Any, text: str) -> bool:
    """Whether brackets are a checkbox, or a `[]` after a refusal, and so not a list."""
    if value not in ([], ["x"], ["X"]):
        return False
    return bool(_CHECKBOX.search(text, 0, _LONGEST_LOOKED_AT) or non_answers.objection_to(text[:_LONGEST_LOOKED_AT]))


def _failure(text: str, cut_off: bool) -> ParseError:
    """Why a reply without any candidate is no answer."""
    if objection := non_answers.objection_to(text):
        return objection
    if cut_off:
        return non_answers.cut_off()
    if not text.strip():
        return ParseError("The reply is empty, apart from any reasoning.", code="empty")
    return non_answers.no_answer()


def _finished(value: Any) -> Any:
    if isinstance(value, Cut):
        raise non_answers.cut_off()
    return plain(value)
