"""The first action in an agent's reply. One that is cut off, or names no registered tool, is never returned."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from twintrack.errors import InputError, ParseError
from twintrack.parsing import non_answers
from twintrack.parsing.actions.arguments import Arguments
from twintrack.parsing.actions.first import first_move, move_in_reasoning
from twintrack.parsing.actions.lines import first_observation, thought_before
from twintrack.parsing.actions.moves import NOTHING, Move
from twintrack.parsing.actions.native import in_usual_tags, is_tool_token
from twintrack.parsing.endings import is_cut_off
from twintrack.parsing.fitting.schemas import compiled
from twintrack.parsing.limits import Budget, LimitError, too_deep
from twintrack.parsing.loose_json import safe_json_parse
from twintrack.parsing.reasoning import separate
from twintrack.parsing.recover import checked
from twintrack.parsing.values import Cut, plain
from twintrack.parsing.words import fold, keys


@dataclass(frozen=True, slots=True)
class Action:
    name: str
    args: dict[str, Any]
    thought: str | None = None


@dataclass(frozen=True, slots=True)
class FinalAnswer:
    text: str
    thought: str | None = None


class RefusedActionError(ParseError):
    """An action that must not run. `attempted` is what the model wrote, for the trace alone."""

    def __init__(self, cause: ParseError, attempted: Action | None = None) -> None:
        super().__init__(str(cause), code=getattr(cause, "code", None))
        self.attempted = attempted


def parse_action(
    text: str, tools: Iterable[Any], *, reasoning: str = "", finish_reason: str | None = "stop"
) -> Action | FinalAnswer:
    """The tool call or the final answer in an agent's reply, in any protocol, or `ParseError`.

    Args:
        text: The reply, as the model sent it.
        tools: `Tool`s, or dicts of `name` and `parameters`.
        reasoning: The provider's separate channel for reasoning.
        finish_reason: The provider's. Anything but a natural stop means that the reply may be cut off.
    """
    try:
        return _ActionReader(tools, checked(text), reasoning).read(finish_reason)
    except RecursionError:
        raise too_deep() from None


class _ActionReader:
    def __init__(self, tools: Iterable[Any], text: str, reasoning: str) -> None:
        self._parameters = dict(map(_described, tools))
        self._text, self._reasoning, self._budget = text, reasoning, Budget(text + reasoning)

    def read(self, finish_reason: str | None) -> Action | FinalAnswer:
        parts = separate(in_usual_tags(self._text), self._budget, is_tool_token)
        text, cut_off = parts.answer, is_cut_off(parts, finish_reason)
        if text.strip():
            move = first_move(text, cut_off, self._is_tool, self._budget)
        else:
            move = move_in_reasoning(checked(self._reasoning), self._is_tool, self._budget)
        if move is None:
            if cut_off:
                raise non_answers.cut_off()
            raise ParseError("The reply holds neither an action nor a final answer.")
        thought = move.thought or thought_before(text, move.position, self._budget)
        try:
            return self._resolved(move, thought, text[: move.position])
        except LimitError:
            raise
        except ParseError as error:
            raise RefusedActionError(error, _as_attempted(move, thought)) from None

    def _resolved(self, move: Move, thought: str | None, before: str) -> Action | FinalAnswer:
        if move.objection:
            raise move.objection
        name = None if move.name is None else self._registered(move.name)
        if name is not None:
            return Action(name, self._arguments(name, move), thought)
        if move.name is None or fold(_bare_name(move.name)) in keys("final", "finish"):
            if first_observation(before, self._budget) is not None:
                raise ParseError("The reply makes up an observation. Only a tool gives those.", code="made_up")
            return FinalAnswer(_answer_text(move), thought)
        if move.cut:
            raise non_answers.cut_off()
        known = ", ".join(self._parameters) or "none"
        raise ParseError(f"There is no tool named {move.name[:80]!r}. The tools are: {known}.", code="unknown_tool")

    def _arguments(self, name: str, move: Move) -> dict[str, Any]:
        try:
            args = Arguments(compiled(self._parameters[name]), self._budget).of(move)
        except ParseError as error:
            if error.code not in ("missing_field", "invalid_value"):
                raise
            problem = str(error).replace("The reply ", "The input ", 1)
            raise ParseError(f"The arguments of {name} are wrong. {problem}", code="bad_arguments") from None
        if args and non_answers.placeholder_share(args) == 1 and not self._text.lstrip().startswith("{"):
            raise ParseError("The reply repeats the format instead of giving real arguments.", code="echo")
        # A model that escapes the underscores of names may have escaped those of a value, or have meant them.
        if "\\_" in (move.name or "") and "\\_" in repr(args):
            raise ParseError(f"The arguments of {name} are wrong. Do not escape underscores.", code="bad_arguments")
        return args

    def _is_tool(self, name: str) -> bool:
        return self._registered(name) is not None or fold(name) in keys("final", "finish")

    def _registered(self, written: str) -> str | None:
        """The tool's own name. No typo is forgiven here: `delete_files` is not `delete_file`."""
        if written in self._parameters:
            return str(written)
        for spelling in (_bare_name(written), _bare_name(written).rpartition(".")[2]):
            if named := [name for name in self._parameters if fold(name) == fold(spelling)]:
                return named[0] if len(named) == 1 else None
        return None


def _as_attempted(move: Move, thought: str | None) -> Action | None:
    if move.name is None:
        return None
    given = {} if move.given is NOTHING else move.given
    args = (safe_json_parse(given) or given[:1000]) if isinstance(given, str) else given
    return Action(str(move.name[:200]), plain(args if isinstance(args, dict) else {"input": args}), thought)


def _bare_name(written: str) -> str:
    return written[:200].strip().removesuffix("()").strip(" *`\"'“”「」[]【】.。,，").removesuffix("()")


def _described(tool: Any) -> tuple[str, Any]:
    details = (
        tool.get("function", tool) if isinstance(tool, Mapping) else vars(tool) if hasattr(tool, "__dict__") else {}
    )
    if not isinstance(details.get("name"), str):
        raise InputError("A tool is a Tool, or a dict with a name and parameters.")
    return details["name"], details.get("parameters") or {"type": "object", "properties": {}}


def _answer_text(move: Move) -> str:
    given = move.given
    if move.cut or isinstance(given, Cut):
        raise non_answers.cut_off()
    if isinstance(given, dict) and len(given) == 1 and isinstance(only := next(iter(given.values())), str):
        given = only
    if given is NOTHING or given is None or not str(given).strip():
        raise ParseError("The final answer is empty.", code="empty")
    if isinstance(given, str) and re.fullmatch(r"<[^<>]+>|the final answer to the .*question\.?", given):
        raise ParseError("The reply repeats the format instead of answering.", code="echo")
    return str(given) if isinstance(given, str) else json.dumps(plain(given), ensure_ascii=False)
