"""Tokens spent."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens, as the provider counted them. A sum leaves out the requests that it did not count."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0  # A part of the input.
    reasoning_tokens: int = 0  # A part of the output.

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(getattr(self, name) + getattr(other, name) for name in self.__slots__))


@dataclass(slots=True)
class SentRequest:
    """One request to a model."""

    model: str
    usage: Usage | None = None  # None where the provider gave none.
