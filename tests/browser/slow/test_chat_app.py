"""The chat app of notebook 7, which people will copy."""

import nbformat
import pytest
from playwright.sync_api import expect

from tests.support.shared import ROOT

pytestmark = pytest.mark.slow

MODEL = """
from helpers import gated
from ipystream import StreamWidget, display_stream

question = "First"

def ask(messages):
    asked = messages[-1]["content"]
    if asked == "Refuse":
        raise ConnectionError("no key")
    return break_off() if asked == "Break" else gated(f"Turn {len(messages) // 2 + 1}", " done")

def break_off():
    yield "Half"
    raise OSError("cut off")
"""


def test_it_survives_double_clicks_and_errors_and_takes_enter(lab):
    cells = nbformat.read(ROOT / "notebooks/7-your-own-model.ipynb", 4).cells
    notebook = lab.new(MODEL, next(cell.source for cell in cells if "take_turn" in cell.source))
    notebook.run_all()
    app = notebook.output(1)
    prompt, answers = app.get_by_role("textbox"), app.locator(".ips-widget")

    def enter(question, answer):
        expect(prompt).to_have_value("")
        prompt.press_sequentially(question)
        prompt.press("Enter")
        expect(answers.last).to_contain_text(answer)

    app.get_by_role("button", name="Send").dblclick()
    expect(answers).to_contain_text("Turn 1")
    notebook.release("next")
    expect(answers).to_contain_text("Turn 1 done")

    enter("Refuse", "ConnectionError: no key")
    enter("Break", "OSError: cut off")
    enter("A <long> question " * 30, "Turn 3")
    expect(answers).to_have_count(4)
    asked = app.get_by_text("A <long> question").bounding_box()
    assert asked["height"] > 40
    assert asked["width"] <= app.bounding_box()["width"]
