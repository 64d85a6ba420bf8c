import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.playground.steps import held
from tests.support.provider import Fail
from tests.support.service import Served, await_answer, environment, free_port

ROOT = Path(__file__).parent.parent.parent


@pytest.fixture
def page(browser, provider, tmp_path):
    port, log = free_port(), tmp_path / "log"
    command = [sys.executable, "-m", "uvicorn", "examples.backend:app", "--app-dir", ROOT, "--port", str(port)]
    with log.open("w") as output:
        process = subprocess.Popen(command, env=environment(base_url=provider.url, model="m"), stderr=output)
    try:
        await_answer(served := Served(f"http://127.0.0.1:{port}", port, process, log), "/")
        with browser.new_page(base_url=served.url) as page:
            page.goto("/")
            yield page
    finally:
        process.kill()
        process.wait()


def send(page, message):
    page.get_by_label("Message").fill(message)
    page.get_by_role("button").click()


def test_chats_are_stored_in_their_folders_and_the_newer_title_stays(page, provider):
    slow = held('{"title": "Dense Bread", "space": "cooking", "questions": ["Is my yeast dead?"]}')
    provider.script(
        slow,
        '<think>Hm.</think>{"title": "Four Days in Lisbon", "space": "travel", "questions": ["When should I go?"]}',
    )
    send(page, "Why is my bread dense?")
    expect(page.get_by_role("heading")).to_have_text("Dense Bread")
    send(page, "What should I see in Lisbon?")
    expect(page.locator("dl > *")).to_have_text(["Travel", "Four Days in Lisbon"])
    slow.hold.set()
    expect(page.locator("dl > *")).to_have_text(["Cooking", "Dense Bread", "Travel", "Four Days in Lisbon"])
    expect(page.get_by_role("heading")).to_have_text("Four Days in Lisbon")
    expect(page.get_by_role("listitem")).to_have_text(["When should I go?"])
    assert page.request.post("/chats", data={"message": "Lisbon?"}).json()["folder_id"] == 2
    assert page.request.post("/chats", data={"message": " "}).status == 400


def test_a_failure_is_shown(page, provider):
    for failure, words in [(Fail(503), "provider_unavailable"), (Fail(401), "API key")]:
        provider.script(failure)
        send(page, "What should I see in Lisbon?")
        expect(page.get_by_role("alert")).to_contain_text(words)
