"""Questions that the user might ask next."""

from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import BaseModel, Field, create_model

from twintrack.messages import Chat, Message
from twintrack.parsing.fitting.shapes import Hint
from twintrack.task import SmallModel, Task
from twintrack.tasks import few_shot
from twintrack.tasks.common import Response, built_in, json_only, on_chat
from twintrack.tasks.conversation import Conversation
from twintrack.tasks.text.question_reading import (
    INSTRUCTIONS,
    are_questions,
    questions_from_prose,
    read_questions,
    usable_questions,
)
from twintrack.tasks.text.subject import Subject
from twintrack.tasks.wishes import Wishes, checked_count
from twintrack.tasks.words import keys

FORM = json_only('{"questions": ["<question>", ...]}')

_TOKENS_A_QUESTION = 55


class RelatedQuestionsResponse(Response):
    questions: list[str]


def related_questions(
    chat: Chat, *, count: int = 3, language: str | None = None, instructions: str | None = None
) -> Task[RelatedQuestionsResponse]:
    """Up to `count` distinct follow-up questions. `Client.related_questions` explains the arguments."""
    asked = f"{INSTRUCTIONS} Give exactly {checked_count(count, 'questions')}."

    def make(each: Conversation) -> Task[RelatedQuestionsResponse]:
        return questions_task(
            "related_questions", each.prompt(asked, FORM), each.latest, each.subject, each.wishes, count
        )

    return on_chat(Conversation.of(chat, language, instructions), make)


def questions_task(
    name: str, messages: list[Message], topic: str, subject: Subject, wishes: Wishes, count: int
) -> Task[RelatedQuestionsResponse]:
    """A task whose answer is a list of questions. `topic` is what they follow, and none of them may repeat it."""

    def normalize(response: RelatedQuestionsResponse) -> RelatedQuestionsResponse:
        return RelatedQuestionsResponse(questions=usable_questions(response.questions, subject, count, topic[:1000]))

    async def for_small_model(model: SmallModel) -> Task[Any]:
        if not model.needs_examples:
            return task
        if few_shot.is_chinese(topic, wishes.language):
            raise few_shot.too_small("questions in Chinese")
        examples = few_shot.question_messages(topic, count, wishes)
        return replace(
            task, messages=examples, schema=_exactly(count), temperature=0, max_tokens=_TOKENS_A_QUESTION * count
        )

    task: Task[Any] = built_in(
        name=name,
        schema=RelatedQuestionsResponse,
        messages=messages,
        from_text=questions_from_prose,
        normalize=normalize,
        fallback=lambda: RelatedQuestionsResponse(questions=[]),
        hints={"questions": Hint(keys("questions"), read=read_questions, recognize=are_questions)},
        for_small_model=for_small_model,
    )
    return task


@cache
def _exactly(count: int) -> type[BaseModel]:
    """Only the grammar holds a small model to a count. Fewer are still accepted, where the reply was cut off."""
    field = Field(json_schema_extra={"minItems": count, "maxItems": count})
    return create_model("Questions", __base__=RelatedQuestionsResponse, questions=(list[str], field))
