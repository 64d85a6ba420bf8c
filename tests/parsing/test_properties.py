import json
import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import twintrack
from tests.support import cases
from tests.support.noise import PIECES, SCHEMA, read_every_way
from twintrack.parsing.reasoning_stream import ReasoningSplitter

noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)
texts = st.text(max_size=12) | st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
texts = texts.filter(lambda text: not re.search("[\ud800-\udfff]", text))
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=4))
records = st.fixed_dictionaries(
    {"name": texts, "count": st.integers()}, optional={"tags": st.lists(texts, max_size=3), "extra": values}
)


@settings(max_examples=600)
@given(noise, st.sampled_from(["stop", "length"]))
def test_any_text_gives_a_value_or_a_parse_error(text, finish_reason):
    for value in read_every_way(text, finish_reason):
        assert json.loads(json.dumps(value, ensure_ascii=False, allow_nan=False).encode()) == value


@given(values, st.booleans(), st.sampled_from([None, 2]))
def test_valid_json_comes_back_unaltered(value, ascii_only, indent):
    assert twintrack.safe_json_parse(json.dumps(value, ensure_ascii=ascii_only, indent=indent)) == value


@settings(max_examples=300)
@given(records, st.booleans())
def test_a_valid_document_needs_no_repair(record, ascii_only):
    parsed = twintrack.parse(json.dumps(record, ensure_ascii=ascii_only), SCHEMA)
    assert (parsed.value, parsed.repairs) == (record, ())


@settings(max_examples=300)
@given(records, st.sampled_from(["```json\n{}\n```", "<think>Hm.</think>\n{}", "Here it is:\n\n{}\n\nAnything else?"]))
def test_a_valid_document_survives_its_wrapping(record, wrapping):
    record["name"] = f"x{record['name']}"  # Outside a whole document, "<...>" alone is taken for a placeholder.
    assert twintrack.parse(wrapping.format(json.dumps(record, ensure_ascii=False)), SCHEMA).value == record


def _unchanged(part, whole):
    return all(key in whole and cases.same(value, whole[key]) for key, value in part.items())


@settings(max_examples=60)
@given(records, st.sampled_from([None, 1]))
def test_no_prefix_of_a_document_gives_a_changed_value(record, indent):
    text = json.dumps(record, ensure_ascii=False, indent=indent)
    for end in range(min(len(text), 300)):
        with suppress(twintrack.ParseError):
            assert _unchanged(twintrack.parse(text[:end], SCHEMA, finish_reason="length").value, record), text[:end]
        assert twintrack.safe_json_parse(text[:end]) is None, text[:end]


def _has_one_value(case):
    """Of a reply with a draft or a correction in it, a prefix rightly gives the draft."""
    drafts = re.search("think|reason|correct|several|example|channel|harmony|marker|decoy|draft|echo", case["kind"])
    return case["expect"] and not drafts


@pytest.mark.parametrize(
    "case", [case for case in cases.load() if case["task"] == "schema" and _has_one_value(case)], ids=lambda c: c["id"]
)
def test_no_prefix_of_a_reply_gives_a_changed_value(case):
    for end in range(len(case["reply"])):
        got = cases.read(case | {"reply": case["reply"][:end], "finish_reason": "length"})
        assert got is None or _unchanged(got, case["expect"]), case["reply"][:end]


@pytest.mark.parametrize(
    "case", [case for case in cases.load("actions*") if _has_one_value(case)], ids=lambda case: case["id"]
)
def test_no_prefix_of_an_action_runs_with_changed_arguments(case):
    for end in range(len(case["reply"])):
        got = cases.read(case | {"reply": case["reply"][:end], "finish_reason": "length"})
        assert got is None or cases.same(got, case["expect"]), case["reply"][:end]


def _split(chunks):
    splitter = ReasoningSplitter()
    deltas = [*map(splitter.feed, chunks), splitter.feed("", last=True)]
    return "".join(delta.thought for delta in deltas), "".join(delta.text for delta in deltas)


@settings(max_examples=400)
@given(noise | st.sampled_from([case["reply"] for case in cases.load()]), st.integers(1, 9))
def test_reasoning_is_told_apart_the_same_however_a_stream_is_split(text, size):
    assert _split([text[start : start + size] for start in range(0, len(text), size)]) == _split([text])
