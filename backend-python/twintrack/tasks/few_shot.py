"""Prompts for the embedded text model, which follows example turns far better than instructions.

The user's text always comes last, so the server reads everything before it once and keeps it.
"""

import json
from collections.abc import Iterable

import regex

from twintrack.errors import ProviderError
from twintrack.style import Style
from twintrack.tasks.examples import ALL, CHINESE, EMOJIS, ENGLISH, JAPANESE, Examples

Messages = list[dict[str, str]]

# The model's tips on "everyday life" are vague and alike; a concrete category gives better and more varied ones.
_TIP_CATEGORIES = {
    "time management": "时间管理",
    "sleeping well": "改善睡眠",
    "saving money": "省钱",
    "learning a language": "学习英语",
    "healthy eating": "健康饮食",
    "exercise": "锻炼身体",
    "online security": "网络安全",
    "reducing stress": "减轻压力",
    "travel": "旅行",
    "communication": "团队沟通",
    "reading": "阅读",
    "saving energy": "节约能源",
}
# The model paraphrases badly in Chinese, so it is asked to reuse the message's own words.
_CHINESE_TITLE_INSTRUCTION = (
    "用消息里的关键词，为用户的消息起一个中文标题，并选一个符合主题的表情符号。不要回答消息。用 JSON 回复。"
)
# This much Chinese is the message itself, however much code is pasted after it.
_SENTENCE_OF_HAN = 8
_MOST_BYTES = 400  # The model reads a few dozen tokens a second on one core.


def title_messages(text: str, style: Style) -> Messages:
    """Ask for `{"title": ..., "emojis": [...]}`."""
    written, language = _written_in(_clipped(text)), style.language
    wanted = _named(language) if language else written
    instruction = (
        "Give the user's message a short title of 2 to 6 words and one emoji for its topic. Do not answer the "
        f"message. Write the title in {wanted.language if wanted else language}. Reply in JSON."
    )
    if wanted is CHINESE:
        instruction = _CHINESE_TITLE_INSTRUCTION
    titles = wanted.titles if wanted else ()
    answers = [{"title": title, "emojis": [emoji]} for title, emoji in zip(titles, EMOJIS, strict=False)]
    return _conversation(instruction + style.addendum, zip(written.messages, answers, strict=False), text)


def question_messages(text: str, count: int, style: Style) -> Messages:
    """Ask for `{"questions": [...]}`. Only the schema's `minItems` and `maxItems` hold the model to the count."""
    written, language = _written_in(_clipped(text)), style.language
    wanted = _named(language) if language else written
    instruction = (
        f"Write {count} different questions that people often ask about the topic of the message, "
        f"in {wanted.language if wanted else language}. Reply in JSON."
    )
    answers = [{"questions": questions[:count]} for questions in (wanted.questions if wanted else ())]
    return _conversation(instruction + style.addendum, zip(written.messages, answers, strict=False), text)


def tag_messages(text: str, style: Style) -> Messages:
    """Ask for `{"tags": [...]}`."""
    written, language = _written_in(_clipped(text)), style.language
    wanted = _named(language) if language else written
    name = wanted.language if wanted else language
    instruction = f"Give three short tags for the topic of the message, in {name}. Do not answer it. Reply in JSON."
    answers = [{"tags": tags.split(", ")} for tags in (wanted.tags if wanted else ())]
    return _conversation(instruction + style.addendum, zip(written.messages, answers, strict=False), text)


def tip_messages(category: str | None, style: Style) -> Messages:
    """Ask for `{"tip": ...}`. Rather than no category, pass one of `tip_categories`, chosen at random."""
    language = style.language
    examples = _named(language) if language else _written_in(category or "")
    name = examples.language if examples else language
    request = "给我一条关于{}的实用建议。" if examples is CHINESE else "Give me a tip about {}."
    instruction = f"You give one specific, practical tip in a single sentence, in {name}. Reply in JSON."
    turns = [(request.format(about), {"tip": tip}) for about, tip in (examples.tips if examples else ())]
    everyday = "日常生活" if examples is CHINESE else "everyday life"
    return _conversation(instruction + style.addendum, turns, request.format(category or everyday))


def tip_categories(language: str | None) -> list[str]:
    """Categories on which the model has something to say."""
    return list(_TIP_CATEGORIES.values() if language and _named(language) is CHINESE else _TIP_CATEGORIES)


def is_chinese(text: str, language: str | None) -> bool:
    """Whether the answer is wanted in Chinese."""
    return (_named(language) if language else _written_in(text)) is CHINESE


def too_small(what: str) -> ProviderError:
    return ProviderError(
        f"The embedded model is too small for {what}; set TWINTRACK_PROVIDER and TWINTRACK_MODEL, or TWINTRACK_GGUF to "
        "a larger model's file.",
        code="model_too_small",
    )


def _conversation(instruction: str, turns: Iterable[tuple[str, object]], text: str) -> Messages:
    messages = [{"role": "system", "content": instruction}]
    for asked, answer in turns:
        messages.append({"role": "user", "content": asked})
        messages.append({"role": "assistant", "content": json.dumps(answer, ensure_ascii=False)})
    return [*messages, {"role": "user", "content": _clipped(text)}]


def _clipped(text: str) -> str:
    return text[:_MOST_BYTES].encode()[:_MOST_BYTES].decode(errors="ignore")


def _named(language: str) -> Examples | None:
    """None for a language without examples. It is shown none, since they would outweigh the instruction."""
    words = regex.findall(r"\p{L}+", language.casefold())
    # A code counts only at the start: "ca-ES" is Catalan.
    names = {*words[:1], *(word for word in words if len(word) > 3)}
    return next((examples for examples in ALL if names.intersection(examples.aliases)), None)


def _written_in(text: str) -> Examples:
    """The text's language, or English where there are no examples for it."""
    han = len(regex.findall(r"\p{Han}", text))
    kana = len(regex.findall(r"[\p{Hiragana}\p{Katakana}]", text))
    words = regex.findall(r"\p{Latin}+", text.casefold())
    if han + kana > len(words) or han + kana >= _SENTENCE_OF_HAN:
        # Chinese may quote a Japanese name; in Japanese, kana are never rare.
        return JAPANESE if kana * 4 > han else CHINESE
    hits = {examples: len(set(examples.common_words.split()).intersection(words)) for examples in ALL}
    likeliest = max(hits, key=hits.__getitem__)
    # One word proves little: "LA", "die".
    return likeliest if hits[likeliest] > 1 else ENGLISH
