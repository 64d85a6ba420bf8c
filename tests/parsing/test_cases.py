import pytest

from tests.support import cases

# Replies that hold a value which the parser does not dare to take. It must say so, and never give another.
KNOWN_MISSES = {
    "related_questions-python-assignment-r701",  # A program that appends to a list.
    "daily_tip-clean-tricky-r303",  # A tip that begins with a refusal's very words.
}


@pytest.mark.parametrize("case", cases.load(), ids=lambda case: case["id"])
def test_reply(case):
    expected = None if case["id"] in KNOWN_MISSES else case["expect"]
    got = cases.read(case)
    assert cases.same(got, expected), got
