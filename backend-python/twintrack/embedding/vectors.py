"""An encoder with a memory: each text is encoded once, however many calls, threads and event loops want it."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from twintrack.forking import after_fork

Matrix = NDArray[np.float32]  # One row of length 1 for each text, so that products are cosines.
Encode = Callable[[Sequence[str]], Sequence[Sequence[float]]]  # It blocks.

_MOST_CHARACTERS = 1000  # Encoders read no further, or refuse.
_THREADS = 8


class Vectors:
    def __init__(self, encode: Encode, *, batch: int, capacity: int) -> None:
        self._encode, self._batch, self._capacity = encode, batch, capacity
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._known: dict[str, tuple[Future[Matrix], int]] = {}
        # A message must not wait behind thousands of spaces.
        self._for_options, self._for_messages = (ThreadPoolExecutor(_THREADS, "twintrack-encode") for _ in range(2))

    async def of_message(self, text: str) -> Matrix:
        """A single vector, which is not kept."""
        rows = await asyncio.wrap_future(self._for_messages.submit(self._encoded, [_sendable(text)]))
        return rows.ravel()

    async def of_options(self, texts: Sequence[str]) -> Matrix:
        """A caller who gives up leaves the work running, for the next one."""
        places = self._places([_sendable(text) for text in texts])
        for batch in dict.fromkeys(batch for batch, _ in places):
            if not batch.done():
                waiting = asyncio.wrap_future(batch)
                waiting.add_done_callback(lambda done: done.cancelled() or done.exception())  # Else asyncio logs it.
                await asyncio.shield(waiting)
        return np.stack([batch.result()[row] for batch, row in places])

    def _places(self, texts: list[str]) -> list[tuple[Future[Matrix], int]]:
        with self._lock:
            places = {text: place for text in texts if (place := self._known.pop(text, None)) and _is_usable(place[0])}
            missing = [text for text in dict.fromkeys(texts) if text not in places]
            failed = threading.Event()
            for start in range(0, len(missing), self._batch):
                group = missing[start : start + self._batch]
                batch = self._for_options.submit(self._encoded_unless, failed, group)
                places |= {text: (batch, row) for row, text in enumerate(group)}
            self._known |= places  # Last, as the most recently used.
            for text in list(islice(self._known, max(0, len(self._known) - self._capacity))):
                del self._known[text]
        return [places[text] for text in texts]

    def _encoded_unless(self, failed: threading.Event, texts: list[str]) -> Matrix:
        """After one failure the rest is not sent. Nor is it at exit, which would wait for it."""
        if failed.is_set() or not threading.main_thread().is_alive():
            raise RuntimeError("the encoding was given up")
        try:
            return self._encoded(texts)
        except BaseException:
            failed.set()
            raise

    def _encoded(self, texts: list[str]) -> Matrix:
        rows = np.array(self._encode(texts), dtype=np.float32)
        if rows.ndim != 2 or len(rows) != len(texts) or not (np.isfinite(rows).all() and rows.any(axis=1).all()):
            raise ValueError("the embedder did not give a usable vector for each text")
        return unit(rows)


def unit(rows: Matrix) -> Matrix:
    scaled: Matrix = rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12)
    return scaled


def _is_usable(batch: Future[Matrix]) -> bool:
    return not batch.done() or batch.exception() is None


def _sendable(text: str) -> str:
    # A lone surrogate has no UTF-8 form.
    return text[:_MOST_CHARACTERS].strip().encode(errors="ignore").decode() or "-"
