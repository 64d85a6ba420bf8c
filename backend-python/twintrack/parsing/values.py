"""What the syntax stage hands to the fitting stage: JSON's own types, and these marker subclasses."""

import math
from typing import Any


class Bare(str):
    """Text without quotes. Only the schema can say whether it is a string, a number or a list."""


class Number(float):
    """A float that remembers its digits, so that `1.10` can become the string "1.10"."""

    written: str

    def __new__(cls, written: str) -> "Number":
        number = super().__new__(cls, written)
        number.written = written
        return number


class Constructor(dict[str, Any]):
    """`Name(first, key=value)`."""

    name: str
    positional: list[Any]
    pairs: list[tuple[str, Any]]  # Every keyword argument, if one came twice.


class Repeated(list[Any]):
    """The values of a label or tag that came more than once."""


class Merged(dict[str, Any]):
    """An object in which a key came twice. As in JSON, the last value counts; `pairs` has them all."""

    pairs: list[tuple[str, Any]]

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


class Broken(str):
    """The text of an object that cannot be mended without guessing."""


class Cut:
    """The reply ended inside this value."""


class CutText(str, Cut):
    pass


class CutList(list[Any], Cut):
    pass


class CutObject(dict[str, Any], Cut):
    pass


def gather(members: dict[str, Any], key: str, value: Any) -> None:
    """Set a member, keeping the earlier values of the same key."""
    if key not in members:
        members[key] = value
    elif isinstance(members[key], Repeated):
        members[key].append(value)
    else:
        members[key] = Repeated([members[key], value])


def plain(value: Any) -> Any:
    """The value in JSON's own types."""
    if isinstance(value, dict):
        return {key: plain(member) for key, member in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, Number):
        return float(value) if math.isfinite(value) else value.written
    return str(value) if isinstance(value, str) else value
