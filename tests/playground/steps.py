"""What a model says in these tests, and what a visitor does."""

import json
from threading import Event

from playwright.sync_api import expect

from tests.support.provider import Say

MESSAGE = "Why is my sourdough dense?"
TIP = "Freeze bread in slices, so that you thaw only what you need."
TITLE = json.dumps(
    {
        "title": "Dense Sourdough",
        "emojis": ["🍞"],
        "space_label": "Cooking",
        "agent_name": "Baker",
        "tags": ["sourdough"],
    }
)
ANSWER = "Let it rise for longer."
QUESTIONS = ["How long should it rise?", "Is my starter active?", "Which flour is best?"]
RELATED = json.dumps({"questions": QUESTIONS})


def held(text):
    """A reply that stays open after this text, until its `hold` is set."""
    return Say(text, hold=Event())


def open_chat(page, provider, *replies, tip=TIP, url="/"):
    """Open the page and let the tip arrive. The model then gives these replies, or those of one good turn."""
    provider.script(json.dumps({"tip": tip}))
    page.goto(url)
    expect(page.locator("#tip .badge")).to_be_visible()
    provider.script(*replies or (TITLE, ANSWER, RELATED))


def send(page, message=MESSAGE):
    page.get_by_role("textbox", name="Message").fill(message)
    button(page, "Send").click()


def finish_turn(page):
    expect(page.locator(".related .badge")).to_be_visible()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)
