"""Choosing a space or an agent by meaning, which a small encoder does better than a small chat model."""

import asyncio
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import httpx2
import numpy as np
from numpy.typing import NDArray

from twintrack.local.server import LocalServer

# Below this cosine, the nearest option is seldom more than the least unrelated one.
_FLOOR = 0.15
# A message full of jargon is far from every option, and still clearly nearest to one.
_MARGIN = 0.05
_FLOOR_WITH_MARGIN = 0.1
# The encoder was trained on texts this long, and the server refuses long ones rather than clip them.
_MOST_TOKENS = 128
# More than enough to fill those tokens, so that a huge text is neither sent nor kept.
_MOST_CHARACTERS = 1000
_CACHED_OPTIONS = 8192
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
        self._option_vector = lru_cache(maxsize=_CACHED_OPTIONS)(self._embed)

    async def closest(self, text: str, options: Sequence[tuple[str, str]]) -> int | None:
        """The index of the `(label, description)` that fits the text best, or None if none is near enough."""
        if not options or not text.strip():
            return None
        return await asyncio.to_thread(self._closest, text, options)

    def _closest(self, text: str, options: Sequence[tuple[str, str]]) -> int | None:
        wordings = [_sendable(_describe(*option)) for option in options]
        message = self._embed(_sendable(text))
        # The server's vectors have length one, so these products are cosines. A blank is near to everything.
        scores = np.array([self._option_vector(wording) @ message if wording else 0 for wording in wordings])
        best = int(scores.argmax())
        stands_out = len(scores) > 1 and scores[best] - np.partition(scores, -2)[-2] >= _MARGIN
        return best if scores[best] >= (_FLOOR_WITH_MARGIN if stands_out else _FLOOR) else None

    def _embed(self, text: str) -> NDArray[np.float32]:
        *tokens, end = self._post("/tokenize", content=text, add_special=True, parse_special=False)["tokens"]
        reply = self._post("/v1/embeddings", input=[*tokens[: _MOST_TOKENS - 1], end])
        return np.array(reply["data"][0]["embedding"], dtype=np.float32)

    def _post(self, path: str, **body: object) -> Any:
        return self._http.post(path, json=body).raise_for_status().json()


def _describe(label: str, description: str) -> str:
    # One text for both chooses as well as a vector for each, at half the cost.
    return f"{label}: {description}" if description.strip() else label


def _sendable(text: str) -> str:
    # A lone surrogate has no UTF-8 form.
    return text.strip()[:_MOST_CHARACTERS].encode(errors="ignore").decode()
