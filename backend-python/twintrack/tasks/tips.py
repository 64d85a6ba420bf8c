"""One practical tip for the day."""

from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from twintrack.errors import InputError
from twintrack.messages import Message
from twintrack.parsing.fitting.shapes import Hint
from twintrack.parsing.words import keys
from twintrack.task import BuiltInTask, Task
from twintrack.tasks.common import Inputs, Response, check_answer, json_only, read_text
from twintrack.tasks.conversation import language_rule, setting
from twintrack.tasks.text.tips import clean_tip, tip_from_prose

_INSTRUCTIONS = (
    "You write the tip of the day for the home screen of a chat app. Give one specific, practical tip that the reader "
    "can act on today, in one or two short sentences. Prefer the less obvious, and leave out greetings and labels."
)
_FORM = json_only('{"tip": "<tip>"}')


class DailyTipResponse(Response):
    tip: str


def daily_tip(
    *, category: str | None = None, timezone: str | None = None, language: str | None = None
) -> Task[DailyTipResponse]:
    """One practical tip, without greeting or sign-off."""
    category, language = setting(category, "category"), setting(language, "language")
    return BuiltInTask(
        name="daily_tip",
        schema=DailyTipResponse,
        messages=_prompt(category, language, _today(setting(timezone, "time zone"))),
        from_text=tip_from_prose,
        normalize=_normalize,
        hints={"tip": Hint(keys("tip"), ("content", "text", "内容"), read_text)},
        inputs=Inputs(category=category, language=language),
    )


def _prompt(category: str | None, language: str | None, today: str) -> list[Message]:
    rule = language_rule(language, "the language of the subject, or else in English")
    return [
        {"role": "system", "content": f"{_INSTRUCTIONS} {rule}\n\n{_FORM}"},
        {"role": "user", "content": f"Date: {today}\nSubject: {category or 'everyday life'}"},
    ]


def _today(timezone: str | None) -> str:
    if timezone and not is_time_zone(timezone):
        raise InputError(f"{timezone!r} is not a time zone; give a name such as Asia/Shanghai.")
    return f"{datetime.now(ZoneInfo(timezone) if timezone else None):%A, %Y-%m-%d}"


def is_time_zone(name: str) -> bool:
    try:
        return bool(ZoneInfo(name))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return False


def _normalize(response: DailyTipResponse) -> DailyTipResponse:
    tip = clean_tip(response.tip)
    check_answer(tip, _INSTRUCTIONS)
    return DailyTipResponse(tip=tip)
