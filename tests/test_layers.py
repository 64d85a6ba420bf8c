import ast
from pathlib import Path

import pytest

import twintrack

PACKAGE = Path(twintrack.__file__).parent
# Each may import only those before it.
LAYERS = """usage errors printable credentials forking presets providers settings parsing fields option result
messages style extraction task events tasks serving chat embedding local generation agent base_client client sync
testing integrations store web terminal backfill cli __main__ __init__""".split()  # noqa: SIM905
HOMES = {
    "agno": "chat",
    "openai": "chat",
    "anthropic": "chat",
    "sqlalchemy": "store",
    "alembic": "store",
    "fastapi": "web",
    "starlette": "web",
    "uvicorn": "web",
}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", sorted({path.stem for path in PACKAGE.iterdir()} - {"__pycache__", "py"}))
def test_a_layer_imports_only_those_before_it(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    for path in [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]:
        for package, *parts in imports_of(path):
            assert HOMES.get(package, layer) == layer or path.stem == package, path
            assert package != "twintrack" or parts[0] in allowed, (path, parts)
