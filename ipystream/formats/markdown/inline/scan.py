"""What the inline rules know about the run of text that they are reading."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ipystream.formats.markdown.block.definitions import Target
from ipystream.formats.markdown.block.nodes import Ending
from ipystream.model.annotations import Annotations
from ipystream.model.markup import escape
from ipystream.model.options import Options
from ipystream.model.patterns import pattern

if TYPE_CHECKING:
    from markdown_it.rules_inline import StateInline

# Where a rule may apply. `re` skips other text quickly only if each choice starts with a literal.
SPECIAL = pattern(r"\n|\$|\*|\[|\\|\]|_|`|~|!(?![^\[])|&(?![^\w#])|<(?![\s<])|https?://|www\.")


class References:
    """Looks up link targets, and remembers the misses, since a definition may come later."""

    def __init__(self, targets: dict[str, Target]) -> None:
        self._targets = targets
        self.missed: set[str] = set()
        self.assumed = False  # something was drawn as if its definition had come
        self.complete = False  # no more definitions will come

    def get(self, label: str, default: None = None) -> Target | None:
        if label not in self._targets:
            self.missed.add(label)
        return self._targets.get(label)

    def expects(self, label: str) -> bool:
        """Say whether `label` is defined, or may still be."""
        if self.get(label) is not None:
            return True
        self.assumed |= not self.complete
        return not self.complete


@dataclass(eq=False, repr=False)
class Scan:
    text: str
    ending: Ending
    options: Options
    references: References
    annotations: Annotations  # counted from the start of `text`
    in_cell: bool = False
    images: Sequence[str] = ()  # the Base64 that was taken out of `text`
    is_last: bool = False  # no other segment of its paragraph follows
    in_bold: bool = False  # a "**" is open where the reading has got to
    open_from: int | None = None  # more text could change the meaning of what follows this
    formula_from: int | None = None  # where a formula starts that has not ended
    long_formula_closer: str = ""  # what will end a formula that is past the limit
    # Their positions, by the text being read and where the reading must stop.
    unclosed_brackets: dict[tuple[str, int], set[int]] = field(default_factory=dict)

    def leave_open(self, position: int) -> None:
        self.open_from = position if self.open_from is None else min(position, self.open_from)

    @property
    def chat(self) -> bool:
        return self.options.dialect == "chat"


def as_typed(text: str, start: int, annotations: Annotations) -> str:
    """Return HTML that keeps every character and line of `text`, which is at `start`."""
    return annotations.written(
        start,
        start + len(text),
        lambda first, last: escape(text[first:last]).replace("\n", "<br>\n"),
    )


def scan_of(state: StateInline) -> Scan:
    scan: Scan = state.env["scan"]
    return scan


def at_edge(state: StateInline) -> bool:
    """Say whether the text being read runs up to where the stream has got."""
    scan = scan_of(state)
    is_outermost = state.src is scan.text and state.posMax == len(scan.text)
    return is_outermost and scan.ending is not Ending.EXACT


def wait(state: StateInline) -> bool:
    """Leave the rest for a later frame. If none will come, decline, so that it shows as typed."""
    scan = scan_of(state)
    scan.leave_open(state.pos)
    if scan.ending is Ending.CUT:
        return False
    state.pos = state.posMax
    return True


def take_text(state: StateInline, end: int, silent: bool = False) -> bool:
    """Take the source up to `end` as it is typed."""
    if not silent:
        state.pending += state.src[state.pos : end]
    state.pos = end
    return True


def push_html(state: StateInline, html: str, text: str) -> None:
    """Add finished HTML. `text` stands for it in an image's description."""
    token = state.push("html", "", 0)
    token.markup, token.content = html, text


def push_typed(state: StateInline, start_tag: str, text: str, end_tag: str) -> None:
    """Add the source from here on as it is typed, between two tags."""
    token = state.push("typed", "", 0)
    token.markup, token.content, token.info = start_tag, text, end_tag
