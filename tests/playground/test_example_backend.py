import subprocess
import sys
from pathlib import Path

import httpx2
from playwright.sync_api import expect

from tests.support.service import Served, await_answer, environment, free_port

ROOT = Path(__file__).parent.parent.parent


def test_the_example_streams_a_title_to_its_page_and_routes_to_its_rows(browser, provider, tmp_path):
    provider.script('<think>Hm.</think>{"title": "Four Days in Lisbon", "space": "travel"}')
    port, log = free_port(), tmp_path / "log"
    command = [sys.executable, "-m", "uvicorn", "examples.backend:app", "--app-dir", ROOT, "--port", str(port)]
    with log.open("w") as output:
        process = subprocess.Popen(command, env=environment(base_url=provider.url, model="m"), stderr=output)
    served = Served(f"http://127.0.0.1:{port}", port, process, log)
    try:
        await_answer(served, "/")
        page = browser.new_page()
        page.goto(served.url)
        page.get_by_label("Message").fill("What should I see in Lisbon?")
        page.get_by_role("button").click()
        expect(page.get_by_role("heading")).to_have_text("Four Days in Lisbon")
        with httpx2.Client(base_url=served.url, trust_env=False) as web:
            assert web.post("/chats", json={"message": "Lisbon?"}).json() == {
                "title": "Four Days in Lisbon",
                "folder_id": 2,
            }
            assert web.post("/chats", json={"message": " "}).status_code == 400
    finally:
        process.kill()
        process.wait()
