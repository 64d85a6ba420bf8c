"""The caller's embedder, which shortlists many spaces. It only ever helps: when it fails, the call goes on."""

import asyncio
import logging
import time
from collections.abc import Sequence

import httpx2
import numpy as np

from twintrack.embedding import AgnoEmbedder
from twintrack.embedding.vectors import Vectors
from twintrack.presets import Endpoint

logger = logging.getLogger("twintrack")

_PROVIDERS_BATCH = 10  # DashScope takes no more at once.
_MOST_KEPT = 20_000  # At 1,536 dimensions, 120 MB.
_SECONDS_TO_REST = 30  # After a failure.


class Embedder:
    def __init__(self, source: AgnoEmbedder | Endpoint) -> None:
        self._source, self._rests_until = source, 0.0
        if isinstance(source, Endpoint):
            self._http = httpx2.Client(trust_env=not source.is_loopback, timeout=30)
        batch = _PROVIDERS_BATCH if isinstance(source, Endpoint) else 1
        self._vectors = Vectors(self._encode, batch=batch, capacity=_MOST_KEPT)

    async def rank(self, text: str, options: Sequence[str], *, seconds: float) -> list[int] | None:
        """The options' indexes, the nearest to the text first. None if that is not known in time."""
        if time.monotonic() < self._rests_until:
            return None
        try:
            async with asyncio.timeout(seconds) as limit:
                message = await self._vectors.of_message(text)
                nearness = await self._vectors.of_options(options) @ message
        except Exception as error:  # noqa: BLE001 - Each embedder has errors of its own, which may echo a key.
            if not limit.expired():
                self._rests_until = time.monotonic() + _SECONDS_TO_REST
            state = "is still at work" if limit.expired() else f"failed ({_name_of(error)})"
            logger.warning("The embedder %s, so spaces are chosen by their words for now.", state)
            return None
        return [int(index) for index in np.argsort(-nearness, kind="stable")]

    def _encode(self, texts: Sequence[str]) -> list[list[float]]:
        source = self._source
        if not isinstance(source, Endpoint):
            # Agno's async methods keep a client that is bound to one event loop.
            return [source.get_embedding(text) for text in texts]
        reply = self._http.post(
            f"{source.base_url}/embeddings",
            json={"model": source.model, "input": list(texts), "encoding_format": "float"},
            headers={"Authorization": f"Bearer {source.api_key}"} if source.api_key else {},
        )
        rows = sorted(reply.raise_for_status().json()["data"], key=lambda row: row.get("index", 0))
        return [row["embedding"] for row in rows]


def _name_of(error: Exception) -> str:
    return f"HTTP {error.response.status_code}" if isinstance(error, httpx2.HTTPStatusError) else type(error).__name__
