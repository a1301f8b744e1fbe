"""A frame as static HTML and plain text, which need no kernel."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path

from ipystream.model.blocks import Block, end_sizes, to_html
from ipystream.model.frame import Frame, Note, PartFrame
from ipystream.model.options import Options
from ipystream.model.roles import Role, tag_editor
from ipystream.page import assets, buttons, chrome
from ipystream.page.layout import Layout
from ipystream.pipeline.controls import printable

# The browser enforces that a saved page loads nothing. The Copy buttons' handlers are inline.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
_SAVED_EARLY = Note("Saved before the stream had ended", level="warning")


def bundle(frame: Frame, options: Options, *, announce: bool = False) -> dict[str, str]:
    """Return a frame as a whole, styled output, also one of a stream that is still running.

    Markdown is left out: a host would render it unsanitised.
    """
    html = body(frame, options, announce=announce)
    html = chrome.root(html, busy=frame.status == "streaming", styled=True)
    return {"text/html": html, "text/plain": plain_text(frame, options)}


def save(path: str | PathLike[str], frame: Frame, options: Options) -> None:
    """Write a frame as an HTML page that stands alone, in the reader's light or dark theme."""
    file = Path(path).expanduser()
    if frame.status == "streaming":
        frame = frame._replace(notes=[*frame.notes, _SAVED_EARLY])
    html = tag_editor({"image": _unloaded})(html_of(Layout(options).finished(frame)))
    page = f"""<!DOCTYPE html>
<html>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{chrome.label(file.stem)}</title>
<style>{assets.read("styles/saved.css")}</style>
</head>
<body><main>{chrome.root(html, styled=True)}</main></body>
</html>
"""
    file.write_text(page, encoding="utf-8")


def _unloaded(image: str) -> str:
    """Turn an image that `images=` allowed to load into a link. Its values are escaped already."""
    values = dict(re.findall(r' (\w+)="([^"]*)"', image))
    address = values.get("src", "")
    if address.startswith("data:"):
        return image
    name = (values.get("alt") or address).replace("<", "&lt;")
    return f'<a href="{address}" rel="noopener noreferrer">Image: {name}</a>'


def body(frame: Frame, options: Options, *, announce: bool = False) -> str:
    if frame.status == "streaming":
        return html_of(Layout(options).running(frame), with_buttons=False)
    return html_of(Layout(options).finished(frame, announce=announce))


def html_of(blocks: Iterable[Block], *, with_buttons: bool = True) -> str:
    """Return the blocks as an output holds them.

    An output that is replaced in every frame gets no buttons, as a click on it would be lost.
    """
    edits: dict[Role, Callable[[str], str]] = {
        # Browsers hide <rp>, so a viewer with no styles shows only the TeX beside the MathML.
        "formula": lambda tag: f"<rp>{tag}",
        "formula_end": lambda tag: f"{tag}</rp>",
        # An untrusted notebook loses the style sheet, and keeps these two.
        "tree_line": lambda _: '<summary style="display:block">',
        "scroller": lambda tag: f'{tag[:-1]} style="max-height:30em;overflow:auto">',
    }
    if with_buttons:
        edits["code"] = lambda tag: tag + buttons.for_code()
        edits["table"] = lambda tag: tag + buttons.for_table()
        edits["footer"] = buttons.with_links_to_marks
    return chrome.on_one_line(buttons.with_one_script(to_html(blocks, tag_editor(edits))))


def plain_text(frame: Frame, options: Options) -> str:
    """Return the answer, its tool calls and how it ended, for readers that show no HTML."""
    text, limit = frame.read_text(), options.max_display_chars
    calls = [_call_text(part, limit) for part in frame.parts if part.kind == "tool_call"]
    sources = [part.read_text() for part in frame.parts if part.kind == "sources"]
    if any(part.role != "assistant" for part in frame.parts):
        turns = (_in_dialogue(part, limit) for part in frame.parts)
        text, calls, sources = "\n\n".join(filter(None, turns)), [], []
    if len(text) > limit:
        head_size, tail_size = end_sizes(limit)
        text = f"{text[:head_size]}\n[…]\n{text[-tail_size:]}"
    notes = (f"[{note.label}]" for note in frame.notes)
    return printable("\n\n".join(filter(None, [text, *calls, *sources, *notes])))


def _call_text(call: PartFrame, limit: int) -> str:
    notes = "".join(f" [{note.label}]" for note in call.notes)
    return f"{call.name}({call.read_text()[:limit]}){notes}"


def _in_dialogue(part: PartFrame, limit: int) -> str:
    if part.kind == "tool_call":
        return _call_text(part, limit)
    if part.kind == "notice":
        return " ".join(f"[{note.label}]" for note in part.notes)
    if part.kind == "speaker":
        return f"[{part.name}]"
    return part.read_text() if part.kind in ("text", "message", "sources") else ""
