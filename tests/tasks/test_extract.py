import json
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

import pytest
from pydantic import BaseModel, create_model

import twintrack
from tests.support.provider import Fail
from twintrack import ParseError, ProviderError, Repair
from twintrack.testing import fake_model

TODAY = date(2026, 3, 4)  # A Wednesday.


async def extracted(schema, text, *replies):
    with fake_model(*map(json.dumps, replies)):
        return await twintrack.extract(schema, text, today=TODAY)


@pytest.mark.parametrize(
    ("kind", "text", "given", "said"),
    [
        (str, "From ＡＣＭＥ,  Inc. today", "Acme Inc", "ＡＣＭＥ,  Inc"),
        (str, "Die Straße ist lang", "STRASSE", "Straße"),
        (str, "请寄到北京市朝阳区。", "北京市 朝阳区", "北京市朝阳区"),
        (str, "Call 010-8888 1234", "01088881234", "010-8888 1234"),
        (str, "Ask Anna", "Ann", None),
        (str, "Invoice 10425", "1042", None),
        (str, "Rooms 3 4", "34", None),
        (float, "Total due: $1,250.00", 1250, "1,250.00"),
        (float, "Total due: $1,250.00", 1950, None),
        (float, "Total due: $1,250.00", 250, None),
        (float, "Summe 1.250,50 €", 1250.5, "1.250,50"),
        (Decimal, "Total due: $1,296.00", "$1,296.00", "1,296.00"),
        (int, "I need twenty-three", 23, "twenty-three"),
        (int, "I need twenty-three", 3, None),
        (int, "预算3.5万", 35000, "3.5万"),
        (int, "一万二千元", 12000, "一万二千"),
        (int, "要两个", 2, "两"),
        (int, "我们一起去", 1, None),
        (int, "See you on 12 May at 9:45", 12, None),
        (date, "Due 4 April", "2026-04-04", "4 April"),
        (date, "Due 4 April", "2026-04-05", None),
        (date, "下周五到", "2026-03-13", "下周五"),
        (date, "下周五到", "2026-03-06", None),
        (date, "2025年十二月3日", "2025-12-03", "2025年十二月3日"),
        (date, "It was two weeks ago", "2026-02-18", "two weeks ago"),
        (date, "From the 3rd to the 6th of June", "2026-06-03", "3rd"),
        (date, "We may come", "2026-05-01", None),
        (datetime, "Tomorrow at 7 pm", "2026-03-05T19:00:00", "Tomorrow"),
        (datetime, "Tomorrow at 7 pm", "2026-03-05T07:00:00", None),
    ],
)
async def test_a_value_is_given_only_with_its_place(kind, text, given, said):
    result = await extracted(create_model("Facts", it=(kind | None, None)), text, {"it": given})
    spans = [text[span.start : span.end] for span in result.evidence.values()]
    assert spans == ([said] if said else []) and (result.value.it is None) == (said is None)
    assert (Repair("not_in_text", "$.it") in result.repairs) == (said is None)


class Line(BaseModel):
    item: str
    quantity: int


class Invoice(BaseModel):
    lines: list[Line]
    total: Decimal
    tax: Decimal | None = None
    is_paid: bool = False
    currency: Literal["USD", "EUR"] = "EUR"


INVOICE = "2 lamps and 5 mugs\nTotal: $90.00"


async def test_what_is_not_found_is_left_out_and_judgements_are_taken():
    lines = [{"item": "sofa", "quantity": 2}, {"item": "mugs", "quantity": 5}]
    given = {"lines": lines, "total": 90, "tax": 90, "is_paid": True, "currency": "USD"}
    result = await extracted(Invoice, INVOICE, given)
    assert result.value == Invoice(lines=[Line(item="mugs", quantity=5)], total=90, is_paid=True, currency="USD")
    assert [*result.evidence] == ["$.lines[0].item", "$.lines[0].quantity", "$.total"]
    assert [each.path for each in result.repairs if each.kind == "not_in_text"] == ["$.lines[0]", "$.tax"]


@pytest.mark.parametrize("total", [None, 1234.56])
async def test_a_required_value_is_asked_for_once_more_and_never_pressed_for(total):
    with fake_model(*[json.dumps({"lines": [], "total": total})] * 2) as model, pytest.raises(ParseError) as caught:
        await twintrack.extract(Invoice, "2 lamps")
    assert caught.value.code == "not_in_text" and "or else give null" in model.requests[1]["messages"][-1]["content"]


async def test_a_count_of_one_thing_is_none_of_another():
    schema = create_model("Stay", **dict.fromkeys(("rooms", "nights", "guests"), (int | None, None)))
    result = await extracted(schema, "3 nights for 2 adults", {"rooms": 3, "nights": 3, "guests": 2})
    assert result.value.model_dump() == {"rooms": None, "nights": 3, "guests": 2}


@pytest.mark.parametrize(
    ("schema", "given", "value"),
    [
        (list[Line], [{"item": "lamps", "quantity": "2"}], [Line(item="lamps", quantity=2)]),
        (int | None, {"value": None}, None),
        (Line.model_json_schema(), {"Item": "lamps", "quantity": 2}, {"item": "lamps", "quantity": 2}),
        (dict[str, int], {"lamps": 2, "sofas": 7}, {"lamps": 2}),
    ],
)
async def test_any_schema_serves(schema, given, value):
    assert (await extracted(schema, INVOICE, given)).value == value


@pytest.mark.parametrize("call", ["extract", "generate"])
async def test_every_key_is_asked_for(client, provider, call):
    provider.script('{"lines": [], "total": 90, "tax": null, "is_paid": null, "currency": null}')
    assert (await getattr(client, call)(Invoice, INVOICE)).value == Invoice(lines=[], total=90)
    assert provider.requests[0]["response_format"]["json_schema"]["schema"]["required"] == [*Invoice.model_fields]


async def test_a_text_that_is_too_long_is_never_cut(client, provider):
    provider.script(Fail(400, "The context length is exceeded."))
    with pytest.raises(ProviderError) as caught:
        await client.extract(Invoice, INVOICE * 1000)
    assert (caught.value.code, len(provider.requests)) == ("too_long", 1)
