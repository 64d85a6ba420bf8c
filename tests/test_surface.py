"""What is released stays. After an addition, renew the record with `python -m tests.test_surface`."""

import inspect
from dataclasses import fields, is_dataclass
from pathlib import Path

import typer.main
from pydantic import BaseModel

import twintrack
from twintrack.cli import app
from twintrack.parsing.repairs import KINDS
from twintrack.providers import PRESETS
from twintrack.settings import Settings

RECORD = Path(__file__).with_name("surface.txt")


def _signature(function):
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([each.replace(annotation=each.empty) for each in parameters if each.name != "self"])


def _described(name, thing):
    if not callable(thing):
        yield name
    elif not isinstance(thing, type):
        yield f"{name}{_signature(thing)}"
    elif issubclass(thing, BaseModel):
        yield f"{name}: {', '.join(thing.model_fields)}"
    elif issubclass(thing, Exception):
        yield f"{name}({', '.join(base.__name__ for base in thing.__bases__)}): {thing.code}"
    else:
        shown = [field.name for field in fields(thing) if field.repr] if is_dataclass(thing) else None
        yield f"{name}: {', '.join(shown)}" if shown else f"{name}{_signature(thing)}"
        for method, function in inspect.getmembers(thing, inspect.isfunction):
            if not method.startswith("_"):
                yield f"{name}.{method}{_signature(function)}"


def _commands(name, command):
    yield f"$ {name} {' '.join('/'.join(each.opts + each.secondary_opts) for each in command.params)}".rstrip()
    for child in getattr(command, "commands", {}):
        # A task's options are added when its command is looked up.
        context = command.make_context(name, [child], resilient_parsing=True)
        yield from _commands(f"{name} {child}", command.resolve_command(context, [child])[1])


def surface():
    for module in (twintrack, twintrack.sync, twintrack.tasks, twintrack.testing, twintrack.web):
        functions = [name for name, _ in inspect.getmembers(module, inspect.isfunction)]
        for name in getattr(module, "__all__", functions):
            yield from _described(f"{module.__name__}.{name}", getattr(module, name))
    document = twintrack.web.create_app(database_url="sqlite:///unused.db").openapi()
    yield from (f"{method.upper()} {path}" for path, methods in document["paths"].items() for method in methods)
    for name, shape in document["components"]["schemas"].items():
        yield f"shape {name}: {', '.join(shape.get('properties', ()))}"
    yield from _commands("twintrack", typer.main.get_command(app))
    yield from (f"TWINTRACK_{name.upper()}" for name in Settings.model_fields)
    yield from (f"preset {name}" for name in PRESETS)
    yield from (f"repair {kind}" for kind in KINDS)


def test_the_public_surface_is_as_recorded():
    assert list(surface()) == RECORD.read_text("utf-8").splitlines()


if __name__ == "__main__":
    RECORD.write_text("".join(f"{line}\n" for line in surface()), "utf-8")
