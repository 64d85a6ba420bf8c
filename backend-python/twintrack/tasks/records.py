"""The caller's spaces and agents, be they strings, mappings or ORM rows."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from twintrack.errors import InputError
from twintrack.fields import labels
from twintrack.fields.choice import Offer
from twintrack.option import Option
from twintrack.style import texts
from twintrack.task import SmallModel

Candidate = TypeVar("Candidate")


@dataclass(frozen=True, slots=True)
class Record:
    """What was read from the caller's object. It is read once, in the caller's thread, as ORM sessions require."""

    source: Any
    label: str
    description: str = ""
    agents: tuple["Record", ...] = ()
    examples: tuple[str, ...] = ()
    number: int | None = None  # Its place among those that share its label.

    @property
    def name(self) -> str:
        """What the model is shown, and copies."""
        return self.label if self.number is None else f"{self.label} #{self.number}"

    @property
    def summary(self) -> str:
        return f"{self.label}: {self.description}" if self.description.strip() else self.label


def match_label(text: str, candidates: Iterable[Candidate]) -> Candidate | None:
    """The space or agent that a model's words name, or None.

    Args:
        text: What the model wrote. Case, quotes, an appended description and a plain typo do no harm.
        candidates: Strings, `Option`s, or mappings or objects with a `label` or a `name`.
    """
    offered = _listed(candidates, "candidates")
    names = [_name(each, "label", "name") for each in offered]
    index = labels.match(text, names) if isinstance(text, str) else None
    if index is None:
        return None
    is_shared = any(name == names[index] and each != offered[index] for each, name in zip(offered, names, strict=True))
    return None if is_shared else offered[index]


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


def offer_of(records: Sequence[Record]) -> Offer:
    return Offer([record.name for record in records], [record.label for record in records if record.number])


def named(name: str | None, records: Sequence[Record]) -> Record | None:
    return next((record for record in records if record.name == name), None)


async def closest(text: str, records: Sequence[Record], model: SmallModel) -> Record | None:
    if not records or (index := await model.closest(text, records)) is None:
        return None
    nearest = records[index]
    alike = sum(each.summary == nearest.summary and each.examples == nearest.examples for each in records)
    return nearest if alike == 1 else None


def weight_of(records: Sequence[Record]) -> int:
    return sum(len(record.name) + weight_of(record.agents) for record in records)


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
    """Each once. Different records of one label are numbered, so that a model can tell them apart."""
    by_identity = {
        (each.label, each.source if isinstance(each.source, str) else id(each.source)): each for each in records
    }
    kept = list(by_identity.values())
    counts = Counter(record.label for record in kept)
    last: Counter[str] = Counter()

    def numbered(record: Record) -> Record:
        last[record.label] += 1
        while f"{record.label} #{last[record.label]}" in counts:
            last[record.label] += 1
        return replace(record, number=last[record.label])

    return tuple(numbered(record) if counts[record.label] > 1 else record for record in kept)
