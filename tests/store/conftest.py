import pytest
from sqlalchemy import NullPool, create_engine

from tests.support.postgres import running_postgres
from twintrack.store.database import Database
from twintrack.store.spaces import SpaceStore
from twintrack.store.urls import database_url


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def engine(url):
    """The same database, past the store."""
    return create_engine(database_url(url), poolclass=NullPool)


@pytest.fixture
def sql(engine):
    def run(statement):
        with engine.begin() as connection:
            result = connection.exec_driver_sql(statement)
            return [tuple(row) for row in result] if result.returns_rows else None

    return run


@pytest.fixture
async def database(url):
    async with Database(url, timeout=60) as database:
        yield database


@pytest.fixture
def store(database):
    return SpaceStore(database)


@pytest.fixture
async def other_replica(url):
    async with Database(url, timeout=60) as database:
        yield SpaceStore(database)
