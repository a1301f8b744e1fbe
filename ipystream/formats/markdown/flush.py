"""How much Markdown source is structurally complete, for pipelines that pass on text."""

from __future__ import annotations

from ipystream.formats.markdown.block.nodes import Fence, IndentedCode, Paragraph, Table
from ipystream.formats.markdown.block.parser import BlockParser
from ipystream.formats.markdown.block.starts import STARTS
from ipystream.model.options import Options
from ipystream.model.patterns import pattern

MAX_HELD = 10_000

_BLOCK_ELEMENTS = """
    address article aside blockquote center details dialog div dl fieldset figure footer form h1 h2
    h3 h4 h5 h6 header iframe main nav ol p pre script section style summary svg table textarea ul
"""
_ELEMENTS = frozenset(_BLOCK_ELEMENTS.split())
_CODE_OR_TAG = pattern(
    r"``.*?``|`[^`]*`|\\.|<(/?)([A-Za-z][A-Za-z0-9]*)(?=[\s/>]|$)(?:\"[^\"<]*\"|[^<>])*(>?)"
)
_HALF_OPENER = pattern(r"[ \t>]*(?:`{1,2}|~{1,2}|</?[A-Za-z0-9]*)")


def find_safe_flush_point(buffer: str, max_held: int = MAX_HELD) -> int:
    """Return how many characters of `buffer` can be passed on without splitting a block.

    It stops before an open fence, a header row without its delimiter row, a partial table row and
    an unclosed block-level HTML element. If that would hold back more than `max_held` characters,
    it releases everything.
    """
    if not isinstance(buffer, str):
        raise TypeError(f"buffer must be a str, not {type(buffer).__name__}")
    if isinstance(max_held, bool) or not isinstance(max_held, int) or max_held < 0:
        raise ValueError(f"max_held must be a number of characters, not {max_held!r}")
    return len(FlushBuffer(Options(dialect="gfm"), max_held).feed(buffer))


class FlushBuffer:
    """The same rule for a stream. It remembers what it has let through."""

    def __init__(self, options: Options, max_held: int = MAX_HELD) -> None:
        self.parser = BlockParser(options, STARTS)
        self._max_held = max_held
        self._held = ""
        self._released = 0  # this and every other offset counts from the start of the stream
        self._line = ""
        self._line_start = 0
        self._previous_start = 0
        self._fence_start = 0
        self._elements: list[tuple[str, int]] = []

    def feed(self, text: str) -> str:
        """Take the next piece, and return what can be released."""
        self._held += text
        *lines, self._line = (self._line + text).split("\n")
        for line in lines:
            self._read(line)
        count = max(0, self._safe_end() - self._released)
        if len(self._held) - count > self._max_held:
            count = len(self._held)
        released, self._held = self._held[:count], self._held[count:]
        self._released += count
        return released

    def flush(self) -> str:
        held, self._held = self._held, ""
        return held

    def _read(self, line: str) -> None:
        before = self.parser.leaf
        self.parser.read(_clean(line))
        self.parser.document.items.clear()
        if self.parser.leaf is not before:
            self._fence_start = self._line_start
        if not isinstance(self.parser.leaf, Fence | IndentedCode):
            self._track_elements(line, self._elements)
        self._previous_start = self._line_start
        self._line_start += len(line) + 1

    def _safe_end(self) -> int:
        line, leaf, elements = _clean(self._line), self.parser.leaf, self._elements.copy()
        end = self._line_start + len(self._line)
        trial = self.parser.fork()
        if len(line) > self._max_held:
            return end
        if line.strip():
            trial.read(line, whole=False)
        if isinstance(leaf, Fence):
            end = self._fence_start if isinstance(trial.leaf, Fence) else end
        elif _is_header(leaf) and (not line.strip() or not line.strip("|:- \t>")):
            end = self._previous_start
        elif line and (_holds_its_line(trial) or _HALF_OPENER.fullmatch(line)):
            end = self._line_start
        if not isinstance(trial.leaf, Fence | IndentedCode):
            self._track_elements(self._line, elements)
        return min(end, elements[0][1]) if elements else end

    def _track_elements(self, line: str, elements: list[tuple[str, int]]) -> None:
        for tag in _CODE_OR_TAG.finditer(line) if "<" in line else ():
            name = (tag[2] or "").lower()
            if name not in _ELEMENTS or tag[0].endswith("/>"):
                continue
            if not tag[1]:
                elements.append((name, self._line_start + tag.start()))
            elif tag[3]:
                recent = range(len(elements) - 1, max(-1, len(elements) - 100), -1)
                del elements[next((i for i in recent if elements[i][0] == name), len(elements)) :]


def _clean(line: str) -> str:
    return line.removeprefix("\ufeff").removesuffix("\r")


def _is_header(leaf: object) -> bool:
    # A second line of pipes is a row, of a table whose head has been passed on already.
    return isinstance(leaf, Paragraph) and leaf.pipe_lines == 1


def _holds_its_line(parser: BlockParser) -> bool:
    """Say whether the unfinished line opens a fence, or is a row of a table."""
    leaf = parser.leaf
    return isinstance(leaf, Fence | Table) or (isinstance(leaf, Paragraph) and leaf.pipe_lines > 0)
