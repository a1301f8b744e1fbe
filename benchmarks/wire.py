"""What reaches real JupyterLab: bytes on the websocket, outputs, and the wait at the end."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import TimeoutError as PageTimeoutError

from tests.support.browser import Jupyter, Notebook, chromium, jupyter

SETUP = """
import pathlib, time
from IPython.display import Markdown, clear_output
from ipystream import StreamWidget, display_stream, render
text = pathlib.Path("text.txt").read_text(encoding="utf-8")
render(text[:20_000]).html  # imports are measured by themselves

def source(seconds):
    start = time.time()
    for at in range(0, len(text), 4):
        if at % 20 == 0:
            time.sleep(max(0, start + seconds * at / len(text) - time.time()))
        yield text[at : at + 4]
    pathlib.Path("last-chunk.txt").write_text(str(time.time()))
"""
# Counted in the page, since copying each message out of it would slow what is being timed.
COUNT_MESSAGES = """
window.received = [];
window.WebSocket = class extends WebSocket {
  constructor(...parameters) {
    super(...parameters);
    if (!this.url.includes("/api/kernels/")) return;
    this.addEventListener("message", ({ data }) => {
      received.push([data.byteLength ?? data.length, Date.now()]);
    });
  }
};
"""
LAST_WORD = "Finis"
OURS_IS_DONE = (
    "!document.querySelector('.ips-widget') && document.querySelector('.ips-footer > .ips-spoken')"
)
IDIOM_IS_DONE = (
    f"document.querySelector('.jp-RenderedMarkdown')?.textContent.includes('{LAST_WORD}')"
)
IDIOM = "so_far = ''\n{before}\nfor chunk in source({{seconds}}):\n    so_far += chunk\n    {each}"
WAYS = {
    "auto": ("display_stream(source({seconds}))", OURS_IS_DONE),
    "output": ("display_stream(source({seconds}), view='output')", OURS_IS_DONE),
    "Run All": ("display_stream(source({seconds}))", OURS_IS_DONE),
    "placed": (
        "w = StreamWidget(); display(w); display_stream(source({seconds}), view=w)",
        "document.querySelector('.ips-widget .ips-spoken')?.textContent",
    ),
    "update": (
        IDIOM.format(
            before="out = display(Markdown(''), display_id=True)",
            each="out.update(Markdown(so_far))",
        ),
        IDIOM_IS_DONE,
    ),
    "clear_output": (
        IDIOM.format(before="", each="clear_output(wait=True); display(Markdown(so_far))"),
        IDIOM_IS_DONE,
    ),
}
PATIENCE_MS = 180_000


class Run(NamedTuple):
    """Times are from the last chunk, and infinite if the page never finished."""

    wait_ms: float  # until the finished output is laid out
    delivery_ms: float  # until its message reaches the page
    kb: float
    outputs: int
    tripped: bool


@contextmanager
def lab() -> Iterator[Jupyter]:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:  # noqa: SIM117
        with jupyter(Path(folder), browser) as server:
            server.context.add_init_script(COUNT_MESSAGES)
            yield server


def measure(server: Jupyter, way: str, text: str, seconds: float, times: int = 1) -> list[Run]:
    """Stream `text` in 4-character chunks over that many seconds. The quickest run comes first."""
    code, is_done = WAYS[way]
    if is_done is IDIOM_IS_DONE:
        text += f"\n\n{LAST_WORD}"
    (server.folder / "text.txt").write_text(text, encoding="utf-8")
    notebook = server.new(SETUP, code.format(seconds=seconds), "pass")
    if way != "Run All":
        notebook.run(0)
    runs = sorted(_run(notebook, is_done, run_all=way == "Run All") for _ in range(times))
    server.close_all()
    return runs


def _run(notebook: Notebook, is_done: str, *, run_all: bool) -> Run:
    page = notebook.page
    page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
    page.evaluate("received.length = 0")
    if run_all:
        notebook.start_all()
    else:
        notebook.start(1)
    try:
        laid_out = f"{is_done} && document.body.getBoundingClientRect() && Date.now()"
        done = page.wait_for_function(laid_out, timeout=PATIENCE_MS).json_value()
        notebook.wait_for_cell(1)
    except PageTimeoutError:
        done = math.inf
    last_chunk = 1000 * float((notebook.path.parent / "last-chunk.txt").read_text())
    received = page.evaluate("received")
    _, delivered = max((each for each in received if each[1] >= last_chunk), default=(0, done))
    output = notebook.output(1)
    return Run(
        wait_ms=done - last_chunk,
        delivery_ms=delivered - last_chunk,
        kb=sum(size for size, _ in received) / 1000,
        outputs=output.locator(".jp-OutputArea-child").count(),
        tripped="IOPub" in (output.text_content() or ""),
    )
