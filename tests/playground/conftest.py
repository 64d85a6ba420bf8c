"""Real Chromium, the real service and a scripted provider.

Playwright's sync API keeps an event loop running in its thread, which would break async tests elsewhere. So the
browser lasts for one module.
"""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.provider import Provider
from tests.support.service import serve

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
REPORT_VIOLATIONS = "addEventListener('securitypolicyviolation', (e) => console.error('CSP', e.violatedDirective))"
PATIENCE = 20_000  # Milliseconds. Only a failing test waits this long.


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="session")
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture(scope="session")
def service(provider):
    with serve(base_url=provider.url, model="m", deadline=60) as served:
        yield served


@pytest.fixture(scope="module")
def tab(browser, service):
    """Opening a tab costs more than most tests do, so they share one."""
    with watched_tab(browser, service.url) as tab:
        yield tab


@pytest.fixture
def page(tab):
    page, faults = tab
    faults.clear()
    page.set_viewport_size({"width": 1280, "height": 720})
    page.emulate_media(color_scheme="light")
    yield page
    page.unroute_all()
    page.evaluate("() => localStorage.clear()")
    page.goto("about:blank")
    assert faults == []


@pytest.fixture
def page_with_tokens(browser, provider):
    with (
        serve(base_url=provider.url, model="m", tokens="sesame") as served,
        watched_tab(browser, served.url) as (page, faults),
    ):
        yield page
    assert faults == []


@contextmanager
def watched_tab(browser, origin):
    """A page, and its script errors, CSP violations, missing files and requests to other origins."""
    faults = []

    def note_console(message):
        # Chromium logs each error status, and those of the API are part of what is tested.
        from_api = message.text.startswith("Failed to load resource") and "/api/" in message.location["url"]
        if message.type in ("error", "warning") and not from_api:
            faults.append(message.text)

    def note_request(request):
        if not request.url.startswith(f"{origin}/"):
            faults.append(request.url)

    with browser.new_context(base_url=origin, locale="en-US") as context:
        context.set_default_timeout(PATIENCE)
        context.add_init_script(REPORT_VIOLATIONS)
        page = context.new_page()
        page.on("console", note_console)
        page.on("pageerror", faults.append)
        page.on("request", note_request)
        yield page, faults
