import subprocess
import sys

import pytest
from pydantic import ValidationError

from twintrack.store.records import LONGEST_DESCRIPTION, LONGEST_NAME, MOST_AGENTS, NewSpace, SpaceChanges


def test_bare_agents_nulls_and_unknown_fields_are_taken():
    given = {"id": 7, "label": " Travel ", "emoji": None, "agents": ["Guide", {"name": "Clerk", "description": None}]}
    assert NewSpace.model_validate(given).model_dump() == {
        "label": "Travel",
        "description": "",
        "emoji": "",
        "agents": [{"name": "Guide", "description": ""}, {"name": "Clerk", "description": ""}],
    }


@pytest.mark.parametrize("model", [NewSpace, SpaceChanges])
@pytest.mark.parametrize(
    "fault",
    [
        {"label": ""},
        {"label": " \t\u3000\u200b"},
        {"label": 5},
        {"label": "a\x00b"},
        {"label": "a\ud83d"},
        {"label": "x" * (LONGEST_NAME + 1)},
        {"description": "\x00"},
        {"description": "\udc00"},
        {"description": "x" * (LONGEST_DESCRIPTION + 1)},
        {"emoji": "\ud83d"},
        {"agents": "Guide"},
        {"agents": [None]},
        {"agents": [" "]},
        {"agents": [{"name": "Guide", "description": "\x00"}]},
        {"agents": ["Élan", {"name": "éLAN"}]},
        {"agents": [str(number) for number in range(MOST_AGENTS + 1)]},
    ],
)
def test_faults_fail_validation(model, fault):
    with pytest.raises(ValidationError) as raised:
        model.model_validate({"label": "Travel"} | fault)
    assert {error["loc"][0] for error in raised.value.errors()} == set(fault)


def test_records_and_errors_load_no_sqlalchemy():
    code = "import sys, twintrack.store.records, twintrack.store.errors; sys.exit('sqlalchemy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
