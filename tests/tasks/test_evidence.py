"""What the chat, the language and a text's source say about it, and how each loss is reported."""

import json

import pytest

import twintrack
from tests.support.reading import read_reply
from twintrack import ParseError, tasks

TRAVEL = [{"label": "Travel", "agents": ["Planner"]}]


def outcome(task, reply, **asked):
    try:
        return read_reply(reply, task=task, **asked).value
    except ParseError as error:
        return error.code


@pytest.mark.parametrize(
    ("title", "chat", "language", "passes"),
    [
        ("红酒渍清洁", "How do I get red wine out of wool?", None, False),
        ("红酒渍清洁", "How do I get red wine out of wool?", "zh-CN", True),
        ("红酒渍清洁", "羊毛上的红酒渍怎么洗", "English", False),
        ("Removing Wine Stains", "羊毛上的红酒渍怎么洗", None, False),
        ("Removing Wine Stains", "Removing wine stains from wool", "简体中文", False),
        ("Python列表排序方法", "how do i sort a list in python", None, False),
        ("Meaning of 加油", "what does jiayou mean", None, True),
        ("Docker Compose", "docker compose 怎么用", None, True),
        ("asyncio.gather", "как работает эта функция", "Russian", True),
        ("列表越界的原因", "print(rows[3])\nIndexError: list index out of range", None, True),
        ("貯金の目安について", "应急资金要存多少", None, False),
        ("应急资金规划", "貯金はいくら必要ですか", None, False),
        ("緊急資金", "貯金はいくら必要ですか", None, True),
        ("Removing Wine Stains", "羊毛上的红酒渍怎么洗", "Klingon", True),
    ],
)
def test_a_title_is_in_the_script_that_was_asked_for(title, chat, language, passes):
    got = outcome("title", json.dumps({"title": title}), chat=chat, language=language)
    assert got == ({"title": title, "emojis": []} if passes else "wrong_language")


def test_the_same_words_are_an_error_or_a_subject_by_the_chat():
    assert outcome("title", "Service Unavailable", chat="Why is my bread dense?") == "error_text"
    assert (
        outcome("title", "Service Unavailable", chat="nginx says service unavailable")["title"] == "Service Unavailable"
    )


@pytest.mark.parametrize("title", ["Gem\x00se", "Gem\ufffdse dämpfen", "GemÃ¼se dämpfen", "Itâ€™s Raining"])
def test_corrupt_characters_are_never_deleted(title):
    assert outcome("title", json.dumps({"title": title})) == "corrupt_text"


@pytest.mark.parametrize("title", ["SÃO PAULO", "Âme et corps", "Déjà vu", "«Café» à Paris"])
def test_accents_are_not_corrupt(title):
    assert outcome("title", json.dumps({"title": title}))["title"] == title


@pytest.mark.parametrize("bad", ["<question>", "Sorry, I can't help with that.", "面包为什么不发？", "Wh\ufffd rye?"])
def test_a_bad_question_drops_only_itself(bad):
    reply = json.dumps({"questions": ["How long does it rise?", bad, "Can you give more details?"]})
    result = read_reply(reply, task="related_questions", chat="Why is my bread dense?")
    assert result.value["questions"] == ["How long does it rise?", "Can you give more details?"]
    assert "dropped_item" in {repair.kind for repair in result.repairs}


@pytest.mark.parametrize(
    ("task", "reply", "losses"),
    [
        (tasks.title("-"), '{"title": "Rye", "emojis": ["🍞"]}', set()),
        (tasks.title("-"), '{"title": "Rye", "emojis": ["🍞", "🥖"]}', {"dropped_emoji"}),
        (tasks.title("-"), '{"title": "Rye", "emojis": ["bread"]}', {"dropped_emoji"}),
        (tasks.title("-"), "Sure! Here is a title:\n\nRye\n\nHope this helps!", {"dropped_preamble", "dropped_remark"}),
        (tasks.title("-"), json.dumps({"title": " ".join(f"Rye{n}" for n in range(20))}), {"shortened"}),
        (tasks.title_space("-", TRAVEL), '{"title": "Rye", "space_label": "Baking"}', {"unknown_label"}),
        (tasks.title_space("-", TRAVEL), '{"title": "Rye", "space_label": "none"}', set()),
        (tasks.title_space("-", TRAVEL), '{"title": "Rye", "space_label": "Trav', {"dropped_cut"}),
        (tasks.daily_tip(), '{"tip": "Good morning! Drink water first."}', {"dropped_preamble"}),
        (tasks.daily_tip(), '{"tip": "Drink water first. Hope this helps!"}', {"dropped_remark"}),
        (tasks.daily_tip(), '{"tip": "Drink water first. Feel free to add lemon."}', set()),
        (tasks.related_questions("-", count=1), '{"questions": ["Why rye?", "Why oats?"]}', {"dropped_item"}),
        (tasks.related_questions("-"), '{"questions": ["Why rye?", "Why o', {"dropped_cut"}),
    ],
)
async def test_every_loss_is_named_on_either_track(task, reply, losses):
    with twintrack.testing.fake_model(reply):
        repairs = (await twintrack.Client().run(task)).repairs
    assert {each.kind for each in repairs if each.kind.startswith(("dropped", "unknown", "shortened"))} == losses


def test_a_cut_off_name_is_a_failure_where_it_is_the_whole_answer():
    assert outcome("agent", '{"agent_name": "Plan', spaces=TRAVEL, finish_reason="length") == "cut_off"
