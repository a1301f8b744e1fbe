"""Lays a frame out as one list of blocks: content, thoughts, tool cards and the footer."""

from __future__ import annotations

from collections.abc import Sequence

from ipystream.model.blocks import Block
from ipystream.model.frame import Frame, PartFrame
from ipystream.model.options import Options
from ipystream.page import chrome

_DOTS = '<span class="ips-dots" aria-hidden="true">•••</span>'
_WORKING = Block(f'<div class="ips-footer">{_DOTS}</div>', settled=False)
_WAITING = Block(f'<div class="ips-footer">Waiting for the answer {_DOTS}</div>', settled=False)
_EMPTY = Block('<div class="ips-status ips-is-info">The stream was empty.</div>')
_THINKING = Block('<summary class="ips-thinking">Thinking</summary>')


class Layout:
    """Gives the same blocks again for a part that has not changed."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._laid_out: dict[int, tuple[PartFrame, Sequence[Block]]] = {}

    def running(self, frame: Frame) -> list[Block]:
        """Return the page while the stream runs. Its last block is never settled."""
        content = self._content(frame)
        return [*content, _WORKING if content else _WAITING]

    def finished(self, frame: Frame, *, announce: bool = False) -> list[Block]:
        blocks = self._content(frame)
        if not frame.parts and frame.status == "complete":
            blocks.append(_EMPTY)
        text, footer = frame.read_text(), ""
        if text.strip() and len(text) <= self._options.max_display_chars:
            footer += chrome.copy_answer_button(text)
        if self._options.stats:
            footer += f"<span>{chrome.label(chrome.stats(frame.metrics))}</span>"
        if announce:
            footer += chrome.spoken(frame.status)
        ending = chrome.notes(frame.notes) + f'<div class="ips-footer">{footer}</div>'
        return [*blocks, Block(ending)]

    def _content(self, frame: Frame) -> list[Block]:
        known = self._laid_out
        self._laid_out = {
            id(part): known.get(id(part)) or (part, self._lay_out(part)) for part in frame.parts
        }
        return [block for _, blocks in self._laid_out.values() for block in blocks]

    def _lay_out(self, part: PartFrame) -> Sequence[Block]:
        notes = [Block(chrome.notes(part.notes), settled=part.finished)]
        body = [*part.blocks, *notes] if part.notes else part.blocks
        if part.kind in ("text", "image", "notice"):
            return body
        if part.kind == "speaker":
            return [Block(f'<div class="ips-speaker">{chrome.label(part.name)}</div>')]
        if part.kind == "sources":
            heading = Block("<div>Sources</div>")
            start = '<div class="ips-sources">'
            return [Block(start, [heading, *body], "</div>", settled=part.finished)]
        if part.kind == "reasoning":
            return self._thoughts(part, body)
        title = "Tool call" if part.kind == "tool_call" else "Result"
        name = f" <code>{chrome.label(part.name)}</code>" if part.name else ""
        summary = Block(f"<summary>{title}{name}</summary>")
        if body and not body[0].start.startswith('<div class="ips-tree'):
            body = [_scrolling(body)]
        start = '<details class="ips-card" open>'
        card = Block(start, [summary, *body], "</details>", settled=part.finished)
        return [card, *(self._lay_out(part.result) if part.result else ())]

    def _thoughts(self, part: PartFrame, body: Sequence[Block]) -> Sequence[Block]:
        mode, finished = self._options.reasoning, part.finished
        if mode == "hide":
            line = Block('<div class="ips-thinking">Thinking</div>', settled=False)
            return [] if finished else [line]
        summary = _THINKING
        if finished:
            summary = Block(f"<summary>{chrome.thought_label(part.seconds)}</summary>")
        state = "" if finished and mode != "open" else " open"
        start = f'<details class="ips-thoughts"{state}>'
        return [Block(start, [summary, _scrolling(body)], "</details>", settled=finished)]


def _scrolling(blocks: Sequence[Block]) -> Block:
    inner = Block("<div>", blocks, "</div>")
    return Block('<div class="ips-scroll" tabindex="0">', [inner], "</div>")
