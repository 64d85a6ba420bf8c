"""Texts as vectors, for choosing among spaces by meaning."""

from typing import Protocol, runtime_checkable


@runtime_checkable
class AgnoEmbedder(Protocol):
    """The one method of Agno's embedders that is used. It stands here, where importing it does not load numpy."""

    def get_embedding(self, text: str) -> list[float]: ...
