import pytest

from tests.support import cases

KNOWN_FAILURES = dict(line.split() for line in (cases.FOLDER / "known-failures.txt").read_text("utf-8").splitlines())
REASONS = {"missed": "The reply holds a value, and none is given.", "wrong": "A wrong value is given."}


class WrongValueError(AssertionError):
    """So that a known miss cannot turn into a wrong value unnoticed."""


def marked(case):
    kind = KNOWN_FAILURES.get(case["id"])
    raises = WrongValueError if kind == "wrong" else LookupError
    marks = [pytest.mark.xfail(reason=REASONS[kind], raises=raises, strict=True)] if kind else []
    return pytest.param(case, id=case["id"], marks=marks)


@pytest.mark.corpus
@pytest.mark.parametrize("case", [marked(case) for case in cases.load()])
def test_reply(case):
    got = cases.read(case)
    if not cases.same(got, case["expect"]):
        raise LookupError("No value was given.") if got is None else WrongValueError(got)
