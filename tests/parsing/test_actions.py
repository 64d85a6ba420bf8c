"""Actions fail safe: the first call counts, and where it is unclear what was meant, nothing runs."""

import pytest

import twintrack

PATH = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
TOOLS = [{"name": "read_file", "parameters": PATH}, {"name": "delete_file", "parameters": PATH}]
DELETE = '{"name": "delete_file", "args": {"path": "b"}}'


@pytest.mark.parametrize(
    "reply",
    [
        '{"name": "read_file", "args": {"path": "a"}, "name": "delete_file", "args": {"path": "b"}}',
        '{"args": {"path": "a"}, "name": "read_file", "args": {"path": "b"}, "name": "delete_file"}',
        '{"tool": {"name": "read_file", "args": {"path": "a"}}, "tool": ' + DELETE + "}",
        '{"name": "read_file", "args": {"path": "a", "path": "a"}}',
        "[read\\_file(path='a'), delete_file(path='b')]",
        "Thought: delete_file(path='b') can wait.\nAction: read_file\nAction Input: a",
        "Call: `read_file('a')`\nCall: `delete_file('b')`",
        "result = read_file(path='a')",
        "read_file\n```python\ntool_call(path='a')\n```",
    ],
)
def test_the_first_call_runs(reply):
    action = twintrack.parse_action(reply, TOOLS)
    assert (action.name, action.args) == ("read_file", {"path": "a"})


@pytest.mark.parametrize(
    "reply",
    [
        '{"name": "read_file", "name": "delete_file", "args": {"path": "a"}}',
        '{"name": "read_file", "tool": "delete_file", "args": {"path": "a"}}',
        '{"name": "delete_file", "args": {"path": "a"}, "args": {"path": "b"}}',
        '{"name": "delete_file", "args": {"path": "a", "path": "b"}}',
        '{"name": "delete_file", "args": {"path": "a", "Path": "b"}}',
        "delete_file('a', path='b')",
        "delete_file(path=target)",
        "delete_file(path=find('a'))",
        "[list_files(path='a'), delete_file(path='b')]",
        '{"name": "read_file", "args": {"path" "a" "c" 1 ?}}\n\n' + DELETE,
        "[delete\\_file(path='my\\_notes')]",
        "I won't call delete_file(path='a') without asking.",
    ],
)
def test_nothing_runs_where_it_is_unclear(reply):
    with pytest.raises(twintrack.ParseError):
        twintrack.parse_action(reply, TOOLS)
