"""A model that plays back given replies."""

from collections import deque
from collections.abc import AsyncGenerator, Iterable
from contextvars import ContextVar
from typing import Any

from twintrack.chat.model import ChatModel
from twintrack.chat.request import Body, ChatRequest, Chunk
from twintrack.errors import TwintrackError

_CHUNK_LENGTH = 8


class OutOfRepliesError(TwintrackError, AssertionError):
    """A test asked its fake model once more than it had replies for."""

    code = "out_of_replies"


class FakeModel(ChatModel):
    def __init__(self, replies: Iterable[str]) -> None:
        super().__init__("fake")
        self._replies = deque(replies)
        self.requests: list[dict[str, Any]] = []

    async def stream(self, request: ChatRequest, body: Body) -> AsyncGenerator[Chunk, None]:
        self.requests.append({"messages": list(request.messages), "output_schema": request.output_schema})
        if not self._replies:
            raise OutOfRepliesError(
                f"fake_model has no reply for request {len(self.requests)}; a reply without an answer is asked again."
            )
        reply = self._replies.popleft()
        for start in range(0, len(reply), _CHUNK_LENGTH):
            yield Chunk(reply[start : start + _CHUNK_LENGTH])
        yield Chunk(finish_reason="stop")


active_fake: ContextVar[FakeModel | None] = ContextVar("active_fake", default=None)
