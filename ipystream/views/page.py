"""Lays a frame out as one list of blocks: content, thoughts, tool cards and the footer."""

from __future__ import annotations

from collections.abc import Sequence

from ipystream.model.blocks import Block
from ipystream.model.frame import Frame, PartFrame
from ipystream.model.options import Options
from ipystream.transcript.result import Result
from ipystream.views import chrome

_DOTS = '<span class="ips-dots" aria-hidden="true">•••</span>'
_WORKING = Block(f'<div class="ips-footer">{_DOTS}</div>', settled=False)
_WAITING = Block(f'<div class="ips-footer">Waiting for the answer {_DOTS}</div>', settled=False)
_EMPTY = Block('<div class="ips-status ips-is-info">The stream was empty.</div>')
_THINKING = Block('<summary class="ips-thinking">Thinking</summary>')


class Page:
    """Gives the same blocks again for a section that has not changed."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._laid_out: dict[int, tuple[PartFrame, Sequence[Block]]] = {}

    def running(self, frame: Frame) -> list[Block]:
        """Return the page while the stream runs. Its last block is never settled."""
        content = self._content(frame)
        return [*content, _WORKING if content else _WAITING]

    def finished(self, frame: Frame, result: Result, *, announce: bool = False) -> list[Block]:
        blocks = self._content(frame)
        if not frame.sections and frame.status == "complete":
            blocks.append(_EMPTY)
        text, footer = result.text, ""
        if text.strip() and len(text) <= self._options.max_display_chars:
            footer += chrome.copy_answer_button(text)
        if self._options.stats:
            footer += f"<span>{chrome.label(chrome.stats(result.metrics))}</span>"
        if announce:
            footer += chrome.spoken(frame.status)
        ending = chrome.notes(frame.notes) + f'<div class="ips-footer">{footer}</div>'
        return [*blocks, Block(ending)]

    def _content(self, frame: Frame) -> list[Block]:
        known = self._laid_out
        self._laid_out = {
            id(section): known.get(id(section)) or (section, self._lay_out(section))
            for section in frame.sections
        }
        return [block for _, blocks in self._laid_out.values() for block in blocks]

    def _lay_out(self, section: PartFrame) -> Sequence[Block]:
        notes = [Block(chrome.notes(section.notes), settled=section.finished)]
        body = [*section.blocks, *notes] if section.notes else section.blocks
        if section.kind == "text":
            return body
        if section.kind == "reasoning":
            return self._thoughts(section, body)
        title = "Tool call" if section.kind == "tool_call" else "Result"
        name = f" <code>{chrome.label(section.tool_name)}</code>" if section.tool_name else ""
        summary = Block(f"<summary>{title}{name}</summary>")
        if body and not body[0].start.startswith('<div class="ips-tree'):
            body = [_scrolling(body)]
        start = '<details class="ips-card" open>'
        return [Block(start, [summary, *body], "</details>", settled=section.finished)]

    def _thoughts(self, section: PartFrame, body: Sequence[Block]) -> Sequence[Block]:
        mode, finished = self._options.reasoning, section.finished
        if mode == "hide":
            line = Block('<div class="ips-thinking">Thinking</div>', settled=False)
            return [] if finished else [line]
        summary = _THINKING
        if finished:
            summary = Block(f"<summary>{chrome.thought_label(section.seconds)}</summary>")
        state = "" if finished and mode != "open" else " open"
        start = f'<details class="ips-thoughts"{state}>'
        return [Block(start, [summary, _scrolling(body)], "</details>", settled=finished)]


def _scrolling(blocks: Sequence[Block]) -> Block:
    inner = Block("<div>", blocks, "</div>")
    return Block('<div class="ips-scroll" tabindex="0">', [inner], "</div>")
