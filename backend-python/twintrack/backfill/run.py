"""What `backfill` does: one pass to count and check the records, and one to work through them."""

import hashlib
import json
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import aclosing
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from twintrack.backfill.chat_files import BadRecord, ChatRecord, no_usable_record, read_chats
from twintrack.backfill.progress import progress
from twintrack.backfill.results_file import Results, results_in
from twintrack.client import Client
from twintrack.errors import InputError, ParseError
from twintrack.generation.batch import Outcome
from twintrack.generation.report import code_of
from twintrack.messages import Chat, text_of
from twintrack.parsing.fitting.schemas import compiled
from twintrack.result import Result
from twintrack.task import Task
from twintrack.tasks.conversation import LONGEST_CHAT
from twintrack.terminal import tell

_MOST_NAMED = 100


@dataclass(frozen=True)
class Work:
    task_for: Callable[[Chat], Task[Any]]
    row_of: Callable[[Task[Any], Result[Any]], dict[str, Any]]
    options: dict[str, Any]  # Those that shape a result.


class Backfill:
    def __init__(self, source: Path, out: Path, work: Work, limit: int | None) -> None:
        if out.exists() and source.exists() and out.samefile(source):
            raise InputError("--out is the file of chats itself; give another.")
        if out.suffix.lower() in (".csv", ".tsv", ".xlsx"):
            raise InputError("The results are JSON Lines; give --out a name such as results.jsonl.")
        self._source, self._out, self._work, self._limit = source, out, work, limit
        self._sample = work.task_for("An example")  # A bad option fails here, and not for each record.
        self._options = hashlib.sha256(
            json.dumps(to_jsonable_python(work.options), sort_keys=True).encode()
        ).hexdigest()
        self.failures: Counter[str] = Counter()
        self._failed_ids: list[str | int] = []
        self.skipped = self._records = self._pending = self._written = self._tokens = 0
        self._size = self._size_tried = 0  # Of the prompts, in characters.
        self._started: float | None = None

    async def run(self, client: Client, redo: bool) -> None:
        self._check_source()
        self._settle_stale_rows(redo)
        with results_in(self._out, self._is_ours) as results:
            self._pending = self._records - len(results.done)
            self._started = time.monotonic()
            tasks = (
                (each, self._work.task_for(each.chat)) for each in self._chats() if str(each.id) not in results.done
            )
            with progress(self._status) as show:
                async with aclosing(client.map(islice(tasks, self._limit))) as outcomes:
                    async for outcome in outcomes:
                        self._record(outcome, results)
                        show()

    def _is_ours(self, row: dict[str, Any]) -> bool:
        """Rows of older releases do not name their task, so those are known by their keys."""
        if "task" in row["meta"]:
            return "id" in row and row["meta"]["task"] == self._sample.name
        task = self._sample
        if task.name != "custom" and not task.fallback:
            return False
        reply = self._work.row_of(task, Result(value=task.fallback and task.fallback(), track="fallback", task=""))
        if row.keys() - {"space"} != {"id", "meta", *reply} - {"space"} or "space" in reply.keys() - row.keys():
            return False
        try:
            if "value" in reply:  # The schema may be another than last time.
                compiled(task.schema).build(row["value"])
        except ParseError:
            return False
        return True

    def _check_source(self) -> None:
        bad: list[BadRecord] = []
        for record in read_chats(self._source):
            if isinstance(record, BadRecord):
                self.skipped += 1
                bad += [record] if self.skipped <= _MOST_NAMED or self._records else []
            else:
                self._records, self._size = self._records + 1, self._size + self._size_of(record)
            while self._records and bad:
                tell(str(bad.pop(0)))
        if not self._records:
            raise no_usable_record(self._source, bad[0] if bad else None)

    def _settle_stale_rows(self, redo: bool) -> None:
        """Refuse, or remove, the rows that were made from other chats or with other options."""
        with results_in(self._out, self._is_ours) as results:
            stale = dict(results.done)
            for record in self._chats() if stale else ():
                if stale.get(str(record.id), "") in (None, self._fingerprint(record)):
                    del stale[str(record.id)]
            if stale and not redo:
                raise InputError(
                    f"{len(stale):,} rows of {self._out}, such as the id {next(iter(stale))[:60]!r}, were made from "
                    "other chats or with other options. Give --out another file, or --redo to replace those rows."
                )
            if stale:
                results.remove(set(stale))
                tell(f"Removed {len(stale):,} rows that were made from other chats or with other options.")

    def _fingerprint(self, record: ChatRecord) -> str:
        """It is stored, so a later release must compute the same."""
        said = [[each["role"], text_of(each)] for each in record.chat if each["role"] != "tool" and text_of(each)]
        return hashlib.sha256(json.dumps([self._options, said]).encode()).hexdigest()[:16]

    def _chats(self) -> Iterator[ChatRecord]:
        return (each for each in read_chats(self._source) if isinstance(each, ChatRecord))

    def _size_of(self, record: ChatRecord) -> int:
        said = sum(len(text_of(message)) for message in record.chat)
        is_whole = self._sample.name == "custom"
        return len(text_of(self._sample.messages[0])) + (said if is_whole else min(said, LONGEST_CHAT))

    def _record(self, outcome: Outcome, results: Results) -> None:
        record = outcome.key
        self._tokens += outcome.usage.total_tokens
        self._size_tried += self._size_of(record) if outcome.usage.total_tokens else 0
        if outcome.result:
            meta = outcome.result.meta() | {"task": outcome.task.name, "fingerprint": self._fingerprint(record)}
            results.write(record.id, self._work.row_of(outcome.task, outcome.result) | {"meta": meta})
            self._written += 1
        elif outcome.error:
            self.failures[code_of(outcome.error)] += 1
            if self.failures.total() <= _MOST_NAMED:
                self._failed_ids.append(record.id)
                tell(f"Line {record.line} failed: {outcome.error}")

    def _status(self) -> str:
        ended, planned = self._written + self.failures.total(), min(self._pending, self._limit or self._pending)
        rate = ended / max(time.monotonic() - (self._started or 0), 1e-3)
        left = timedelta(seconds=round((planned - ended) / rate)) if rate else "?"
        done = f"{ended:,}/{planned:,} chats, {self.failures.total():,} failed"
        return f"{done}, {rate:.1f}/s, {self._tokens:,} tokens, {left} left"

    def figures(self) -> dict[str, Any]:
        return {
            "written": self._written,
            "done_before": self._records - self._pending,
            "failures": dict(self.failures.most_common()),
            "failed_ids": self._failed_ids,
            "skipped": self.skipped,
            "left": self._pending - self._written,
            "tokens": self._tokens,
            "tokens_for_all": round(self._tokens * self._size / self._size_tried) if self._size_tried else None,
        }

    def summary(self) -> Iterator[str]:
        if self._started is None:
            return
        figures = self.figures()
        yield self._status()
        yield f"Wrote {self._written:,} to {self._out}; {figures['done_before']:,} were there before."
        if self.failures:
            yield f"Failed: {', '.join(f'{count:,} {reason}' for reason, count in self.failures.most_common())}."
            more = ", and more" if self.failures.total() > len(self._failed_ids) else ""
            yield f"Their ids: {', '.join(str(key)[:60] for key in self._failed_ids)}{more}."
        if self.skipped:
            yield f"Skipped {self.skipped:,} bad records."
        if self._limit and self._written:
            estimate = f"will take about {figures['tokens_for_all']:,} tokens" if self._tokens else ""
            yield f"All {self._records:,} chats {estimate or 'cannot be costed: the provider counts no tokens'}."
        if figures["left"]:
            yield f"{figures['left']:,} are left. Run it again{' without --limit' if self._limit else ''}."
