import json
import re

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


def test_results_stream_in_with_the_title_first(page, provider):
    title, answer, related = held(TITLE[:-1]), held(f"<think>Yeast.</think>{ANSWER}"), held(RELATED[:-2])
    open_chat(page, provider, title, answer, related)
    send(page)

    expect(page.locator("#title")).to_have_text("Dense Sourdough")
    expect(page.locator("#emoji")).to_have_text("🍞")
    expect(page.locator("#route dd")).to_have_text(["Cooking", "Baker"])
    expect(page.locator("#title-outcome")).to_have_text("Naming the chat…")
    assert len(provider.requests) == 1
    title.hold.set()

    expect(page.locator(".reply .text")).to_have_text(ANSWER)
    expect(page.locator(".reasoning p")).to_have_text("Yeast.")
    expect(page.locator(".reply h3")).to_have_text("Baker")
    expect(page.locator("#space-list .chosen")).to_have_text("Baker")
    expect(page.locator("#space-list .chosen")).to_have_css("color", "rgb(255, 255, 255)")  # It is on dark green.
    answer.hold.set()

    expect(button(page, QUESTIONS[2])).to_be_disabled()
    related.hold.set()
    expect(button(page, QUESTIONS[2])).to_be_enabled()
    expect(button(page, "Stop")).to_be_hidden()


def test_a_result_shows_its_track_repairs_time_and_raw_reply(page, provider):
    open_chat(
        page, provider, raw := "title='Dense Sourdough' emojis=['🍞'] space_label=None tags=['bread']", ANSWER, RELATED
    )
    send(page)
    finish_turn(page)
    outcome = page.locator("#title-outcome")
    outcome.locator("summary").click()

    expect(page.locator(".badge")).to_have_text(["structured", "recovered", "structured"])
    expect(outcome.locator("summary")).to_have_text(re.compile(r"\d repairs? · [\d.]+ m?s"))
    expect(outcome.get_by_text("Read assignments")).to_be_visible()
    expect(outcome.locator("pre")).to_have_text(raw)
    expect(page.locator("#route dd")).to_have_text(["None", "None"])


def test_a_click_on_a_question_asks_it_and_new_chat_forgets(page, provider):
    open_chat(page, provider, TITLE, ANSWER, RELATED, "Overnight.", RELATED, TITLE, ANSWER, RELATED)
    send(page)
    button(page, QUESTIONS[0]).click()

    expect(page.locator(".reply .text")).to_have_text([ANSWER, "Overnight."])
    finish_turn(page)
    assert [turn["content"] for turn in provider.requests[3]["messages"][1:]] == [MESSAGE, ANSWER, QUESTIONS[0]]

    button(page, "New chat").click()
    expect(page.locator("#title")).to_have_text("Untitled chat")
    page.locator("#starters button").first.click()
    finish_turn(page)
    expect(page.locator(".message")).to_have_count(1)
    assert len(provider.requests[6]["messages"]) == 2


def test_the_reply_is_asked_for_as_the_agent_and_in_the_language_of_the_message(page, provider):
    related = '{"questions": ["要发多久？"]}'
    open_chat(
        page,
        provider,
        TITLE.replace("Dense Sourdough", "面包不发").replace("sourdough", "面包"),
        ANSWER,
        related,
        "Bread.",
        related,
    )
    send(page, "面包为什么发不起来？")
    finish_turn(page)
    send(page, "What does 面包 mean?")
    expect(page.locator(".reply .text")).to_have_text([ANSWER, "Bread."])
    finish_turn(page)
    chinese, english = (provider.requests[index]["messages"][0]["content"] for index in (1, 3))
    assert "中文" in chinese
    assert "中文" not in english
    assert "cakes and pastry" in english


def test_a_retry_discards_what_came_before(page, provider):
    first, second = held('{"title": "Wrong Sta'), held("")
    first.torn = True
    open_chat(page, provider, first, second, TITLE, ANSWER, RELATED)
    send(page)
    expect(page.locator("#title")).to_have_text("Wrong Sta")
    first.hold.set()

    expect(page.locator("#title-outcome")).to_contain_text("Asking again")
    expect(page.locator("#title")).to_have_text("Untitled chat")
    second.hold.set()
    finish_turn(page)
    expect(page.locator("#title")).to_have_text("Dense Sourdough")


def test_stop_keeps_the_text_and_hangs_up_on_the_provider(page, provider):
    open_chat(page, provider, TITLE, held(ANSWER))
    send(page)
    expect(page.locator(".reply .text")).to_have_text(ANSWER)
    button(page, "Stop").click()

    expect(page.locator(".stopped span")).to_have_text("Stopped.")
    expect(page.locator(".reply .text")).to_have_text(ANSWER)
    expect(page.locator("#message")).to_be_focused()
    assert provider.hung_up.wait(20)
    assert len(provider.requests) == 2


def test_new_chat_while_the_title_streams_leaves_nothing_behind(page, provider):
    open_chat(page, provider, held(TITLE[:-1]))
    send(page)
    expect(page.locator("#title")).to_have_text("Dense Sourdough")
    button(page, "New chat").click()

    expect(page.locator("#welcome")).to_be_visible()
    expect(page.locator("#title")).to_have_text("Untitled chat")
    expect(page.locator("#turns")).to_be_empty()
    assert provider.hung_up.wait(20)


def test_the_tip_gives_way_to_the_chat_and_comes_afterwards(page, provider):
    open_chat(page, provider, held('{"tip": "Half a ti'), TITLE, ANSWER, RELATED, '{"tip": "Salt the water first."}')
    expect(page.locator("#tip-text")).to_have_text(TIP)
    button(page, "Another tip").click()
    expect(page.locator("#tip-text")).to_have_text("Half a ti")
    send(page)

    expect(page.locator("#tip-text")).to_have_text("Salt the water first.")
    expect(page.locator("#title")).to_have_text("Dense Sourdough")
    assert provider.hung_up.wait(20)


def test_markup_stays_text(page, provider):
    markup = "<img src=x><b>bold</b>"
    title = held(json.dumps({"title": markup, "tags": [markup]}))
    related = held(json.dumps({"questions": [f"What does {markup} do?"]}))
    open_chat(
        page,
        provider,
        title,
        '{"space_label": null}',
        Say(markup, reasoning=markup),
        related,
        tip="Never paste <b> into a page.",
    )
    send(page, markup)
    for selector in ("#title", "#tags", ".message"):
        expect(page.locator(selector)).to_have_text(markup)
    title.hold.set()
    for selector in (".reply .text", ".reasoning p", ".related button", "#tip pre"):
        expect(page.locator(selector)).to_contain_text("<b>")
    related.hold.set()
    finish_turn(page)
    expect(page.locator("main img, main b")).to_have_count(0)


def test_partial_fields_of_the_wrong_type_are_not_shown(page, provider):
    title = held('{"title": {"a": 1}, "emojis": [7, null], "agent_name": [], "space_label": "Cooking"')
    open_chat(page, provider, title)
    send(page)
    expect(page.locator("#space")).to_have_text("Cooking")
    expect(page.locator("#title")).to_have_text("Untitled chat")
    expect(page.locator("#emoji")).to_be_empty()


def test_a_fallback_says_why(page, provider):
    refusal = "I'm sorry, but I can't help with that request."
    open_chat(page, provider, refusal, refusal, ANSWER, RELATED)
    send(page)
    finish_turn(page)
    expect(page.locator("#title-outcome .badge")).to_have_text("fallback")
    expect(page.locator("#title-outcome .reason")).to_have_text("The model declined.")


def test_an_error_is_shown_in_words_and_can_be_tried_again(page, provider):
    open_chat(page, provider, Fail(401, "Incorrect API key"), TITLE, ANSWER, RELATED)
    send(page)
    expect(page.locator(".reply .problem")).to_contain_text("refused the API key")
    expect(page.get_by_role("status")).to_contain_text("refused the API key")

    button(page, "Try again").click()
    finish_turn(page)
    expect(page.locator(".message")).to_have_text([MESSAGE])
    expect(page.locator(".reply .text")).to_have_text([ANSWER])


def test_a_service_that_is_gone_is_named(page, provider):
    open_chat(page, provider)
    page.route("**/api/*", lambda route: route.abort())
    button(page, "Another tip").click()
    expect(page.locator("#tip .problem")).to_contain_text("The service cannot be reached.")


def test_the_thread_follows_a_long_reply(page, provider):
    open_chat(page, provider, TITLE, Say("A line.\n" * 60, size=40), RELATED)
    send(page)
    finish_turn(page)
    expect(button(page, QUESTIONS[2])).to_be_in_viewport()
    expect(page.locator(".message")).not_to_be_in_viewport()
