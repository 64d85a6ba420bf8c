"""A PostgreSQL server of the tests' own, on loopback, from the system's package."""

import itertools
import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from tests.support.service import free_port

PASSWORD = "s3cret-of-the-tests"


def find_program(name, *folders):
    """A missing program skips the test, but fails it in CI, where nobody would notice a skip."""
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")]))
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is missing: apt-get install postgresql nginx")
    return Path(found)


class Postgres:
    def __init__(self, programs, folder):
        self.port = free_port()
        self._programs, self._folder = programs, folder
        self._numbers = itertools.count()
        self._account = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        (folder / "password").write_text(PASSWORD)
        (folder / "password").chmod(0o644)
        self._run("initdb", "-U", "admin", "--pwfile=password", "-A", "password", "-E", "UTF8", "--no-locale", "-N")

    def url(self, database="postgres"):
        return f"postgresql://admin:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of an empty database."""
        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=fast")

    @contextmanager
    def down(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", "data", *arguments]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, timeout=120, **self._account)
        assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def running_postgres():
    programs = find_program("pg_ctl", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)).parent
    # Not pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="twintrack-postgres-") as folder:
        server = Postgres(programs, Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()
