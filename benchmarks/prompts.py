"""The size of `describe_chat`'s prompt, against that of the three requests that it replaces."""

import json

from benchmarks.harness.report import Report, Target, table
from twintrack import Task, tasks
from twintrack.parsing.fitting.schemas import compiled

_ASKED = "My sourdough comes out dense and flat, though I feed the starter every morning. What should I change? "
_ANSWERED = "Dense bread mostly means that the dough was under-proofed. Let it rise until it has grown by half. "
_CHAT = [{"role": "user", "content": (_ASKED * 5)[:400]}, {"role": "assistant", "content": (_ANSWERED * 20)[:1600]}]
_SPACES = [
    {"label": label, "description": f"Everything about {label.lower()}", "agents": [{"name": f"{label} Helper"}]}
    for label in ("Coding", "Cooking", "Travel", "Money", "Health", "Writing", "Home", "Music")
]


def measure() -> Report:
    separate = [tasks.title_space_agent(_CHAT, _SPACES), tasks.tags(_CHAT), tasks.related_questions(_CHAT)]
    one = tasks.describe_chat(_CHAT, spaces=_SPACES)
    rows = [(f"`{task.name}`", _size(task), _size(task, with_schema=True)) for task in (*separate, one)]
    share = _size(one) / sum(map(_size, separate))
    return Report(
        [table(("task", "characters of its messages", "with the schema"), rows)],
        [Target("`describe_chat`: at most 55% of the three prompts", f"{share:.0%}", share <= 0.55)],
    )


def _size(task: Task, with_schema: bool = False) -> int:
    schema = json.dumps(compiled(task.schema).document) if with_schema else ""
    return sum(len(message["content"]) for message in task.messages) + len(schema)
