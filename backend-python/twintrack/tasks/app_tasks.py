"""The small tasks of Open WebUI and LibreChat. The app writes the prompt; these say how to read the reply."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from twintrack import credentials
from twintrack.messages import Message, text_of
from twintrack.parsing.fitting.shapes import Hint
from twintrack.parsing.repairs import note_loss
from twintrack.parsing.words import fold
from twintrack.task import Task
from twintrack.tasks.common import built_in
from twintrack.tasks.conversation import clipped
from twintrack.tasks.text.checks import check, passing
from twintrack.tasks.text.emojis import first_emoji
from twintrack.tasks.text.question_reading import questions_from_prose, read_questions, usable_questions
from twintrack.tasks.text.subject import Subject
from twintrack.tasks.text.tag_reading import tags_from_prose, tags_hint, usable_tags
from twintrack.tasks.text.title_reading import title_from_prose, title_hints
from twintrack.tasks.titles import TitleResponse, with_clean_title
from twintrack.tasks.words import keys

# How both apps quote the chat in their prompts.
_USERS_TURN = re.compile(r"^user: (.*?)(?=^(?:assistant|ai|user): |</chat_history>|\Z)", re.I | re.M | re.S)
_LONGEST_PROMPT_READ = 20_000
# These describe the chat. The others complete the user's text or act on it, and may need a credential.
_DESCRIBING = ("title_generation", "follow_up_generation", "tags_generation", "query_generation", "emoji_generation")
_MOST_FOLLOW_UPS = 5
_MOST_TERMS = 100
_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_TOOL_CALL = {
    "type": "object",
    "properties": {"name": _TEXT, "parameters": {"type": "object"}},
    "required": ["name", "parameters"],
}


class _Reading(NamedTuple):
    key: str
    kind: dict[str, Any]
    hint: Hint
    clean: Callable[[Any, Subject], Any] = lambda value, _: value
    from_text: Callable[..., Any] | None = None


def app_task(name: str, messages: Sequence[Message]) -> Task[Any] | None:
    """A task whose answer is an object with one key, if the name is one that the apps use."""
    name = name.strip().lower()
    if name not in _READINGS:
        return None
    key, kind, hint, clean, from_text = _READINGS[name]
    secrets: list[str] = []
    if name in _DESCRIBING:
        secrets = credentials.find("\n".join(map(text_of, messages)))
        messages = [_masked(message, secrets) for message in messages]
    prompt = clipped("\n".join(map(text_of, messages)), _LONGEST_PROMPT_READ)
    subject = Subject("\n".join(_USERS_TURN.findall(prompt)), sets_language=False, secrets=tuple(secrets))
    return built_in(
        name=name,
        schema={"title": name, "type": "object", "properties": {key: kind}, "required": [key]},
        messages=messages,
        hints={key: hint},
        normalize=lambda data: {key: clean(data[key], subject)},
        from_text=from_text and partial(from_text, subject=subject),
    )


def _masked(message: Message, secrets: list[str]) -> Message:
    if isinstance(content := message["content"], str):
        return message | {"content": credentials.mask(content, secrets)}
    parts = [part | {"text": credentials.mask(part["text"], secrets)} if "text" in part else part for part in content]
    return message | {"content": parts}


def _title(text: str, subject: Subject) -> str:
    return with_clean_title(TitleResponse(title=text), subject).title


def _title_from_prose(text: str, subject: Subject) -> dict[str, Any] | None:
    return {"title": found["title"]} if (found := title_from_prose(text, subject)) else None


def _follow_ups(questions: list[str], subject: Subject) -> list[str]:
    return usable_questions(questions, subject, _MOST_FOLLOW_UPS) if questions else []


def _follow_ups_from_prose(text: str, subject: Subject) -> dict[str, Any] | None:
    return questions_from_prose(text)


def _terms(terms: list[str], subject: Subject) -> list[str]:
    """A bad query drops only itself."""
    masked = (subject.masked(term, "$.queries").strip() for term in terms[:_MOST_TERMS])
    kept = passing(list(dict.fromkeys(filter(None, masked))), "term", subject)
    if len(kept) < len(terms):
        note_loss("dropped_item", "$")
    return kept


def _text(text: str, subject: Subject) -> str:
    """Kept to the letter: a completion may begin with a space, or be empty."""
    if any(map(str.isalnum, text)):
        check(text, "text", subject)
    return text


def _emoji(text: str, subject: Subject) -> str:
    if emoji := first_emoji(text):
        return emoji
    raise ValueError("it holds no emoji")


def _emoji_from_prose(text: str, subject: Subject) -> dict[str, Any] | None:
    return {"emoji": text} if first_emoji(text) else None


def _read_calls(given: Any) -> Any:
    """Models write `arguments` for `parameters`, leave it out, or nest the call under `function`."""
    if type(given) is not list:
        return _read_calls([given]) if type(given) is dict else given
    return [_read_call(call) if type(call) is dict else call for call in given]


def _read_call(call: dict[str, Any]) -> dict[str, Any]:
    call = call["function"] if isinstance(call.get("function"), dict) else call
    given = next((value for key, value in call.items() if fold(key) in keys("arguments")), None)
    return {"name": call.get("name"), "parameters": {} if given is None else given}


_READINGS = {
    "title_generation": _Reading("title", _TEXT, title_hints()["title"], _title, _title_from_prose),
    "follow_up_generation": _Reading(
        "follow_ups", _TEXTS, Hint(keys("questions"), read=read_questions), _follow_ups, _follow_ups_from_prose
    ),
    "tags_generation": _Reading("tags", _TEXTS, tags_hint(), usable_tags, tags_from_prose),
    "query_generation": _Reading("queries", _TEXTS, Hint(("queries", "query", "查询")), _terms),
    "image_prompt_generation": _Reading("prompt", _TEXT, Hint(("prompt", "提示词"), ("description",)), _text),
    "autocomplete_generation": _Reading("text", _TEXT, Hint(("completion",)), _text),
    "function_calling": _Reading("tool_calls", {"type": "array", "items": _TOOL_CALL}, Hint(read=_read_calls)),
    "emoji_generation": _Reading("emoji", _TEXT, Hint(keys("emojis"), read=first_emoji), _emoji, _emoji_from_prose),
}
