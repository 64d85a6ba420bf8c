"""One practical tip for the day."""

import random
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator

from twintrack import fields
from twintrack.errors import InputError
from twintrack.fields.text import MAX_COMPARED, TextField
from twintrack.style import Style, setting, texts
from twintrack.task import Plan, Task
from twintrack.tasks import few_shot
from twintrack.tasks.built_in import BuiltInTask, Response, form_of
from twintrack.tasks.parameters import Instructions, Outside, Short

_PROMPT = (
    "You write the tip of the day for the home screen of a chat app. Give one specific, practical tip that the reader "
    "can act on today, in one or two short sentences. Prefer the less obvious, and leave out greetings and labels."
)
_MAX_AVOIDED, _MAX_SHOWN = 1000, 30

# Browsers report zones such as "Etc/Unknown", which are not worth a user's tip.
_KnownZone = Annotated[Short, AfterValidator(lambda name: name if _is_time_zone(name) else None)]
_TIMEZONE = Outside("Whose today it is, such as Asia/Shanghai.", _KnownZone, ("userTimezone",))
_LANGUAGE = Outside("The language of the tip. By default, the category's.", Short, ("language", "userLocale"))


class DailyTipResponse(Response):
    tip: fields.Text


def daily_tip(
    *,
    category: Annotated[str | None, Outside("What the tip is about.", Short)] = None,
    timezone: Annotated[str | None, _TIMEZONE] = None,
    language: Annotated[str | None, _LANGUAGE] = None,
    instructions: Instructions = None,
    avoid: Annotated[Iterable[str] | None, Outside("Earlier tips, the newest last.", list[str])] = None,
) -> Task[DailyTipResponse]:
    """One practical tip for the day."""
    category, style = setting(category, "category"), Style.of(language, instructions)
    earlier = tuple(" ".join(tip[:MAX_COMPARED].split()) for tip in texts(avoid or (), "avoid"))
    if len(earlier) > _MAX_AVOIDED:
        raise InputError(f"`avoid` takes at most {_MAX_AVOIDED:,} tips.")
    asked = f"Date: {_today(setting(timezone, 'time zone'))}\nSubject: {category or 'everyday life'}"
    if earlier:
        asked += "\n- ".join(["\nEarlier tips, whose ideas must not come again:", *earlier[-_MAX_SHOWN:]])
    checks = {"tip": TextField(is_single=True, avoid=earlier)}
    return BuiltInTask(
        name="daily_tip",
        schema=DailyTipResponse,
        messages=[
            style.system_message(_PROMPT, "the language of the subject, or else in English", form_of(checks)),
            {"role": "user", "content": asked},
        ],
        checks=checks,
        subject=style.subject(category or "", prompt=_PROMPT),
        plan=Plan(weight=sum(map(len, earlier)) // 5),
        for_small_model=lambda: _for_small_model(category, style),
    )


def _for_small_model(category: str | None, style: Style) -> dict[str, Any]:
    if category and few_shot.is_chinese(category, style.language):
        raise few_shot.too_small("Chinese tips on a category of yours")
    category = category or random.choice(few_shot.tip_categories(style.language))
    temperature, min_p = (0.3, 0.4) if few_shot.is_chinese(category, style.language) else (0.7, 0.1)
    messages = few_shot.tip_messages(category, style)
    return {"messages": messages, "temperature": temperature, "sampling": {"min_p": min_p}, "max_tokens": 100}


def _today(timezone: str | None) -> str:
    if timezone and not _is_time_zone(timezone):
        raise InputError(f"{timezone!r} is not a time zone; give a name such as Asia/Shanghai.")
    return f"{datetime.now(ZoneInfo(timezone) if timezone else None):%A, %Y-%m-%d}"


def _is_time_zone(name: str) -> bool:
    try:
        return bool(ZoneInfo(name))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return False
