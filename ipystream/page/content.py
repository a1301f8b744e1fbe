"""A frame's content alone, with no labels or buttons. This is `Result.html`."""

from __future__ import annotations

from collections.abc import Iterable

from ipystream.model.blocks import Block, element, leaf
from ipystream.model.frame import Frame, PartFrame
from ipystream.model.markup import escape
from ipystream.page.joining import Joiner, PrefixCache


class Content:
    def __init__(self) -> None:
        self._blocks = PrefixCache(_blocks)
        self._joiner = Joiner()

    def html(self, frame: Frame) -> str:
        return self._joiner.html(self._blocks.pieces(frame.parts))


def _blocks(part: PartFrame) -> Iterable[Block]:
    match part.kind:
        case "reasoning" | "sources":
            return [element(f'<div class="ips-{part.kind}">', part.blocks)] if part.blocks else []
        case "speaker":
            return [leaf(f'<div class="ips-speaker">{escape(part.name)}</div>')]
        case "tool_call" | "tool_result":
            name = leaf(f"<code>{escape(part.name)}</code>")
            result = part.result.blocks if part.result else ()
            return [element('<div class="ips-tool">', [name, *part.blocks, *result])]
    return part.blocks
