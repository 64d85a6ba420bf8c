"""Questions that the user might ask next."""

import re

from twintrack.errors import InputError, ParseError
from twintrack.messages import Chat
from twintrack.parsing.fitting.shapes import Hint
from twintrack.parsing.words import keys
from twintrack.task import BuiltInTask, Task
from twintrack.tasks.common import Inputs, Response, check_answer, json_only
from twintrack.tasks.conversation import Conversation
from twintrack.tasks.text.questions import (
    are_questions,
    clean_questions,
    distinct,
    is_question,
    questions_from_prose,
    read_questions,
    split_questions,
)

_MOST_QUESTIONS = 10
_INSTRUCTIONS = (
    "You suggest follow-up questions in a chat app. Write the questions that this user is most likely to ask next, "
    "in the user's own voice. Each is one short sentence that makes sense alone, opens a different direction, "
    "and is not already asked or answered."
)


class RelatedQuestionsResponse(Response):
    questions: list[str]


def related_questions(chat: Chat, *, count: int = 3, language: str | None = None) -> Task[RelatedQuestionsResponse]:
    """Up to `count` distinct follow-up questions."""
    if not isinstance(count, int) or not 1 <= count <= _MOST_QUESTIONS:
        raise InputError(f"The count of questions must be from 1 to {_MOST_QUESTIONS}.")
    conversation = Conversation.of(chat, language)
    form = json_only('{"questions": ["<question>", ...]}')
    return BuiltInTask(
        name="related_questions",
        schema=RelatedQuestionsResponse,
        messages=conversation.prompt(f"{_INSTRUCTIONS} Give exactly {count}.\n\n{form}"),
        from_text=questions_from_prose,
        normalize=lambda response: RelatedQuestionsResponse(
            questions=_new(usable_questions(response.questions), conversation)[:count]
        ),
        fallback=lambda: RelatedQuestionsResponse(questions=[]),
        hints={"questions": Hint(keys("questions"), read=read_questions, recognize=are_questions)},
        inputs=Inputs(conversation=conversation, count=count),
    )


def _new(questions: list[str], conversation: Conversation) -> list[str]:
    """Without the one that the user has just asked."""
    asked = conversation.latest[:1000]
    if new := [question for question in questions if len(distinct([asked, question])) > 1]:
        return new
    raise ParseError("The reply only repeats the user's own question.", code="echo")


def usable_questions(given: list[str]) -> list[str]:
    items = split_questions(given[0][:5000]) if len(given) == 1 else _by_line(given[: _MOST_QUESTIONS * 5])
    questions, objection = [], None
    for question in distinct(clean_questions(items)):
        try:
            check_answer(question, _INSTRUCTIONS)
        except ParseError as error:
            objection = objection or error
        else:
            questions.append(question)
    # Keywords are no questions, and neither is the rest of a refusal.
    if (objection and objection.code == "refusal") or not any(is_question(q) or _is_phrase(q) for q in questions):
        raise objection or ParseError("The reply holds no questions.")
    return questions


def _by_line(items: list[str]) -> list[str]:
    return [part for item in items for part in re.split(r"(?<=[?？])\s*\n", item[:5000])]


def _is_phrase(text: str) -> bool:
    return len(text.split()) > 2 or (not text.isascii() and len(text) > 5)
