"""These tests run real hosts, and are slow: `make test-hosts`."""

import re

import pytest

from tests.support.browser import chromium

# Sources stall at a gate until the test has looked, so nothing depends on speed.
SOURCES = """
import asyncio, pathlib, time

def has_opened(gate):
    return pathlib.Path(f"{gate}.gate").exists()

def gated(name):
    yield from [f"{name} has ", "**sent", " this"]
    while not has_opened(name):
        time.sleep(0.02)
    yield f"**, and {name} has ended."

async def agated(name):
    for chunk in [f"{name} has ", "**sent", " this"]:
        yield chunk
    while not has_opened(name):
        await asyncio.sleep(0.02)
    yield f"**, and {name} has ended."
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "sources.py").write_text(SOURCES)
    return tmp_path


@pytest.fixture
def page(folder):
    """A page that can reach nothing but this machine."""
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 900, "height": 900})
        page.set_default_timeout(60_000)
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
        yield page
        page.screenshot(path=folder / "page.png", full_page=True)
