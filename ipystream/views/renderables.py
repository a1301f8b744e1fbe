"""Turns our own HTML into what rich can print. Text is never read as rich markup."""

from __future__ import annotations

from collections.abc import Iterator

import lxml.html
from lxml.html import HtmlElement
from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.padding import Padding
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from ipystream.pipeline.controls import printable

_STYLES = {
    **dict.fromkeys(["strong", "b", "th", "h1", "h2", "h3", "h4", "h5", "h6"], "bold"),
    **dict.fromkeys(["em", "i"], "italic"),
    **dict.fromkeys(["del", "s"], "strike"),
    **dict.fromkeys(["a", "u"], "underline"),
    **dict.fromkeys(["ips-k", "ips-t", "ips-b", "ips-ins"], "green"),
    **dict.fromkeys(["ips-s", "ips-del", "ips-is-error"], "red"),
    **dict.fromkeys(["ips-f", "ips-p", "ips-a"], "blue"),
    **dict.fromkeys(["ips-n", "ips-o"], "magenta"),
    **dict.fromkeys(["ips-c", "ips-thoughts", "ips-footer", "ips-is-info", "ips-limit"], "dim"),
    **dict.fromkeys(["ips-call-time", "ips-label", "ips-quote"], "dim"),
    "ips-unsure": "yellow",
    "ips-doubtful": "reverse",
    "ips-speaker": "bold cyan",
    "ips-prompter": "magenta",
    "ips-failed": "red",
    "ips-is-warning": "yellow",
    "math": "italic",
}
_BLOCKS = {
    *("p", "div", "pre", "ul", "ol", "table", "blockquote", "details", "summary", "hr"),
    *("h1", "h2", "h3", "h4", "h5", "h6"),
}
# Deeper blocks are flattened: a terminal has no width left for them.
_DEEPEST = 12
_NARROWEST_COLUMN = 7


def to_renderable(html: str) -> Group:
    parser = lxml.html.HTMLParser(huge_tree=True)
    root = lxml.html.fromstring(f"<div>{html}</div>", parser=parser)
    spaced: list[RenderableType] = []
    for item in _children(root, 0):
        spaced += [item, Text()]
    return Group(*spaced)


def _children(parent: HtmlElement, depth: int) -> Iterator[RenderableType]:
    line = _plain(parent.text)
    for child in parent:
        if child.tag in _BLOCKS and depth < _DEEPEST:
            if line.plain.strip():
                yield _trimmed(line)
            yield from _block(child, depth + 1)
            line = Text()
        elif child.tag in _BLOCKS or child.tag == "br":
            line += Text("\n") + _inline(child)
        else:
            line += _inline(child)
        line += _plain(child.tail)
    if line.plain.strip():
        line.style = _style(parent)
        yield _trimmed(line)


def _block(node: HtmlElement, depth: int) -> Iterator[RenderableType]:
    if node.tag == "pre" or "ips-tree" in node.classes:
        yield Padding(_trimmed(_inline(node)), (0, 0, 0, 2), expand=False)
    elif node.tag in ("ul", "ol"):
        yield _Items(node, depth)
    elif node.tag == "table":
        yield _Rows(node)
    elif node.tag == "hr":
        yield Text("─" * 20, "dim")
    elif "ips-thoughts" in node.classes and "open" not in node.attrib:
        yield Text(printable(node[0].text_content()), "dim")
    elif "ips-message" in node.classes:  # a fold cannot be opened here
        yield from (Padding(_trimmed(_inline(text)), (0, 0, 0, 2)) for text in node.iter("pre"))
    elif "ips-call" in node.classes:
        yield from _call(node, depth)
    elif items := list(_children(node, depth)):
        indent = 2 if node.tag == "blockquote" else 0
        yield Padding(Group(*items), (0, 0, 0, indent), style=_style(node), expand=False)


def _call(node: HtmlElement, depth: int) -> Iterator[RenderableType]:
    """A row cannot be opened here, so what its summary leaves out is printed under it."""
    summary = node[0]
    line = _trimmed(_inline(summary))
    line.style = _style(node)
    node.remove(summary)
    is_whole = "open" not in node.attrib and not any(
        cell.text_content().endswith("…") for cell in summary[1:]
    )
    body = [] if is_whole else list(_children(node, depth))
    yield Group(line, *(Padding(item, (0, 0, 0, 2), expand=False) for item in body))


class _Items:
    """A list, with hanging markers. Nested grids would take exponential time to measure."""

    def __init__(self, node: HtmlElement, depth: int) -> None:
        start = node.get("start", "1")
        self._items = [
            (f"{number}. " if node.tag == "ol" else "• ", Group(*_children(item, depth)))
            for number, item in enumerate(node, int(start) if start.isdecimal() else 1)
        ]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for marker, content in self._items:
            inner = options.update(width=max(options.max_width - len(marker), 1), height=None)
            for line in console.render_lines(content, inner, pad=False) or [[]]:
                yield from (Segment(marker), *line, Segment.line())
                marker = " " * len(marker)


class _Rows:
    """A table, or one line a row where the columns cannot fit: rich would drop their text."""

    def __init__(self, node: HtmlElement) -> None:
        self._rows = [[_inline(cell) for cell in row] for row in node.iter("tr")]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        columns = max(map(len, self._rows), default=0)
        if columns * _NARROWEST_COLUMN > options.max_width:
            yield from (Text(" │ ").join(cells) for cells in self._rows)
            return
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, show_header=False)
        for _ in range(columns):
            table.add_column(overflow="fold")
        for cells in self._rows:
            table.add_row(*cells)
        yield table


def _inline(root: HtmlElement) -> Text:
    """Return all text inside `root`, styled. It walks with a stack, as trees nest deep."""
    text = Text()
    stack: list[tuple[HtmlElement | str, str]] = [(root, "")]
    while stack:
        node, style = stack.pop()
        if isinstance(node, str):
            if node != "\0":
                text.append(printable(node), style)
            elif text.plain[-1:] not in ("", "\n"):
                text.append("\n")
        # MathML would flatten to a wrong formula, so only the TeX beside it is shown.
        elif node.tag != "button" and "ips-mathml" not in node.classes:
            style = f"{style} {_style(node)}".strip()
            stack += [(piece, style) for piece in reversed(list(_pieces(node)))]
    return text


def _pieces(node: HtmlElement) -> Iterator[HtmlElement | str]:
    """Yield what `node` holds, with a NUL wherever a line must end."""
    if node.tag in _BLOCKS or node.tag in ("br", "li", "tr"):
        yield "\0"
    if node.tag == "input":
        yield "[x]" if "checked" in node.attrib else "[ ]"
    if node.tag == "img":
        alt = node.get("alt", "")
        yield "[Image]" if alt in ("", "Image") else f"[Image: {alt}]"
    yield node.text or ""
    for child in node:
        yield child
        yield child.tail or ""
    address = node.get("href")
    is_citation_mark = getattr(node.getparent(), "tag", "") == "sup"  # the sources have its address
    if address and not is_citation_mark and address.removeprefix("mailto:") != node.text_content():
        yield f" ({address})"
    if node.tag in _BLOCKS:
        yield "\0"


def _style(node: HtmlElement) -> str:
    if node.tag == "code" and getattr(node.getparent(), "tag", "") != "pre":
        return "cyan"
    return " ".join(_STYLES[name] for name in (str(node.tag), *node.classes) if name in _STYLES)


def _plain(text: str | None) -> Text:
    return Text(printable(text or ""))


def _trimmed(text: Text) -> Text:
    text.rstrip()
    return text[len(text.plain) - len(text.plain.lstrip("\n")) :]
