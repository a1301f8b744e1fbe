"""Colab cannot be run here. Its versions can, with the Notebook that it pins as the front end."""

import os
import secrets
import sys

import pytest
from playwright.sync_api import expect

from tests.support.browser import serving, write_notebook

CELLS = [
    "from ipystream import *\nfrom sources import agated, gated",
    "display_stream(gated('Output'))",
    "display_stream(agated('Widget'), view='widget')",
]


@pytest.mark.skipif("COLAB_PYTHON" not in os.environ, reason="COLAB_PYTHON is not set")
def test_outputs_and_the_widget_are_live_and_stop_works(folder, page, monkeypatch):
    write_notebook(folder / "answer.ipynb", CELLS)
    token = secrets.token_hex()
    flags = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--NotebookApp.token={token}"]
    monkeypatch.setattr(sys, "executable", os.environ["COLAB_PYTHON"])
    with serving(folder, lambda port: ["notebook", *flags, f"--port={port}"]) as address:
        page.goto(f"{address}/notebooks/answer.ipynb?token={token}")
        page.wait_for_function(
            "window.Jupyter?.notebook?.kernel?.info_reply?.status && !!Jupyter.WidgetManager"
        )
        page.evaluate("Jupyter.notebook.execute_all_cells()")
        expect(page.locator(".ips-live strong")).to_have_text("sent this")
        (folder / "Output.gate").touch()
        expect(page.get_by_text("and Output has ended.")).to_have_count(1)
        expect(page.locator(".ips-widget strong")).to_have_text("sent this")
        page.get_by_role("button", name="Stop").click()
        expect(page.locator(".ips", has_text="Widget has sent this")).to_contain_text("Stopped")
        expect(page.locator(".ips-widget")).to_have_count(0)
