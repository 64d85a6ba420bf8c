import asyncio

import pytest
from sqlalchemy.exc import IntegrityError

from twintrack.errors import InputError
from twintrack.store.errors import ConflictError, NotFoundError
from twintrack.store.records import LONGEST_NAME, LONGEST_OWNER, NewSpace, Space, SpaceChanges

TRAVEL = NewSpace(
    label="Travel", description="Trips", emoji="✈️", agents=["Guide", {"name": "Clerk", "description": "Visas"}]
)


def labelled(*labels):
    return [NewSpace(label=str(label)) for label in labels]


async def labels_of(store, owner="ann"):
    return [space.label for space in await store.all(owner)]


async def test_a_space_is_stored_whole_before_create_returns(store, other_replica):
    space = await store.create("ann", TRAVEL)
    assert space.model_dump(exclude={"id": True, "agents": {"__all__": {"id"}}}) == TRAVEL.model_dump()
    assert await other_replica.get("ann", space.id) == space
    assert await other_replica.all("ann") == [space]


async def test_spaces_keep_the_order_of_their_creation(store):
    first, second = await store.import_all("ann", labelled("Zoo", "Art"))
    await store.create("ann", NewSpace(label="Mail"))
    await store.update("ann", first.id, SpaceChanges(label="Zebra"))
    await store.delete("ann", second.id)
    await store.create("ann", NewSpace(label="Art"))
    assert await labels_of(store) == ["Zebra", "Mail", "Art"]


async def test_only_the_given_fields_change(store):
    space = await store.create("ann", TRAVEL)
    changed = await store.update("ann", space.id, SpaceChanges(label="TRAVEL", description="", emoji=None))
    assert changed == space.model_copy(update={"label": "TRAVEL", "description": ""})
    assert await store.update("ann", space.id, SpaceChanges()) == changed == await store.get("ann", space.id)


async def test_given_agents_replace_the_list_and_a_name_keeps_its_id(store):
    space = await store.create("ann", TRAVEL)
    changed = await store.update("ann", space.id, SpaceChanges(agents=["Pilot", "Clerk"]))
    pilot, clerk = changed.agents
    assert (clerk.id, clerk.description) == (space.agents[1].id, "")
    assert pilot.id not in [agent.id for agent in space.agents]
    assert await store.get("ann", space.id) == changed
    assert (await store.update("ann", space.id, SpaceChanges(agents=[]))).agents == []


async def test_deleting_takes_the_agents_along(store, sql):
    space = await store.create("ann", TRAVEL)
    await store.delete("ann", space.id)
    assert sql("SELECT * FROM twintrack_agents") == []
    with pytest.raises(NotFoundError):
        await store.delete("ann", space.id)


async def test_another_owners_id_is_as_unknown_as_an_odd_one(store):
    space = await store.create("ann", TRAVEL)
    for owner, id in [("Ann", space.id), *(("ann", odd) for odd in ("", "\x00", "\ud800", "%", "x" * 10_000, 5))]:
        for call in (store.get, store.delete, lambda *key: store.update(*key, SpaceChanges(label="Mine"))):
            with pytest.raises(NotFoundError):
                await call(owner, id)
    assert (await store.all("ann"), await store.all("Ann")) == ([space], [])


async def test_an_odd_owner_is_bad_input(store):
    for owner in ("", " ", "a\x00", "\udc80", "x" * (LONGEST_OWNER + 1), None):
        for call in (store.all, lambda owner: store.create(owner, TRAVEL), lambda owner: store.get(owner, "id")):
            with pytest.raises(InputError):
                await call(owner)


async def test_the_longest_owner_and_label_fit(store):
    owner, label = ("".join(chr(0x20000 + 97 * n) for n in range(size)) for size in (LONGEST_OWNER, LONGEST_NAME))
    await store.create(owner, NewSpace(label=label))
    assert await labels_of(store, owner) == [label]


async def test_a_label_is_unique_for_its_owner_across_case(store):
    for label, twin in [("Été", "éTÉ"), ("Straße", "STRASSE"), ("Работа", "РАБОТА"), ("café", "cafe\u0301")]:
        await store.create("ann", NewSpace(label=label))
        await store.create("bob", NewSpace(label=twin))
        with pytest.raises(ConflictError):
            await store.create("ann", NewSpace(label=twin))
    cafe = await store.create("ann", NewSpace(label="cafe"))
    with pytest.raises(ConflictError):
        await store.update("ann", cafe.id, SpaceChanges(label="ÉTÉ"))
    assert await labels_of(store) == ["Été", "Straße", "Работа", "café", "cafe"]


async def test_the_database_itself_refuses_a_second_label(store, sql):
    await store.create("ann", TRAVEL)
    with pytest.raises(IntegrityError):
        sql("INSERT INTO twintrack_spaces SELECT 'id', owner, 9, 'TRAVEL', label_key, '', '' FROM twintrack_spaces")


async def test_twenty_racing_creates_make_one_space(store, other_replica):
    racers = [(store, "Été"), (other_replica, "ÉTÉ")] * 10
    creates = (replica.create("ann", NewSpace(label=label)) for replica, label in racers)
    outcomes = [type(outcome) for outcome in await asyncio.gather(*creates, return_exceptions=True)]
    assert (outcomes.count(Space), outcomes.count(ConflictError), len(await store.all("ann"))) == (1, 19, 1)


async def test_racing_updates_lose_no_field(store, other_replica):
    space = await store.create("ann", TRAVEL)
    await asyncio.gather(
        store.update("ann", space.id, SpaceChanges(description="New", agents=["One"])),
        other_replica.update("ann", space.id, SpaceChanges(emoji="🧳", agents=["Two"])),
    )
    stored = await store.get("ann", space.id)
    assert (stored.description, stored.emoji, len(stored.agents)) == ("New", "🧳", 1)


async def test_the_limit_of_spaces_holds_in_a_race(store, other_replica, monkeypatch):
    monkeypatch.setattr("twintrack.store.spaces.MOST_SPACES", 3)
    creates = [(store, other_replica)[n % 2].create("ann", new) for n, new in enumerate(labelled(*range(8)))]
    refusals = [str(each) for each in await asyncio.gather(*creates, return_exceptions=True) if type(each) is not Space]
    assert refusals == ["An owner can have at most 3 spaces."] * 5


async def test_an_import_is_all_or_nothing(store):
    await store.create("ann", TRAVEL)
    with pytest.raises(ConflictError, match=r"'travel' \(entry 2\)"):
        await store.import_all("ann", labelled("Art", "travel"))
    with pytest.raises(ConflictError, match="Entries 1 and 3"):
        await store.import_all("ann", labelled("Art", "Zoo", "ART"))
    assert await store.import_all("ann", []) == []
    assert await labels_of(store) == ["Travel"]


async def test_a_long_list_is_read_again_only_after_a_write(store, other_replica):
    spaces = await store.import_all("ann", labelled(*range(100)))
    first, again = await store.all("ann"), await store.all("ann")
    assert first == spaces
    assert first[0] is again[0]
    await other_replica.update("ann", spaces[0].id, SpaceChanges(agents=["Guide"]))
    assert (await store.all("ann"))[0].agents[0].name == "Guide"
    await other_replica.delete("ann", spaces[0].id)
    assert await store.all("ann") == spaces[1:]
    added = await other_replica.create("ann", TRAVEL)
    assert await store.all("ann") == [*spaces[1:], added]
    assert await store.all("bob") == []
