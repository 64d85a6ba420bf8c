import json
import subprocess
import sys
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Literal

import pytest
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, RootModel, field_validator

from twintrack import InputError, ParseError, Repair, parse, safe_json_parse


class Line(BaseModel):
    name: str
    count: int


class Order(BaseModel):
    lines: list[Line]
    due: date | None = None


def one(kind, **keywords):
    return {"type": "object", "properties": {"x": {"type": kind, **keywords}}, "required": ["x"]}


def code_of(text, schema, **reply):
    with pytest.raises(ParseError) as caught:
        parse(text, schema, **reply)
    return caught.value.code


def test_each_liberty_is_a_repair_with_its_path():
    parsed = parse('```json\n{\'Lines\': [{name: \'pen\', "count": "3", "note": 1}],}\n```', Order)
    assert parsed.value == Order(lines=[Line(name="pen", count=3)])
    assert set(parsed.repairs) >= {
        Repair("code_fence", "$"),
        Repair("extra_comma", "$"),
        Repair("bare_key", "$.Lines[0].name"),
        Repair("key_spelling", "$.lines"),
        Repair("converted", "$.lines[0].count"),
        Repair("dropped_key", "$.lines[0].note"),
    }


@pytest.mark.parametrize(
    ("kind", "written", "value"),
    [
        ("integer", "3.0", 3),
        ("integer", '"1,200"', 1200),
        ("integer", '"１２"', 12),
        ("integer", "12345678901234567890.0", 12345678901234567890),
        ("number", '"-0.5"', -0.5),
        ("string", "1.10", "1.10"),
        ("string", "007", "007"),
        ("boolean", '"Yes"', True),
        ("string", '["a"]', "a"),
        ("string", '{"value": "a"}', "a"),
        ("string", '"\\ud83c"', "\ufffd"),
    ],
)
def test_a_conversion_that_loses_nothing_is_made(kind, written, value):
    got = parse(f'{{"x": {written}}}', one(kind)).value["x"]
    assert (got, type(got)) == (value, type(value))


@pytest.mark.parametrize(
    ("kind", "written"),
    [
        *[("integer", each) for each in ("2.6", "true", '"1,5"', '"10²"', '"8/10"', "1+2", "1 000", "null")],
        *[("number", each) for each in ('"92%"', "NaN", "1e999", '"about 3"', "3,14")],
        *[("string", each) for each in ("null", '["a", "b"]')],
        ("boolean", '"maybe"'),
        ("array", '"Paris, France"'),
    ],
)
def test_a_conversion_that_would_guess_is_refused(kind, written):
    assert code_of(f'{{"x": {written}}}', one(kind)) == "invalid_value"


@pytest.mark.parametrize("written", ["hig", "very high", "high or low", "A"])
def test_an_enum_is_never_guessed(written):
    assert code_of(json.dumps({"x": written}), one("string", enum=["high", "low", "A-", "A+"])) == "invalid_value"


@pytest.mark.parametrize(
    ("text", "finish_reason", "code"),
    [
        ("", "stop", "empty"),
        ("<think>Perhaps 3.</think>", "stop", "empty"),
        ('{"name": "pen", "count": 15', "length", "cut_off"),
        ('{"name": "pen", "count": 15', None, "cut_off"),
        ('{"count": 1, "name": "pe', "stop", "cut_off"),
        ("I'm sorry, but I can't do that.", "stop", "refusal"),
        ('{"error": {"name": "Overloaded", "count": 1}}', "stop", "error_text"),
        ('{"type": "object", "properties": {"name": {"type": "string"}}}', "stop", "echo"),
        ('Send the text first. For example: {"name": "pen", "count": 1}', "stop", "echo"),
        ('{"name": "pen"}', "stop", "missing_field"),
        ('{"name": "a", "count": 1}\n{"name": "b", "count": 2}', "stop", "ambiguous"),
        ('{"name": "a", "count": 1}\nWait, that is wrong:\n{"name": "a", "cou', "length", "cut_off"),
        ("A pen, I think.", "stop", "no_answer"),
    ],
)
def test_a_failure_has_its_reason(text, finish_reason, code):
    assert code_of(text, Line, finish_reason=finish_reason) == code


def test_a_dict_gives_plain_data_without_defaults_or_unnamed_keys():
    schema = {
        "type": "object",
        "properties": {
            "a": {"type": "integer", "default": 5},
            "free": {"type": "object"},
            "open": {"type": "object", "properties": {}, "additionalProperties": True},
        },
    }
    parsed = parse('{"free": {"k": 1}, "open": {"k": 2}, "other": 3}', schema)
    assert (parsed.value, parsed.repairs) == ({"free": {"k": 1}, "open": {"k": 2}}, (Repair("dropped_key", "$.other"),))


def test_an_unrelated_object_is_not_an_empty_instance():
    class Loose(BaseModel):
        note: str | None = None

    assert code_of('{"weather": "fine"}', Loose) == "missing_field"


def test_a_default_never_stands_in_for_a_value_that_was_cut_off():
    class Invoice(BaseModel):
        number: str
        paid: bool = False

    assert code_of('{"number": "7", "paid": tr', Invoice, finish_reason="length") == "cut_off"


def test_unions_recursion_enums_and_tuples():
    class Colour(Enum):
        DARK_RED = "dark_red"

    class Leaf(BaseModel):
        kind: Literal["leaf"]
        colour: Colour
        at: tuple[int, str]

    class Branch(BaseModel):
        kind: Literal["branch"]
        children: list["Branch | Leaf"]

    text = "Branch(kind='branch', children=[{kind: branch, children: {kind: Leaf, colour: 'Dark Red', at: ('1', 2)}}])"
    leaf = Leaf(kind="leaf", colour=Colour.DARK_RED, at=(1, "2"))
    assert parse(text, Branch).value.children[0].children == [leaf]


def test_a_field_is_known_by_its_name_and_every_alias():
    class Account(BaseModel):
        account_id: int = Field(validation_alias=AliasChoices("id", "number"))

    assert [parse(f"{key}=7", Account).value.account_id for key in ("id", "number", "accountId")] == [7, 7, 7]


def test_a_model_s_validators_have_the_first_and_the_last_word():
    class Tagged(BaseModel):
        tags: list[str]

        @field_validator("tags", mode="before")
        @classmethod
        def split(cls, given):
            if given == ["spam"]:
                raise ValueError("no spam")
            return given.split("/") if isinstance(given, str) else given

    assert parse("Here: {'tags': 'a/b'}", Tagged).value.tags == ["a", "b"]
    with pytest.raises(ParseError, match="no spam"):
        parse('{"tags": ["spam"]}', Tagged)


def test_a_model_that_allows_extra_keys_keeps_them():
    class Open(BaseModel):
        model_config = ConfigDict(extra="allow")
        a: int

    assert parse('{"a": 1, "b": 2}', Open).value.model_dump() == {"a": 1, "b": 2}


def test_whatever_pydantic_emits_can_be_fitted_as_a_model_and_as_a_dict():
    class Cat(BaseModel):
        kind: Literal["cat"]

    class Dog(BaseModel):
        kind: Literal["dog"]

    class Home(BaseModel):
        rent: Decimal
        pet: Cat | Dog = Field(discriminator="kind")
        floors: set[int]
        rooms: dict[int, float]

    reply = "{rent: '12.50', pet: {kind: Dog}, floors: 2, rooms: {1: '9.5'}}"
    data = {"rent": "12.50", "pet": {"kind": "dog"}, "floors": [2], "rooms": {"1": 9.5}}
    assert parse(reply, Home.model_json_schema()).value == data
    assert parse(f"Here: [{reply}]", RootModel[list[Home]]).value.root == [Home.model_validate(data)]


def test_constraints_hold():
    assert code_of('{"x": 11}', one("integer", maximum=10)) == "invalid_value"


def test_objects_line_by_line_make_the_schema_s_one_list():
    assert len(parse('{"name": "a", "count": 1}\n{"name": "b", "count": 2}', Order).value.lines) == 2


@pytest.mark.parametrize("text", ["\ufeffName: pen\r\n\r\nCOUNT: 3\r\n", '\ufeff{"name": "pen",\r\n"count": 3}\r\n'])
def test_a_byte_order_mark_and_crlf_change_nothing(text):
    assert parse(text, Line).value == Line(name="pen", count=3)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("好" * 1_500_000, "4 MB"),
        ("[" * 201 + "]" * 201, "200 levels"),
        ("{a:" * 300, "200 levels"),
        ("[" * 9000, "200"),
    ],
    ids=["size", "valid", "broken", "unclosed"],
)
def test_a_limit_is_named(text, limit):
    with pytest.raises(ParseError, match=limit):
        parse(text, Line)
    assert safe_json_parse(text) is None


def test_nesting_within_the_limit_is_read():
    schema = {"type": "object", "properties": {"x": {"anyOf": [{"$ref": "#"}, {"type": "null"}]}}}
    assert json.dumps(parse("{x: " * 190 + "null" + "}" * 190, schema).value).count("{") == 190


@pytest.mark.parametrize("pattern", ["^(a+)+$", r"^(?!b)(a|aa)+\1$"])
def test_a_pattern_cannot_backtrack_without_end(pattern):
    assert code_of(json.dumps({"x": "a" * 5000 + "!"}), one("string", pattern=pattern)) == "invalid_value"


def test_references_cannot_multiply_without_end():
    doubling = {str(n): {"anyOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(40)} | {"40": {"type": "null"}}
    with pytest.raises(InputError, match="multiply"):
        parse("{}", {"$defs": doubling, "$ref": "#/$defs/0"})


def test_a_remote_reference_is_never_fetched(provider):
    with pytest.raises(InputError, match="never fetched"):
        parse("{}", {"$ref": f"{provider.url}/schema.json"})
    assert not provider.asked.is_set()


@pytest.mark.parametrize(
    "schema",
    [{"type": "thing"}, {"$ref": "#/nowhere"}, {"$ref": "#"}, {"anyOf": [{"$ref": "#"}]}, {"required": 1}, "str"],
)
def test_a_schema_that_is_none_is_the_caller_s_error(schema):
    with pytest.raises(InputError):
        parse("{}", schema)


@pytest.mark.parametrize(
    ("text", "whole", "partial"),
    [
        ("See [1]. {'a': True,}", {"a": True}, {"a": True}),
        ('<think>{"a": 0}</think>{"a": 1}', {"a": 1}, {"a": 1}),
        ('{"a": [1, 2], "b": "hal', None, {"a": [1, 2], "b": "hal"}),
        ('```json\n{"a": 1\n```', {"a": 1}, {"a": 1}),
        ('[{"a": 1}}, {"a": 2}]', [{"a": 1}, {"a": 2}], [{"a": 1}, {"a": 2}]),
        ('{"a": "x", oops "b": "y"}', None, None),
        ("No JSON here [1].", None, None),
        (None, None, None),
    ],
)
def test_safe_json_parse(text, whole, partial):
    assert (safe_json_parse(text), safe_json_parse(text, partial=True)) == (whole, partial)


def test_parsing_loads_no_heavy_library():
    program = (
        "import sys, twintrack; twintrack.parse('x: 1', {'properties': {'x': {}}}); twintrack.match_label('a', ['A']);"
        "twintrack.parse_action('Final Answer: x', []);"
        "print(*sorted({'agno', 'openai', 'fastapi', 'sqlalchemy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "\n"


def test_an_unquoted_value_may_be_followed_by_many_blank_lines():
    assert parse("{a: two words " + " \r\n" * 600 + "and more\n}", {"type": "object"}).value["a"].endswith("and more")
