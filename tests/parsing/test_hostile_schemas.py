"""Schemas that would cost too much, and schemas with mistakes. The benchmark `hostile` has their times."""

import json
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, create_model

from twintrack import InputError, ParseError, parse
from twintrack.parsing.fitting.keywords import unknown_keywords
from twintrack.parsing.fitting.schemas import _for_document

ARGS = {"type": "array", "items": {"$ref": "#/$defs/e"}}
BRANCHES = [
    {"type": "object", "properties": {"op": {"const": op}, "args": ARGS}, "required": ["op", "args"]} for op in "abcd"
]
EXPRESSION = {"$defs": {"e": {"anyOf": [*BRANCHES, {"type": "number", "minimum": 0}]}}, "$ref": "#/$defs/e"}

A, B, C, D = (create_model(op.upper(), op=Literal[op], args=list["Term"]) for op in "abcd")
Term = A | B | C | D | Annotated[float, Field(ge=0)]


class Left(BaseModel):
    args: list["Left | Right | int"]


class Right(BaseModel):
    args: list["Left | Right | int"]


for model in (A, B, C, D, Left):
    model.model_rebuild()


def nested(depth, leaf):
    return json.dumps(leaf) if depth == 0 else f'{{"args": [{nested(depth - 1, leaf)}], "op": "d"}}'


@pytest.mark.parametrize("depth", [2, 8, 60])
@pytest.mark.parametrize("schema", [EXPRESSION, D, Term])
def test_nested_alternatives_are_judged_at_any_depth(schema, depth):
    value = parse(nested(depth, 1), schema).value
    for _ in range(depth):
        (value,) = value["args"] if schema is EXPRESSION else value.args
    assert value == 1
    with pytest.raises(ParseError) as caught:
        parse(nested(depth, -1), schema)
    assert caught.value.code == "invalid_value"


def test_a_union_that_nothing_tells_apart_has_a_limit():
    assert parse(nested(10, 1), Left).value.args
    with pytest.raises(ParseError, match="discriminator"):
        parse(nested(40, 1), Left)


def patterned(pattern, count):
    return {"properties": {f"f{n}": {"type": "string", "pattern": pattern % (n + 100)} for n in range(count)}}


@pytest.mark.parametrize(
    "schema",
    [
        patterned(r"^[\p{L} ]{1,%d}x$", 20),
        patterned(r"(?=[\p{L} ]{1,%d})" + r"(?=[\p{L} ]{1,90}x)" * 50, 1),
        {"$ref": "#/examples/0", "examples": [patterned(r"^[\p{L} ]{1,%d}x$", 20)]},
    ],
)
def test_costly_patterns_are_refused(schema):
    with pytest.raises(InputError, match="limit of 32 MB"):
        parse("{}", schema)


def test_ordinary_patterns_pass_and_the_kept_schemas_are_bounded():
    assert parse('{"f0": "ab@c"}', patterned(r"^[a-z]{1,%d}@[^@]+$", 100)).value == {"f0": "ab@c"}
    for number in range(6):
        assert parse('{"f1": "Zoë x"}', patterned(r"^[\p{L} ]{1,%d}x$", 2) | {"title": str(number)}).value
    assert sum(schema.weight for schema in _for_document.cache.values()) <= 64 << 20


def test_many_alternatives_take_a_short_reply_and_refuse_a_huge_one():
    schema = {"type": "array", "items": {"anyOf": [{"const": number} for number in range(3000)]}}
    assert parse("[2999, 5]", schema).value == [2999, 5]
    for count in (5_000, 500_000):
        with pytest.raises(ParseError) as caught:
            parse(json.dumps([2999] * count), schema)
        assert caught.value.code == "too_tangled"


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        ({"properties": {"n": {"type": "int"}}}, 'at $.properties.n.type, "int" is not a type; use string'),
        ({"properties": {"type": "string"}}, 'at $.properties.type, "string" is not a schema'),
        ({"items": {"required": "name"}}, 'at $.items.required, "name" is not of type "array"'),
        ({"items": {"pattern": "("}}, "at $.items.pattern, "),
    ],
)
def test_a_mistake_is_named_with_its_path(schema, said):
    with pytest.raises(InputError) as caught:
        parse("{}", schema)
    assert said in str(caught.value) and "anyOf" not in str(caught.value)


def test_only_unknown_keywords_get_a_warning():
    schema = {"properties": {"requried": {"requried": ["a"], "x-own": 1, "default": {"odd": 1}}}}
    assert unknown_keywords(schema) == [
        "In the schema, $.properties.requried.requried is no keyword and is ignored; did you mean required?"
    ]
    assert unknown_keywords(D.model_json_schema()) == []


@pytest.mark.parametrize("unread", [{"enum": 1}, {"dependentSchemas": 1}, {"$ref": 1}, {"anyOf": 1}])
def test_a_broken_part_that_the_schema_s_draft_never_reads_does_no_harm(unread):
    assert parse("{}", {"$schema": "http://json-schema.org/draft-04/schema#", "$defs": {"a": unread}}).value == {}
