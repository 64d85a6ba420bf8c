import ipaddress
import os
import socket

import platformdirs
import pytest
from hypothesis import HealthCheck, settings

from tests.support.provider import Provider
from twintrack.errors import ConfigError

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    """No setting and no `.env` of the developer's reaches a test, and no socket leaves the machine."""
    for name in list(os.environ):
        if name.upper().startswith(("TWINTRACK_", "OPENAI_")) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    connect = socket.socket.connect

    def loopback_only(self, address):
        assert (
            self.family == socket.AF_UNIX or address[0] == "localhost" or ipaddress.ip_address(address[0]).is_loopback
        )
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", loopback_only)


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


@pytest.fixture
def client(provider):
    import twintrack

    return twintrack.Client(base_url=provider.url, model="m")


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr("twintrack.generation.retries.backoff", lambda tries: 0)


@pytest.fixture(scope="session")
def model_cache():
    from twintrack.local import weights

    cache = platformdirs.user_cache_path("twintrack")
    try:
        weights.text_model(cache)
        weights.embedding_model(cache)
    except ConfigError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
    return cache
