"""What `check` does: a few English and Chinese messages through every task, for each model."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from rich.console import Console
from rich.progress import Progress, TextColumn

from twintrack import tasks
from twintrack.chat.faults import is_in_setup
from twintrack.cli.samples import MESSAGES, ORDERS, SPACES, Order
from twintrack.errors import ConfigError, DeadlineError, ParseError, ProviderError
from twintrack.generation.jobs import task_job
from twintrack.generation.loop import Call, StreamChatService, variant
from twintrack.printable import printable
from twintrack.settings import Settings
from twintrack.task import Task

_FAILURES_TO_GIVE_UP = 2


def candidates(names: list[str]) -> tuple[Settings, list[StreamChatService]]:
    """A chat layer for each model alone, so that no backup can hide its failures."""
    own = next((name for name in names if ":" not in name), None)
    try:
        chat = StreamChatService()
    except ConfigError:
        if own is None:
            raise
        chat = StreamChatService(model=own)  # A provider may be set, and its model left to this command.
    named = [chat.known.named(name) for name in names]
    return chat.settings, [variant(chat, models=[model]) for model in named or chat.models]


def describe_settings(settings: Settings, chat: StreamChatService) -> dict[str, Any]:
    endpoint = settings.endpoint()
    return {
        "provider": (endpoint.provider or "(none)") if endpoint else "embedded",
        "base_url": endpoint.base_url if endpoint else "(none)",
        "model": endpoint.model if endpoint else chat.models[0].name,
        "api_key": "set" if endpoint and endpoint.api_key else "not set",
        "backup_models": ", ".join(settings.backup_models) or "(none)",
        "deadline": settings.deadline,
    }


def _cases() -> list[tuple[Task[Any], str | None]]:
    """Each task, with the space that it should choose."""
    cases: list[tuple[Task[Any], str | None]] = []
    for index, (message, label) in enumerate(MESSAGES):
        routing: Any = tasks.title_space_agent if index % 2 else tasks.title_space
        cases.append((routing(message, SPACES), label))
    for message, label in MESSAGES[::2]:
        space = next(space for space in SPACES if space["label"] == label)
        cases += [(task, None) for task in (tasks.title(message), tasks.agent(message, space))]
        cases.append((tasks.related_questions(message), None))
    cases += [(tasks.daily_tip(language=language), None) for language in ("English", "Chinese")]
    return cases + [(tasks.custom(Order, order), None) for order in ORDERS]


@dataclass
class Trial:
    chat: StreamChatService
    planned: int
    routed: int
    tracks: Counter[str] = field(default_factory=Counter)
    right_spaces: int = 0
    times: list[int] = field(default_factory=list)
    tokens: int = 0
    problems: list[str] = field(default_factory=list)
    hopeless: bool = False

    async def run(self, task: Task[Any], right_space: str | None) -> None:
        call = Call(self.chat, task_job(task), fallback=False)
        try:
            result = (await call.run()).result
        except (ParseError, ProviderError, DeadlineError) as failure:
            self.problems.append(f"{task.name}: {failure}" if isinstance(failure, ParseError) else str(failure))
            is_down = (
                not self.times and not isinstance(failure, ParseError) and len(self.problems) >= _FAILURES_TO_GIVE_UP
            )
            self.hopeless = is_in_setup(failure) or is_down
        else:
            assert result
            self.tracks[result.track] += 1
            self.times.append(result.ms)
            self.right_spaces += bool(right_space and result.space and result.space["label"] == right_space)
        self.tokens += call.tally.usage.total_tokens

    def summary(self, required_percent: float) -> dict[str, Any]:
        model, answered = self.chat.models[0], len(self.times)
        return {
            "model": model.name,
            "ok": not self.hopeless and 100 * answered >= required_percent * self.planned,
            "calls": self.planned,
            "tracks": {track: self.tracks[track] for track in ("structured", "recovered")}
            | {"failed": self.planned - answered},
            "right_spaces": self.right_spaces,
            "routed": self.routed,
            "median_ms": round(median(self.times)) if self.times else None,
            "tokens": self.tokens,
            "schema_mode": model.state.dialect.schema_mode if self.times else None,
            "problems": list(dict.fromkeys(self.problems)),
        }


async def run_trials(chats: list[StreamChatService]) -> list[Trial]:
    cases = _cases()
    trials = [Trial(chat, len(cases), sum(space is not None for _, space in cases)) for chat in chats]
    for chat in chats:
        await chat.models[0].load()  # A download has a progress bar of its own.
    columns = (TextColumn("{task.description}", markup=False), *Progress.get_default_columns()[1:])
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        for trial in trials:
            for task, space in progress.track(cases, description=printable(trial.chat.models[0].name)):
                if not trial.hopeless:
                    await trial.run(task, space)
    return trials
