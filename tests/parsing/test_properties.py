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
from twintrack.parsing.words import keys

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


WRAPPINGS = [
    "```json\n{}\n```",
    "<think>Hm.</think>\n{}",
    "Here it is:\n\n{}\n\nAnything else?",
    "Sorry for the wait. The record is {}",
    "好的，结果如下：\n```json\n{}\n```",
]
# Values that look like a placeholder, a type, a refusal or an error.
suspects = st.sampled_from(["<name>", "string", "...", "___", "[your name]", "Sorry, I can't.", "Error: 500"])


@settings(max_examples=400)
@given(records, suspects | texts, st.sampled_from(WRAPPINGS), st.sampled_from([None, 2]))
def test_a_valid_document_gives_the_same_value_however_it_is_wrapped(record, name, wrapping, indent):
    record["name"] = name
    document = json.dumps(record, ensure_ascii=False, indent=indent)
    assert twintrack.parse(document, SCHEMA).value == twintrack.parse(wrapping.format(document), SCHEMA).value == record


CALLS = [
    '{{"name": "{}", "args": {{"text": "Hi"}}}}',
    '```json\n{{"action": "{}", "action_input": {{"text": "Hi"}}}}\n```',
    'I will use a tool.\n{{"thoughts": "Go.", "tool": {{"name": "{}", "args": {{"text": "Hi"}}}}}}',
    'Thought: Go.\nAction: {}\nAction Input: {{"text": "Hi"}}',
    "<tool_call>{}\n<arg_key>text</arg_key>\n<arg_value>Hi</arg_value>\n</tool_call>",
    '{}\n{{"text": "Hi"}}',
    "[{}(text='Hi')]",
]
# Every word that the parser's tables know, as a tool might be named.
known_words = [*keys("tool", "arguments", "thought", "observation", "final", "none", "error", "example", "remark")]
known_words += ["todo", "send_response", "string", "print", "name", "title", "think", "answer", "function", "call"]
tool_names = st.sampled_from([word for word in known_words if word.isidentifier()]) | st.from_regex(
    r"[A-Za-z_][A-Za-z0-9_]{0,12}([.-][a-z]{1,6})?", fullmatch=True
)


@settings(max_examples=1500)
@given(tool_names, st.sampled_from(CALLS))
def test_any_tool_name_can_be_called(name, form):
    tools = [{"name": name, "parameters": {"type": "object", "properties": {"text": {"type": "string"}}}}]
    action = twintrack.parse_action(form.format(name), tools)
    assert (action.name, action.args) == (name, {"text": "Hi"})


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


@pytest.mark.corpus
@pytest.mark.parametrize(
    "case", [case for case in cases.load() if case["task"] == "schema" and _has_one_value(case)], ids=lambda c: c["id"]
)
def test_no_prefix_of_a_reply_gives_a_changed_value(case):
    for end in range(len(case["reply"])):
        got = cases.read(case | {"reply": case["reply"][:end], "finish_reason": "length"})
        assert got is None or _unchanged(got, case["expect"]), case["reply"][:end]


@pytest.mark.corpus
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
