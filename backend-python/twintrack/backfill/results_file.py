"""The JSON Lines that `backfill` writes. They are also its memory of what is done."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, BinaryIO

from pydantic_core import to_jsonable_python

from twintrack.errors import InputError

_LINE_START = b'{"id": '


class Results:
    def __init__(self, file: BinaryIO, is_ours: Callable[[dict[str, Any]], bool]) -> None:
        """Read what an earlier run wrote. `is_ours` says whether a line is a reply of this run's task."""
        self._file, self._is_ours = file, is_ours
        # For each id, the fingerprint of the chat and options that its row was made from. Older releases wrote none.
        self.done: dict[str, str | None] = {}
        file.seek(0)
        for number, line in enumerate(file, 1):
            self._read(number, line)

    def _read(self, number: int, line: bytes) -> None:
        try:
            row = json.loads(line) if line.strip() else None
        except ValueError:
            if line.endswith(b"\n") or not _LINE_START.startswith(line[: len(_LINE_START)].rstrip(b"\0")):
                raise self._foreign(number) from None
            # The last line is incomplete, because an earlier run was killed while writing.
            self._file.truncate(self._file.tell() - len(line))
            return
        if row is not None:
            if not isinstance(row, dict) or not isinstance(row.get("meta"), dict) or not self._is_ours(row):
                raise self._foreign(number)
            self.done[str(row["id"])] = row["meta"].get("fingerprint")
        if not line.endswith(b"\n"):
            self._file.write(b"\n")

    def _foreign(self, number: int) -> InputError:
        return InputError(f"Line {number} of {self._file.name} is no result of this task; give --out another file.")

    def remove(self, ids: set[str]) -> None:
        """Replace the file by a copy without these rows, so that a kill loses nothing. It must then be opened anew."""
        path = Path(self._file.name).resolve()
        self._file.seek(0)
        with NamedTemporaryFile(dir=path.parent, delete=False) as copy:
            copy.writelines(line for line in self._file if line.strip() and str(json.loads(line)["id"]) not in ids)
        shutil.copymode(path, copy.name)
        self._file.close()
        Path(copy.name).replace(path)

    def write(self, key: str | int, reply: dict[str, Any]) -> None:
        line = json.dumps({"id": key} | to_jsonable_python(reply), ensure_ascii=False)
        # Half a character in an id goes out as its JSON escape, and so do the signs at which some readers split lines.
        for sign in "\x85\u2028\u2029":
            line = line.replace(sign, f"\\u{ord(sign):04x}")
        self._file.write(f"{line}\n".encode(errors="backslashreplace"))
        self._file.flush()


@contextmanager
def results_in(path: Path, is_ours: Callable[[dict[str, Any]], bool]) -> Iterator[Results]:
    try:
        with path.open("a+b") as file:
            _lock(file)
            yield Results(file, is_ours)
    except BlockingIOError:
        raise InputError(f"Another back-fill is writing to {path}.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None


def _lock(file: BinaryIO) -> None:
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
