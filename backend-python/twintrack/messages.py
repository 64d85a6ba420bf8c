"""A caller's chat, as the OpenAI-style messages that the rest of the code reads."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from twintrack.errors import InputError
from twintrack.parsing.syntax.strict import whole_characters

Message = dict[str, Any]
Chat = str | Iterable[Mapping[str, Any]]

_ROLES = {"system": "system", "developer": "system", "user": "user", "human": "user", "tool": "tool"}
_ROLES |= dict.fromkeys(("assistant", "ai", "model"), "assistant")


def as_messages(chat: Chat) -> list[Message]:
    """For a provider, which takes no tool's result without its call. No calls are passed on, so it goes as a user's."""
    return [message | {"role": "user"} if message["role"] == "tool" else message for message in with_all_roles(chat)]


def with_all_roles(chat: Chat) -> list[Message]:
    if isinstance(chat, str):
        chat = [{"role": "user", "content": chat}]
    if isinstance(chat, Mapping | bytes) or not isinstance(chat, Iterable):
        raise InputError("A chat is a string, or a list of messages with a role and a content.")
    messages = [message for message in map(_message, chat) if message["content"]]
    if not any(message["role"] != "system" and _says_something(message["content"]) for message in messages):
        raise InputError("The message is empty.", code="empty_message")
    return messages


def _message(given: Any) -> Message:
    role = _ROLES.get(str(given.get("role", "user")).lower()) if isinstance(given, Mapping) else None
    if role is None:
        raise InputError("Each message needs a role of system, user, assistant or tool, and a content.")
    content = given.get("content") or ""
    if isinstance(content, list):
        content = [_part(part) for part in content]
    elif not isinstance(content, str):
        raise InputError("A message's content is a string or a list of parts.")
    return {"role": role, "content": _whole(content)}


def _whole(content: Any) -> Any:
    return whole_characters(content) if isinstance(content, str) else content


def _part(given: Any) -> dict[str, Any]:
    part = {"type": "text", "text": given} if isinstance(given, str) else given
    if not isinstance(part, Mapping) or not isinstance(part.get("text", ""), str):
        raise InputError('A part of a message is an object such as {"type": "text", "text": "..."}.')
    return {key: _whole(value) for key, value in part.items()}


def _says_something(content: str | list[dict[str, Any]]) -> bool:
    return bool(content.strip()) if isinstance(content, str) else any(p.get("text", "image").strip() for p in content)


def text_of(message: Mapping[str, Any]) -> str:
    content = message["content"]
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content if part.get("text"))


def joined(messages: Sequence[Mapping[str, Any]]) -> str | list[dict[str, Any]]:
    """The content of several messages as that of one."""
    contents = [message["content"] for message in messages]
    if all(isinstance(content, str) for content in contents):
        return "\n\n".join(contents)
    return [part for content in contents for part in ([_part(content)] if isinstance(content, str) else content)]


def with_instructions(messages: Sequence[Mapping[str, Any]], instructions: str) -> list[Message]:
    """Many chat templates take one system message only, and only as the first."""
    if messages[0]["role"] == "system":
        return [{"role": "system", "content": f"{text_of(messages[0])}\n\n{instructions}"}, *map(dict, messages[1:])]
    return [{"role": "system", "content": instructions}, *map(dict, messages)]
