import os

import pytest
from playwright.sync_api import Error

from tests.support.browser import chromium, jupyter

# Sources in these notebooks stop at a gate until the test has looked, so nothing depends on speed.
# A gate's file exists only while a source waits there, so no release can be left for a later test.
HELPERS = """
import asyncio, pathlib, time

def gate(name):
    path = pathlib.Path(f"{name}.gate")
    path.touch()
    try:
        while path.exists():
            time.sleep(0.02)
    finally:
        path.unlink(missing_ok=True)

def typed(text, pause=0.01, size=12):
    for start in range(0, len(text), size):
        yield text[start : start + size]
        time.sleep(pause)

def gated(*texts, **pace):
    for number, text in enumerate(texts):
        if number:
            gate("next")
        yield from typed(text, **pace)

async def endless(text):
    yield text
    await asyncio.Event().wait()
"""


# Playwright keeps an event loop running, which must be gone before other modules' tests start.
@pytest.fixture(scope="module")
def browser():
    try:
        with chromium() as browser:
            yield browser
    except Error as error:
        if os.environ.get("CI") or "Executable doesn't exist" not in str(error):
            raise
        pytest.skip("no Chromium: run `python scripts/get_browser.py`")


@pytest.fixture(scope="module")
def server(tmp_path_factory, browser):
    folder = tmp_path_factory.mktemp("notebooks")
    (folder / "helpers.py").write_text(HELPERS)
    with jupyter(folder, browser) as server:
        yield server


@pytest.fixture
def lab(server):
    yield server
    server.close_all()
    for gate in server.folder.glob("*.gate"):
        gate.unlink()
