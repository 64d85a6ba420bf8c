"""Tags, starter questions, and tips that must not repeat."""

import pytest

import twintrack
from twintrack import InputError, ParseError, tasks
from twintrack.testing import fake_model

CHAT = "How do I read a CSV file in C#?"


@pytest.mark.parametrize(
    "reply",
    [
        '{"tags": ["#C#", "CSV", "csv", "File IO", "Parsing"]}',
        '{"keywords": "C#, CSV, File IO"}',
        '[{"name": "C#"}, {"name": "CSV"}, {"name": "File IO"}]',
        "Here are the tags:\n1. **C#**\n2. CSV\n3. File IO\n\nLet me know if you need more!",
        '{"tags": [{"tag": "C#", "score": 1}, {"tag": "CSV"}, {"tag": "File IO"}]}',
        "C#, CSV, and File IO.",
        "Tags: `C#` `CSV` `File IO`",
        "C# / CSV / File IO",
        "1. **C#** - the language\n2. **CSV** - the format\n3. **File IO** - the subject",
        "#C# #CSV #File IO",
        "Tags: C#, CSV, File IO",
        "C#、CSV、File IO",
    ],
)
def test_tags_come_clean(reply):
    with fake_model(reply):
        assert twintrack.sync.generate_tags(CHAT).value.tags == ["C#", "CSV", "File IO"]


@pytest.mark.parametrize(
    "reply",
    [
        "Sorry, I can't help with that.",
        '{"tags": ["Sorry, I cannot help with that."]}',
        '{"tags": ["<tag>"]}',
        "Use a StreamReader, then split each line.",
        "Rate limit exceeded",
        '{"tags": ["tag1", "tag2"]}',
        '{"tags": [{"score": 1}]}',
        '{"tags": ["C',
    ],
)
def test_what_holds_no_tags_ends_in_none(reply):
    with fake_model(reply, reply):
        result = twintrack.sync.generate_tags(CHAT)
    assert (result.value.tags, result.track) == ([], "fallback")


@pytest.mark.parametrize(
    ("replies", "tags"),
    [
        (['{"tags": ["#how-to", "gardening", "#1 PRIORITY", "How To"]}'], ["How-To", "#1 priority"]),
        (["编程, how to"], ["编程", "How-To"]),
        (['{"tags": []}'], []),
        (["None of these apply."], []),
        (["- [x] How-To\n- [ ] 编程"], ["How-To"]),
        (["- How-To\n\nNot relevant:\n- 编程"], ["How-To"]),
        (["How-To and 编程"], ["How-To", "编程"]),
        (["Q, A"], ["Q, A"]),
        (['{"tags": ["q, a"]}'], ["Q, A"]),
        (["编程: no\nHow-To: yes"], ["How-To"]),
        (['{"tags": ["gardening"]}', '{"tags": ["Q, A"]}'], ["Q, A"]),
    ],
)
def test_choices_come_back_letter_for_letter(replies, tags):
    with fake_model(*replies):
        result = twintrack.sync.generate_tags(CHAT, choices=["How-To", "#1 priority", "编程", "Q, A"])
    assert (result.value.tags, result.reason) == (tags, None)


@pytest.mark.parametrize("options", [{"choices": []}, {"choices": "abc"}, {"choices": [1]}, {"count": 0}])
def test_bad_options_for_tags_are_refused(options):
    with pytest.raises(InputError):
        tasks.tags(CHAT, **options)


@pytest.mark.parametrize(
    ("reply", "tags"),
    [
        *[
            (each, ["部署", "容器"])
            for each in ("#部署# #容器#", "#部署#容器", "【部署】【容器】", "部署 容器", "标签是部署、容器")
        ],
        *[(each, []) for each in ("无", "暂无标签", "没有合适的标签")],
        ('{"tags": ["超时", "rate limiting", "CI/CD"]}', ["超时", "rate limiting", "CI/CD"]),
    ],
)
def test_tags_in_chinese(reply, tags):
    with fake_model(reply):
        result = twintrack.sync.generate_tags("服务上线以后接口总是很慢，怎么办？")
    assert (result.value.tags, result.reason) == (tags, None)


def test_starters_are_about_the_space():
    space = {"label": "烘焙", "description": "面包和蛋糕", "examples": ["戚风蛋糕塌陷"]}
    with fake_model(
        "1. How do I bake bread?\n2. What flour is best?", "1. 面包怎么发酵？\n2. 蛋糕为什么开裂？"
    ) as model:
        result = twintrack.sync.starter_questions(space, count=2)
    assert result.value.questions == ["面包怎么发酵？", "蛋糕为什么开裂？"]
    assert all(text in model.requests[0]["messages"][1]["content"] for text in ("烘焙", "面包和蛋糕", "戚风蛋糕塌陷"))


@pytest.mark.parametrize(
    ("earlier", "repeat", "new"),
    [
        (
            "Drink a glass of water right after you wake up.",
            "Right after waking up, drink a big glass of water.",
            "Water your plants right before sunrise.",
        ),
        ("每天早上起床后喝一杯温水。", "早上起床后先喝一杯温水吧。", "每天早上花五分钟列出当天的任务。"),
    ],
)
def test_a_near_repeat_is_asked_for_again(earlier, repeat, new):
    with fake_model(repeat, new, repeat, repeat) as model:
        assert twintrack.sync.generate_daily_tip(avoid=[earlier]).value.tip == new
        with pytest.raises(ParseError, match="already"):
            twintrack.sync.generate_daily_tip(avoid=[earlier])
    assert earlier in model.requests[0]["messages"][1]["content"]
