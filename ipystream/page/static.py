"""The finished output: static HTML and plain text, which need no kernel."""

from __future__ import annotations

from collections.abc import Iterable

from ipystream.model.blocks import Block, to_html
from ipystream.model.frame import Frame
from ipystream.model.options import Options
from ipystream.page import chrome
from ipystream.page.layout import Layout
from ipystream.pipeline.controls import printable


def bundle(frame: Frame, options: Options, *, announce: bool = False) -> dict[str, str]:
    """Return a frame as an output. Markdown is left out: a host would render it unsanitised."""
    html = chrome.root(body(frame, options, announce=announce), styled=True)
    return {"text/html": html, "text/plain": plain_text(frame, options)}


def body(frame: Frame, options: Options, *, announce: bool = False) -> str:
    return html_of(Layout(options).finished(frame, announce=announce))


def html_of(blocks: Iterable[Block]) -> str:
    return chrome.with_copy_buttons(to_html(blocks))


def plain_text(frame: Frame, options: Options) -> str:
    """Return the answer, its tool calls and how it ended, for readers that show no HTML."""
    text, limit = frame.read_text(), options.max_display_chars
    if len(text) > limit:
        text = f"{text[: limit // 10]}\n[…]\n{text[-(limit // 100 + 1) :]}"
    calls = (f"{p.name}({p.read_text()[:limit]})" for p in frame.parts if p.kind == "tool_call")
    sources = (part.read_text() for part in frame.parts if part.kind == "sources")
    notes = (f"[{note.label}]" for note in frame.notes)
    return printable("\n\n".join(filter(None, [text, *calls, *sources, *notes])))
