"""The module that users copy, alone in an empty page."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.playground.steps import held

# Runs `stream` on a made-up response whose body comes `size` bytes at a time.
READ = """async ({ body, size = 1000, status = 200, ending = "close", onFirstUpdate }) => {
    const { stream } = await import("/static/twintrack.js");
    const bytes = new TextEncoder().encode(body), updates = [], stop = new AbortController();
    let at = 0, cancelled = false;
    const source = {
        pull(controller) {
            if (at < bytes.length) controller.enqueue(bytes.slice(at, (at += size)));
            else if (ending !== "never") controller[ending]();
        },
        cancel: () => void (cancelled = true),
    };
    window.fetch = async () => new Response(new ReadableStream(source, { highWaterMark: 0 }), { status });
    const onUpdate = (state) => {
        updates.push(state);
        if (onFirstUpdate === "abort") stop.abort();
        if (onFirstUpdate === "throw") throw new RangeError("Mine.");
    };
    const result = await stream("/api/title", {}, { onUpdate, signal: stop.signal }).then(
        (done) => ({ done }),
        (error) => ({ error: [error.name, error.code ?? null, error.status ?? null], message: error.message }),
    );
    return { ...result, updates, cancelled };
}"""
TEXT = {"type": "text", "content": "面包🍞"}
DONE = {"type": "done", "content": "面包🍞", "output": {"title": "面包"}}
EMPTY = {"text": "", "thought": "", "partial": None, "fields": {}, "retry": None}


@pytest.fixture(autouse=True)
def blank(page):
    html = '<link rel="icon" href="/static/icon.svg"><h1></h1><button>Stop</button>'
    page.route("**/blank", lambda route: route.fulfill(content_type="text/html", body=html))
    page.goto("/blank")


def lines(*events, end="\n\n"):
    return "".join(f"data: {json.dumps(event, ensure_ascii=False)}{end}" for event in events)


def test_any_chunking_and_line_ending_gives_the_same_events(page):
    for end in ("\n\n", "\r\n\r\n"):
        body = f": keep-alive{end}" + lines(TEXT, {"type": "of_a_later_version"}, TEXT, DONE, end=end)
        for size in (1, 2, 3, 7, 1000):
            read = page.evaluate(READ, {"body": body, "size": size})
            assert [update["text"] for update in read["updates"]] == ["面包🍞", "面包🍞面包🍞"]
            assert read["done"] == DONE


def test_a_retry_empties_the_state(page):
    before = [TEXT, {"type": "thought", "content": "Hm."}, {"type": "partial", "output": {"title": "面"}}]
    read = page.evaluate(READ, {"body": lines(*before, {"type": "retry", "reason": "cut_off"}, TEXT, DONE)})
    assert read["updates"][2:] == [
        {"text": "面包🍞", "thought": "Hm.", "partial": {"title": "面"}, "fields": {}, "retry": None},
        EMPTY | {"retry": "cut_off"},
        EMPTY | {"retry": "cut_off", "text": "面包🍞"},
    ]


def test_every_failure_is_an_error_with_a_code(page):
    for response, code, status, words in [
        ({"body": lines(TEXT, {"type": "error", "error": "Too slow.", "code": "deadline"})}, "deadline", None, "slow"),
        ({"body": '{"error": "Too many.", "code": "busy"}', "status": 503}, "busy", 503, "Too many."),
        ({"body": "<h1>Bad Gateway</h1>", "status": 502}, "http_error", 502, "HTTP 502"),
        ({"body": lines(TEXT)}, "ended_early", None, "ended"),
        ({"body": lines(TEXT, DONE)[:-9]}, "ended_early", None, "ended"),
        ({"body": lines(TEXT), "ending": "error"}, "ended_early", None, "ended"),
        ({"body": "data: {oops\n\n"}, "bad_reply", None, "JSON"),
    ]:
        read = page.evaluate(READ, response)
        assert read["error"] == ["TwintrackError", code, status], response
        assert words in read["message"]


def test_no_update_follows_an_abort_even_within_one_chunk(page):
    read = page.evaluate(READ, {"body": lines(TEXT, TEXT, DONE), "ending": "never", "onFirstUpdate": "abort"})
    assert (read["error"][1], len(read["updates"]), read["cancelled"]) == ("aborted", 1, True)


def test_the_callers_own_error_passes_through_and_closes_the_stream(page):
    read = page.evaluate(READ, {"body": lines(TEXT), "ending": "never", "onFirstUpdate": "throw"})
    assert (read["error"][0], read["cancelled"]) == ("RangeError", True)


def test_the_example_in_the_docs_streams_a_title_and_stops(page, provider, service):
    docs = (Path(__file__).parents[2] / "docs/playground.md").read_text(encoding="utf-8")
    example = re.search(r"```js\n(.*?)```", docs, re.DOTALL)[1].replace("./twintrack.js", "/static/twintrack.js")
    example = example.replace("http://127.0.0.1:3001", service.url)

    provider.script('{"title": "Four Days in Lisbon", "emojis": ["🚋"]}')
    page.add_script_tag(content=example, type="module")
    expect(page.locator("h1")).to_have_text("🚋 Four Days in Lisbon")

    provider.script(held('{"title": "Lisbon in'))
    page.add_script_tag(content=example, type="module")
    expect(page.locator("h1")).to_have_text("Lisbon in")
    page.get_by_role("button").click()
    assert provider.hung_up.wait(20)
    expect(page.locator("h1")).to_have_text("Lisbon in")
