"""The caller's spaces and agents, be they strings, mappings or ORM rows."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from twintrack.errors import InputError
from twintrack.option import Option
from twintrack.parsing.fitting.shapes import Hint
from twintrack.parsing.repairs import note_loss
from twintrack.parsing.values import Cut, Repeated
from twintrack.parsing.words import fold
from twintrack.task import SmallModel
from twintrack.tasks import labels
from twintrack.tasks.wishes import texts
from twintrack.tasks.words import keys

Candidate = TypeVar("Candidate")

logger = logging.getLogger("twintrack")


@dataclass(frozen=True, slots=True)
class Record:
    """What was read from the caller's object. It is read once, in the caller's thread, as ORM sessions require."""

    source: Any
    name: str
    description: str = ""
    agents: tuple["Record", ...] = ()
    examples: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        return f"{self.name}: {self.description}" if self.description.strip() else self.name


def match_label(text: str, candidates: Iterable[Candidate]) -> Candidate | None:
    """The space or agent that a model's words name, or None.

    Args:
        text: What the model wrote. Case, quotes, an appended description and a plain typo do no harm.
        candidates: Strings, `Option`s, or mappings or objects with a `label` or a `name`.
    """
    offered = _listed(candidates, "candidates")
    names = [_name(each, "label", "name") for each in offered]
    index = labels.match(text, names) if isinstance(text, str) else None
    return None if index is None else offered[index]


def read_spaces(spaces: Iterable[Any], *, with_agents: bool) -> tuple[Record, ...]:
    return _distinct(read_space(space, with_agents=with_agents) for space in _listed(spaces, "spaces"))


def read_space(space: Any, *, with_agents: bool) -> Record:
    # The agents may be a lazy relation, so only a task that needs them reads them.
    agents = _listed(_field(space, "agents") or (), "agents") if with_agents else []
    return _record(space, "label", _distinct(_record(agent, "name") for agent in agents))


def _record(given: Any, name_field: str, agents: tuple[Record, ...] = ()) -> Record:
    is_option = isinstance(given, Option)
    # On any other object, `examples` may be a lazy relation, or mean something else.
    examples = _field(given, "examples") if is_option or isinstance(given, Mapping) else None
    name, description = _name(given, name_field), str(_field(given, "description") or "")
    return Record(
        given.value if is_option else given, name, description, agents, tuple(texts(examples or (), "examples"))
    )


def named(text: str | None, records: Sequence[Record]) -> Record | None:
    index = labels.match(text, [record.name for record in records]) if text else None
    return None if index is None else records[index]


def chosen(text: str | None, records: Sequence[Record], field: str) -> Record | None:
    """As `named`, and a label that is lost is reported."""
    record = named(text, records)
    if record is None and text and fold(text) not in keys("none"):
        note_loss("unknown_label", f"$.{field}")
    return record


async def closest(text: str, records: Sequence[Record], model: SmallModel) -> Record | None:
    index = await model.closest(text, records) if records else None
    return None if index is None else records[index]


def weight_of(records: Sequence[Record]) -> int:
    return sum(len(record.name) + weight_of(record.agents) for record in records)


def source_of(record: Record | None) -> Any:
    return record.source if record else None


def name_of(record: Record | None) -> str | None:
    return record.name if record else None


def read_name(value: Any, path: str) -> str | None:
    """The label in whatever a model gave for one. A label that was cut off is none, and so are two."""
    if isinstance(value, Cut):
        note_loss("dropped_cut", path)
        return None
    if isinstance(value, dict):
        wanted = keys("text", "space", "agent")
        named = [member for key, member in value.items() if fold(key) in wanted]
        if value and not named:
            note_loss("unknown_label", path)
        return read_name(named[0], path) if named else None
    if isinstance(value, list):
        if len(value) > 1:
            note_loss("dropped_item", path)
        return read_name(value[0], path) if len(value) == 1 or isinstance(value, Repeated) else None
    return None if value is None or isinstance(value, bool) else str(getattr(value, "written", value))


def name_hint(field: str, own_keys: tuple[str, ...], weak_keys: tuple[str, ...], records: Iterable[Record]) -> Hint:
    names = [record.name for record in records]
    return Hint(own_keys, weak_keys, partial(read_name, path=f"$.{field}"), recognize=names.__contains__)


def _field(source: Any, name: str) -> Any:
    return source.get(name) if isinstance(source, Mapping) else getattr(source, name, None)


def _name(source: Any, *fields: str) -> str:
    source = source.label if isinstance(source, Option) else source
    found = (source,) if isinstance(source, str) else (_field(source, field) for field in fields)
    name = next((name for name in found if isinstance(name, str) and name.strip()), None)
    if name is None:
        kind = "An agent" if fields == ("name",) else "A space"
        raise InputError(f"{kind} must be a string, or have a {fields[0]} that is not empty.")
    return name


def _listed(things: Iterable[Candidate], what: str) -> list[Candidate]:
    if isinstance(things, str | Mapping) or not isinstance(things, Iterable):
        raise InputError(f"The {what} must be a list.")
    return list(things)


def _distinct(records: Iterable[Record]) -> tuple[Record, ...]:
    first: dict[str, Record] = {}
    repeated = [record.name for record in records if first.setdefault(record.name, record) is not record]
    if repeated:
        advice = "Only the first can be chosen; give each a label of its own with twintrack.Option."
        logger.warning("Two spaces or agents have the label %r. %s", repeated[0][:100], advice)
    return tuple(first.values())
