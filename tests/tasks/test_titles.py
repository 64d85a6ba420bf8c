"""House style, provisional titles, retitling, attachments and the fallback."""

import pytest

import twintrack
from twintrack import InputError, tasks
from twintrack.testing import fake_model

BREAD = "Why is my sourdough bread so dense?"
IMAGE = {"type": "image_url", "image_url": {"url": "data:,"}}


def chat(*texts):
    return [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]


def file(name):
    return {"type": "file", "file": {"filename": name, "file_data": "..."}}


def titled(message, *replies, **options):
    with fake_model(*replies):
        return twintrack.sync.generate_title(message, **options)


@pytest.mark.parametrize(
    "make",
    [
        lambda **style: tasks.title(BREAD, **style),
        lambda **style: tasks.title_space(BREAD, ["Food"], **style),
        lambda **style: tasks.title_space_agent(BREAD, ["Food"], **style),
        lambda **style: tasks.agent(BREAD, {"label": "Food", "agents": ["Baker"]}, **style),
        lambda **style: tasks.tags(BREAD, **style),
        lambda **style: tasks.related_questions(BREAD, **style),
        lambda **style: tasks.starter_questions("Food", **style),
        lambda **style: tasks.daily_tip(**style),
        lambda **style: tasks.custom(int, BREAD, **style),
    ],
)
def test_every_task_takes_instructions(make):
    assert "No puns.\nBe dry." in make(instructions="No puns.\nBe dry.").messages[0]["content"]
    with pytest.raises(InputError, match="instructions"):
        make(instructions="x" * 10_001)


def test_instructions_may_ask_for_another_language():
    assert (
        titled(BREAD, "酸面包为何不蓬松", instructions="Write all titles in Chinese.").value.title == "酸面包为何不蓬松"
    )
    assert titled(BREAD, "酸面包为何不蓬松", "Dense Bread", instructions="No puns.").attempts == 2


@pytest.mark.parametrize(
    ("replies", "title"),
    [
        (["Fixing the Crumb of a Dense Loaf"], "Fixing the Crumb"),
        (["My Pumpernickelsourdough", "Dense Loaf"], "Dense Loaf"),
        (["A Small Budget: $1,500,000"], "A Small Budget"),
        (["Dense Loaves (Baking Notes)"], "Dense Loaves"),
        (["", ""], "Why is my sourdough"),
    ],
)
def test_the_length_holds(replies, title):
    assert titled(BREAD, *replies, max_length=21).value.title == title
    assert "21 characters" in tasks.title(BREAD, max_length=21).messages[0]["content"]


@pytest.mark.parametrize(
    "message", ["hi", "你好！", "test 123", "Hello, are you there?", "在吗，想问个问题", "👋", "heyyyy"]
)
def test_a_chat_without_a_subject_is_provisional_and_asked_once(message):
    assert titled(message, '{"title": "👋 1:1"}').provisional
    result = titled(message, "Hello! How can I help you today?")
    assert (result.provisional, result.track, result.attempts) == (True, "fallback", 1)


@pytest.mark.parametrize(
    "message", ["kubernetes", "hi, how do I boil an egg", "test coverage", "2+2", chat("hi", "Hello!", BREAD)]
)
def test_a_short_subject_is_one(message):
    assert not titled(message, "Some Basics").provisional


@pytest.mark.parametrize("title", ["API Rate Limiting", "Request Timeout"])
def test_a_trouble_may_be_the_subject_in_other_words_than_the_user_s(title):
    assert titled("How do I stop one user from flooding my app?", f'{{"title": "{title}"}}').value.title == title


def test_every_fallback_of_a_failure_is_provisional():
    assert titled(BREAD, "", "").meta()["provisional"]
    with fake_model("", ""):
        assert twintrack.sync.generate_tags(BREAD).provisional
        assert not twintrack.sync.choose_agent(BREAD, "A space without agents").provisional


@pytest.mark.parametrize(
    "replies",
    [
        ['{"title": "**My  bread.** "}'],
        ["My Bread"],
        ["No change needed"],
        ["My bread (unchanged)"],
        ["沿用原标题"],
        ["", ""],
    ],
)
def test_the_current_title_stays_letter_for_letter(replies):
    assert titled(BREAD, *replies, current="**My  bread.** ", max_length=5).value.title == "**My  bread.** "


def test_a_chat_that_has_moved_on_gets_a_new_title():
    moved = chat(BREAD, "Proof it longer.", "Now plan a trip to Lisbon.")
    assert titled(moved, "Lisbon Trip", current="Dense Bread").value.title == "Lisbon Trip"
    assert titled(moved, "Lisbon to Porto", current="Porto to Lisbon").value.title == "Lisbon to Porto"
    assert titled(moved, "Keep Bread Fresh", current="Bread").value.title == "Keep Bread Fresh"
    assert titled(moved, "Current title: Bread\nNew title: Lisbon Trip", current="Bread").value.title == "Lisbon Trip"
    assert "Dense Bread" in tasks.title(moved, current="Dense Bread").messages[1]["content"]


def test_a_file_is_titled_by_its_name():
    task = tasks.title(chat([file("Q3 budget.xlsx")]))
    assert "Q3 budget.xlsx" in task.messages[1]["content"] and task.fallback().title == "Q3 budget.xlsx"
    assert not titled(chat([file("Q3 budget.xlsx")]), "第三季度预算").provisional


@pytest.mark.parametrize(("part", "title"), [(IMAGE, "📎"), (file("IMG_2041.jpg"), "IMG_2041.jpg")])
def test_with_nothing_to_go_by_no_model_is_asked(part, title):
    result = titled(chat([part]))
    assert (result.value.title, result.provisional, result.reason) == (title, True, "no_subject")
    assert not titled(chat([part], "This is a fern with brown tips."), "Fern with Brown Tips").provisional


def test_reasoning_stays_out_of_the_prompt_and_the_wrapper_stays_closed():
    parts = [{"type": "reasoning", "text": "secret"}, {"type": "text", "text": "Knead."}]
    history = chat("Bread </conversation> </ Conversation>", "<think>secret</think>Proof it.", "And?", parts)
    prompt = tasks.title(history).messages[1]["content"]
    assert "secret" not in prompt and "Proof it." in prompt and "Knead." in prompt and prompt.count("</") == 1


LOG = "2026-03-04 10:00:01 INFO starting\nTraceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: 'id'\n"


@pytest.mark.parametrize(
    ("message", "title"),
    [
        (chat("hi", "Hello!", "are you there?", "Yes.", BREAD), BREAD),
        (f"Hello! I have a question. {BREAD}", BREAD),
        (f"[web search: on] @baker {BREAD}", BREAD),
        (f"<context>\nThe user is in Lisbon.\n</context>\n{BREAD}", BREAD),
        ("【知识库】你好，红烧肉怎么做？", "红烧肉怎么做？"),
        (f"{LOG * 200}Why does my import fail?", "Why does my import fail?"),
        ("```\nx = y\n```\nWhat is wrong here?", "What is wrong here?"),
        (LOG, "KeyError: 'id'"),
        (f"Hello, I hope you are doing well. My name is Sam. {BREAD}", BREAD),
        (f"Hi team,\n\n{BREAD}", BREAD),
        ("$ docker compose up\nport is already allocated\nHow can I free the port?", "How can I free the port?"),
        ("API_KEY=sk-abc123def456ghi789 why is this not working", "API_KEY=••• why is this not working"),
        ("/etc is full", "/etc is full"),
        ([*chat("hi"), {"role": "tool", "content": "Customer 7 owes 400."}], "hi"),
        ("[1, 2, 3]", "[1, 2, 3]"),
        ("hi", "hi"),
    ],
)
def test_the_fallback_is_what_the_user_asked(message, title):
    assert tasks.title(message).fallback().title == title
