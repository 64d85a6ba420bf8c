import io
import logging
import sys

import pytest

from twintrack.cli import main

ROUTED = "title='Lisbon Trip' emojis=['🚋'] space_label='travel' agent_name='planner'"


@pytest.fixture
def run(monkeypatch, capsys, provider, tmp_path, no_backoff):
    for name, value in {"BASE_URL": provider.url, "MODEL": "m", "DATABASE_URL": f"sqlite:///{tmp_path}/t.db"}.items():
        monkeypatch.setenv(f"TWINTRACK_{name}", value)
    logger = logging.getLogger("twintrack")
    provider.script(ROUTED)

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(logger, "handlers", [])
        monkeypatch.setattr(sys, "argv", ["twintrack", *arguments])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    yield run
    logger.setLevel(logging.NOTSET)
