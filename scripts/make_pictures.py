"""Take the still pictures of the README and the manual in real JupyterLab.

The stream in "tokens" is a real model's, and all the others are scripted.
"""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Locator

from scripts.make_animation import side_by_side
from tests.support.browser import Jupyter, chromium, jupyter

MEDIA = Path(__file__).parents[1] / "docs/media"
SIZE = (900, 900)
SETUP = """
import itertools, time
from functools import partial
from typing import Literal
from pydantic import BaseModel
from ipystream import compare, display_map, display_stream, replay

def stalled(chunks):
    yield from chunks
    time.sleep(600)

ANSWERS = {
    "Which planet is largest?": ["It is **Saturn**.", "**Jupiter**, by far."],
    "Which has the shortest year?": ["It is **Mercury**.", "**Mercury**: 88 days."],
    "Which is farthest out?": [None, "**Neptune**, at 30 AU."],
    "Which is hottest?": ["Mercury, as it is closest", "**Venus**, under its thick"],
    "Which has the most moons?": ["", ""],
}
MODELS = ["small", "large"]

def ask(prompt, model):
    answer = ANSWERS[prompt][MODELS.index(model)]
    if answer is None:
        raise TimeoutError("no answer")
    return answer if answer.endswith(".") else stalled([answer, " "])

sources = {(p, m): partial(ask, p, m) for p in ANSWERS for m in MODELS}

class Label(BaseModel):
    mood: Literal["happy", "unhappy"]
    topic: str

REVIEWS = {
    "Saturn's rings on the first night!": '{"mood": "happy", "topic": "optics"}',
    "The tripod broke in a week.": '{"mood": "unhappy", "topic": "build"}',
    "Sharp lens, dreadful manual.": '{"mood": "mixed", "topic": "manual"}',
    "It came two days early.": '{"mood": "happy", "topic": "deliv',
    "Too heavy to carry uphill.": '{"mood": "unhappy", "topic": "wei',
    "My daughter won't come indoors.": "",
}

def label(review):
    answer = REVIEWS[review]
    return answer if answer.endswith("}") else stalled([answer])
"""
# Each picture's cell, and the words that show when the moment has come.
SCENES = {
    "agents": ('display_stream(replay("team"));', "by 18:00."),
    "table": (
        'display_stream(stalled(itertools.islice(replay("planets"), 150)), format="table")',
        "gas giant",
    ),
    "evaluation": ("compare(sources, concurrency=2)", "its thick"),
    "labels": ("display_map(label, list(REVIEWS), schema=Label, concurrency=2)", "wei"),
    "tokens": ('display_stream(replay("moons", 4), format="table", tokens=True);', "4 rows"),
}


def before_and_after_pointing(output: Locator) -> Image.Image:
    """A token's alternatives cover the rows under it, so the table is shown twice."""
    output.evaluate("node => node.style.maxWidth = '380px'")
    before = Image.open(io.BytesIO(output.screenshot()))
    output.locator(".ips-token", has_text="8").first.hover()
    return side_by_side(before, Image.open(io.BytesIO(output.screenshot())))


def take(lab: Jupyter, name: str, code: str, words: str) -> None:
    notebook = lab.new(SETUP, code, size=SIZE)
    notebook.page.add_style_tag(content=".jp-Cell-inputWrapper {display: none !important}")
    notebook.run(0)
    notebook.start(1)
    output = notebook.output(1).locator(".jp-OutputArea-output:has(.ips)").first
    output.get_by_text(words).filter(visible=True).first.wait_for()
    notebook.page.wait_for_timeout(1500)
    if name == "tokens":
        before_and_after_pointing(output).save(MEDIA / f"{name}.png", optimize=True)
    else:
        output.screenshot(path=MEDIA / f"{name}.png")
    lab.close_all()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:  # noqa: SIM117
        with jupyter(Path(folder), browser) as server:
            for scene in sys.argv[1:] or SCENES:
                take(server, scene, *SCENES[scene])
