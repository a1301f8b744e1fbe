"""What reaches real JupyterLab: bytes on the websocket, outputs, and the wait at the end."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import TimeoutError as PageTimeoutError

from tests.support.browser import Jupyter, chromium, jupyter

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
NOTE_THE_END = "\npathlib.Path('sent.txt').write_text(str(time.time()));"
STAMPS = ("last-chunk.txt", "sent.txt")
LAST_WORD = "Finis"
OURS_IS_DONE = "document.querySelector('.jp-RenderedHTML .ips-spoken')"
IDIOM_IS_DONE = (
    f"document.querySelector('.jp-RenderedMarkdown')?.textContent.includes('{LAST_WORD}')"
)
IDIOM = "so_far = ''\n{before}\nfor chunk in source({{seconds}}):\n    so_far += chunk\n    {each}"
WAYS = {
    "output": ("display_stream(source({seconds}))", OURS_IS_DONE),
    "widget": ("display_stream(source({seconds}), view='widget')", OURS_IS_DONE),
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
PATIENCE_MS = 120_000


@contextmanager
def lab() -> Iterator[Jupyter]:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:  # noqa: SIM117
        with jupyter(Path(folder), browser) as server:
            yield server


def measure(server: Jupyter, way: str, text: str, seconds: float) -> dict[str, Any]:
    """Stream `text` in 4-character chunks over that many seconds."""
    code, is_done = WAYS[way]
    if is_done is IDIOM_IS_DONE:
        text += f"\n\n{LAST_WORD}"
    (server.folder / "text.txt").write_text(text, encoding="utf-8")
    sizes: list[int] = []

    def listen(socket: Any) -> None:
        socket.on("framereceived", lambda payload: sizes.append(len(payload)))

    notebook = server.new(
        SETUP,
        code.format(seconds=seconds) + NOTE_THE_END,
        before=lambda page: page.on("websocket", listen),
    )
    notebook.run(0)
    sizes.clear()
    notebook.start(1)
    try:
        done = notebook.page.wait_for_function(f"{is_done} && Date.now()", timeout=PATIENCE_MS)
        notebook.wait_for_cell(1)
        last, sent = (1000 * float((server.folder / name).read_text()) for name in STAMPS)
        wait_ms, kernel_ms = done.json_value() - last, sent - last
    except PageTimeoutError:
        wait_ms = kernel_ms = None
    figures = {
        "kb": sum(sizes) / 1000,
        "outputs": notebook.output(1).locator(".jp-OutputArea-child").count(),
        "wait_ms": wait_ms,
        "kernel_ms": kernel_ms,
        "tripped": "IOPub" in (notebook.output(1).text_content() or ""),
    }
    server.close_all()
    return figures


def import_ms(server: Jupyter) -> dict[str, float]:
    """Return the least time that each import takes in a fresh kernel."""
    times: dict[str, list[float]] = {}
    for statement in ["import ipystream", "from ipystream import display_stream"] * 3:
        notebook = server.new(
            f"from time import perf_counter as now\nt = now()\n{statement}\n1000 * (now() - t)"
        )
        notebook.run(0)
        shown = notebook.output(0).locator(".jp-OutputArea-output").inner_text()
        times.setdefault(statement, []).append(float(shown))
        server.close_all()
    return {statement: min(each) for statement, each in times.items()}
