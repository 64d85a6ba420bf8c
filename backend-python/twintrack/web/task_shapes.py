"""The request and the reply of a task's route, for validation and for OpenAPI."""

from functools import cache
from typing import Any

from pydantic import BaseModel, Field, create_model
from pydantic.alias_generators import to_pascal

from twintrack.serving.served import REQUIRED, ServedTask
from twintrack.tasks.built_in import Response
from twintrack.web.bodies import MessageBody, Meta, ReplyBody, TaskBody

ASKED = "What should I see in Lisbon?"
TRAVEL = {"label": "Travel", "description": "Trips and visas", "agents": [{"name": "Planner", "description": "Sights"}]}

_CITY = {"type": "object", "properties": {"city": {"type": ["string", "null"]}}}
_SPACE = dict[str, Any] | str | None
_WITH_LABELS = {
    "space": (_SPACE, Field(None, description="Only where another space has the same label.")),
    "space_id": (str | None, Field(None, description="Only with stored spaces.")),
    "agent_id": (str | None, Field(None, description="Only with stored spaces.")),
}


@cache
def body_of(task: ServedTask) -> type[TaskBody]:
    def list_other_keys(schema: dict[str, Any]) -> None:
        for each in task.parameters:
            schema["properties"] |= dict.fromkeys(each.keys, schema["properties"][each.keys[0]])

    base: type[TaskBody] = MessageBody if task.chat else TaskBody
    config = {"json_schema_extra": list_other_keys}
    return create_model(f"{to_pascal(task.name)}Body", __base__=base, __cls_kwargs__=config, **task.fields)


def example_of(task: ServedTask) -> dict[str, Any]:
    example: dict[str, Any] = {each.keys[0]: "…" for each in task.parameters if each.default is REQUIRED}
    example |= {"schema": _CITY, task.text.keys[0]: ASKED} if task.text else {}
    example |= {task.spaces.keys[0]: [TRAVEL]} if task.spaces else {}
    example |= {task.space.keys[0]: TRAVEL} if task.space else {}
    return {"message": ASKED} | example if task.chat else example


@cache
def reply_of(task: ServedTask) -> type[BaseModel]:
    name, value = f"{to_pascal(task.name)}Reply", task.value_type
    if not (isinstance(value, type) and issubclass(value, BaseModel)) or value.model_fields.keys() & {"meta", "root"}:
        return create_model(name, __base__=ReplyBody, __cls_kwargs__={"extra": "allow"})
    if not issubclass(value, Response):
        return create_model(name, __base__=value, meta=(Meta, ...))
    fields: dict[str, Any] = {key: (field.annotation, ...) for key, field in value.model_fields.items()}
    if "space_label" in fields and "agent_name" in fields:
        fields |= _WITH_LABELS
    elif fields.pop("space_label", None):
        fields["space"] = (_SPACE, Field(description="The caller's whole object, or the stored record."))
    return create_model(name, __base__=ReplyBody, **fields)
