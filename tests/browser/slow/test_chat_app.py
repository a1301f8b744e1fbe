"""The chat app of notebook 7, which people will copy."""

import nbformat
import pytest
from playwright.sync_api import expect

from tests.support.browser import LIVE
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
    if asked == "Long":
        return gated("A line.\\n\\n" * 30 + "Middle ", "\\n\\nA line." * 30 + "\\n\\nEnd")
    return break_off() if asked == "Break" else gated(f"Turn {len(messages) // 2 + 1}", " done")

def break_off():
    yield "Half"
    raise OSError("cut off")
"""


@pytest.fixture
def notebook(lab):
    cells = nbformat.read(ROOT / "notebooks/7-your-own-model.ipynb", 4).cells
    app = "\n".join(cell.source for cell in cells if "QuestionBox" in cell.source)
    notebook = lab.new(MODEL, app, size=(900, 700))
    notebook.run_all()
    return notebook


def enter(app, question, answer):
    box = app.get_by_role("textbox")
    box.fill("")
    box.press_sequentially(question)
    box.press("Enter")
    expect(app.locator(LIVE).last).to_contain_text(answer)
    expect(box).to_have_value("")


def test_it_survives_double_clicks_and_errors_and_takes_enter(notebook):
    app = notebook.output(1)
    answers = app.locator(LIVE)
    app.get_by_role("button", name="Send").dblclick()
    expect(answers).to_contain_text("Turn 1")
    notebook.release("next")
    expect(answers).to_contain_text("Turn 1 done")

    enter(app, "Refuse", "ConnectionError: no key")
    enter(app, "Break", "OSError: cut off")
    enter(app, "A <long> question " * 30, "Turn 3")
    expect(answers).to_have_count(4)
    asked = app.get_by_text("A <long> question").bounding_box()
    assert asked["height"] > 40
    assert asked["width"] <= app.bounding_box()["width"]


def test_shift_enter_starts_a_line_and_does_not_run_the_cell(notebook):
    app = notebook.output(1)
    box = app.get_by_role("textbox")
    enter(app, "Hello", "Turn 1")
    box.press_sequentially("One")
    box.press("Shift+Enter")
    box.press_sequentially("Two")
    expect(box).to_have_value("One\nTwo")
    box.press("Enter")
    expect(app.locator(LIVE)).to_contain_text(["Turn 1", "Turn 2"])
    assert notebook.save().cells[1].execution_count == 2


def test_a_later_answer_streams_in_sight_even_after_scrolling_back(notebook):
    app = notebook.output(1)
    box = app.get_by_role("textbox")
    app.evaluate("app => app.scrollIntoView({block: 'end'})")
    for turn in range(2):
        enter(app, "Long", "Middle")
        answer = app.locator(LIVE).nth(turn)
        expect(answer.get_by_text("Middle")).to_be_in_viewport()
        notebook.release("next")
        expect(answer.get_by_text("End", exact=True)).to_be_in_viewport()
        expect(box).to_be_in_viewport()
        answer.get_by_text("End", exact=True).hover()
        notebook.page.mouse.wheel(0, -600)
        expect(answer.get_by_text("End", exact=True)).not_to_be_in_viewport()


def test_a_reload_keeps_the_conversation_and_leaves_the_box_empty(notebook):
    expect(notebook.output(1).get_by_role("textbox")).to_have_value("First")
    notebook.output(1).get_by_role("textbox").press("Enter")
    notebook.release("next")
    expect(notebook.output(1)).to_contain_text("Turn 1 done")
    notebook.save()
    notebook.reload()
    app = notebook.output(1)
    expect(app).to_contain_text("Turn 1 done")
    expect(app.get_by_role("textbox")).to_have_value("")
    enter(app, "Second", "Turn 2")
