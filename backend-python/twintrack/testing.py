"""For your own tests."""

from collections.abc import Iterator
from contextlib import contextmanager

from twintrack.chat.fake import FakeModel, active_fake

__all__ = ["fake_model"]


@contextmanager
def fake_model(*replies: str) -> Iterator[FakeModel]:
    """Every call inside gets the next of these reply texts, through both tracks, and reaches no provider.

    `.requests` records each request's `messages` and `output_schema`. A request past the last reply raises.
    """
    fake = FakeModel(replies)
    token = active_fake.set(fake)
    try:
        yield fake
    finally:
        active_fake.reset(token)
