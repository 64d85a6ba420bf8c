"""`Client.map`."""

import importlib.util
import itertools
import re
import threading
from pathlib import Path

import pytest
from sqlalchemy import create_engine, select
from sqlalchemy.orm import Session

import twintrack
from tests.support.provider import Fail, Say
from twintrack import Client, InputError, ProviderError, tasks

pytestmark = pytest.mark.usefixtures("no_backoff")


def number_in(body):
    found = re.search(r"Order (\d+)", str(body["messages"]))
    return found and int(found[1])


def echo(body):
    return f'{{"title": "Order {number_in(body)}", "space": "Shop"}}'


def orders(numbers):
    return (tasks.title(f"Where is Order {number}?") for number in numbers)


async def test_each_outcome_names_its_task_and_one_failure_stops_nothing(client, provider):
    provider.script(lambda body: {3: "", 4: Fail(500)}.get(number_in(body), echo(body)))
    outcomes = {each.key: each async for each in client.map(orders(range(30)))}
    assert {key: each.error.code for key, each in outcomes.items() if each.error} == {
        3: "empty",
        4: "provider_unavailable",
    }
    assert [each.result.value.title for each in outcomes.values() if each.result] == [
        f"Order {key}" for key in outcomes if key not in (3, 4)
    ]
    assert len(outcomes) == 30 and "Order 3" in outcomes[3].task.messages[1]["content"]


def test_the_blocking_one_reads_an_endless_iterable_lazily_in_the_caller_s_thread(provider):
    provider.script(echo)
    threads = []

    def keyed():
        for number, task in enumerate(orders(itertools.count())):
            threads.append(threading.current_thread())
            yield f"chat-{number}", task

    outcomes = list(itertools.islice(twintrack.sync.Client(base_url=provider.url, model="m").map(keyed()), 10))
    assert all(each.key[5:] == each.result.value.title[6:] for each in outcomes)
    assert set(threads) == {threading.current_thread()} and len(threads) < 50


async def test_a_deadline_starts_with_the_task_s_turn(provider):
    provider.script(echo)

    async def later():
        for task in orders(range(4)):
            yield task

    client = Client(base_url=provider.url, model="m", per_minute=60, max_concurrency=4)
    assert [each.error async for each in client.map(later(), deadline=1.5)] == [None] * 4
    assert len(provider.requests) == 4


async def test_an_outage_pauses_the_work(client, provider):
    probes = []

    def reply(body):
        probes.extend([body] if number_in(body) is None else [])
        return Fail(503) if len(provider.requests) > 5 and len(probes) < 7 else echo(body)

    provider.script(reply)
    assert [each.error async for each in client.map(orders(range(100)))] == [None] * 100
    assert len(provider.requests) < 160


@pytest.mark.parametrize("failure", [Fail(401), Fail(503)])
async def test_a_fault_in_the_set_up_or_too_long_an_outage_stops_all(client, provider, failure):
    provider.script(failure)
    with pytest.raises(ProviderError):
        async for outcome in client.map(orders(range(1000)), max_pause=0.1):
            pytest.fail(str(outcome))
    assert len(provider.requests) < 15


async def test_an_error_of_the_iterable_comes_after_the_outcomes_in_flight(client, provider):
    provider.script(Say("Dense Bread"))
    seen = []
    with pytest.raises(InputError, match="empty"):
        async for outcome in client.map(map(tasks.title, ["Bread?", "Bread?", "Bread?", ""])):
            seen.append(outcome.key)
    assert sorted(seen) == [0, 1, 2]


def test_the_example_writes_titles_and_folders_back(provider, monkeypatch):
    spec = importlib.util.spec_from_file_location("example", Path(__file__).parents[2] / "examples" / "backfill.py")
    spec.loader.exec_module(example := importlib.util.module_from_spec(spec))
    monkeypatch.setattr(example, "BATCH", 4)
    monkeypatch.setenv("TWINTRACK_BASE_URL", provider.url)
    monkeypatch.setenv("TWINTRACK_MODEL", "m")
    example.Base.metadata.create_all(engine := create_engine("sqlite:///app.db"))
    with Session(engine) as session, session.begin():
        session.add(example.Folder(id=7, name="Shop"))
        session.add_all(example.Chat(id=n, first_message=f"Order {n}?", title=None if n else "Mine") for n in range(11))
    provider.script(lambda body: "" if number_in(body) == 5 else echo(body))
    assert example.backfill(engine) == {"titled": 9, "failed": 1}
    provider.script(echo)
    assert example.backfill(engine) == {"titled": 1}
    with Session(engine) as session:
        rows = session.execute(select(example.Chat.title, example.Chat.folder_id)).all()
    assert rows == [("Mine", None), *((f"Order {n}", 7) for n in range(1, 11))]
    engine.dispose()
