from twintrack.serving import replies
from twintrack.serving.catalog import Catalog


def read_reply(reply, *, task=None, schema=None, chat=None, reasoning="", finish_reason="stop", **inputs):
    """What /api/parse does."""
    inputs = {name: list(value) if isinstance(value, tuple) else value for name, value in inputs.items()}
    inputs["currentTitle"] = inputs.pop("current", None)
    source = schema if task in (None, "custom") else replies.task_for_reply(Catalog().named(task), chat, inputs)
    return replies.read_reply(reply, source, reasoning, finish_reason)
