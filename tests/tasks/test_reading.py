"""What the built-in tasks make of a reply, beyond the reply cases."""

import pytest

from tests.support.reading import read_reply
from twintrack import ParseError, TitleResponse
from twintrack.fields.markup import shortened


def read(task, text, **more):
    try:
        return read_reply(text, task=task, schema=None, **more).value
    except ParseError:
        return None


@pytest.mark.parametrize(
    "title",
    [
        *[
            "Fixing a 429 Error",
            "Error Handling in Go",
            "502 Bad Gateway Fix",
            "无法连接数据库",
            "Sorry Letter to a Friend",
        ],
        *["I Can't Sleep at Night", "As an AI Engineer", "Hello, World in Rust", "What is __init__?", '"A" vs "B"'],
        *[
            "*args and **kwargs",
            "Stripping <think> Tags",
            "How to use </think> in Qwen",
            "List<T> vs Array",
            "Windows™",
        ],
        *[
            "Using {braces} in f-strings",
            "Visas for the U.S.",
            "Wait for It...",
            "می‌خواهم فارسی یاد بگیرم",
            "हिन्दी सीखना",
        ],
    ],
)
def test_a_title_that_only_looks_faulty_is_kept(title):
    assert read("title", title) == {"title": title, "emojis": []}


@pytest.mark.parametrize(
    "reply",
    [
        *[
            "The capital of Australia is Canberra.",
            "Hello! How can I help you today?",
            "你好！有什么可以帮你的吗？",
            "N/A",
        ],
        *[
            "Rate limit exceeded",
            '{"detail": "Not authenticated"}',
            '{"title": "I\'m sorry, I can\'t help with that."}',
        ],
        *[
            '{"title": "Untitled"}',
            '{"title": ""}',
            '{"title": "🍞"}',
            '{"title": {"type": "string", "description": "A"}}',
        ],
        "# Fixing Bread\n\nFirst, check your starter. Then knead well.\n\n1. Feed\n2. Wait",
        *["No se puede generar un título.", "Bu isteğe yardımcı olamam.", "(no title)", "data: [DONE]"],
        "You describe conversations for a chat app",
    ],
)
def test_what_is_no_title_fails(reply):
    assert read("title", reply) is None


@pytest.mark.parametrize(
    ("given", "emojis"),
    [
        ("🍞🥖", ["🍞"]),
        (["bread", "🇻🇳"], ["🇻🇳"]),
        (":Rocket:", ["🚀"]),
        ("U+1F35E", ["🍞"]),
        ("&#x1F35E;", ["🍞"]),
        ("1️⃣", ["1️⃣"]),
        ("👨‍", []),
        ("42", []),
        (None, []),
    ],
)
def test_the_validator_mends_emojis(given, emojis):
    assert TitleResponse(title="T", emojis=given).emojis == emojis


@pytest.mark.parametrize(
    "reply",
    [
        "Title suggestion: Dense Bread 🍞",
        'Title: "Dense Bread" (2 words) 🍞',
        '{"title": "Chat Title: Dense Bread :bread:"}',
        "🍞 Dense Bread<think>It names the fault.</think>",
    ],
)
def test_what_stands_around_a_title_is_taken_off(reply):
    assert read("title", reply) == {"title": "Dense Bread", "emojis": ["🍞"]}


def test_a_long_title_is_cut_between_words_or_graphemes():
    assert shortened("word " * 20, 60) == ("word " * 12).strip()
    assert shortened("好" * 54 + "👩🏽‍💻" * 3, 60) == "好" * 54 + "👩🏽‍💻"


def test_fields_are_known_by_their_values_under_keys_of_any_language():
    reply = '{"otsikko": "Junalla Lappiin", "kuva": "🚆", "tila": "Matkat"}'
    assert read("title_space", reply.replace("kuva", "emoji"), spaces=["Matkat"]) == {
        "title": "Junalla Lappiin",
        "emojis": ["🚆"],
        "space_label": "Matkat",
    }


@pytest.mark.parametrize(
    ("reply", "tip"),
    [
        ("Hi there! 👋 Drink water first. Have a great day! 😊", "Drink water first."),
        ("Today's Tip\nDrink water first.", "Drink water first."),
        ("Drink water first.\n\nWhy it works: thirst.", "Drink water first."),
        ("If a site fails, try again later.", "If a site fails, try again later."),
        ("Hello! I hope you're well. Drink water first. #health", "Drink water first."),
        ("Okay, the user wants a tip. Let me think.", None),
        ("What category would you like?", None),
    ],
)
def test_tips(reply, tip):
    assert read("daily_tip", reply) == (tip and {"tip": tip})


@pytest.mark.parametrize(
    ("reply", "questions"),
    [
        ('{"question": "Why X?"}\n{"question": "Why Y?"}', ["Why X?", "Why Y?"]),
        ("1. **Cost**: Why X?\n2. **Time**: Why Y? (depth)", ["Why X?", "Why Y?"]),
        ("Here are two questions: Why X? Why Y?", ["Why X?", "Why Y?"]),
        ("What would you like to know next?\nI. Why X?\nII. Why Y?", ["Why X?", "Why Y?"]),
        ("[Why X?, Why Y?]", ["Why X?", "Why Y?"]),
        ("To bake bread:\n1. Mix flour\n2. Knead\n3. Bake", None),
        ("Bread needs time and a warm place. Do you want a recipe?", None),
        ('{"questions": []}', None),
        ('{"keywords": ["tides", "moon"]}', None),
    ],
)
def test_questions(reply, questions):
    assert read("related_questions", reply) == (questions and {"questions": questions})


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("refunds", {"agent_name": "Refunds"}),
        ("I would pick Refunds Escalation here.", {"agent_name": "Refunds Escalation"}),
        ('{"agentName": "Nobody"}', {"agent_name": None}),
        ("none", {"agent_name": None}),
        ("Writer is not the right one.", None),
        ('{"agent_name": "<agent name or null>"}', None),
        ('{"weather": "fine"}', None),
    ],
)
def test_agents(reply, expected):
    assert (
        read("agent", reply, spaces=[{"label": "S", "agents": ["Refunds", "Refunds Escalation", "Writer"]}]) == expected
    )
