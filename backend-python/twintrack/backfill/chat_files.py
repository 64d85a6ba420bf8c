"""A file of chats, as JSON Lines, a JSON array or CSV. It is read one record at a time."""

import ast
import csv
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from twintrack.errors import InputError
from twintrack.messages import Message, text_of, with_all_roles
from twintrack.tasks.conversation import Conversation

LONGEST_RECORD = 20_000_000  # Characters.

_CHUNK = 1 << 16
_DELIMITERS = ",;\t|"
_MOST_LINES_ABOVE_HEADER = 20
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_DECODER = json.JSONDecoder(parse_float=str, strict=False)  # An id such as 1.10 stays as written.


@dataclass(frozen=True)
class ChatRecord:
    line: int
    id: str | int
    chat: list[Message]
    fields: dict[str, Any]  # All of them, under lower-case names.


@dataclass(frozen=True)
class BadRecord:
    line: int
    problem: str

    def __str__(self) -> str:
        return f"Line {self.line} is skipped: {self.problem}"


Row = tuple[int, Any]  # A line's number, and its record or a `BadRecord`.


def read_chats(path: Path) -> Iterator[ChatRecord | BadRecord]:
    """`InputError` for a file that cannot be used. It may come late, so read the file through before the work."""
    seen: set[str] = set()
    for line, row in _rows(path):
        record = row if isinstance(row, BadRecord) else _record(line, row)
        if isinstance(record, ChatRecord):
            if str(record.id) in seen:
                record = BadRecord(line, f"its id {str(record.id)[:60]!r} came before.")
            else:
                seen.add(str(record.id))
        yield record


def no_usable_record(path: Path, first: BadRecord | None) -> InputError:
    why = f"In line {first.line}, {first.problem}" if first else "It is empty."
    wanted = "with an `id`, and a `message` or `messages`; in JSON, one to a line or in an array at the top"
    return InputError(f"{path} holds no record {wanted}. {why}")


def _rows(path: Path) -> Iterator[Row]:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file; it is read twice, so a pipe or a folder will not do.")
    try:
        with path.open(encoding="utf-8-sig") as file:
            start = file.read(_CHUNK).lstrip()
            if "\0" in start[:4]:
                raise UnicodeError
            file.seek(0)
            is_lines = start[:1] in ("{", "") or start.partition("\n")[2].lower().startswith('{"id"')
            yield from (_array_rows if start[:1] == "[" else _line_rows if is_lines else _csv_rows)(file)
    except UnicodeError:
        raise InputError(f'{path} is not UTF-8; save it again in that encoding ("CSV UTF-8" in Excel).') from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def _line_rows(file: TextIO) -> Iterator[Row]:
    for line, text in enumerate(file, 1):
        if text := text.strip().removeprefix("\ufeff"):  # Files that were joined have a mark each.
            try:
                yield line, _DECODER.decode(text)
            except (ValueError, RecursionError):
                yield line, BadRecord(line, "it is not one whole JSON object.")


def _array_rows(file: TextIO) -> Iterator[Row]:
    text, line = file.read(_CHUNK), 1
    start, position = 0, text.index("[") + 1
    while True:
        position = _BETWEEN_ITEMS.match(text, position).end()  # type: ignore[union-attr]
        line, start = line + text.count("\n", start, position), position
        if text.startswith("]", position):
            if (text[position + 1 :] + file.read(_CHUNK)).strip():
                raise InputError(f"{file.name} goes on after its JSON array has ended, in line {line}.")
            return
        try:
            row, position = _DECODER.raw_decode(text, position)
        except (ValueError, RecursionError):
            more = file.read(max(_CHUNK, len(text) - position))
            if not more or len(text) - position > LONGEST_RECORD:
                raise InputError(
                    f"{file.name} is not a whole JSON array: the record in line {line} is broken."
                ) from None
            text, start, position = text[position:] + more, 0, 0
        else:
            yield line, row


def _csv_rows(file: TextIO) -> Iterator[Row]:
    above, delimiter, names = _header(file)
    csv.field_size_limit(LONGEST_RECORD)
    file.seek(0)
    rows = csv.reader(islice(file, above, None), delimiter=delimiter, strict=True, skipinitialspace=True)
    while True:
        line = above + rows.line_num + 1
        try:
            cells = next(rows)
        except StopIteration:
            return
        except csv.Error:
            if above + rows.line_num > line:  # It has swallowed other lines, which may be records.
                raise InputError(f"{file.name} has a quote in line {line} that is not closed as CSV needs.") from None
            yield line, BadRecord(line, "a quote in it is not doubled or not closed.")
            continue
        if any(map(str.strip, cells[len(names) :])):
            yield (
                line,
                BadRecord(line, f"it has more cells than the header; put quotes around a text with {delimiter!r}."),
            )
        elif any(map(str.strip, cells)) and _names(cells) != names:
            yield line, {name: cell for name, cell in zip(names, cells, strict=False) if cell.strip()}


def _header(file: TextIO) -> tuple[int, str, list[str]]:
    """The header's line, the delimiter that makes sense of it, and its names."""
    for line, text in enumerate(islice(file, _MOST_LINES_ABOVE_HEADER), 1):
        for delimiter in _DELIMITERS:
            names = _names(next(csv.reader([text[:_CHUNK]], delimiter=delimiter, skipinitialspace=True), []))
            if "id" in names and {"message", "messages"} & set(names):
                if twice := [name for name in ("id", "message", "messages", "space") if names.count(name) > 1]:
                    raise InputError(f"{file.name} has two columns named {twice[0]}.")
                return line, delimiter, names
    raise InputError(f"{file.name} is neither JSON nor CSV with a header that has `id`, and `message` or `messages`.")


def _names(keys: Any) -> list[str]:
    return [key.strip().lower() for key in keys]


def _record(line: int, row: Any) -> ChatRecord | BadRecord:
    if not isinstance(row, dict):
        return BadRecord(line, "it is not an object.")
    fields = dict(zip(_names(row), row.values(), strict=True))
    key: Any = fields.get("id")
    chat = fields.get("messages") or fields.get("message")
    if type(key) not in (str, int) or not str(key).strip():
        return BadRecord(line, "it has no `id` that is a text or a whole number.")
    if not chat:
        return BadRecord(line, "it has no `message` or `messages`.")
    try:
        is_encoded = isinstance(chat, str) and chat is fields.get("messages")
        messages = with_all_roles(_decoded(chat) if is_encoded else chat)
    except InputError as error:
        return BadRecord(line, f"{str(error)[0].lower()}{str(error)[1:]}")
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return BadRecord(line, "its `messages` are not JSON; for plain text, name the field `message`.")
    if not text_of(messages[-1]) and Conversation.of(messages, None).is_blank:
        return BadRecord(line, "it has only attachments, and no text to go by.")
    return ChatRecord(line, key, messages, fields)


def _decoded(cell: str) -> Any:
    """pandas writes a list of messages as Python would."""
    return ast.literal_eval(cell) if cell.lstrip().startswith("[{'") else json.loads(cell, strict=False)
