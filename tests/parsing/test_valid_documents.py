"""JSON Schema, by the standard."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import twintrack

scalars = st.none() | st.booleans() | st.integers(-99, 99) | st.text(' a"\\{}é', max_size=6)
keys = st.sampled_from(["a", " a", "A", "value", "items", "result", "type"])
documents = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3))

ANY_JSON = {
    "anyOf": [
        {"type": ["string", "integer", "boolean", "null"]},
        {"type": "array", "items": {"$ref": "#"}},
        {"type": "object", "additionalProperties": {"$ref": "#"}},
    ]
}


def described(value):
    """A schema that names every key of the value, and no type."""
    if isinstance(value, dict):
        return {"properties": {key: described(member) for key, member in value.items()}}
    return {"prefixItems": [*map(described, value)]} if value and isinstance(value, list) else {}


@given(documents, st.sampled_from([lambda _: ANY_JSON, lambda _: {}, lambda value: {"enum": [value]}, described]))
def test_a_valid_document_is_neither_altered_nor_refused(document, schema_of):
    assert twintrack.parse(json.dumps(document), schema_of(document)).value == document


@pytest.mark.parametrize(
    ("form", "good", "bad"),
    [
        ("date", "2026-03-04", "next Tuesday"),
        ("date-time", "2026-03-04T10:00:00", "at ten"),
        ("time", "10:00:00Z", "noon"),
        ("email", "ann@example.com", "Ann"),
        ("uri", "https://example.com/a", "the home page"),
        ("uuid", "123e4567-e89b-12d3-a456-426614174000", "123"),
        ("ipv4", "192.0.2.1", "192.0.2"),
        ("ipv6", "2001:db8::1", "2001"),
    ],
)
def test_the_usual_formats_are_enforced(form, good, bad):
    schema = {"properties": {"it": {"type": "string", "format": form}}, "required": ["it"]}
    assert twintrack.parse(json.dumps({"it": good}), schema).value == {"it": good}
    with pytest.raises(twintrack.ParseError):
        twintrack.parse(json.dumps({"it": bad}), schema)


def test_fiction_that_was_asked_for_is_no_made_up_value():
    schema = {"properties": {"name": {"type": "string"}}, "required": ["name"]}
    assert twintrack.parse('Here is a fictional hero:\n{"name": "Ila"}', schema).value == {"name": "Ila"}
