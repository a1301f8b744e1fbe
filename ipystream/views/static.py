"""The finished output: static HTML and plain text, which need no kernel."""

from __future__ import annotations

from collections.abc import Iterable
from weakref import WeakKeyDictionary

from ipystream.hosts.jupyter import is_called_from, request_id
from ipystream.model.blocks import Block, to_html
from ipystream.model.frame import Frame
from ipystream.pipeline.controls import printable
from ipystream.transcript.result import Result
from ipystream.views import chrome
from ipystream.views.base import View
from ipystream.views.page import Page
from ipystream.views.publish import Cell

_shown_in: WeakKeyDictionary[Result, object] = WeakKeyDictionary()


class FinalView(View):
    """One output, when the stream has ended."""

    is_visible = True

    def __init__(self) -> None:
        self._cell = Cell()

    def finish(self, frame: Frame, result: Result) -> None:
        self._cell.add(bundle(result))


def bundle(result: Result, *, announce: bool = False) -> dict[str, str]:
    """Return a result as an output. Markdown is left out: a host would render it unsanitised."""
    html = chrome.root(body(result, announce=announce), styled=True)
    return {"text/html": html, "text/plain": plain_text(result)}


def body(result: Result, *, announce: bool = False) -> str:
    page = Page(result._contents.options)
    return html_of(page.finished(result._frame(), result, announce=announce))


def html_of(blocks: Iterable[Block]) -> str:
    return chrome.with_copy_buttons(to_html(blocks))


def plain_text(result: Result) -> str:
    """Return the answer, its tool calls and how it ended, for readers that show no HTML."""
    frame, limit = result._frame(), result._contents.options.max_display_chars
    text = result.text
    if len(text) > limit:
        text = f"{text[: limit // 10]}\n[…]\n{text[-(limit // 100 + 1) :]}"
    calls = (
        f"{section.tool_name}({section.read_text()[:limit]})"
        for section in frame.sections
        if section.kind == "tool_call"
    )
    notes = (f"[{note.label}]" for note in frame.notes)
    return printable("\n\n".join(filter(None, [text, *calls, *notes])))


def mark_on_screen(result: Result) -> None:
    _shown_in[result] = request_id()


def is_on_screen(result: Result) -> bool:
    """Say whether `result` is the last expression of the cell that has just streamed it."""
    from IPython.core.displayhook import CapturingDisplayHook, DisplayHook

    hooks = DisplayHook.compute_format_data, CapturingDisplayHook.__call__
    is_last_expression = is_called_from(*hooks)
    return is_last_expression and result in _shown_in and _shown_in[result] == request_id()
