"""Pages that a script in the browser keeps, and the patches that change them.

    message  [serial, [patch, ...]], and then the state if that has changed
    node     "html"                        a leaf
             ["<start>", [node, ...]]      an element
             [from, to, "html"]            a leaf that starts with a quotation
    patch    [index, count, [node, ...]]   replace `count` children from `index` on
             [index, "<start>", [patch]]   go into one child; an unchanged start tag is null

A block's key is its index in its parent. Patches apply in order. A quotation is a slice, in code
points, of the leaves that its patch replaces, joined. So a growing leaf is not sent again.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from functools import cache
from threading import RLock
from typing import Any

from ipystream.model.blocks import Block, common_prefix, to_html
from ipystream.model.frame import Frame
from ipystream.model.options import Options
from ipystream.model.patterns import pattern
from ipystream.page import assets, buttons, chrome
from ipystream.page.layout import Layout
from ipystream.views import View

State = dict[str, Any]
"""`busy`, `canStop`, `announcement`, and `isReplaced` once static HTML is to take its place."""

_COMMENT_OR_INDENT = pattern(r"(?m)^ *(//.*\n|\n)?")
# Below this, a block travels as a leaf: JSON encoders recurse.
_DEEPEST = 100
_SHORTEST_QUOTATION = 16
# A leaf goes on near where the one before it ended. Looking further could be quadratic.
_REACH = 200


class PatchedView(View):
    """A view whose page is changed in place, so that what the reader does to it survives.

    Only the view keeps what the browser has been sent, so that is freed when its stream is.
    """

    is_live = is_visible = is_patched = True

    def __init__(self, options: Options) -> None:
        self.stop: Callable[[], None] | None = None
        self._options = options
        self._layout = Layout(options)
        self._lock = RLock()  # the browser's requests come on another thread than the frames
        self._serial = 0
        self._blocks: Sequence[Block] = ()
        self._state: State = {}

    def offer_stop(self, stop: Callable[[], None]) -> None:
        # Such a stream may outlive its cell, and a Voilà page is watched by then.
        self.stop, self.is_live = stop, True

    def snapshot(self) -> dict[str, Any]:
        """Return the whole page, for a browser that has missed messages."""
        with self._lock:
            return {"serial": self._serial, "nodes": to_nodes(self._blocks), "state": self._state}

    def _change(self, blocks: Sequence[Block], state: State) -> list[Any] | None:
        """Return the message that brings the browser up to date, if one is needed."""
        patches = diff(self._blocks, blocks)
        if not patches and state == self._state:
            return None
        self._serial += 1
        message = [self._serial, patches, *([state] if state != self._state else [])]
        self._blocks, self._state = blocks, state
        return message

    def _ending(self, frame: Frame, *, is_replaced: bool) -> tuple[Sequence[Block], State]:
        """Return the last page and state. If static HTML will replace it, Copy needs no text."""
        self.stop = None
        blocks = self._layout.finished(frame._replace(read_text=str) if is_replaced else frame)
        return blocks, {"announcement": chrome.announcement(frame.status)}


@cache
def front_end(entry: str) -> str:
    """Return the scripts that keep a page as one, which ends with `entry`."""
    html = {
        "code": buttons.for_code(),
        "table": buttons.for_table(),
        "footer": buttons.with_links_to_marks("<p>"),
    }
    names = ("page", "morph", "reader", "follow", "view", entry)
    scripts = "".join(assets.read(f"scripts/{name}.js") for name in names)
    return f"const BUTTONS = {json.dumps(html)};\n{_COMMENT_OR_INDENT.sub('', scripts)}"


def to_nodes(
    blocks: Sequence[Block], depth: int = 0, encode: Callable[[str], object] = str
) -> list[Any]:
    return [
        encode(block.html())
        if _travels_whole(block, depth)
        else [block.start, to_nodes(block.children, depth + 1, encode)]
        for block in blocks
    ]


def diff(old: Sequence[Block], new: Sequence[Block], depth: int = 0) -> list[Any]:
    """Return the patches that turn `old` into `new`."""
    # A last block that is still there, such as the footer, need not move through every index.
    if old and new and old[-1] is new[-1]:
        old, new = old[:-1], new[:-1]
    patches: list[Any] = []
    run_start: int | None = None

    def end_run(old_end: int, new_end: int) -> None:
        nonlocal run_start
        if run_start is not None:
            replaced = old[run_start:old_end]
            quoter = _Quoter(to_html(b for b in replaced if _travels_whole(b, depth)))
            nodes = to_nodes(new[run_start:new_end], depth, quoter.encode)
            patches.append([run_start, len(replaced), nodes])
        run_start = None

    shared = min(len(old), len(new))
    for index in range(common_prefix(old, new), shared):
        before, after = old[index], new[index]
        if before is after or (after.is_leaf and before.is_leaf and before.start == after.start):
            end_run(index, index)
        elif before.end == after.end and not _travels_whole(after, depth):
            end_run(index, index)
            start = None if before.start == after.start else after.start
            inner = diff(before.children, after.children, depth + 1)
            if inner or start:
                patches.append([index, start, inner])
        elif run_start is None:
            run_start = index
    if run_start is None and len(old) != len(new):
        run_start = shared
    end_run(len(old), len(new))
    return patches


def _travels_whole(block: Block, depth: int) -> bool:
    return block.is_leaf or depth >= _DEEPEST


class _Quoter:
    """Encodes leaves, in reading order, against HTML that the browser already has."""

    def __init__(self, known: str) -> None:
        self._known = known
        self._position = 0

    def encode(self, html: str) -> object:
        known, opening = self._known, html[:_SHORTEST_QUOTATION]
        start = known.find(opening, self._position, self._position + _REACH)
        if start < 0 or len(opening) < _SHORTEST_QUOTATION:
            return html
        length = common_prefix(known[start : start + len(html)], html)
        self._position = start + length
        return [start, self._position, html[length:]]
