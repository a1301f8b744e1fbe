"""Installs the project as a user would, outside the checkout."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.support.shared import ROOT

WIDGET_CHECK = """
import ipystream, pathlib
widget = ipystream.StreamWidget()
ipystream.display_stream("**bold**", view=widget)
state = widget.get_state()
assert "export default" in state["_esm"] and ".ips-tree" in state["_css"]
assert "<strong>bold</strong>" in str(state["_page"])
assert "ips-pane" in ipystream.scrub("text")._repr_mimebundle_()["text/html"]
folder = pathlib.Path(ipystream.__file__).parent
assert "site-packages" in folder.parts and (folder / "py.typed").exists()
"""


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def uv(*arguments, cwd):
    return run(sys.executable, "-m", "uv", *arguments, cwd=cwd)


def wheel(folder):
    uv("build", "--wheel", "--out-dir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """Commit the files as they are now, so that the test doesn't lag behind the last commit."""
    repository = folder / "repository"
    shutil.copytree(ROOT / "ipystream", repository / "ipystream")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, repository)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    for command in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Test"]):
        run("git", *command, cwd=repository)
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("make_target", [wheel, git_url])
def test_the_first_example_and_the_widget_run_after_installing(make_target, tmp_path):
    uv("venv", "--python", sys.executable, "env", cwd=tmp_path)
    uv("pip", "install", "--python", "env", make_target(tmp_path), cwd=tmp_path)
    python = tmp_path / "env/bin/python"
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    example = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
    unhurried = "import time; time.sleep = lambda seconds: None\n"
    assert "```python" in run(python, "-c", unhurried + example, cwd=tmp_path)
    run(python, "-c", WIDGET_CHECK, cwd=tmp_path)
