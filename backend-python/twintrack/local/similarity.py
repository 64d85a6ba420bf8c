"""Choosing a space or an agent by meaning, which a small encoder does better than a small chat model.

The nearest option is no evidence that any fits. So it must also stand out from the general topics in topics.txt: a
question on the Sistine Chapel is nearer to "Cooking" than to "Coding", but far nearer to "Art". docs/benchmarks.md has
the figures for these constants.
"""

import asyncio
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import httpx2
import numpy as np

from twintrack.embedding.vectors import Matrix, Vectors, unit
from twintrack.local.server import LocalServer
from twintrack.tasks.records import Record

# A line is a topic, and two messages on it.
_TOPICS = [line.split(" | ") for line in Path(__file__).with_name("topics.txt").read_text("utf-8").splitlines()]
_SAME_TOPIC = 0.4  # A general topic this near to an option means the same, so it does not compete with it.
_RIVAL_WEIGHT = 0.3
_LEAST_LEAD = 0.09
# Any message is nearer to the best of ten examples than to one description, so options with examples must score higher.
_LEAD_FOR_EXAMPLES, _EXAMPLES_THAT_COUNT = 0.19, 10
_DESCRIPTION_WEIGHT = 3  # In an option's mean vector, the description counts as this many examples.
# The encoder was trained on texts this long, and the server refuses long ones rather than clip them.
_MOST_TOKENS = 128
_MOST_KEPT = 100_000
_TIMEOUT_SECONDS = 60


class Similarity:
    """Finds the option nearest in meaning to a text, across languages. Safe to share between threads and loops."""

    def __init__(self, server: LocalServer) -> None:
        # A blocking client is tied to no event loop, and with no idle connections it needs no closing.
        self._http = httpx2.Client(
            base_url=server.base_url.removesuffix("/v1"),
            headers={"Authorization": f"Bearer {server.api_key}"},
            limits=httpx2.Limits(max_keepalive_connections=0),
            timeout=_TIMEOUT_SECONDS,
            trust_env=False,
        )
        self._vectors = Vectors(self.encode, batch=4, capacity=_MOST_KEPT)

    async def closest(self, text: str, options: Sequence[Record]) -> int | None:
        """The index of the option that fits the text best, or None if none stands out."""
        if not options or not text.strip():
            return None
        topics = await self._groups(_TOPICS)
        offered = await self._groups([[option.summary, *option.examples] for option in options])
        return await asyncio.to_thread(_closest, await self._vectors.of_message(text), offered, topics)

    async def is_about(self, text: str, *subject: str) -> bool:
        """As `closest` with one option, which is made of a user's words and so is not remembered."""
        message, *rows = [await self._vectors.of_message(each) for each in (text, *subject)]
        return _closest(message, [np.stack(rows)], await self._groups(_TOPICS)) is not None

    async def _groups(self, texts: Sequence[Sequence[str]]) -> list[Matrix]:
        rows = await self._vectors.of_options([text for group in texts for text in group])
        return np.split(rows, np.cumsum([len(group) for group in texts[:-1]], dtype=int))

    def encode(self, texts: Sequence[str]) -> list[list[float]]:
        return [self._post("/v1/embeddings", input=self._tokens(text))["data"][0]["embedding"] for text in texts]

    def _tokens(self, text: str) -> list[int]:
        *tokens, end = self._post("/tokenize", content=text, add_special=True, parse_special=False)["tokens"]
        return [*tokens[: _MOST_TOKENS - 1], end]

    def _post(self, path: str, **body: object) -> Any:
        return self._http.post(path, json=body).raise_for_status().json()


def _closest(message: Matrix, options: list[Matrix], topics: list[Matrix]) -> int | None:
    """In each option and topic, the first row is its description and the others are its examples."""
    # What all chat messages share, such as the form of a question, says nothing about their subject.
    common = np.concatenate(topics).mean(axis=0)
    own = unit(message - common)

    def nearness(group: Matrix) -> float:
        rows = unit(group - common)
        return float(unit(_DESCRIPTION_WEIGHT * rows[0] + rows[1:].sum(axis=0)) @ own + (rows @ own).max()) / 2

    def handicap(option: Matrix) -> float:
        return _LEAD_FOR_EXAMPLES * math.sqrt(min((len(option) - 1) / _EXAMPLES_THAT_COUNT, 1))

    scores = [nearness(option) - handicap(option) for option in options]
    best = int(np.argmax(scores))
    rival = max((nearness(topic) for topic in topics if topic[0] @ options[best][0] < _SAME_TOPIC), default=0)
    return best if scores[best] - _RIVAL_WEIGHT * max(rival, 0) >= _LEAST_LEAD else None
