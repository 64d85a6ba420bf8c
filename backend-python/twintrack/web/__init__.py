"""The HTTP service, and the only home of FastAPI."""

from twintrack.web.app import create_app
from twintrack.web.streams import event_stream

__all__ = ["create_app", "event_stream"]
