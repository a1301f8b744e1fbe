"""JupyterLite's kernel under Node, with a stand-in for nh3 and no lxml."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.shared import ROOT
from tests.support.visible import text_of

CELLS = {
    "prelude": """
import asyncio, time
from ipystream import compare, display_stream
%load_ext ipystream

def slowly(*chunks):
    for chunk in chunks:
        yield chunk
        time.sleep(0.3)

async def stalling():
    for chunk in ["one ", "two ", "three"]:
        yield chunk
    await asyncio.sleep(3)
    yield " four"
""",
    "sync": "display_stream(slowly('one ', '**two** ', '$x^2$'))",
    "stall": "await display_stream(stalling())",
    "magic": "%%stream\nprint('one')\nawait asyncio.sleep(0)\n'two'",
    "compare": "await compare({'a': slowly('one'), 'b': slowly('two')})",
    "background": "await display_stream(slowly('one'), background=True)",
}


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pyodide")
    site = folder / "site"
    shutil.copytree(Path(__file__).parent / "pyodide", site)
    run("npm", "install", "--prefix", site, "pyodide@314", cwd=folder)
    # Any other dependency that has no wheel for this platform fails the install.
    (folder / "excluded.txt").write_text("nh3\nlxml\n")
    uv = [sys.executable, "-m", "uv"]
    run(*uv, "build", "--wheel", "--out-dir", folder, ROOT, cwd=folder)
    kernel = next(Path(sys.prefix, "share/jupyter").rglob("pyodide_kernel-*.whl"))
    run(
        *(*uv, "pip", "install", "--target", site, "--python", sys.executable),
        *("--python-platform=wasm32-pyodide2024", "--python-version=3.14", "--only-binary=:all:"),
        *("--excludes=excluded.txt", kernel, *folder.glob("*.whl")),
        cwd=folder,
    )
    return json.loads(run("node", "run.mjs", site, json.dumps(CELLS), cwd=site).splitlines()[-1])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("sync", r"one two \(x^2\)"),
        ("stall", "one two three four"),
        ("magic", "one two"),
        ("compare", "a one b two"),
    ],
)
def test_a_stream_ends_whole_and_once(cells, name, text):
    cell = cells[name]
    assert (cell["error"], text_of(cell["frames"][-1])) == (None, text)
    assert 'aria-busy="true"' not in cell["frames"][-1]
    assert not any(cell["values"])


def test_a_sync_source_is_live(cells):
    assert "one two •••" in map(text_of, cells["sync"]["frames"])


def test_an_async_source_that_stalls_shows_what_it_has_sent(cells):
    assert "one two three •••" in map(text_of, cells["stall"]["frames"])


def test_the_background_works_or_is_refused_by_name_and_leaves_nothing_busy(cells):
    cell = cells["background"]
    ending = text_of(cell["frames"][-1])
    assert "background=True" in ending if cell["error"] else ending == "one"
    assert 'aria-busy="true"' not in cell["frames"][-1]
