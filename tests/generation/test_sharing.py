"""What calls to one model share: the memory of an outage, and the provider's limit."""

import asyncio
import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing

import pytest

import twintrack
from tests.support.provider import Fail, Say, chunk, sse
from twintrack import Client, ProviderError
from twintrack.generation import breaker
from twintrack.generation.off_loop import off_loop

GOOD = '{"title": "Dense Bread", "emojis": []}'
MESSAGE = "Why is my bread dense?"

pytestmark = pytest.mark.usefixtures("no_backoff")


def by_model(**replies):
    return lambda body: replies[body["model"]]


def asked(provider):
    return [request["model"] for request in provider.requests]


class Counter:
    """A provider that serves `limit` requests at once, and refuses the rest."""

    def __init__(self, limit, seconds=0.05):
        self.limit, self.seconds, self.busy, self.peak, self.lock = limit, seconds, 0, 0, threading.Lock()

    def __call__(self, body):
        with self.lock:
            if self.busy >= self.limit:
                return Fail(429)
            self.busy += 1
            self.peak = max(self.peak, self.busy)
        time.sleep(self.seconds)
        with self.lock:
            self.busy -= 1
        return Say(GOOD, size=100)


@pytest.fixture
def with_backup(provider):
    return Client(base_url=provider.url, model="main", backup_models="spare", deadline=30)


async def test_a_hung_model_is_passed_over_after_three_calls_and_a_probe(provider):
    provider.script(by_model(main=Say(hold=threading.Event()), spare=GOOD))
    client = Client(base_url=provider.url, model="main", backup_models="spare", deadline=1)
    for _ in range(8):
        assert (await client.generate_title(MESSAGE)).model == "spare"
    assert asked(provider)[:4] == ["main", "spare"] * 2 and asked(provider)[-3:] == ["spare"] * 3


async def test_callers_own_troubles_put_no_model_out(provider, with_backup):
    def reply(body):
        if "Bearer wrong" in provider.headers[-1].values():
            return Fail(401)
        return Say(GOOD, pause=0.1, size=100) if "hurry" in str(body) else Fail(500) if "poison" in str(body) else GOOD

    provider.script(lambda body: reply(body) if body["model"] == "main" else GOOD)
    tenant = with_backup.with_options(extra_headers={"Authorization": "Bearer wrong"})
    for client, message, deadline in [
        (tenant, MESSAGE, 30),
        (with_backup, "hurry up", 0.05),
        (with_backup, "poison", 30),
    ]:
        for _ in range(4):
            await client.generate_title(message, deadline=deadline)
        assert (await with_backup.generate_title(MESSAGE)).model == "main"


async def test_one_tenant_s_429_holds_back_no_other_and_a_request_id_is_no_tenant(provider, client):
    provider.script(Say(hold=threading.Event()), Fail(429, headers={"Retry-After": "600"}), GOOD)
    limited, other = (client.with_options(extra_headers={"Authorization": f"Bearer {key}"}) for key in "ab")
    busy = asyncio.create_task(limited.generate_title(MESSAGE))
    await asyncio.to_thread(provider.asked.wait, 30)
    callers = (limited, other, client, limited.with_options(extra_headers={"X-Request-Id": "7"}))
    assert [(await each.generate_title(MESSAGE)).reason for each in callers] == [
        "rate_limited",
        None,
        None,
        "rate_limited",
    ]
    busy.cancel()


async def test_a_limit_that_was_set_holds_for_all_tenants_together(provider):
    provider.script(counter := Counter(100))
    client = Client(base_url=provider.url, model="m", max_concurrency=2, deadline=120)
    tenants = (client.with_options(extra_headers={"X-Api-Key": str(number)}) for number in range(8))
    await asyncio.gather(*(each.generate_title(MESSAGE, fallback=False) for each in tenants))
    assert counter.peak <= 2


async def test_a_live_call_goes_before_bulk_work(provider):
    provider.script(GOOD)
    client = Client(base_url=provider.url, model="m", per_minute=600, max_concurrency=40, deadline=120)
    async with aclosing(client.map(twintrack.tasks.title(f"Old chat {n}") for n in range(1000))) as outcomes:
        await anext(outcomes)
        sent = len(provider.requests)
        await client.generate_title(MESSAGE, fallback=False)
    assert next(n for n, body in enumerate(provider.requests) if MESSAGE in str(body)) <= sent + 2


def test_a_blocking_observer_stalls_no_other_client(provider):
    provider.script(GOOD)
    entered, release = threading.Event(), threading.Event()
    slow = twintrack.sync.Client(
        base_url=provider.url, model="m", on_report=lambda _: entered.set() or release.wait(60)
    )
    with ThreadPoolExecutor() as threads:
        stalled = threads.submit(slow.generate_title, MESSAGE)
        entered.wait(30)
        assert twintrack.sync.Client(base_url=provider.url, model="m").generate_title(MESSAGE).track == "structured"
        assert not stalled.done()
        release.set()


async def test_each_request_is_reported_with_its_model_to_a_copy_s_observer_and_its_parent_s(provider):
    counts = {"prompt_tokens": 100, "completion_tokens": 9, "total_tokens": 500}
    counts |= {"prompt_tokens_details": {"cached_tokens": 60}, "completion_tokens_details": {"reasoning_tokens": 391}}
    spare = sse(chunk({"content": GOOD}, "stop", usage=counts))
    provider.script(by_model(main=sse(chunk({"content": "<title>"}, "stop")), spare=spare))
    billed, seen = [], []
    client = Client(base_url=provider.url, model="main", backup_models="spare", on_report=billed.append)
    await client.with_options(on_report=seen.append).generate_title(MESSAGE)
    sent = [(each.model, each.usage) for each in billed[0].requests]
    assert billed == seen and sent == [("main", None), ("main", None), ("spare", twintrack.Usage(100, 400, 60, 391))]


async def test_a_single_call_tries_it_again_and_its_answer_brings_the_rest_back(provider, with_backup, monkeypatch):
    provider.script(by_model(main=Fail(503), spare=GOOD))
    for _ in range(3):
        await with_backup.generate_title(MESSAGE)
    provider.script(GOOD)
    later = time.monotonic() + 10
    monkeypatch.setattr(breaker, "time", type("Later", (), {"monotonic": lambda: later}))
    together = await asyncio.gather(*(with_backup.generate_title(MESSAGE) for _ in range(4)))
    assert [result.model for result in together] == ["main", "spare", "spare", "spare"]
    assert (await with_backup.generate_title(MESSAGE)).model == "main"


@pytest.mark.parametrize("reply", ["Sorry, I can't help with that.", Fail(400, "Content was flagged.")])
async def test_bad_replies_are_no_outage(provider, with_backup, reply):
    provider.script(by_model(main=reply, spare=GOOD))
    for _ in range(5):
        await with_backup.generate_title(MESSAGE)
    provider.script(GOOD)
    assert (await with_backup.generate_title(MESSAGE)).model == "main"


@pytest.mark.parametrize("failure", [Fail(503), Fail(429, headers={"Retry-After": "600"})])
async def test_the_last_model_is_never_shut_out(provider, with_backup, failure):
    provider.script(failure)
    for _ in range(5):
        assert (await with_backup.generate_title(MESSAGE)).track == "fallback"
    provider.script(GOOD)
    assert (await with_backup.generate_title(MESSAGE)).track == "structured"


async def test_a_wrong_key_still_raises_while_its_model_is_passed_over(provider, with_backup):
    provider.script(by_model(main=Fail(401), spare=Fail(503)))
    for _ in range(5):
        with pytest.raises(ProviderError, match="API key"):
            await with_backup.generate_title(MESSAGE)
    assert asked(provider).count("main") == 4  # The last was the probe.


async def test_gathered_calls_find_the_limit(provider, client):
    provider.script(Counter(5))
    results = await asyncio.gather(*(client.generate_title(MESSAGE, deadline=120) for _ in range(120)))
    assert {result.track for result in results} == {"structured"} and len(provider.requests) < 240


def test_max_concurrency_holds_across_threads_and_event_loops(provider):
    provider.script(counter := Counter(100))
    client = Client(base_url=provider.url, model="m", max_concurrency=3, deadline=120)

    async def several():
        return await asyncio.gather(*(client.generate_title(MESSAGE) for _ in range(5)))

    with ThreadPoolExecutor(4) as threads:
        results = [each for batch in threads.map(lambda _: asyncio.run(several()), range(4)) for each in batch]
    assert {result.track for result in results} == {"structured"} and counter.peak <= 3


async def test_per_minute_spaces_requests_and_a_call_without_a_turn_ends_at_its_deadline(provider):
    provider.script(GOOD)
    client = Client(base_url=provider.url, model="m", per_minute=1, deadline=1)
    assert [(await client.generate_title(MESSAGE)).reason for _ in range(2)] == [None, "deadline"]
    assert len(provider.requests) == 1


async def test_a_cancelled_call_gives_up_its_place(provider):
    provider.script(Say(hold=threading.Event()), GOOD)
    client = Client(base_url=provider.url, model="m", max_concurrency=1, deadline=120)
    sent, waiting, last = (asyncio.create_task(client.generate_title(MESSAGE)) for _ in range(3))
    await asyncio.to_thread(provider.asked.wait, 30)
    waiting.cancel()
    sent.cancel()
    assert (await last).track == "structured" and len(provider.requests) == 2


async def test_a_long_retry_after_holds_back_other_calls(provider, client):
    provider.script(Say(hold=threading.Event()), Fail(429, headers={"Retry-After": "600"}))
    busy = asyncio.create_task(client.generate_title(MESSAGE))
    await asyncio.to_thread(provider.asked.wait, 30)
    results = [await client.generate_title(MESSAGE) for _ in range(2)]
    busy.cancel()
    assert [(result.reason, result.attempts) for result in results] == [("rate_limited", 1), ("rate_limited", 0)]


async def test_a_reply_is_not_parsed_behind_much_larger_ones_nor_past_its_deadline(provider, client):
    release = threading.Event()
    blocked = [asyncio.create_task(off_loop(4_000_000, release.wait))]
    provider.script(Say(f"<think>{' '.join(map(str, range(12_000)))}</think>{GOOD}", size=5000))
    try:
        assert (await client.generate_title(MESSAGE)).track == "recovered"
        blocked.append(asyncio.create_task(off_loop(60_000, release.wait)))
        assert (await client.generate_title(MESSAGE, deadline=1)).reason == "deadline"
    finally:
        release.set()
        await asyncio.gather(*blocked)


def _title_of_a_long_reply():
    assert twintrack.sync.generate_title(MESSAGE, fallback=False).value.title == "Dense Bread"


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="This system cannot fork.")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_reads_long_replies_too(provider, monkeypatch):
    monkeypatch.setenv("TWINTRACK_BASE_URL", provider.url)
    monkeypatch.setenv("TWINTRACK_MODEL", "m")
    provider.script(Say(f"<think>{' '.join(map(str, range(12_000)))}</think>{GOOD}", size=5000))
    _title_of_a_long_reply()
    child = multiprocessing.get_context("fork").Process(target=_title_of_a_long_reply, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_first_blocking_calls_from_many_threads_share_one_loop(monkeypatch):
    background, new_loop = twintrack.sync._Background(), asyncio.new_event_loop
    monkeypatch.setattr(asyncio, "new_event_loop", lambda: time.sleep(0.05) or new_loop())
    with ThreadPoolExecutor(32) as threads:
        (loop,) = set(threads.map(lambda _: background.loop(), range(32)))
    loop.call_soon_threadsafe(loop.stop)
