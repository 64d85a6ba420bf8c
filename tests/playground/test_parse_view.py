import json

import pytest
from playwright.sync_api import expect

from tests.playground.steps import button
from twintrack.parsing.repairs import KINDS

VALUES = {
    "Reasoning and chatter": {"title": "Fixing Dense Sourdough", "emojis": ["🍞"]},
    "A Python object": {
        "title": "Four Days in Lisbon",
        "emojis": ["🚋"],
        "space_label": "Travel",
        "agent_name": "Guide",
    },
    "A numbered list": {
        "questions": [
            "How long should the dough rise?",
            "How do I know that my starter is active?",
            "Does the kind of flour matter?",
        ]
    },
    "Chinese punctuation": {"title": "里斯本四日游", "emojis": ["🚋"]},
    "Your own schema": {"item": 'The "Big" Notebook', "quantity": 3, "gift_wrap": True},
}
REFUSALS = {
    "A cut-off number": "cut_off",
    "An error message": "error_text",
    "An echo of the format": "echo",
    "An apology": "refusal",
}


@pytest.fixture(autouse=True)
def opened(page, provider):
    provider.script("")
    page.goto("/#parse")
    expect(page.locator(".value")).to_be_visible()


def parse(page, reply, schema):
    page.get_by_label("The model’s reply").fill(reply)
    page.get_by_label("Read it as").select_option("custom")
    page.get_by_label("JSON Schema").fill(schema)
    button(page, "Parse").click()


def test_every_example_gives_its_value_or_its_refusal_without_a_model(page, provider):
    expect(page.locator(".examples button")).to_have_text([*VALUES, *REFUSALS])
    for name, value in VALUES.items():
        button(page, name).click()
        expect(page.locator(".value")).to_have_text(json.dumps(value, indent=2, ensure_ascii=False))
        expect(page.locator("#reading .repairs li").first).to_be_visible()
    for name, code in REFUSALS.items():
        button(page, name).click()
        expect(page.locator("#reading header code")).to_have_text(code)
        expect(page.locator(".refusal")).not_to_be_empty()
    assert provider.requests == []


def test_a_pasted_reply_is_shown_exactly_and_as_text(page):
    parse(page, """{"<b>id</b>": 12345678901234567891, 'note': "<img src=x>"}""", '{"type": "object"}')
    expect(page.locator(".value")).to_have_text('{ "<b>id</b>": 12345678901234567891, "note": "<img src=x>" }')
    expect(page.locator("#reading .repairs")).to_contain_text("quotes at $.note")


def test_a_bad_schema_is_an_error_in_words_and_no_refusal(page):
    parse(page, "{}", "{oops")
    expect(page.locator("#reading .problem")).to_contain_text("The schema is not valid JSON")
    parse(page, "{}", '{"type": "banana"}')
    expect(page.locator("#reading .problem")).to_contain_text("banana")


def test_an_agent_is_read_for_the_first_space(page):
    page.get_by_label("The model’s reply").fill("Agent: visa desk")
    page.get_by_label("Read it as").select_option("agent")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".value")).to_have_text('{ "agent_name": "Visa Desk" }')


def test_every_repair_kind_has_words(page):
    worded = page.evaluate("async () => Object.keys((await import('./static/playground/words.js')).REPAIRS)")
    assert set(worded) == set(KINDS)


def test_a_model_that_is_too_small_gets_advice(page):
    said = page.evaluate("async () => (await import('./static/playground/words.js')).reasonInWords('model_too_small')")
    assert "Configure a larger model" in said


def test_every_served_task_is_offered_with_its_parameters(page):
    page.goto("/#parse")
    expect(page.locator(".value")).to_be_visible()
    page.get_by_label("Read it as").select_option("search_queries")
    page.get_by_label("The model’s reply").fill('["rye starter", "rye hydration"]')
    page.get_by_text("What the reply was made for").click()
    page.get_by_label("count").fill("1")
    page.get_by_role("button", name="Parse", exact=True).click()
    expect(page.locator(".value")).to_contain_text("rye starter")
    expect(page.locator(".value")).not_to_contain_text("hydration")


def test_extracted_values_are_marked_and_invented_ones_listed(page, provider):
    provider.script('{"name": "Ada Byron", "arrival": null, "adults": 2, "rooms": 3}')
    page.goto("/#extract")
    page.get_by_label("The text").fill("🛎 Two adults, 3 nights, for Ada Byron")
    page.get_by_role("button", name="Extract").click()
    expect(page.locator("mark")).to_have_text(["Two", "Ada Byron"])
    expect(page.locator("#found > .repairs")).to_contain_text("$.rooms")
