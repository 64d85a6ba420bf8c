import json

import pytest
from typer.testing import CliRunner

from twintrack.cli import app
from twintrack.errors import InputError
from twintrack.store.errors import ConflictError, NotFoundError


@pytest.fixture(autouse=True)
def scratch_database(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TWINTRACK_DATABASE_URL", "sqlite:///spaces.db")


def spaces(*arguments, input=None):
    result = CliRunner().invoke(app, ["spaces", *arguments], input=input, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def stored(*arguments):
    return json.loads(spaces("list", "--json", *arguments))["spaces"]


def test_a_space_is_added_and_listed():
    id = spaces("add", "Travel", "--description", "Trips", "--agent", "Guide", "--agent", "Clerk=Visas, a=b").strip()
    (space,) = stored()
    assert (space["id"], space["label"], space["description"]) == (id, "Travel", "Trips")
    assert [(each["name"], each["description"]) for each in space["agents"]] == [("Guide", ""), ("Clerk", "Visas, a=b")]
    assert spaces("list").splitlines()[1].split() == [id, "Travel", "Guide,", "Clerk", "Trips"]


def test_a_space_is_removed_by_id_or_label_and_only_by_its_owner():
    travel = json.loads(spaces("add", "Travel", "--json"))
    spaces("add", "Été")
    with pytest.raises(NotFoundError):
        spaces("remove", travel["id"], "--owner", "bob")
    spaces("remove", "ÉTÉ")
    assert stored() == [travel]
    spaces("remove", travel["id"])
    assert (stored(), spaces("list")) == ([], "")


def test_a_label_is_neither_markup_nor_a_command_to_the_terminal():
    spaces("add", "[/bold]\x1b[2J")
    assert "[/bold]\\u001b[2J" in spaces("list")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_is_imported_however_windows_saved_it(tmp_path, encoding):
    spaces("add", "Küche", "--emoji", "🍞", "--agent", "Bäcker=Brot")
    (tmp_path / "spaces.json").write_text(spaces("export"), encoding=encoding, newline="\r\n")
    imported = json.loads(spaces("import", "spaces.json", "--owner", "bob", "--json"))["spaces"]
    assert imported == stored("--owner", "bob")
    assert [(each["label"], each["emoji"], each["agents"][0]["name"]) for each in imported] == [
        ("Küche", "🍞", "Bäcker")
    ]


def test_a_bare_list_is_imported_from_standard_input():
    spaces("import", "-", input='["Art", {"label": "Zoo", "agents": ["Keeper"]}]')
    assert [space["label"] for space in stored()] == ["Art", "Zoo"]


@pytest.mark.parametrize(
    ("content", "error", "message"),
    [
        (b'["Art", {"label": "Zoo", "agents": ["A", {}]}]', InputError, r"Entry 2 \('Zoo'\).*agents 2 name"),
        (b'["Art", {"name": "Zoo"}]', InputError, "Entry 2 .*label"),
        (b'["Art", 5]', InputError, "Entry 2"),
        (b'["Art", "Zoo", "ART"]', ConflictError, "Entries 1 and 3"),
        (b'["Art",\n]', InputError, "line [12]"),
        (b'{"label": "Art"}', InputError, "list of spaces"),
        ('["Küche"]'.encode("cp1252"), InputError, "save it again as UTF-8"),
        (b"", InputError, "not valid JSON"),
    ],
)
def test_a_faulty_import_names_the_fault_and_adds_nothing(content, error, message):
    with pytest.raises(error, match=message):
        spaces("import", "-", input=content)
    assert stored() == []


def test_a_missing_file_and_a_blank_label_are_bad_input():
    with pytest.raises(InputError, match=r"missing\.json cannot be read"):
        spaces("import", "missing.json")
    with pytest.raises(InputError, match="must not be blank"):
        spaces("add", " ")
