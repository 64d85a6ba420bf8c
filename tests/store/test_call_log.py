import asyncio
from datetime import UTC, timedelta
from types import SimpleNamespace

from twintrack.result import Usage
from twintrack.store.call_log import LONGEST_TEXT, CallLog
from twintrack.store.call_summary import summarize


def report(**changes):
    usual = {"task": "title", "model": "small", "track": "structured", "reason": None, "repairs": (), "attempts": 1}
    return SimpleNamespace(
        metadata={}, **usual | {"usage": Usage(10, 2), "ms": 100, "message": "Hi", "reply": "Ho"} | changes
    )


async def log(database, *reports, keep_text=False, **options):
    async with CallLog(database, keep_text=keep_text, **options) as call_log:
        for each in reports:
            call_log.record(each)


async def test_calls_are_read_back_as_rates_and_failures(database):
    await log(
        database,
        report(),
        report(),
        report(track="recovered", repairs=("fence",), ms=201),
        report(track="fallback", reason="deadline"),
        report(model="large", task="daily_tip", track="error", reason="no_answer"),
    )
    summary = await summarize(database)
    large, small = summary.rates
    assert (large.model, large.task, large.rates["error"]) == ("large", "daily_tip", 1)
    assert (small.calls, small.mean_ms, small.input_tokens, small.output_tokens) == (4, 125, 40, 8)
    assert small.rates == {"structured": 0.5, "recovered": 0.25, "fallback": 0.25, "text": 0, "error": 0}
    assert [(each.reason, each.at.tzinfo) for each in summary.failures] == [("no_answer", UTC), ("deadline", UTC)]
    assert len((await summarize(database, failures=1)).failures) == 1


async def test_older_calls_can_be_left_out(database, sql):
    await log(database, report(track="error"), report())
    sql("UPDATE twintrack_calls SET at = '2020-01-01 00:00:00.000000' WHERE track = 'error'")
    summary = await summarize(database, within=timedelta(hours=1))
    assert ([each.calls for each in summary.rates], summary.failures) == ([1], [])


async def test_text_is_kept_only_when_asked_for_and_then_clipped(database, sql):
    await log(database, report())
    await log(database, report(reply="x" * 10**6), keep_text=True)
    stored = sql("SELECT message, reply FROM twintrack_calls ORDER BY id")
    assert stored == [(None, None), ("Hi", "x" * (LONGEST_TEXT - 1) + "…")]


async def test_odd_values_are_stored_in_a_safe_form(database, sql):
    await log(database, report(model="a\x00", message="\ud83d", usage=Usage(10**30, 2)), keep_text=True)
    assert sql("SELECT model, message, input_tokens FROM twintrack_calls") == [("a\ufffd", "\ufffd", 0)]


async def test_only_the_newest_rows_are_kept(database, sql):
    await log(database, *(report(ms=ms) for ms in range(1200)), most_rows=3)
    assert sql("SELECT ms FROM twintrack_calls ORDER BY id") == [(1197,), (1198,), (1199,)]


async def test_a_call_from_another_thread_is_written_while_the_log_is_open(database):
    async with CallLog(database, keep_text=False) as call_log, asyncio.timeout(30):
        await asyncio.to_thread(call_log.record, report())
        while not (rates := (await summarize(database)).rates):  # noqa: ASYNC110 - A database gives no event.
            await asyncio.sleep(0.05)
    assert rates[0].calls == 1


async def test_a_full_queue_drops_calls_with_one_warning(database, sql, monkeypatch, caplog):
    monkeypatch.setattr("twintrack.store.call_log.MOST_WAITING", 5)
    await log(database, *[report()] * 50)
    assert sql("SELECT count(*) FROM twintrack_calls") == [(5,)]
    assert caplog.text.count("dropping calls") == 1


async def test_a_log_that_cannot_be_written_warns_without_users_text(database, sql, caplog):
    sql("DROP TABLE twintrack_calls")
    await log(database, *[report(message="my secret")] * 1200, keep_text=True)
    assert caplog.text.count("dropping calls (1200 so far)") == 1
    assert "my secret" not in caplog.text
