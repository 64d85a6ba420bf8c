"""Other people's data, which is read in place from the folder that `--outside` names."""

import os
from pathlib import Path

VARIABLE = "BENCHMARK_OUTSIDE"  # Each part runs in a process of its own.


class MissingInputError(Exception):
    """The part is skipped, with this message."""


def file(name: str) -> Path:
    path = Path(os.environ.get(VARIABLE, ""), name)
    if VARIABLE not in os.environ or not path.is_file():
        raise MissingInputError(f"It needs --outside, with a folder that holds {name}.")
    return path
