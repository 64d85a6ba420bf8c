"""What Agno does not pass on of a response. Each family of models has a watch that sees it."""

from contextlib import AsyncExitStack
from typing import Any

from twintrack.chat.faults import Diagnosis
from twintrack.chat.finish_reasons import REFUSAL, check_finish
from twintrack.chat.request import Chunk
from twintrack.parsing.endings import is_natural
from twintrack.usage import Usage


class Watch(AsyncExitStack):
    """One request's. Leaving it closes the response, which Agno leaves to the garbage collector."""

    def __init__(self, diagnosis: Diagnosis) -> None:
        super().__init__()
        self.diagnosis = diagnosis
        self.finish: str | None = None
        self.usage: Usage | None = None
        self.origin: dict[str, Any] = {}

    def finished(self, reason: str) -> None:
        if self.finish != REFUSAL:
            self.finish = "stop" if is_natural(reason) else check_finish(self.diagnosis.model, reason)

    def chunk(self, text: str, reasoning: str, usage: Usage | None) -> Chunk:
        """What Agno gave, with what it left out."""
        return Chunk(text, reasoning, self.finish, self.usage or usage, self.origin)

    def last_chunk(self) -> Chunk:
        return self.chunk("", "", None)
