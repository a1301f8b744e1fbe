"""jupyter-collaboration changes all of JupyterLab, so this runs in an environment of its own."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import LIVE

pytest.importorskip("jupyter_server_ydoc", reason="run `make test-collaboration`")
pytestmark = pytest.mark.slow


def test_a_second_tab_sees_each_answer_grow_and_keeps_it(lab):
    first = lab.new(
        """
        from helpers import *
        from ipystream import display_stream
        for name in ("One", "Two"):
            display_stream(gated(f"{name} **begins**", ", goes on", " and ends."))
        """,
        size=(900, 600),
    )
    second = lab.open(first.path.name, size=(900, 600))
    first.start_all()
    ended = []
    for name in ("One", "Two"):
        for text in (f"{name} begins", f"{name} begins, goes on"):
            expect(first.output(0).locator(LIVE)).to_contain_text(text)
            expect(second.output(0).locator("p")).to_have_text([*ended, text])
            second.page.wait_for_timeout(2500)  # the heartbeats must not displace the copy
            expect(second.output(0).locator("p")).to_have_text([*ended, text])
            first.release("next")
        ended.append(f"{text} and ends.")
    for tab in (first, second):
        expect(tab.output(0).locator("p")).to_have_text(ended)
        expect(tab.output(0)).not_to_contain_text("Unfinished")
