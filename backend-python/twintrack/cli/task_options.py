"""A task's parameters as a command's options."""

import inspect
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from twintrack.errors import InputError
from twintrack.terminal import read_json

if TYPE_CHECKING:
    from twintrack.serving.served import Parameter, ServedTask

SpaceLabels = Annotated[
    list[str] | None, typer.Option("--space", "-s", help='A space, as "Label" or "Label: description". Repeat it.')
]
SpacesFile = Annotated[Path | None, typer.Option("--spaces", help="A JSON file of spaces, with their agents.")]
_Owner = Annotated[str | None, typer.Option("--owner", help="Whose stored spaces, where no others are given.")]

_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool}


def task_named(name: str) -> "ServedTask":
    """A built-in task, one of `TWINTRACK_TASKS`, or `module:function`."""
    from twintrack import settings
    from twintrack.serving.catalog import Catalog, loaded

    if ":" in name:
        return loaded(name)
    try:
        return Catalog().named(name)
    except InputError:
        return Catalog(settings.load().tasks).named(name)


class TaskOptions:
    """What a command was given for its task."""

    def __init__(self, served: "ServedTask", given: Mapping[str, Any]) -> None:
        self.served, self._owner = served, given.get("owner")
        self.spaces = given_spaces(given.get("space"), given.get("spaces"))
        self.are_stored = bool(served.spaces) and not (given.get("space") or given.get("spaces"))
        self.inputs: dict[str, Any] = {}  # As a request would hold them.
        for each, kind in _types_of(served):
            if (value := given.get(each.field_name)) not in (None, [], ()):
                self.inputs[each.keys[0]] = value if kind else _from_json(each, value)
        if served.spaces and not self.are_stored:
            self.inputs[served.spaces.keys[0]] = self.spaces
        if served.space and self.spaces:
            self.inputs[served.space.keys[0]] = self.spaces[0]
        if served.space and served.chat and len(self.spaces) != 1:
            raise InputError(f"The task {served.name} needs exactly one space, with its agents.")

    def arguments(self, text: str | None = None) -> dict[str, Any]:
        """`text` is for a task without a chat, and fills its first parameter."""
        served, inputs = self.served, dict(self.inputs)
        if text is not None:
            if served.subject is None:
                raise InputError(f"The task {served.name} takes no text.")
            inputs[served.subject.keys[0]] = given_spaces([text], None)[0] if served.subject is served.space else text
        arguments = served.arguments_in(inputs)
        if served.spaces and self.are_stored:
            arguments[served.spaces.name] = _stored_spaces(self._owner, is_needed=served.spaces.default is not None)
        return arguments


def with_options_of(served: "ServedTask | None", command: Callable[..., None]) -> Callable[..., None]:
    """The command with the task's options in place of its first parameter, which gets them as `TaskOptions`."""
    own = list(inspect.signature(command).parameters.values())[1:]
    taken = {each.name for each in own} | {"json", "help", "space", "spaces", "owner"}
    added = _options_of(served, taken) if served else {}

    def run(**given: Any) -> None:
        options = {name: given.pop(name) for name in added}
        command(served and TaskOptions(served, options), **given)

    more = [inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=a) for n, a in added.items()]
    run.__signature__ = inspect.Signature([*own, *more])  # type: ignore[attr-defined]
    run.__annotations__, run.__doc__ = {each.name: each.annotation for each in (*own, *more)}, command.__doc__
    return run


def _options_of(served: "ServedTask", taken: set[str]) -> dict[str, Any]:
    options: dict[str, Any] = {"space": SpaceLabels, "spaces": SpacesFile} if served.spaces or served.space else {}
    options |= {"owner": _Owner} if served.spaces else {}
    for each, kind in _types_of(served):
        name = (f"task_{each.name}" if each.name in taken else each.name).replace("_", "-")
        flags = each.outside.option or (f"--{name}/--no-{name}" if kind is bool else f"--{name}",)
        words = [served.inputs.model_fields[each.field_name].description or ""]
        words += ["Repeat it."] if kind == list[str] else [] if kind else ["As JSON, or a .json file."]
        default = str(each.default) if isinstance(each.default, str | int | float) else False
        option = typer.Option(*flags, help=" ".join(words).strip(), show_default=default)
        options[each.field_name] = Annotated[(kind or str) | None, option]
    return options


def _types_of(served: "ServedTask") -> list[tuple["Parameter", Any]]:
    """Each parameter but those for spaces, with its option's type. None stands for a text of JSON."""
    schema = served.inputs.model_json_schema()

    def type_in(shape: dict[str, Any]) -> Any:
        kinds = [each for each in shape.get("anyOf", [shape]) if each.get("type") != "null"]
        shape = schema["$defs"][kinds[0]["$ref"].rpartition("/")[2]] if "$ref" in kinds[0] else kinds[0]
        if len(kinds) == 1 and shape.get("type") == "array":
            return list[str] if shape.get("items", {}).get("type") in _TYPES else None
        return _TYPES.get(shape.get("type", "")) if len(kinds) == 1 else str

    plain = (each for each in served.parameters if each not in (served.spaces, served.space, served.text))
    return [(each, type_in(schema["properties"][each.keys[0]])) for each in plain]


def _from_json(parameter: "Parameter", text: str) -> Any:
    try:
        return read_json(Path(text)) if text.lower().endswith(".json") else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The option for {parameter.name} is not JSON: {error}.") from None


def given_spaces(labels: list[str] | None, file: Path | None) -> list[Any]:
    parts = (label.replace("：", ": ", 1).partition(": ") for label in labels or [])
    typed = [{"label": label.strip(), "description": description} for label, _, description in parts]
    listed = read_json(file) if file else []
    listed = listed.get("spaces") if isinstance(listed, dict) else listed
    if not isinstance(listed, list):
        raise InputError(f'{file} must hold a list of spaces, or {{"spaces": [...]}}.')
    return [*typed, *listed]


def _stored_spaces(owner: str | None, is_needed: bool) -> list[Any]:
    import asyncio

    from twintrack import settings
    from twintrack.store.database import Database
    from twintrack.store.spaces import DEFAULT_OWNER, SpaceStore

    async def read() -> list[Any]:
        async with Database(settings.load().database()) as database:
            return await SpaceStore(database).all(owner or DEFAULT_OWNER)

    if (stored := asyncio.run(read())) or not is_needed:
        return stored
    raise InputError("There are no spaces to choose from. Give --space or --spaces, or run `twintrack spaces add`.")
