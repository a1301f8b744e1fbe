"""Take the README's still pictures in real JupyterLab. Every stream in them is scripted."""

import tempfile
from pathlib import Path

from tests.support.browser import Jupyter, chromium, jupyter

MEDIA = Path(__file__).parents[1] / "docs/media"
SIZE = (860, 900)
SETUP = """
import itertools, time
from functools import partial
from ipystream import compare, display_stream, replay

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
"""
# Each picture's cell, and the words that show when the moment has come.
SCENES = {
    "agents": ('display_stream(replay("team"));', "by 18:00."),
    "table": (
        'display_stream(stalled(itertools.islice(replay("planets"), 150)), format="table")',
        "gas giant",
    ),
    "evaluation": ("compare(sources, concurrency=2)", "its thick"),
}


def take(lab: Jupyter, name: str, code: str, words: str) -> None:
    notebook = lab.new(SETUP, code, size=SIZE)
    notebook.page.add_style_tag(content=".jp-Cell-inputWrapper {display: none !important}")
    notebook.run(0)
    notebook.start(1)
    output = notebook.output(1).locator(".jp-OutputArea-output").first
    output.get_by_text(words).first.wait_for()
    notebook.page.wait_for_timeout(1500)
    output.screenshot(path=MEDIA / f"{name}.png")
    lab.close_all()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:  # noqa: SIM117
        with jupyter(Path(folder), browser) as server:
            for scene, (cell, awaited) in SCENES.items():
                take(server, scene, cell, awaited)
