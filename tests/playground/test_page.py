"""The page as a whole: tokens, the keyboard, phones, colours, mounting, and the visitor's spaces."""

import json

from playwright.sync_api import expect

from tests.playground.steps import ANSWER, QUESTIONS, RELATED, TIP, TITLE, button, finish_turn, held, open_chat, send

SIDEWAYS = """() => [document.documentElement, ...document.querySelectorAll("#thread, dialog[open]")]
    .some((box) => box.scrollWidth > box.clientWidth)"""
BRIGHTNESS = r"""() => ["backgroundColor", "color"].map((key) => +getComputedStyle(document.body)[key].match(/\d+/))"""


def test_the_token_is_asked_for_until_it_is_right_and_kept_for_the_tab(page_with_tokens, provider):
    page = page_with_tokens
    provider.script(json.dumps({"tip": TIP}))
    page.goto("/")
    button(page, "Cancel").click()
    expect(page.locator("#tip .problem")).to_contain_text("This service needs a token.")

    button(page, "Try again").click()
    token = page.get_by_role("textbox", name="Token")
    token.fill("wrong")
    token.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That token was not accepted.")
    token.fill("sesame")
    token.press("Enter")
    expect(page.locator("#tip-text")).to_have_text(TIP)

    page.reload()
    expect(page.locator("#tip-text")).to_have_text(TIP)
    assert page.evaluate("() => [localStorage.length, document.cookie]") == [0, ""]


def test_a_chat_by_keyboard_alone(page, provider):
    open_chat(page, provider, TITLE, ANSWER, RELATED, held("Overnight, or"))
    box = page.get_by_role("textbox", name="Message")
    for _ in range(12):
        page.keyboard.press("Tab")
        assert page.evaluate("() => getComputedStyle(document.activeElement).outlineStyle") == "solid"
        if page.evaluate("() => document.activeElement.id") == "message":
            break
    for key in ("Enter", "a", "Shift+Enter", "b", "Enter"):
        page.keyboard.press(key)
    finish_turn(page)
    assert page.locator(".message").all_text_contents() == ["a\nb"]

    for key in ("Shift+Tab", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".message").last).to_have_text(QUESTIONS[2])
    expect(page.locator(".reply .text").last).to_contain_text("Overnight")
    expect(box).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(".stopped")).to_be_visible()


def test_enter_in_an_input_method_does_not_send(page, provider):
    open_chat(page, provider)
    box = page.get_by_role("textbox", name="Message")
    box.fill("面包")
    box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    expect(box).to_have_value("面包")
    expect(page.locator(".message")).to_have_count(0)


def test_nothing_scrolls_sideways_on_a_phone(page, provider):
    word = "".join(f"w{number}" for number in range(60))
    page.set_viewport_size({"width": 360, "height": 640})
    open_chat(page, provider, TITLE, word, json.dumps({"questions": [f"What is {word[:90]}?"]}))
    assert not page.evaluate(SIDEWAYS)
    send(page, word)
    finish_turn(page)
    expect(page.locator(".related button")).to_be_in_viewport()
    page.locator("#title-outcome summary").click()
    page.get_by_role("button", name="Cooking").click()
    assert not page.evaluate(SIDEWAYS)

    button(page, "Cancel").click()
    page.get_by_role("link", name="Parse a reply").click()
    button(page, "Your own schema").click()
    expect(page.locator(".value")).to_contain_text("Notebook")
    assert not page.evaluate(SIDEWAYS)


def test_colours_follow_the_system(page):
    page.goto("/#parse")
    background, text = page.evaluate(BRIGHTNESS)
    assert background > 200 > 50 > text
    page.emulate_media(color_scheme="dark")
    background, text = page.evaluate(BRIGHTNESS)
    assert text > 200 > 50 > background


def test_every_request_stays_under_the_prefix_of_a_mounted_app(page, provider, service):
    urls = []

    def without_prefix(route):
        urls.append(route.request.url)
        route.fulfill(response=route.fetch(url=route.request.url.replace("/tools/twintrack", "")))

    page.route("**/*", without_prefix)
    open_chat(page, provider, url="/tools/twintrack/")
    page.unroute_all(behavior="wait")
    assert f"{service.url}/tools/twintrack/api/daily-tip" in urls
    assert all("/tools/twintrack/" in url for url in urls)


def test_an_added_space_is_kept_in_the_browser_and_used_for_routing(page, provider):
    open_chat(page, provider)
    button(page, "Add a space").click()
    page.get_by_role("textbox", name="Label").fill("<i>Garden</i>")
    page.get_by_role("textbox", name="Description").fill("Plants and soil")
    button(page, "Add an agent").click()
    page.keyboard.type("Botanist")
    page.keyboard.press("Enter")

    title = json.dumps({"title": "Ferns", "emojis": ["🌿"], "space_label": "<i>Garden</i>", "agent_name": "Botanist"})
    open_chat(page, provider, title, ANSWER, RELATED)
    send(page)
    finish_turn(page)
    expect(page.locator("#route dd")).to_have_text(["<i>Garden</i>", "Botanist"])
    expect(page.locator("#space-list strong").last).to_have_text("<i>Garden</i>")
    assert "Plants and soil" in json.dumps(provider.requests[0])
    assert page.request.get("/api/spaces").json() == {"spaces": []}


def test_spaces_are_checked_changed_deleted_and_restored(page, provider):
    open_chat(page, provider)
    labels, label = page.locator("#space-list strong"), page.get_by_role("textbox", name="Label")
    page.get_by_role("button", name="Cooking").click()
    for given, problem in [(" ", "A space needs a label."), ("TRAVEL", "Another space has this label.")]:
        label.fill(given)
        label.press("Enter")
        expect(page.get_by_role("alert")).to_have_text(problem)
    label.fill("Food")
    button(page, "Remove this agent").first.click()
    button(page, "Save").click()
    expect(page.get_by_role("button", name="Food")).to_be_focused()
    expect(page.get_by_role("button", name="Food").locator(".agents")).to_have_text("Chef")

    page.get_by_role("button", name="Travel").click()
    button(page, "Delete").click()
    expect(labels).to_have_text(["Food", "Programming", "Money"])

    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Restore the examples").click()
    expect(labels).to_have_text(["Cooking", "Travel", "Programming", "Money"])


def test_damaged_storage_gives_the_examples(page, provider):
    open_chat(page, provider)
    page.evaluate("""() => localStorage.setItem("twintrack.spaces", '[{"label": 3}, null]')""")
    open_chat(page, provider)
    expect(page.locator("#space-list strong")).to_have_text(["Cooking", "Travel", "Programming", "Money"])
