import httpx2
import pytest
from fastapi import FastAPI

from tests.support.service import ROUTED
from twintrack.web import create_app


@pytest.fixture
async def start(provider, tmp_path):
    apps = []

    def start(headers=None, mount=None, host="127.0.0.1:3001", caller="127.0.0.1", **settings):
        defaults = {"base_url": provider.url, "model": "m", "database_url": f"sqlite:///{tmp_path}/t.db"}
        apps.append(app := create_app(**defaults | settings))
        if mount:
            app = FastAPI()
            app.mount(mount, apps[-1])
        transport = httpx2.ASGITransport(app, client=(caller, 50_000))
        return httpx2.AsyncClient(transport=transport, base_url=f"http://{host}", headers=headers)

    provider.script(ROUTED)
    yield start
    for app in apps:
        await app.state.service.close()


@pytest.fixture
async def web(start):
    return start()
