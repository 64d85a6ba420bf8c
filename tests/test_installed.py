"""The package as users install it: in a fresh environment, and run outside the checkout."""

import json
import subprocess
import sys
import venv
from pathlib import Path

import httpx2
import pytest

from tests.support.service import environment, serve

ROOT = Path(__file__).parent.parent

pytestmark = [pytest.mark.installed, pytest.mark.timeout(900)]


def from_wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)  # By way of the sdist.
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("source", [from_wheel, lambda folder: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"])
def test_the_main_job_and_the_service_run(source, provider, tmp_path):
    venv.create(tmp_path / "venv", with_pip=True)
    pip, python, command = (str(tmp_path / "venv" / "bin" / name) for name in ("pip", "python", "twintrack"))
    subprocess.run(
        [pip, "install", "--quiet", "--no-compile", "-c", ROOT / "requirements.txt", source(tmp_path)], check=True
    )

    installed = {each["name"].lower() for each in json.loads(subprocess.check_output([pip, "list", "--format=json"]))}
    assert installed.isdisjoint({"xllamacpp", "gguf", "psycopg", "json_repair", "instructor", "baml-py", "pytest"})
    home = subprocess.check_output([python, "-c", "import twintrack; print(twintrack.__path__[0])"], text=True).strip()
    assert Path(home).is_relative_to(tmp_path) and Path(home, "py.typed").exists()

    bare = subprocess.run([command, "title", "Hi"], env=environment(), capture_output=True, text=True)
    assert bare.returncode == 2 and "[local]" in bare.stderr and "Traceback" not in bare.stderr

    provider.script("title='Lisbon Trip' emojis=[':tram:'] space='travel'")
    settings = {"base_url": provider.url, "model": "m"}
    assert (
        subprocess.check_output([command, "title", "Lisbon?"], env=environment(**settings))
        == "🚊 Lisbon Trip\n".encode()
    )
    with serve(command=[command], **settings) as served, httpx2.Client(base_url=served.url, trust_env=False) as web:
        space = web.post("/api/spaces", json={"label": "Travel"}).json()
        assert web.post("/api/title-and-space", json={"message": "Lisbon?"}).json()["space"] == space
        assert "twintrack" in web.get("/").text and web.get("/static/twintrack.js").is_success
