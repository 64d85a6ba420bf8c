"""One practical tip for the day."""

import random
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from twintrack.errors import InputError, ParseError
from twintrack.parsing.fitting.shapes import Hint
from twintrack.task import SmallModel, Task
from twintrack.tasks import few_shot
from twintrack.tasks.common import Response, built_in, json_only
from twintrack.tasks.text.subject import stems_of
from twintrack.tasks.text.tip_reading import INSTRUCTIONS, clean_tip, read_tip, tip_from_prose
from twintrack.tasks.wishes import Wishes, setting, texts
from twintrack.tasks.words import keys, phrase

_FORM = json_only('{"tip": "<tip>"}')
_MOST_AVOIDED, _MOST_SHOWN, _LONGEST_COMPARED = 1000, 30, 300
_SHARE_OF_A_REPEAT = 0.7  # Of the shorter tip's words.
_FEWEST_SHARED = 3
_PERCENT_OF_A_REPEAT = 78  # Of their letters, in order.


class DailyTipResponse(Response):
    tip: str


def daily_tip(
    *,
    category: str | None = None,
    timezone: str | None = None,
    language: str | None = None,
    instructions: str | None = None,
    avoid: Iterable[str] | None = None,
) -> Task[DailyTipResponse]:
    """One practical tip, without greeting or sign-off. `Client.generate_daily_tip` explains the arguments."""
    category, wishes = setting(category, "category"), Wishes.of(language, instructions)
    earlier = [" ".join(tip[:_LONGEST_COMPARED].split()) for tip in texts(avoid or (), "avoid")]
    if len(earlier) > _MOST_AVOIDED:
        raise InputError(f"`avoid` takes at most {_MOST_AVOIDED:,} tips.")
    subject = wishes.subject(category or "")

    def normalize(response: DailyTipResponse) -> DailyTipResponse:
        tip = clean_tip(response.tip, subject)
        if any(_is_repeat(tip[:_LONGEST_COMPARED], each) for each in earlier):
            raise ParseError("The reader has had that tip already; give a different one.", code="repetition")
        return DailyTipResponse(tip=tip)

    asked = f"Date: {_today(setting(timezone, 'time zone'))}\nSubject: {category or 'everyday life'}"
    if earlier:
        asked += "\n- ".join(["\nEarlier tips, whose ideas must not come again:", *earlier[-_MOST_SHOWN:]])
    task: Task[DailyTipResponse] = built_in(
        name="daily_tip",
        schema=DailyTipResponse,
        messages=[
            wishes.system_message(INSTRUCTIONS, "the language of the subject, or else in English", _FORM),
            {"role": "user", "content": asked},
        ],
        from_text=partial(tip_from_prose, subject=subject),
        normalize=normalize,
        hints={"tip": Hint(keys("tip"), ("content", "text", "内容"), read_tip)},
        weight=sum(map(len, earlier)) // 5,
        for_small_model=lambda model: _small_tip(task, category, wishes, model),
    )
    return task


def _is_repeat(tip: str, earlier: str) -> bool:
    """Nearly the same letters, or the same words in any order. The same idea in other words is left to the prompt."""
    from rapidfuzz import fuzz  # Most calls have no earlier tips.

    ours, theirs = (set(stems_of(phrase("filler").sub(" ", text))) for text in (tip, earlier))
    has_same_words = len(ours & theirs) >= max(_FEWEST_SHARED, _SHARE_OF_A_REPEAT * min(len(ours), len(theirs)))
    return has_same_words or fuzz.ratio(tip.casefold(), earlier.casefold()) >= _PERCENT_OF_A_REPEAT


async def _small_tip(task: Task[Any], category: str | None, wishes: Wishes, model: SmallModel) -> Task[Any]:
    language = wishes.language
    if not model.needs_examples:
        return task
    if category and few_shot.is_chinese(category, language):
        raise few_shot.too_small("Chinese tips on a category of yours")
    category = category or random.choice(few_shot.tip_categories(language))
    temperature, min_p = (0.3, 0.4) if few_shot.is_chinese(category, language) else (0.7, 0.1)
    messages = few_shot.tip_messages(category, wishes)
    return replace(task, messages=messages, temperature=temperature, sampling={"min_p": min_p}, max_tokens=100)


def _today(timezone: str | None) -> str:
    if timezone and not is_time_zone(timezone):
        raise InputError(f"{timezone!r} is not a time zone; give a name such as Asia/Shanghai.")
    return f"{datetime.now(ZoneInfo(timezone) if timezone else None):%A, %Y-%m-%d}"


def is_time_zone(name: str) -> bool:
    try:
        return bool(ZoneInfo(name))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return False
