"""Why a value does not fit, and where."""

from typing import Any

from twintrack.parsing.repairs import path_of

# A path is a chain of (parent, step), spelled out only for the few that are reported.
Path = tuple[Any, ...]


class Misfit(Exception):
    """Cheaper than `ParseError`, since most are met while trying alternatives and never shown."""

    def __init__(self, code: str, path: Path, problem: str) -> None:
        self.code, self.path, self.problem = code, path, problem


def spell(path: Path) -> str:
    steps = []
    while path:
        path, step = path
        steps.append(step)
    return path_of(reversed(steps))


def unfit(path: Path, wanted: str) -> Misfit:
    """The value itself is not shown, since errors end up in logs."""
    return Misfit("invalid_value", path, f"must be {wanted}")
