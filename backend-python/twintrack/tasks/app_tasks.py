"""The small tasks of Open WebUI and LibreChat. The app writes the prompt; these say how to read the reply."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from twintrack.messages import Message
from twintrack.parsing import floor
from twintrack.parsing.fitting.shapes import Hint
from twintrack.parsing.words import fold, keys
from twintrack.task import BuiltInTask
from twintrack.tasks.questions import usable_questions
from twintrack.tasks.text.emojis import first_emoji
from twintrack.tasks.text.questions import questions_from_prose, read_questions
from twintrack.tasks.text.titles import title_from_prose
from twintrack.tasks.titles import TitleResponse, title_hints, with_clean_title

_MOST_FOLLOW_UPS = 5
_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_TOOL_CALL = {
    "type": "object",
    "properties": {"name": _TEXT, "parameters": {"type": "object"}},
    "required": ["name", "parameters"],
}


def _task(
    name: str, key: str, kind: dict[str, Any], hint: Hint, clean: Callable[[Any], Any], from_text: Any = None
) -> BuiltInTask[Any]:
    """A task whose answer is an object with one key. The app's prompt replaces its messages."""
    return BuiltInTask(
        name=name,
        schema={"title": name, "type": "object", "properties": {key: kind}, "required": [key]},
        messages=[{"role": "user", "content": name}],
        hints={key: hint},
        normalize=lambda data: {key: clean(data[key])},
        from_text=from_text,
    )


def _title(text: str) -> str:
    return with_clean_title(TitleResponse(title=text)).title


def _title_from_prose(text: str) -> dict[str, Any] | None:
    return {"title": found["title"]} if (found := title_from_prose(text)) else None


def _follow_ups(questions: list[str]) -> list[str]:
    return usable_questions(questions)[:_MOST_FOLLOW_UPS] if questions else []


def _terms(terms: list[str]) -> list[str]:
    distinct = list(dict.fromkeys(term.strip() for term in terms if term.strip()))
    for term in distinct:
        floor.check_text(term)
    return distinct


def _text(text: str) -> str:
    """Kept to the letter: a completion may begin with a space, or be empty."""
    if any(character.isalnum() for character in text):
        floor.check_text(text)
    return text


def _emoji(text: str) -> str:
    if emoji := first_emoji(text):
        return emoji
    raise ValueError("it holds no emoji")


def _read_calls(given: Any) -> Any:
    """Models write `arguments` for `parameters`, leave it out, or nest the call under `function`."""
    if type(given) is not list:
        return _read_calls([given]) if type(given) is dict else given
    return [_read_call(call) if type(call) is dict else call for call in given]


def _read_call(call: dict[str, Any]) -> dict[str, Any]:
    call = call["function"] if isinstance(call.get("function"), dict) else call
    given = next((value for key, value in call.items() if fold(key) in keys("arguments")), None)
    return {"name": call.get("name"), "parameters": {} if given is None else given}


_TASKS = {
    task.name: task
    for task in (
        _task("title_generation", "title", _TEXT, title_hints()["title"], _title, _title_from_prose),
        _task(
            "follow_up_generation",
            "follow_ups",
            _TEXTS,
            Hint(keys("questions"), read=read_questions),
            _follow_ups,
            questions_from_prose,
        ),
        _task("tags_generation", "tags", _TEXTS, Hint(("tags", "标签", "keywords")), _terms),
        _task("query_generation", "queries", _TEXTS, Hint(("queries", "query", "查询")), _terms),
        _task("image_prompt_generation", "prompt", _TEXT, Hint(("prompt", "提示词"), ("description",)), _text),
        _task("autocomplete_generation", "text", _TEXT, Hint(("completion",)), _text),
        _task("function_calling", "tool_calls", {"type": "array", "items": _TOOL_CALL}, Hint(read=_read_calls), list),
        _task(
            "emoji_generation",
            "emoji",
            _TEXT,
            Hint(keys("emojis"), read=first_emoji),
            _emoji,
            lambda text: {"emoji": text} if first_emoji(text) else None,
        ),
    )
}


def app_task(name: str, messages: Sequence[Message]) -> BuiltInTask[Any] | None:
    task = _TASKS.get(name.strip().lower())
    return task and replace(task, messages=messages)
