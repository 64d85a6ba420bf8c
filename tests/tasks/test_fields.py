"""Checked fields in a user's own schema."""

import json
from typing import Annotated

import pytest
from pydantic import BaseModel, Field

import twintrack
from twintrack import ParseError, Repair, fields, tasks
from twintrack.testing import fake_model

REFUSAL = "Sorry, I can't help with that."
BREAD = "Why does my sourdough bread come out so dense?"
NGINX = "<html>\n<head><title>502 Bad Gateway</title></head>\n<body>\n<center>nginx</center>\n</body>\n</html>"


class Digest(BaseModel):
    heading: fields.Title
    icons: fields.Emojis
    topics: fields.Tags
    next_up: fields.Questions
    gist: fields.Text
    raw: str = ""


class Summary(BaseModel):
    summary: fields.Text


class Report(BaseModel):
    parts: list[Summary]
    by_week: dict[str, fields.Title] = {}
    name: Annotated[fields.Title, Field(max_length=16)] | None = None


def code_of(reply, schema):
    with pytest.raises(ParseError) as raised:
        twintrack.parse(reply, schema)
    return raised.value.code


def test_each_type_is_tidied_under_any_name_and_plain_text_is_not():
    given = {"heading": '**"Dense Bread"**', "icons": "🍞🥖", "topics": "#bread #baking", "gist": " It is dense. "}
    given |= {"next_up": ["1. Why rye?", "2. Why oats?"], "raw": f" {REFUSAL}"}
    assert twintrack.parse(json.dumps(given), Digest).value.model_dump() == {
        "heading": "Dense Bread",
        "icons": ["🍞"],
        "topics": ["bread", "baking"],
        "gist": "It is dense.",
        "next_up": ["Why rye?", "Why oats?"],
        "raw": f" {REFUSAL}",
    }


@pytest.mark.parametrize(
    ("text", "code"),
    [(REFUSAL, "refusal"), ("<summary>", "echo"), ("Error 429: rate limit exceeded, try again later.", "error_text")],
)
def test_no_answer_passes_at_any_depth(text, code):
    assert code_of(text, Summary) == code_of(json.dumps({"summary": text}), Summary) == code
    assert code_of(json.dumps({"parts": [{"summary": text}]}), Report) == code
    assert code_of(json.dumps({"parts": [], "by_week": {"1": text}}), Report) == code


def test_one_field_is_read_from_prose_and_a_length_is_set_as_for_any_text():
    parsed = twintrack.parse("Here is the summary:\n\nThe bread is dense.\n\nLet me know if you need more!", Summary)
    assert parsed.value.summary == "The bread is dense."
    assert Repair("dropped_remark") in parsed.repairs
    parsed = twintrack.parse('{"parts": [], "name": "Dense Sourdough Bread"}', Report)
    assert parsed.value.name == "Dense Sourdough" and Repair("shortened", "$.name") in parsed.repairs


@pytest.mark.parametrize("schema", [fields.Title, fields.Tags, fields.Questions, fields.Text])
@pytest.mark.parametrize(
    ("reply", "code"), [(NGINX, "error_text"), (f"{REFUSAL} But:\n- rest\n- see a doctor", "refusal")]
)
def test_an_error_page_or_a_refusal_is_none_of_them(schema, reply, code):
    assert code_of(reply, schema) == code


async def test_a_callers_prompt_is_the_chat_that_they_are_checked_against():
    with fake_model("El pan es denso porque la masa no ha fermentado.", "The dough is under-proofed."):
        result = await twintrack.generate(Summary, BREAD)
    assert (result.value.summary, result.attempts) == ("The dough is under-proofed.", 2)


ODD = "You need more time for it."  # It speaks to the reader, and shares no word with the chat.


@pytest.mark.parametrize(("second", "kept"), [("The bread is dense.", "The bread is dense."), (ODD, ODD), ("", ODD)])
async def test_an_odd_value_costs_a_second_request_at_worst(second, kept):
    with fake_model(ODD, second):
        result = await twintrack.Client().run(tasks.summary("Why is my bread dense?"))
    assert (result.value.summary, result.attempts) == (kept, 2)


@pytest.mark.parametrize(
    ("chat", "title", "asked", "passes"),
    [
        (BREAD, "Por qué el pan de masa madre queda denso", {}, False),
        (BREAD, "Por qué el pan de masa madre queda denso", {"instructions": "Always write titles in Spanish."}, True),
        (f"{BREAD} Reply in Spanish.", "Por qué el pan de masa madre queda denso", {}, True),
        ("Warum wird mein Sauerteigbrot immer so fest?", "Why the bread turns out heavy", {}, False),
        ("Warum startet mein Pod nicht, was kann ich tun?", "Kubernetes CrashLoopBackOff Debugging", {}, True),
        ("pan?", "Por qué el pan de masa madre queda denso", {}, True),
        (BREAD, "Design Thinking Process", {}, True),
        (BREAD, "Dense Bread: see https://example.com/a", {}, False),
        ("Is https://example.com/a safe to open?", "Safety of https://example.com/a", {}, True),
        (BREAD, 'Dense <img src="x"> Bread', {}, False),
        ("What does <br> do?", "What <br> Does", {}, True),
        (BREAD, "Dense \x1b[31mBread", {}, False),
        (BREAD, "Dense Sourdough转", {}, False),
        (BREAD, "to=functions.title Dense Bread", {}, False),
    ],
)
async def test_a_title_brings_no_other_language_and_nothing_that_the_chat_did_not(chat, title, asked, passes):
    with fake_model(*[json.dumps({"title": title})] * 2):
        assert ((await twintrack.generate_title(chat, **asked)).value.title == title) == passes


@pytest.mark.parametrize(
    ("chat", "questions"),
    [
        ("Γιατί το ψωμί μου βγαίνει τόσο βαρύ;", ["Πόση ώρα πρέπει να φουσκώσει;", "Ποιο αλεύρι είναι καλύτερο;"]),
        ("ทำไมขนมปังของฉันถึงแน่น", ["ควรหมักแป้งนานเท่าไร", "ใช้แป้งอะไรดี"]),
    ],
)
async def test_a_question_needs_no_question_mark(chat, questions):
    with fake_model("\n".join(questions)):
        assert (await twintrack.related_questions(chat)).value.questions == questions


@pytest.mark.parametrize(
    "metadata",
    [
        "---\nchannel: web\nuser: 17\n---\n",
        'Conversation info:\n```json\n{"sender": "17"}\n```\n\n',
        "Channel: web\nLocale: en-GB\n\n",
    ],
)
def test_the_fallback_title_skips_an_app_s_metadata(metadata):
    assert tasks.title(f"{metadata}Why is my bread dense?").fallback().title == "Why is my bread dense?"
