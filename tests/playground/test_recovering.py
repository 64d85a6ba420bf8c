"""What the page says when something fails or is lost, and the way back."""

import json

import pytest
from playwright.sync_api import expect

from tests.playground.steps import (
    ANSWER,
    MESSAGE,
    QUESTIONS,
    RELATED,
    TIP,
    TITLE,
    button,
    finish_turn,
    held,
    open_chat,
    send,
)
from tests.support.provider import Fail, Say

DOWN = Fail(503, headers={"Retry-After": "0"})


@pytest.mark.parametrize("first", [[DOWN], [DOWN] * 3 + [ANSWER, RELATED]], ids=["all fails", "only the title"])
def test_try_again_names_a_chat_that_fell_back(page, provider, first):
    open_chat(page, provider, *first)
    send(page)
    expect(button(page, "Try again")).to_be_visible()
    provider.script(TITLE, ANSWER, RELATED)
    button(page, "Try again").click()
    expect(page.locator("#route dd")).to_have_text(["Cooking", "Baker"])
    expect(page.locator("#title-outcome .badge")).to_have_text("structured")
    finish_turn(page)
    expect(page.locator(".reason")).to_have_count(0)


def test_a_provisional_title_is_replaced_and_starters_come_on_request(page, provider):
    open_chat(page, provider, RELATED, '{"title": "Greeting"}', "Hello!", RELATED, TITLE, ANSWER, RELATED)
    button(page, "Suggest others").click()
    expect(page.locator("#starters button")).to_have_text(QUESTIONS)
    send(page, "hi")
    finish_turn(page)
    expect(page.locator("#title-outcome")).to_contain_text("provisional")
    send(page)
    expect(page.locator(".reply .text")).to_have_text(["Hello!", ANSWER])
    finish_turn(page)
    expect(page.locator("#title")).to_have_text("Dense Sourdough")
    expect(page.locator("#tags span")).to_have_text(["sourdough"])


@pytest.mark.parametrize(
    ("reply", "shown"),
    [(f"<think>Hm.</think>{TITLE}", [f"<think>Hm.</think>{TITLE}"]), (Say(reasoning=TITLE), [TITLE])],
)
def test_the_details_show_what_the_model_sent(page, provider, reply, shown):
    open_chat(page, provider, reply, ANSWER, RELATED)
    send(page)
    finish_turn(page)
    expect(page.locator("#title-outcome pre")).to_have_text(shown)


def test_escape_stops_a_clicked_question_and_the_model_still_sees_it(page, provider):
    open_chat(page, provider, TITLE, ANSWER, RELATED, held(""), ANSWER, RELATED)
    send(page)
    button(page, QUESTIONS[0]).click()
    while len(provider.requests) < 4:
        page.wait_for_timeout(20)
    page.keyboard.press("Escape")
    expect(page.locator(".stopped")).to_be_visible()
    send(page, "And rye?")
    finish_turn(page)
    assert [each["content"] for each in provider.requests[4]["messages"][1:]] == [
        MESSAGE,
        ANSWER,
        QUESTIONS[0],
        "And rye?",
    ]


@pytest.mark.parametrize(
    ("reply", "words"),
    [("", "empty"), (Say(reasoning="Hm."), "only reasoned"), (Say("Well", finish="content_filter"), "filter")],
)
def test_a_reply_that_is_no_answer_says_so(page, provider, reply, words):
    open_chat(page, provider, TITLE, reply, ANSWER, RELATED)
    send(page)
    expect(page.locator(".reply .problem")).to_contain_text(words)
    button(page, "Try again").click()
    finish_turn(page)


def test_failed_questions_and_a_failed_tip_recover(page, provider):
    open_chat(page, provider, "", "", TITLE, ANSWER, "", "", TIP, RELATED)
    button(page, "Another tip").click()
    expect(page.locator("#tip .problem")).to_be_visible()
    send(page)
    expect(page.locator("#tip-text")).to_have_text(TIP)
    button(page, "Try again").click()
    expect(page.locator(".related .questions button")).to_have_text(QUESTIONS)


@pytest.mark.parametrize("size", [(1280, 800), (1366, 650)])
def test_open_details_hide_no_repair_and_leave_the_thread_its_room(page, provider, size):
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    messy = "<think>Hm.</think>Sure!\n```\n{Title: '**Dense Sourdough**' 'emoji': '🍞',"
    messy += " space: cooking, agent: baker, tags: [bread], x: None,}\n```"
    open_chat(page, provider, messy, ANSWER, RELATED)
    send(page)
    finish_turn(page)
    for place in ("#tip", "#title-outcome"):
        page.locator(f"{place} summary").click()
    assert page.locator("#title-outcome li").count() > 8 and page.locator("#thread").bounding_box()["height"] > 200
    assert page.locator("#title-outcome .more").evaluate("(box) => box.scrollHeight <= box.clientHeight")


def test_two_tabs_keep_each_other_s_spaces_and_a_deleted_one_comes_back(page, provider):
    open_chat(page, provider)
    with page.context.new_page() as other:
        open_chat(other, provider)
        for tab, label in ((page, "Art"), (other, "Bees")):
            button(tab, "Add a space").click()
            tab.get_by_role("textbox", name="Label").fill(label)
        button(page, "Save").click()
        expect(other.locator("#space-list strong").last).to_have_text("Art")
        button(other, "Save").click()
    labels = ["Cooking", "Travel", "Programming", "Money", "Art", "Bees"]
    expect(page.locator("#space-list strong")).to_have_text(labels)
    page.get_by_role("button", name="Travel").click()
    button(page, "Delete").click()
    button(page, "Undo").click()
    expect(page.locator("#space-list strong")).to_have_text(labels)


def test_on_a_phone_an_example_s_result_is_in_sight_and_what_it_replaced_comes_back(page):
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto("/#parse")
    page.get_by_label("Read it as").select_option("custom")
    page.get_by_label("JSON Schema").fill(schema := json.dumps({"type": "object", "requried": ["a"]}))
    button(page, "A Python object").click()
    expect(page.locator(".value")).to_contain_text("Lisbon")
    expect(page.locator(".value")).to_be_in_viewport()
    button(page, "Undo").click()
    expect(page.get_by_label("JSON Schema")).to_have_value(schema)
    expect(page.locator("#reading .reason")).to_contain_text("did you mean required?")


def test_the_browser_client_takes_a_header_in_any_letter_case(page):
    page.goto("/#parse")
    posted = """async () => (await import("/static/twintrack.js")).post(
        "/api/parse", { reply: "Rye Bread", task: "title" }, { headers: { "content-type": "application/json" } })"""
    assert page.evaluate(posted)["value"]["title"] == "Rye Bread"
