"""What `check` does: the same cases through each model, one call at a time, so that their times can be compared."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path
from statistics import median
from typing import Any

from rich.console import Console
from rich.progress import Progress, TextColumn

from twintrack import tasks
from twintrack.backfill.chat_files import ChatRecord
from twintrack.chat.faults import is_in_setup
from twintrack.cli.samples import MESSAGES, ORDERS, SPACES, Order
from twintrack.errors import ConfigError, DeadlineError, InputError, ParseError, ProviderError
from twintrack.events import Event, RetryEvent
from twintrack.generation.jobs import task_job
from twintrack.generation.loop import Call, StreamChatService, variant
from twintrack.generation.models import EMBEDDED_DEADLINE, model_for
from twintrack.printable import printable
from twintrack.result import Result
from twintrack.settings import Settings
from twintrack.task import Task
from twintrack.tasks.conversation import Conversation
from twintrack.tasks.records import match_label

_FAILURES_TO_GIVE_UP = 2
_LEAST_SHARE_ON_SUBJECT = 0.75


def candidates(names: list[str]) -> tuple[Settings, list[StreamChatService]]:
    """A chat layer for each model alone, so that no backup can hide its failures."""
    own = next((name for name in names if ":" not in name and name != "embedded"), None)
    try:
        chat = StreamChatService()
    except ConfigError:
        if own is None:
            raise
        chat = StreamChatService(model=own)  # A provider may be set, and its model left to this command.
    named = [_alone(chat, name) for name in names]
    return chat.settings, named or [variant(chat, models=[model]) for model in chat.models]


def _alone(chat: StreamChatService, name: str) -> StreamChatService:
    is_file = name.lower().endswith(".gguf") and Path(name).is_file()
    if name != "embedded" and not is_file:
        return variant(chat, models=[chat.known.named(name)])
    slower = {"gguf": Path(name) if is_file else None, "deadline": max(chat.settings.deadline, EMBEDDED_DEADLINE)}
    settings = chat.settings.model_copy(update=slower)
    return variant(chat, settings=settings, models=[model_for(None, settings)])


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


@dataclass(frozen=True)
class Case:
    task: Task[Any]
    message: str = ""  # Of a case that has a title to show.
    id: str | int | None = None
    is_labelled: bool = False
    space: str | None = None  # The right one, if it is labelled.
    about: Sequence[str] = ()  # A title about the message holds one of these.


def built_in_cases() -> list[Case]:
    cases = []
    for index, (message, label, words) in enumerate(MESSAGES):
        routing: Any = tasks.title_space_agent if index % 2 else tasks.title_space
        cases.append(Case(routing(message, SPACES), message, index + 1, True, label, words.split()))
    for message, label, words in MESSAGES[::2]:
        space = next(space for space in SPACES if space["label"] == label)
        cases.append(Case(tasks.title(message), about=words.split()))
        cases += [Case(tasks.agent(message, space)), Case(tasks.related_questions(message))]
    cases += [Case(tasks.daily_tip(language=language)) for language in ("English", "Chinese")]
    return cases + [Case(tasks.custom(Order, order)) for order in ORDERS]


def case_of(record: ChatRecord, spaces: Sequence[Any], **style: Any) -> Case:
    """A `space` of null says that none fits. An empty cell says nothing."""
    expected = record.fields.get("space")
    space = None if expected is None else match_label(str(expected), spaces)
    if expected is not None and space is None:
        raise InputError(
            f"Line {record.line} expects the space {str(expected)[:60]!r}, which is not among those given."
        )
    task: Task[Any] = tasks.title_space(record.chat, spaces, **style) if spaces else tasks.title(record.chat, **style)
    label = space["label"] if isinstance(space, dict) else space
    message = Conversation.of(record.chat, None).opening
    return Case(task, message, record.id, bool(spaces) and "space" in record.fields, label)


@dataclass
class Trial:
    chat: StreamChatService
    cases: Sequence[Case]
    results: dict[int, Result[Any]] = field(default_factory=dict)  # By the case's index.
    errors: dict[int, str] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    hopeless: bool = False

    async def run(self, index: int) -> None:
        task, retries = self.cases[index].task, []

        def watch(event: Event) -> None:
            if isinstance(event, RetryEvent):
                retries.append(event.reason)

        call = Call(self.chat, task_job(task), fallback=False, is_bulk=True)
        try:
            result = (await call.run(watch)).result
        except (ParseError, ProviderError, DeadlineError) as failure:
            self._failed(index, failure)
        else:
            assert result
            self.results[index] = result
        self.counts["second_requests"] += bool(retries)
        self.counts["wrong_languages"] += "wrong_language" in (*retries, self.errors.get(index))
        self.counts["tokens"] += call.spent.usage.total_tokens

    def _failed(self, index: int, failure: ParseError | ProviderError | DeadlineError) -> None:
        self.errors[index], is_reply = failure.code, isinstance(failure, ParseError)
        self.problems.append(f"{self.cases[index].task.name}: {failure}" if is_reply else str(failure))
        is_down = not (self.results or is_reply) and len(self.errors) >= _FAILURES_TO_GIVE_UP
        self.hopeless = is_in_setup(failure) or is_down

    def summary(self, required_percent: float) -> dict[str, Any]:
        model, planned = self.chat.models[0], len(self.cases)
        answers = {index: result for index, result in self.results.items() if result.track != "fallback"}
        times, tracks = (
            sorted(result.ms for result in answers.values()),
            Counter(each.track for each in answers.values()),
        )
        quality = self._quality(answers)
        shortfalls = _shortfalls(**quality) if quality["titles_judged"] and answers else []
        return {
            "model": model.name,
            "ok": not (self.hopeless or shortfalls) and 100 * len(answers) >= required_percent * planned,
            "calls": planned,
            "tracks": {
                "structured": tracks["structured"],
                "recovered": tracks["recovered"],
                "failed": planned - len(answers),
            },
            **quality,
            **{name: self.counts[name] for name in ("second_requests", "wrong_languages", "tokens")},
            "median_ms": round(median(times)) if times else None,
            "p95_ms": times[ceil(0.95 * len(times)) - 1] if times else None,
            "schema_mode": model.model.capabilities.mode_after(model.accounts.own.downgrade.steps) if times else None,
            "problems": [*dict.fromkeys(self.problems), *shortfalls],
            "chats": [self._shown(index, case) for index, case in enumerate(self.cases) if case.id is not None],
        }

    def _quality(self, answers: dict[int, Result[Any]]) -> dict[str, int]:
        answered = [(self.cases[index], result.value) for index, result in answers.items()]
        return {
            "right_spaces": sum(case.is_labelled and value.space_label == case.space for case, value in answered),
            "routed": sum(case.is_labelled for case in self.cases),
            "titles_on_subject": sum(
                any(word in value.title.lower() for word in case.about) for case, value in answered
            ),
            "titles_judged": sum(bool(case.about) for case in self.cases),
        }

    def _shown(self, index: int, case: Case) -> dict[str, Any]:
        result = self.results.get(index)
        error = result.reason if result else self.errors.get(index, "not_asked")
        value = None if error or not result else result.value
        return {
            "id": case.id,
            "message": case.message[:200],
            "title": value and value.title,
            "space": getattr(value, "space_label", None),
            **({"expected_space": case.space} if case.is_labelled else {}),
            "track": result and result.track,
            "ms": result and result.ms,
            "error": error,
        }


def _shortfalls(right_spaces: int, routed: int, titles_on_subject: int, titles_judged: int) -> list[str]:
    """On the built-in cases, where a well-formed answer is not enough."""
    found = []
    if titles_on_subject < _LEAST_SHARE_ON_SUBJECT * titles_judged:
        found.append(f"Only {titles_on_subject} of {titles_judged} titles are about their message.")
    if 2 * right_spaces <= routed:
        found.append(f"Only {right_spaces} of {routed} messages went to the right space.")
    return found


async def run_trials(chats: list[StreamChatService], cases: Sequence[Case]) -> list[Trial]:
    trials = [Trial(chat, cases) for chat in chats]
    for chat in chats:
        await chat.models[0].model.load()  # A download has a progress bar of its own.
    columns = (TextColumn("{task.description}", markup=False), *Progress.get_default_columns()[1:])
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        for trial in trials:
            for index in progress.track(range(len(cases)), description=printable(trial.chat.models[0].name)):
                if not trial.hopeless:
                    await trial.run(index)
    return trials
