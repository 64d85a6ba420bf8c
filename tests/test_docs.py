"""The docs' Python examples run, and their links and names are real."""

import ast
import inspect
import json
import re
import sys
from pathlib import Path
from types import ModuleType

import pytest
from fastapi.testclient import TestClient

import twintrack
from tests.support.service import events_in
from twintrack.cli import app
from twintrack.presets import PRESETS
from twintrack.settings import Settings
from twintrack.testing import fake_model

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "README.zh.md", *sorted((ROOT / "docs").glob("*.md"))]
# A comment above an example gives its model's replies: through `fake_model`, or from a server for other frameworks.
EXAMPLE = re.compile(r"^(?:<!-- (replies|server): ([^\n]*) -->\n)?```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
EXAMPLES = [
    pytest.param(found[3], json.loads(found[2] or "[]"), found[1] == "server", id=f"{page.name}-{number}")
    for page in PAGES
    if page.name != "tutorial.md"
    for number, found in enumerate(EXAMPLE.finditer(page.read_text("utf-8")), 1)
]


@pytest.mark.parametrize(("code", "replies", "is_served"), EXAMPLES)
async def test_example(code, replies, is_served, provider, monkeypatch):
    provider.script(*replies)
    for name, value in {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "k", "AGNO_TELEMETRY": "false"}.items():
        monkeypatch.setenv(name, value)
    with fake_model(*replies) as model:
        pending = eval(compile(code, "example", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), {"__name__": "example"})
        if inspect.iscoroutine(pending):
            await pending
    assert len((provider if is_served else model).requests) == len(replies)


def test_the_tutorial_s_backend_titles_files_and_streams(provider, monkeypatch):
    Path(".env").write_text(f"TWINTRACK_BASE_URL={provider.url}\nTWINTRACK_MODEL=m")
    page, module = (ROOT / "docs" / "tutorial.md").read_text("utf-8"), ModuleType("tutorial")
    monkeypatch.setitem(sys.modules, "tutorial", module)
    exec("\n".join(found[3] for found in EXAMPLE.finditer(page)), vars(module))
    more = " questions=['What else should I know about it?', 'Where do I start?'] tags=['lisbon']"
    provider.script("Greeting", f"title='Dense Sourdough Bread' space='cooking'{more}", f"title='Lisbon Sights'{more}")
    with TestClient(module.app) as web:
        web.post("/chats/1/messages", json={"text": "hi"})
        curls = re.findall(r"^curl .*?:8000(\S+)(?: --json '(.*)')?", page, re.MULTILINE)
        _, sidebar, stream = (web.post(path, json=json.loads(body)) if body else web.get(path) for path, body in curls)
    assert f"`{sidebar.text}`" in page and events_in(stream.text)[-1]["output"]["title"] == "Lisbon Sights"


def test_every_public_call_explains_its_parameters():
    calls = [getattr(twintrack, name) for name in twintrack.__all__]
    calls += [getattr(twintrack.Client, name) for name in ("__init__", "with_options", "run", "map")]
    for call in filter(inspect.isfunction, [*calls, twintrack.Tool.__init__, twintrack.web.event_stream]):
        assert all(f" {name}: " in call.__doc__ for name in inspect.signature(call).parameters if name != "self"), call


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_setting_preset_and_command_is_documented():
    providers, commands = ((ROOT / "docs" / name).read_text("utf-8") for name in ("providers.md", "cli.md"))
    assert set(re.findall(r"`TWINTRACK_(\w+)`", providers)) == {name.upper() for name in Settings.model_fields}
    assert all(f"`{name}`" in providers and (each.key_variable or "") in providers for name, each in PRESETS.items())
    names = {each.name or each.callback.__name__ for each in app.registered_commands} | {
        each.name for each in app.registered_groups
    }
    assert set(re.findall(r"^\| `twintrack (\w+)", commands, re.MULTILINE)) == names
