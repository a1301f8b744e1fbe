"""Lays a frame out as one list of blocks: content, thoughts, tool calls and the footer."""

from __future__ import annotations

from collections.abc import Sequence

from ipystream.model.blocks import Block
from ipystream.model.frame import Frame, PartFrame
from ipystream.model.options import Options
from ipystream.model.values import counted
from ipystream.page import buttons, calls, chrome
from ipystream.page.joining import Joiner, PrefixCache

# The text is for a terminal. In a browser the style sheet draws the dots, so that it can stop them.
_DOTS = '<span class="ips-dots" aria-hidden="true"><span style="display:none">•••</span></span>'
_BUSY_FOOTER = '<div class="ips-footer ips-working">'
_WORKING = Block(f"{_BUSY_FOOTER}{_DOTS}</div>", settled=False)
_WAITING = Block(f"{_BUSY_FOOTER}Waiting for the answer {_DOTS}</div>", settled=False)
_EMPTY = Block('<div class="ips-status ips-is-info">The stream was empty.</div>')
_THINKING = Block('<summary class="ips-thinking">Thinking</summary>')
_THINKING_UNSEEN = Block('<div class="ips-thinking">Thinking</div>', settled=False)
_SOURCES = Block('<div class="ips-label">Sources</div>')
_BARE_STARTS = {kind: Block(f'<div class="ips-{kind}">') for kind in ("reasoning", "sources")}
_BARE_END = Block("</div>")
_LONGEST_OPEN_CHARS = 2_000
_LONGEST_OPEN_LINES = 25
_PREVIEW_CHARS = 160


class Layout:
    """Gives the same blocks again for a part that has not changed."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._blocks: PrefixCache[PartFrame, Block] = PrefixCache(
            lambda part: lay_out(part, options)
        )

    def content(self, frame: Frame) -> tuple[Sequence[Block], int]:
        """Return a running stream's blocks, and how many leading ones are as in the last call.

        The blocks are good until the next call.
        """
        return self._blocks.pieces(frame.parts), self._blocks.kept

    def running(self, frame: Frame) -> list[Block]:
        """Return the page while the stream runs. Its last block is never settled."""
        content = self._blocks.pieces(frame.parts)
        return [*content, busy_footer(content)]

    def finished(self, frame: Frame, *, announce: bool = False) -> list[Block]:
        blocks = list(self._blocks.pieces([calls.at_end(part) for part in frame.parts]))
        if not frame.parts and frame.status == "complete":
            if frame.may_be_empty:
                return [Block("")]
            blocks.append(_EMPTY)
        text, footer = frame.read_text(), ""
        if self._options.stats:
            footer += f'<span class="ips-stats">{chrome.label(chrome.stats(frame.metrics))}</span>'
        if text.strip() and len(text) <= self._options.max_display_chars:
            footer += buttons.for_answer(text)
        if announce:
            footer += chrome.spoken(frame.status)
        ending = chrome.notes(frame.notes) + f'<div class="ips-footer">{footer}</div>'
        return [*blocks, Block(ending)]


def busy_footer(content: Sequence[Block]) -> Block:
    return _WORKING if content else _WAITING


def lay_out(part: PartFrame, options: Options | None = None) -> Sequence[Block]:
    """Return a part's blocks. With no `options` they are bare: no labels, folds or notes."""
    body = chrome.with_notes(part) if options else part.blocks
    match part.kind:
        case "speaker":
            classes = "ips-speaker" + (" ips-prompter" if part.role != "assistant" else "")
            return [Block(f'<div class="{classes}"><b>{chrome.label(part.name)}</b></div>')]
        case "message" if options:
            return [_message(part, body)]
        case "message":
            return [_group("message", body)]
        case "tool_call" | "tool_result" if options:
            return [calls.row(part)]
        case "tool_call" | "tool_result":
            name = Block(f"<code>{chrome.label(part.name)}</code>")
            return [_group("tool", [name, *body, *(part.result.blocks if part.result else ())])]
        case "reasoning" if options:
            return _thoughts(part, body, options)
        case "sources" if options:
            return [_group("sources", [_SOURCES, *body], settled=part.finished)]
        case "reasoning" | "sources":
            # Bare blocks are only ever joined. An element would add up all sizes in each frame.
            return [_BARE_STARTS[part.kind], *body, _BARE_END] if body else []
        case "notice" if options:
            return [_group("notice", body)]
    return body


def _group(name: str, blocks: Sequence[Block], *, settled: bool = True) -> Block:
    return Block(f'<div class="ips-{name}">', blocks, "</div>", settled=settled)


def _message(part: PartFrame, body: Sequence[Block]) -> Block:
    """Fold instructions and long texts, so that the dialogue stays in view."""
    text = part.read_text().strip()
    is_long = len(text) > _LONGEST_OPEN_CHARS or text.count("\n") >= _LONGEST_OPEN_LINES
    classes = "ips-message" + (" ips-user" if part.role == "user" else "")
    if not is_long and part.role not in ("system", "developer"):
        return Block(f'<div class="{classes}">', body, "</div>")
    start = " ".join(text[:_PREVIEW_CHARS].split()) + ("…" if len(text) > _PREVIEW_CHARS else "")
    size = f"({counted(len(text), 'character')})"
    summary = Block(f"<summary><span>{chrome.label(start)}</span> <small>{size}</small></summary>")
    return Block(f'<details class="{classes}">', [summary, chrome.scrolling(body)], "</details>")


def _thoughts(part: PartFrame, body: Sequence[Block], options: Options) -> Sequence[Block]:
    finished = part.finished
    if options.reasoning == "hide" or (finished and not body):  # an inner stream may hide its own
        return [] if finished else [_THINKING_UNSEEN]
    summary = _THINKING
    if finished:
        summary = Block(f"<summary>{chrome.thought_label(part.seconds)}</summary>")
    state = "" if finished and options.reasoning != "open" else " open"
    start = f'<details class="ips-thoughts"{state}>'
    return [Block(start, [summary, chrome.scrolling(body)], "</details>", settled=finished)]


class ContentJoiner:
    """Gives `Result.html`: a frame's content as one string, with no labels or buttons."""

    def __init__(self) -> None:
        self._blocks = PrefixCache(lay_out)
        self._joiner = Joiner()

    def html(self, frame: Frame) -> str:
        return self._joiner.html(self._blocks.pieces(frame.parts))
