"""A task's function, with what its signature says about calling it from outside Python."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    PydanticUserError,
    ValidationError,
    create_model,
    model_validator,
)
from pydantic.alias_generators import to_camel, to_snake

from twintrack.errors import ConfigError, InputError
from twintrack.messages import Chat, text_of
from twintrack.style import Style
from twintrack.task import Task
from twintrack.tasks.parameters import SPACE, SPACES, TEXT, Instructions, Language, Outside

TaskFunction = Callable[..., Task[Any]]

REQUIRED: Any = inspect.Parameter.empty
# Every task takes these. A function without them has its task styled afterwards.
_STYLE = {"language": Language, "instructions": Instructions}
# A request has these keys for other purposes.
_TAKEN = {"provider", "model", "baseUrl", "apiKey", "stream", "fallback"}


class Inputs(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, protected_namespaces=())

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """Frontends send "" and null for what they do not have. An empty `reply` is still a reply."""
        if not isinstance(given, dict):
            return given
        return {key: value for key, value in given.items() if value is not None and (value != "" or key == "reply")}


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Any  # What JSON gives.
    default: Any
    outside: Outside

    @property
    def keys(self) -> tuple[str, ...]:
        return self.outside.keys or (to_camel(self.name),)

    @property
    def field_name(self) -> str:
        """A parameter may be called `schema` or `copy`, which a model's field may not."""
        return f"{self.name}_"


class ServedTask:
    def __init__(self, function: TaskFunction) -> None:
        """Raises `ConfigError` for a function that cannot be served."""
        self.function, self.name = function, getattr(function, "__name__", repr(function))
        self.description = inspect.getdoc(function) or ""
        try:
            self._read_signature()
            self.fields = {each.field_name: self._field_for(each) for each in self.parameters}
        except (TypeError, NameError) as error:
            raise ConfigError(f"The task {self.name} cannot be served: {error}.") from None

    def _read_signature(self) -> None:
        if not inspect.isfunction(self.function) or not self.name.isidentifier():
            raise TypeError("it must be a function with a name")
        hints = get_type_hints(self.function, include_extras=True)
        returned = hints.get("return", Task)
        if inspect.iscoroutinefunction(self.function) or (get_origin(returned) or returned) is not Task:
            raise TypeError("it must be a plain function that returns a twintrack.Task")
        self.value_type = next(iter(get_args(returned)), Any)
        self._own = inspect.signature(self.function).parameters
        own = [_parameter(each, hints) for each in self._own.values()]
        self.chat = next((each.name for each in own if each.type == Chat), None)
        self.parameters = [each for each in own if each.name != self.chat]
        self.parameters += [_with_hint(name, hint, None) for name, hint in _STYLE.items() if name not in self._own]
        # The parameters that take several spaces, one space, and a text.
        marked = (next((each for each in own if each.outside is kind), None) for kind in (SPACES, SPACE, TEXT))
        self.spaces, self.space, self.text = marked

    def _field_for(self, parameter: Parameter) -> Any:
        taken = _TAKEN | ({"message", "messages"} if self.chat else set())
        if taken & set(parameter.keys) or parameter.type == Chat:
            raise TypeError(f"its parameter {parameter.name} has the name or the job of another part of a request")
        # Absent spaces are the stored ones, and a chat's own space may have no agents.
        is_optional = parameter is self.spaces or (parameter is self.space and self.chat)
        default = None if is_optional else ... if parameter.default is REQUIRED else parameter.default
        alias = AliasChoices(*dict.fromkeys([*parameter.keys, *map(to_snake, parameter.keys)]))
        described: dict[str, Any] = {"description": parameter.outside.help} if parameter.outside.help else {}
        field: Any = (parameter.type, Field(default, validation_alias=alias, **described))
        try:
            create_model("Trial", __base__=Inputs, **{parameter.field_name: field}).model_json_schema()
        except (PydanticUserError, NameError):
            raise TypeError(f"its parameter {parameter.name} cannot be given as JSON") from None
        return field

    @cached_property
    def inputs(self) -> type[Inputs]:
        """All its parameters but the chat."""
        return create_model(self.name, __base__=Inputs, **self.fields)

    @property
    def subject(self) -> Parameter | None:
        """The parameter that a text is for, in a task without a chat."""
        return None if self.chat or self.parameters[0].name in _STYLE else self.text or self.parameters[0]

    def arguments_in(self, given: BaseModel | Mapping[str, Any]) -> dict[str, Any]:
        """Those that were given, by their parameters' names. A mapping is validated first."""
        try:
            inputs = given if isinstance(given, BaseModel) else self.inputs.model_validate(given)
        except ValidationError as error:
            raise InputError(problem_in(error.errors()[0])) from None
        named = (each for each in self.parameters if each.field_name in inputs.model_fields_set)
        return {each.name: getattr(inputs, each.field_name) for each in named}

    def task(self, chat: Chat | None, arguments: Mapping[str, Any]) -> Task[Any]:
        own = {name: value for name, value in arguments.items() if name in self._own}
        if self.chat:
            own[self.chat] = chat
        elif self.text and chat is not None:
            own.setdefault(self.text.name, chat if isinstance(chat, str) else "\n".join(map(text_of, chat)))
        if self.chat and self.space and isinstance(space := own.get(self.space.name, {}), dict):
            # Only its agents matter, so it may come without a label.
            own[self.space.name] = space | {"label": space.get("label") or "Current space"}
        task = self.function(**own)
        if not isinstance(task, Task):
            raise ConfigError(f"The task {self.name} returned no twintrack.Task.")
        style = Style.of(*(None if name in self._own else arguments.get(name) for name in _STYLE))
        task = task if style == Style() else task.styled(style)
        return task if task.name == self.name else replace(task, name=self.name)


def problem_in(error: Mapping[str, Any]) -> str:
    """A validation error in one sentence. Never the value itself, which may be a key."""
    where = ".".join(str(step)[:60] for step in error["loc"])
    said = error["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{where}: {said}." if where else f"{said}."


def _parameter(given: inspect.Parameter, hints: Mapping[str, Any]) -> Parameter:
    if given.kind not in (given.POSITIONAL_OR_KEYWORD, given.KEYWORD_ONLY) or given.name not in hints:
        raise TypeError(f"its parameter {given.name} needs a type, and must be one that is given by its name")
    return _with_hint(given.name, hints[given.name], given.default)


def _with_hint(name: str, hint: Any, default: Any) -> Parameter:
    members = [each for each in get_args(hint) if each is not NoneType]
    marked = members[0] if get_origin(hint) in (Union, UnionType) and len(members) == 1 else hint
    kind, *marks = get_args(marked) if get_origin(marked) is Annotated else (marked,)
    outside = next((each for each in marks if isinstance(each, Outside)), Outside(""))
    return Parameter(name, Chat if kind in (Chat, Chat | None) else outside.type or hint, default, outside)
