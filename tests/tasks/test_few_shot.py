import json

import pytest

from twintrack.style import Style
from twintrack.tasks.examples import CHINESE, ENGLISH, GERMAN, JAPANESE, SPANISH
from twintrack.tasks.few_shot import question_messages, tip_categories, tip_messages, title_messages


def answers(messages):
    return [json.loads(message["content"]) for message in messages if message["role"] == "assistant"]


@pytest.mark.parametrize(
    ("text", "language", "examples"),
    [
        ("Will plants die in LA?", None, ENGLISH),
        ("What does 加油 mean?", None, ENGLISH),
        ("我的 React 组件一直重复渲染", None, CHINESE),
        ("京都で紅葉がきれいな場所", None, JAPANESE),
        ("Mi perro no quiere comer desde ayer", None, SPANISH),
        ("Wie kündige ich meinen Mietvertrag?", None, GERMAN),
        ("Hello", "zh-CN", CHINESE),
        ("Hello", "Simplified Chinese", CHINESE),
        ("你好", "en_US", ENGLISH),
    ],
)
def test_examples_answer_in_the_wanted_language(text, language, examples):
    assert tuple(answer["title"] for answer in answers(title_messages(text, Style(language)))) == examples.titles


def test_a_language_without_examples_is_only_named():
    instruction, _ = title_messages("Hello", Style("ca-ES"))
    assert "ca-ES" in instruction["content"]


def test_the_text_comes_last_and_unchanged():
    text = " {user_id} $$x$$\n"
    assert (
        title_messages(text, Style())[-1]
        == question_messages(text, 3, Style())[-1]
        == {"role": "user", "content": text}
    )


def test_examples_show_no_more_questions_than_are_wanted():
    assert [len(answer["questions"]) for answer in answers(question_messages("Hello", 2, Style()))] == [2, 2]


def test_a_tip_is_asked_for_in_its_language():
    category = tip_categories("zh")[0]
    assert tip_messages(category, Style("zh"))[-1]["content"] == "给我一条关于时间管理的实用建议。"
