"""The small tasks of Open WebUI and LibreChat. The app writes the prompt; these say how to read the reply."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from twintrack import credentials
from twintrack.errors import ParseError
from twintrack.fields.base import Field
from twintrack.fields.emoji import EmojisField
from twintrack.fields.questions import QuestionsField
from twintrack.fields.subject import Subject
from twintrack.fields.tags import QueriesField, TagsField
from twintrack.fields.title import TitleField
from twintrack.fields.words import keys
from twintrack.messages import Message, text_of
from twintrack.parsing import non_answers
from twintrack.parsing.checks import Place
from twintrack.parsing.loose_json import safe_json_parse
from twintrack.parsing.non_answers import is_slot
from twintrack.parsing.values import Cut, plain
from twintrack.parsing.words import fold
from twintrack.task import Task
from twintrack.tasks.conversation import clipped

# How both apps quote the chat in their prompts.
_TURN = re.compile(r"^(user|assistant|ai): (.*?)(?=^(?:assistant|ai|user): |</chat_history>|\Z)", re.I | re.M | re.S)
_MAX_PROMPT_READ = 20_000
# These describe the chat. The others complete the user's text or act on it, and may need a credential.
_DESCRIBING = ("title_generation", "follow_up_generation", "tags_generation", "query_generation", "emoji_generation")

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_TOOL_CALL = {
    "type": "object",
    "properties": {"name": _TEXT, "parameters": {"type": "object"}},
    "required": ["name", "parameters"],
}


def app_task(name: str, messages: Sequence[Message]) -> Task[Any] | None:
    """A task whose answer is an object with one key, if the name is one that the apps use."""
    name, secrets = name.strip().lower(), None
    if name not in _READINGS:
        return None
    if name in _DESCRIBING:
        secrets = tuple(credentials.find("\n".join(map(text_of, messages))))
        messages = [_masked(message, secrets) for message in messages]
    turns = _TURN.findall(clipped("\n".join(map(text_of, messages)), _MAX_PROMPT_READ))
    own, others = (
        "\n".join(text for role, text in turns if (role.lower() == "user") == is_user) for is_user in (True, False)
    )
    key, kind, check = _READINGS[name]
    return Task(
        name=name,
        schema={"title": name, "type": "object", "properties": {key: kind}, "required": [key]},
        messages=messages,
        schema_in_prompt=True,
        checks={key: check},
        subject=Subject(own, others, sets_language=False, secrets=secrets),
    )


def _masked(message: Message, secrets: Sequence[str]) -> Message:
    if isinstance(content := message["content"], str):
        return message | {"content": credentials.mask(content, secrets)}
    parts = [part | {"text": credentials.mask(part["text"], secrets)} if "text" in part else part for part in content]
    return message | {"content": parts}


@dataclass(frozen=True)
class _FollowUps(QuestionsField):
    """They may be any message of the user's, such as "Shorter", and there may be none."""

    def sifted(self, items: list[str], place: Place, flags: set[str]) -> list[str]:
        return super().sifted(items, place, flags | {"may_be_request"}) if items else []


@dataclass(frozen=True)
class _Verbatim(Field):
    """In the user's voice, and kept to the letter: a completion may begin with a space, or be empty."""

    other_keys: tuple[str, ...] = ()
    is_typed_text: bool = False

    kind, ask = "question", ""

    @property
    def keys(self) -> tuple[str, ...]:
        return self.other_keys

    def apply(self, given: Any, place: Place) -> str:
        if isinstance(text := self.one_text(given, place), Cut):
            raise non_answers.cut_off()
        # Under its key, a completion may be anything that a user might type, an apology too.
        if any(map(str.isalnum, text)) and not (self.is_typed_text and type(text) is str and not is_slot(text)):
            self.accept(text, place, ["may_be_request"])
        return str(text)


@dataclass(frozen=True)
class _Emoji(EmojisField):
    is_optional = False

    def apply(self, given: Any, place: Place) -> Any:
        if emojis := super().apply(given, place):
            return emojis[0]
        raise ParseError("The reply holds no emoji.", code="invalid_value")


@dataclass(frozen=True)
class _ToolCalls(Field):
    """Models write `arguments` for `parameters`, leave it out, or nest the call under `function`."""

    ask, keys = "", ()

    def apply(self, given: Any, place: Place) -> Any:
        if isinstance(given, Cut):
            raise non_answers.cut_off()
        calls = given if isinstance(given, list) else [given]
        return [self._call(call) if isinstance(call, dict) else call for call in plain(calls)]

    def _call(self, call: dict[str, Any]) -> dict[str, Any]:
        call = call["function"] if isinstance(call.get("function"), dict) else call
        given = next((value for key, value in call.items() if fold(key) in keys("arguments")), None)
        arguments = safe_json_parse(given) if isinstance(given, str) else {} if given is None else given
        return {"name": call.get("name"), "parameters": arguments}


_READINGS: dict[str, tuple[str, dict[str, Any], Field]] = {
    "title_generation": ("title", _TEXT, TitleField()),
    "follow_up_generation": ("follow_ups", _TEXTS, _FollowUps(5)),
    "tags_generation": ("tags", _TEXTS, TagsField(100)),
    "query_generation": ("queries", _TEXTS, QueriesField(100)),
    "image_prompt_generation": ("prompt", _TEXT, _Verbatim(other_keys=("prompt", "提示词", "description"))),
    "autocomplete_generation": ("text", _TEXT, _Verbatim(other_keys=("completion",), is_typed_text=True)),
    "function_calling": ("tool_calls", {"type": "array", "items": _TOOL_CALL}, _ToolCalls()),
    "emoji_generation": ("emoji", _TEXT, _Emoji()),
}
