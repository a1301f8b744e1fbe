"""Film the README's animation in real JupyterLab."""

import io
import tempfile
import time
from pathlib import Path

from PIL import Image

from tests.support.browser import Jupyter, Notebook, chromium, jupyter

MEDIA = Path(__file__).parents[1] / "docs/media"
SIZE = (770, 700)  # any narrower, and JupyterLab takes its layout for phones
SETUP = """
from IPython.display import Markdown
from ipystream import display_stream, render, replay

render(display_stream(replay("tour", 1e9), view="none").text).html  # imports are not filmed

def answer():
    return (chunk for chunk in replay("tour") if isinstance(chunk, str))
"""
IDIOM = """
text, out = "", display(Markdown(""), display_id=True)
for chunk in answer():
    out.update(Markdown(text := text + chunk))
"""
OURS = """
# With ipystream

display_stream(answer())
"""
OUT_OF_SHOT = ".jp-Cell + .jp-Cell, .jp-Notebook-footer, .jp-cell-toolbar"
SHOTS_PER_SECOND = 8


def film(lab: Jupyter, code: str) -> list[Image.Image]:
    """Return evenly timed pictures of the cell, from its first chunk to its end."""
    notebook = lab.new(code, SETUP, size=SIZE)
    notebook.run(1)
    notebook.page.add_style_tag(content=f"{OUT_OF_SHOT} {{display: none}}")
    area = notebook.page.locator(".jp-Notebook").bounding_box()
    notebook.start(0)
    notebook.output(0).get_by_text("Compound").wait_for()
    start, pictures = time.monotonic(), []
    while not pictures or is_busy(notebook):
        picture = Image.open(io.BytesIO(notebook.page.screenshot(clip=area)))
        due = int((time.monotonic() - start) * SHOTS_PER_SECOND) + 1
        pictures += [picture] * (due - len(pictures))
    pictures.append(Image.open(io.BytesIO(notebook.page.screenshot(clip=area))))
    lab.close_all()
    return pictures


def is_busy(notebook: Notebook) -> bool:
    return "*" in notebook.page.locator(".jp-InputPrompt").first.inner_text()


def side_by_side(left: Image.Image, right: Image.Image) -> Image.Image:
    both = Image.new("RGB", (left.width + right.width, left.height))
    both.paste(left, (0, 0))
    both.paste(right, (left.width, 0))
    return both


def animate(lab: Jupyter) -> None:
    films = film(lab, IDIOM), film(lab, OURS)
    count = max(map(len, films))
    frames = [side_by_side(*(f[min(n, len(f) - 1)] for f in films)) for n in range(count)]
    palette = frames[-1].quantize(128)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [1000 // SHOTS_PER_SECOND] * (count - 1) + [3000]
    first.save(MEDIA / "stream.gif", save_all=True, append_images=rest, duration=durations, loop=0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:  # noqa: SIM117
        with jupyter(Path(folder), browser) as server:
            animate(server)
