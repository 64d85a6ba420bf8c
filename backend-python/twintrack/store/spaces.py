"""Each owner's spaces and their agents."""

import hashlib
import uuid
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from cachetools import TTLCache
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from twintrack.errors import InputError
from twintrack.store.database import Database
from twintrack.store.errors import ConflictError, NotFoundError
from twintrack.store.records import (
    DEFAULT_OWNER,
    LONGEST_OWNER,
    MOST_DESCRIBED,
    MOST_RECORDS,
    MOST_SPACES,
    UNSTORABLE,
    Agent,
    NewAgent,
    NewSpace,
    Space,
    SpaceChanges,
    caseless,
)
from twintrack.store.tables import agents, owners, spaces

__all__ = ["DEFAULT_OWNER", "SpaceStore"]

T = TypeVar("T")

_SLOWEST_ROWS_A_SECOND = 1_000
_FEWEST_SPACES_REMEMBERED = 50
_FULL_OWNERS_REMEMBERED = 2
_SECONDS_REMEMBERED = 10  # A change by plain SQL leaves the revision as it was.
_ROWS_AT_ONCE = 2000
_NO_SUCH_SPACE = "There is no space with that id."

# One statement, so that a space and its agents are read as of one moment.
_WITH_AGENTS = (
    select(*spaces.c["id", "label", "description", "emoji"], *agents.c["id", "name", "description"])
    .select_from(spaces.outerjoin(agents))
    .order_by(spaces.c.position, agents.c.position)
)


class SpaceStore:
    def __init__(self, database: Database, *, bounded: bool = False) -> None:
        """With `bounded`, `all` refuses an owner who is over the size limit, as data from an older release may be."""
        self._database, self._bounded = database, bounded
        self._remembered: TTLCache[str, tuple[str | None, list[Space], float]] = TTLCache(
            _FULL_OWNERS_REMEMBERED, _SECONDS_REMEMBERED, getsizeof=lambda entry: entry[2]
        )

    async def all(self, owner: str) -> list[Space]:
        """In the order of their creation."""
        _checked(owner)
        # A list of any size needs more time than usual, which only a database that has just answered is given.
        rows = 0 if self._bounded else await self._database.read(lambda connection: _count(connection, owner))
        patience = rows / _SLOWEST_ROWS_A_SECOND
        return list(await self._database.read(lambda connection: self._all(connection, owner), extra_seconds=patience))

    def _all(self, connection: Connection, owner: str) -> list[Space]:
        """Routing calls this on every request, so a long list is cached until any replica writes to it."""
        # Read the revision first: a write between the two reads then causes a reload, never a stale cache.
        revision = connection.scalar(select(owners.c.revision).where(owners.c.owner == owner))
        as_of, found, _ = self._remembered.get(owner, (None, [], 0))
        if revision is None or revision != as_of:
            if (fullness := _fullness(connection, owner)) > 1 and self._bounded:
                raise _too_full("Remove some with `twintrack spaces`.")
            found = _read(connection, spaces.c.owner == owner)
            if len(found) >= _FEWEST_SPACES_REMEMBERED and fullness <= 1:
                self._remembered[owner] = (revision, found, fullness)
        return found

    async def get(self, owner: str, id: str) -> Space:
        which = _the_space(owner, id)
        return await self._database.read(lambda connection: _read_one(connection, which))

    async def create(self, owner: str, space: NewSpace) -> Space:
        (created,) = await self.import_all(owner, [space])
        return created

    async def import_all(self, owner: str, new_spaces: Sequence[NewSpace]) -> list[Space]:
        """Add all of them, or none."""
        created = [_new_space(space) for space in new_spaces]
        rows = sum(1 + len(space.agents) for space in created)
        await self._write(owner, lambda connection: _insert(connection, owner, created), rows=rows)
        return created

    async def update(self, owner: str, id: str, changes: SpaceChanges) -> Space:
        which = _the_space(owner, id)
        return await self._write(owner, lambda connection: _update(connection, owner, which, changes))

    async def delete(self, owner: str, id: str) -> None:
        which = _the_space(owner, id)
        await self._write(owner, lambda connection: _delete(connection, which))

    async def _write(self, owner: str, work: Callable[[Connection], T], *, rows: int = 0) -> T:
        def revised(connection: Connection) -> T:
            connection.execute(delete(owners).where(owners.c.owner == owner))
            connection.execute(insert(owners).values(owner=owner, revision=str(uuid.uuid4())))
            return work(connection)

        subject = f"spaces of {_checked(owner)}"
        return await self._database.write(subject, revised, extra_seconds=rows / _SLOWEST_ROWS_A_SECOND)


def _checked(owner: str) -> str:
    if not isinstance(owner, str) or not owner.strip() or len(owner) > LONGEST_OWNER or UNSTORABLE.search(owner):
        raise InputError(f"An owner is text of 1 to {LONGEST_OWNER} characters, without a NUL or a lone surrogate.")
    return owner


def _the_space(owner: str, id: str) -> ColumnElement[bool]:
    owned = spaces.c.owner == _checked(owner)
    if not isinstance(id, str) or UNSTORABLE.search(id):
        raise NotFoundError(_NO_SUCH_SPACE)
    return owned & (spaces.c.id == id)


def _label_key(label: str) -> str:
    return hashlib.sha256(caseless(label).encode()).hexdigest()


def _new_space(space: NewSpace) -> Space:
    return Space(id=str(uuid.uuid4()), agents=_with_ids(space.agents), **space.model_dump(exclude={"agents"}))


def _with_ids(given: Sequence[NewAgent], former: Sequence[Agent] = ()) -> list[Agent]:
    ids = {caseless(agent.name): agent.id for agent in former}
    return [Agent(id=ids.get(caseless(agent.name)) or str(uuid.uuid4()), **agent.model_dump()) for agent in given]


def _read(connection: Connection, which: ColumnElement[bool]) -> list[Space]:
    # Fetched in batches, so that other requests can run in between.
    rows = connection.execute(_WITH_AGENTS.where(which), execution_options={"yield_per": _ROWS_AT_ONCE})
    found: dict[str, Space] = {}
    for id, label, description, emoji, agent_id, name, about in rows:
        if id not in found:
            found[id] = Space(id=id, label=label, description=description, emoji=emoji, agents=[])
        if agent_id is not None:
            found[id].agents.append(Agent(id=agent_id, name=name, description=about))
    return list(found.values())


def _read_one(connection: Connection, which: ColumnElement[bool]) -> Space:
    if found := _read(connection, which):
        return found[0]
    raise NotFoundError(_NO_SUCH_SPACE)


def _count(connection: Connection, owner: str) -> int:
    rows = select(func.count()).select_from(spaces.outerjoin(agents)).where(spaces.c.owner == owner)
    return connection.execute(rows).scalar_one()


def _fullness(connection: Connection, owner: str) -> float:
    """How much of their limit an owner has used, where 1 is all of it."""
    records = characters = 0
    for table, source in ((spaces, spaces), (agents, spaces.join(agents))):
        sizes = select(func.length(table.c.description).label("size")).select_from(source)
        counted = sizes.where(spaces.c.owner == owner).limit(MOST_RECORDS + 1).subquery()
        count, size = connection.execute(select(func.count(), func.coalesce(func.sum(counted.c.size), 0))).one()
        records, characters = records + count, characters + size
    return max(records / MOST_RECORDS, characters / MOST_DESCRIBED)


def _too_full(advice: str) -> ConflictError:
    limits = f"{MOST_RECORDS:,} spaces and agents in all, with {MOST_DESCRIBED:,} characters of descriptions"
    return ConflictError(f"An owner can have at most {limits}. {advice}")


def _insert(connection: Connection, owner: str, created: Sequence[Space]) -> None:
    count, last = connection.execute(
        select(func.count(), func.max(spaces.c.position)).where(spaces.c.owner == owner)
    ).one()
    if count + len(created) > MOST_SPACES:
        raise ConflictError(f"An owner can have at most {MOST_SPACES:,} spaces.")
    _refuse_taken(connection, owner, [space.label for space in created])
    rows = [_row(space) | {"owner": owner, "position": at} for at, space in enumerate(created, (last or 0) + 1)]
    if rows:
        connection.execute(insert(spaces), rows)
    _insert_agents(connection, created)
    if _fullness(connection, owner) > 1:
        raise _too_full("Nothing was added.")


def _update(connection: Connection, owner: str, which: ColumnElement[bool], changes: SpaceChanges) -> Space:
    former, was_as_full = _read_one(connection, which), _fullness(connection, owner)
    space = former.model_copy(update=changes.model_dump(exclude={"agents"}, exclude_none=True))
    if caseless(space.label) != caseless(former.label):
        _refuse_taken(connection, owner, [space.label])
    connection.execute(update(spaces).where(which).values(_row(space)))
    if changes.agents is not None:
        space = space.model_copy(update={"agents": _with_ids(changes.agents, former.agents)})
        connection.execute(delete(agents).where(agents.c.space_id == space.id))
        _insert_agents(connection, [space])
    if _fullness(connection, owner) > max(1, was_as_full):
        raise _too_full("Nothing was changed.")
    return space


def _delete(connection: Connection, which: ColumnElement[bool]) -> None:
    if not connection.execute(delete(spaces).where(which)).rowcount:
        raise NotFoundError(_NO_SUCH_SPACE)


def _refuse_taken(connection: Connection, owner: str, labels: Sequence[str]) -> None:
    """The unique constraint would refuse these too, but could not say which one is at fault."""
    keys = [_label_key(label) for label in labels]
    stored = select(spaces.c.label_key).where(spaces.c.owner == owner, spaces.c.label_key.in_(keys))
    taken = set(connection.scalars(stored))
    first_entry: dict[str, int] = {}
    for entry, (key, label) in enumerate(zip(keys, labels, strict=True), 1):
        if key in taken:
            where = f" (entry {entry})" if len(labels) > 1 else ""
            raise ConflictError(f"There is already a space labelled {label!r}{where}.")
        if first_entry.setdefault(key, entry) != entry:
            raise ConflictError(f"Entries {first_entry[key]} and {entry} are both labelled {label!r}.")


def _row(space: Space) -> dict[str, Any]:
    return space.model_dump(exclude={"agents"}) | {"label_key": _label_key(space.label)}


def _insert_agents(connection: Connection, homes: Sequence[Space]) -> None:
    rows = [
        agent.model_dump() | {"space_id": space.id, "position": position}
        for space in homes
        for position, agent in enumerate(space.agents)
    ]
    if rows:
        connection.execute(insert(agents), rows)
