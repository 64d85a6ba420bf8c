"""An nginx of the tests' own, on loopback, running the configuration that is shipped."""

import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from tests.support.postgres import find_program
from tests.support.service import free_port

SHIPPED = Path(__file__).parents[2] / "deploy" / "nginx.conf"

# One process, in the foreground, that writes only to its own folder: it runs alike as root and as a user.
_MAIN = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    include twintrack.conf;
}
"""


@contextmanager
def running_nginx(folder, replica_ports):
    """Gives the base URL of a proxy before two replicas."""
    program, port = find_program("nginx", "/usr/sbin"), free_port()
    (folder / "twintrack.conf").write_text(_on_loopback(port, *replica_ports))
    (folder / "nginx.conf").write_text(_MAIN)
    with subprocess.Popen([program, "-p", folder, "-c", folder / "nginx.conf", "-e", "stderr"]) as process:
        try:
            _wait_until_listening(process, port)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def _on_loopback(port, first, second):
    text = SHIPPED.read_text()
    for shipped, ours in {"8080": port, "replica1:3001": first, "replica2:3001": second}.items():
        assert shipped in text
        text = text.replace(shipped, f"127.0.0.1:{ours}")
    return text


@retry(retry=retry_if_exception_type(ConnectionError), stop=stop_after_delay(30), wait=wait_fixed(0.02), reraise=True)
def _wait_until_listening(process, port):
    assert process.poll() is None, "nginx did not start"
    socket.create_connection(("127.0.0.1", port)).close()
