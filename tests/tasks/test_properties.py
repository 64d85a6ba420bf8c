"""Words that the user wrote are the subject, whatever they look like."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.reading import read_reply
from twintrack.fields.words import WORDS
from twintrack.parsing.recover import recover
from twintrack.tasks.app_tasks import app_task

LOOKALIKES = [
    *["I'm sorry, I can't help with that", "Please try again later", "As an AI language model", "Hello! How are you"],
    *["Rate limit exceeded", "Error code: 429", "Your title here", "Untitled", "None", "todo", "Let me know"],
    *["Title: Engineer", "Question 1: Sums", "__MACOSX__", "*args*", "<title>", "{{name}}", "1. FC Köln", "# noqa"],
    *["抱歉，我无法回答", "请稍后再试", "你好！有什么可以帮你", "哈哈哈哈哈哈哈哈", "CafÃ©", "申し訳ございません"],
]
# Every stem that the checks know, alone or with others.
stems = st.sampled_from([entry.strip("^$*,.:，： ") for name in WORDS.phrase_names for entry in WORDS.phrases(name)])
phrases = st.sampled_from(LOOKALIKES) | st.lists(stems, min_size=1, max_size=3).map(" ".join)
phrases = phrases.filter(lambda text: len(text) <= 50 and any(map(str.isalnum, text)))
messages = st.sampled_from(
    ['My app shows "{}" on every page. Why?', "界面上一直显示 {} ，是什么意思？", "{} - explain this"]
)


@settings(max_examples=500)
@given(phrases, messages)
def test_a_phrase_of_the_message_survives_as_a_title(phrase, message):
    result = read_reply(json.dumps({"title": phrase}), task="title", chat=message.format(phrase))
    assert result.value["title"] == phrase


@settings(max_examples=500)
@given(phrases, messages)
def test_a_phrase_of_the_message_survives_as_a_question(phrase, message):
    questions = [f"{phrase}?", "怎么修复？" if "界面" in message else "How do I mend it?"]
    result = read_reply(json.dumps({"questions": questions}), task="related_questions", chat=message.format(phrase))
    assert result.value["questions"][0] == questions[0]


@settings(max_examples=500)
@given(phrases, messages)
def test_a_phrase_of_the_message_survives_as_a_tag(phrase, message):
    prompt = f"Tag this chat.\n<chat_history>\nUSER: {message.format(phrase)}\n</chat_history>"
    task = app_task("tags_generation", [{"role": "user", "content": prompt}])
    assert recover(json.dumps({"tags": [phrase]}), task.target()).value == {"tags": [phrase.lstrip("# ")]}
