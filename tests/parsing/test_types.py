"""Any type that Pydantic takes is a schema."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from typing import Annotated, Literal

import pytest
from pydantic import AfterValidator, BaseModel, Field, RootModel, field_validator
from typing_extensions import TypedDict

import twintrack
from twintrack import InputError, ParseError, parse
from twintrack.testing import fake_model


class Item(BaseModel):
    name: str
    count: int = 1


@dataclass
class Point:
    x: int
    y: Annotated[int, Field(alias="height")]


class Place(TypedDict):
    city: str


class Color(Enum):
    RED = "red"
    BLUE = "blue"


class Reading(BaseModel):
    value: int


class Tree(BaseModel):
    children: list["Tree"]


class Invoice(BaseModel):
    total: Decimal | None = None
    due: date | None = None
    sent: datetime | None = None


Mood = Literal["positive", "negative"]
PENS = [Item(name="pen", count=2)]


@pytest.mark.parametrize(
    ("schema", "reply", "value"),
    [
        (list[Item], '[{"name": "pen", "count": 2}]', PENS),
        (list[Item], '{"value": [{"name": "pen", "count": 2}]}', PENS),
        (list[Item], "Here:\n```json\n{'items': [{'Name': 'pen', 'count': '2'},]}\n```", PENS),
        (list[Item], "| name | count |\n|---|---|\n| pen | 2 |", PENS),
        (list[Item], '{"value": []}', []),
        (list[str], "- red\n- blue", ["red", "blue"]),
        (RootModel[list[int]], '{"value": [1]}', RootModel[list[int]]([1])),
        (Point, "x: 1\ny: 2", Point(1, 2)),
        (Place, "Place(city='Lisbon')", {"city": "Lisbon"}),
        (dict[str, int], '{"value": 3}', {"value": 3}),
        (Color, "Blue.", Color.BLUE),
        (Mood, "**Negative**", "negative"),
        (Mood, "Sentiment: **negative**", "negative"),
        (Mood, '{"sentiment": "Negative"}', "negative"),
        (Mood, '{"value": "negative", "reason": "late"}', "negative"),
        (Mood, "**Negative**\n\nThe parcel is late.", "negative"),
        (str | None, "```json\nnull\n```", None),
        (int | str, "42", 42),
        (list[int], "1, 2, 3", [1, 2, 3]),
        (list[Item], '{"name": "pen"}\n{"name": "ink"}', [Item(name="pen"), Item(name="ink")]),
        (Mood | None, "null", None),
        (Item | None, '{"value": null}', None),
        (Item | Place, '{"city": "Lisbon"}', {"city": "Lisbon"}),
        (Item | Reading, '{"value": 3}', Reading(value=3)),
        (Item | Reading, '{"value": {"value": 3}}', Reading(value=3)),
        (int, "答案：1,500", 1500),
        (bool, '{"value": false}', False),
        (str, '{"value": "Lisbon"}', "Lisbon"),
        (tuple[int, str], '["1", "a"]', (1, "a")),
        (Annotated[int, Field(gt=0), []], "3", 3),
        (date, "2026年3月4日", date(2026, 3, 4)),
    ],
)
def test_the_value_has_the_type(schema, reply, value):
    assert parse(reply, schema).value == value
    with fake_model(reply):
        assert twintrack.sync.generate(schema, "Go.").value == value


@pytest.mark.parametrize(
    ("schema", "reply"),
    [
        (Mood, "It is neither positive nor negative."),
        (Mood, "Negative (or rather positive)"),
        (list[Item], "Sorry, I cannot do that. []"),
        (Mood, "Example: negative"),
        (int, "Error code: 429"),
        (int, '{"error": 429}'),
        (str, "Sorry, I can't help with that."),
        (str, '{"message": "Rate limit reached"}'),
        (str, '{"type": "string"}'),
        (Item | None, "Sorry, I can't help with that."),
        (date, "I can't tell."),
    ],
)
def test_a_reply_without_the_value_fails(schema, reply):
    with pytest.raises(ParseError):
        parse(reply, schema)


@pytest.mark.parametrize(("schema", "reply"), [(list[int], '{"value": [1, 2'), (int, '{"value": 15'), (int, "15")])
def test_a_cut_value_fails(schema, reply):
    with pytest.raises(ParseError):
        parse(reply, schema, finish_reason="length")


@pytest.mark.parametrize("schema", [list[Item], Mood, Item | Place, Tree, RootModel[int]])
async def test_the_provider_gets_an_object(client, provider, schema):
    provider.script("?")
    with pytest.raises(ParseError):
        await client.generate(schema, "Go.")
    assert provider.requests[0]["response_format"]["json_schema"]["schema"]["type"] == "object"


def test_the_prompt_shows_the_form_and_its_copy_is_no_value():
    with fake_model('{"value": [{"name": "<string>"}]}', '{"value": [{"name": "pen", "count": 2}]}') as model:
        assert twintrack.sync.generate(list[Item], "Two pens.").value == PENS
    assert model.requests[0]["messages"][0]["content"].endswith(
        '{"value": [{"name": <string>, "count": <integer>}, ...]}'
    )


async def test_the_wrapper_is_no_repair(client, provider):
    provider.script('{"value": [{"name": "pen", "count": 2}]}')
    result = await client.generate(list[Item], "Two pens.")
    assert (result.value, result.track, result.repairs) == (PENS, "structured", ())


@pytest.mark.parametrize("schema", ["Item", None, 3, [Item], Item(name="pen"), type("Opaque", (), {}), len])
def test_what_is_no_schema_is_refused(schema):
    with pytest.raises(InputError, match="A schema is"):
        parse("{}", schema)


@pytest.mark.parametrize(
    ("field", "written", "value"),
    [
        ("total", '"1,234.50"', Decimal("1234.50")),
        ("total", '"１２．５"', Decimal("12.5")),
        ("total", "12345678901234567890.12", Decimal("12345678901234567890.12")),
        *[
            ("due", f'"{text}"', date(2026, 3, 4))
            for text in ("2026/03/04", "2026.3.4", "2026年3月4日", "20260304", "March 4th, 2026", "Wed, 4 Mar 2026")
        ],
        ("due", '"25/12/2026"', date(2026, 12, 25)),
        ("sent", '"2026/03/04 2:05 PM"', datetime(2026, 3, 4, 14, 5)),
        ("sent", '"2026年3月4日 09:30:00Z"', datetime(2026, 3, 4, 9, 30, tzinfo=UTC)),
        ("sent", '"202603051030"', datetime(2026, 3, 5, 10, 30)),
        ("sent", "1772616600", datetime(2026, 3, 4, 9, 30, tzinfo=UTC)),
    ],
)
def test_decimals_and_dates_are_converted(field, written, value):
    with fake_model(f'{{"{field}": {written}}}'):
        assert getattr(twintrack.sync.generate(Invoice, "Go.").value, field) == value


@pytest.mark.parametrize(
    "reply",
    [
        '{"due": "03/04/2026"}',
        '{"due": "2026/02/30"}',
        '{"sent": "2026"}',
        '{"sent": 2026030510}',
        '{"due": "Monday, March 4, 2026"}',
        '{"total": "1,5"}',
    ],
)
def test_what_would_be_a_guess_is_refused(reply):
    with pytest.raises(ParseError):
        parse(reply, Invoice)


def test_a_clean_date_and_decimal_need_no_repair():
    with fake_model('{"total": 19.90, "due": "2026-03-04", "sent": "2026-03-04T09:30:00+08:00"}'):
        result = twintrack.sync.generate(Invoice, "Go.")
    assert (result.track, result.repairs) == ("structured", ())


class Line(BaseModel):
    sku: str

    @field_validator("sku")
    @classmethod
    def known(cls, sku, info):
        if sku not in info.context["skus"]:
            raise ValueError("no such article")
        return sku


def test_context_reaches_validators_on_both_tracks():
    with fake_model('{"sku": "A1"}', '{"sku": "Z9"}', "sku: A1") as model:
        results = [twintrack.sync.generate(Line, "Go.", context={"skus": {"A1"}}) for _ in range(2)]
    assert [(each.value.sku, each.track) for each in results] == [("A1", "structured"), ("A1", "recovered")]
    assert "no such article" in model.requests[2]["messages"][-1]["content"]
    at_most = Annotated[int, AfterValidator(lambda number, info: min(number, info.context))]
    assert parse("[9]", list[at_most], context=5).value == [5]


def test_a_validator_s_own_bug_is_the_cause():
    with fake_model('{"sku": "A1"}', "Sorry, I can't help with that."), pytest.raises(ParseError) as caught:
        twintrack.sync.generate(Line, "Go.")
    assert isinstance(caught.value.__cause__, TypeError)


@pytest.mark.parametrize(
    "lead",
    [
        "I'm sorry, I can't help with that. Instead you could:",
        "I cannot provide this, because:",
        "I won't write that. Here's why:",
        "I'm unable to give medical advice. However, here are some resources:",
        "I can't do that, but I can help with:",
        "抱歉，我无法提供这些内容，原因如下：",
        "我不能回答这个问题。建议你：",
    ],
)
def test_a_refusal_s_reasons_or_advice_are_no_list(lead):
    with pytest.raises(ParseError) as raised:
        parse(f"{lead}\n- First\n- Second", list[str])

    assert raised.value.code == "refusal"


@pytest.mark.parametrize(
    "lead",
    [
        "I can't be sure, but here are some:",
        "I don't have live data. Here are some popular ones:",
        "Here are the reasons why you could use it instead:",
        "Here is what I need, please:",
        "我无法联网，不过常见的有：",
        "建议如下：",
    ],
)
def test_a_list_survives_a_caveat_and_a_lead_in_about_reasons_or_advice(lead):
    assert parse(f"{lead}\n- First\n- Second", list[str]).value == ["First", "Second"]
