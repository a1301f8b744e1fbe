"""Tells whether the page would show the next piece of a text as code.

It asks the parser that draws the page, so the two agree on every kind of fence. The text is read
only when there is a question, and ordinary answers raise none. Where the answer depends on what
follows, a copy of the parser reads a bounded way ahead, and `None` stands for "too soon to tell".
"""

from __future__ import annotations

import re
from typing import Any, Literal

from ipystream.formats.markdown.block import fences
from ipystream.formats.markdown.block.looks import LOOK_CHARS, Look, look_of
from ipystream.formats.markdown.block.nodes import (
    Diff,
    Fence,
    IndentedCode,
    Leaf,
    Node,
    Paragraph,
    Quote,
    Rule,
    UnfencedCode,
)
from ipystream.formats.markdown.block.parser import BlockParser
from ipystream.formats.markdown.block.reader import HEAD_CHARS, Reader
from ipystream.model.options import Options
from ipystream.model.patterns import pattern

Code = Literal["", "fence", "indented", "unfenced", "span"]

REACH = 4_000
"""How far ahead the end of a code span is looked for."""

_SPAN_OPENER = pattern(r"\\.|(?P<opener>`+|<code>)")
# Backticks right before a word open a span, so the earlier ones that they would close were a slip.
_OPENS_ANOTHER = pattern(r"(?<![>}\])▷])`+[A-Za-z0-9]")


class CodeTracker:
    """Is given a text up to some place. Each question comes with the text that follows."""

    def __init__(self, options: Options) -> None:
        self._reader = Reader(options)
        self._unread: list[str] = []
        self._length = 0
        self._inline = ""  # the end of the text, in which a code span may be open
        self._span_end = 0  # of the last span that was found by looking ahead
        self._here: BlockParser | None = None
        self._lookahead: _Lookahead | None = None

    def add(self, text: str) -> None:
        if text:
            self._unread.append(text)
            self._length += len(text)
            self._here = self._lookahead = None

    @property
    def in_fence(self) -> bool:
        """A `markdown` fence around the whole answer counts too, though it is not drawn."""
        return _is_fenced(self._parser())

    @property
    def in_block_quote(self) -> bool:
        parser = self._parser()
        return any(isinstance(node, Quote) for node in parser.containers[: parser.matched])

    def code_at(self, text: str, at: int, *, final: bool, guess: bool = True) -> Code | None:
        """Name the kind of code that `text[at:]` starts in. Only a `guess` can be "unfenced"."""
        parser = self._parser()
        ahead = text[at : at + REACH]
        final = final or len(ahead) == REACH
        leaf = None if parser.deferred else parser.leaf
        if self._is_unclear(guess=guess):
            lookahead = self._read_ahead(ahead, final=final, whole_leaf=False)
            if lookahead is None:
                return None
            leaf = lookahead.leaf or leaf
        if isinstance(leaf, Fence) or (parser.wrapper and _is_fenced(parser)):
            return "fence"
        if isinstance(leaf, UnfencedCode):
            return "unfenced" if guess else ""
        return "indented" if isinstance(leaf, IndentedCode) else self._span_at(ahead, final=final)

    def fence_end(self, ahead: str, *, final: bool) -> int | None:
        """Return where the open fence ends in `ahead`, or 0 if it was left unfinished."""
        self._parser()
        reader, end = self._reader.fork(), 0
        for line in re.findall(r".*\n|.+" if final else r".*\n", ahead):
            reader.feed(line.removesuffix("\n") + "\n")
            end += len(line)
            if reader.parser.deferred or not _is_fenced(reader.parser):
                return end
            if fences.late_opener(line.rstrip()):  # a line that names a language closes nothing
                return 0
        return 0 if final else None

    def _parser(self) -> BlockParser:
        """Return a parser that has read the text, and one more character of no meaning."""
        if self._here is None:
            text, self._unread = "".join(self._unread), []
            self._inline += text
            self._reader.feed(text)
            self._reader.parser.document.items.clear()
            line, parser = self._reader.unread[:HEAD_CHARS], self._reader.parser
            self._here = parser.fork()
            # A model may go on right after its closing fence, with no line end.
            if _is_fenced(parser) and line.rstrip().endswith(("```", "~~~")):
                self._here.read(line)
                if self._here.deferred or not _is_fenced(self._here):
                    self._here.read_deferred()
                    self._inline = ""
                    return self._here
                self._here = parser.fork()
            if not self._reader.is_flowing:
                self._here.read(line + "\ufffc", whole=False)
        return self._here

    def _is_unclear(self, *, guess: bool) -> bool:
        """Say whether the kind of block here depends on the rest of the line, or on later ones.

        What comes next may look like code by itself, as JSON does. That alone makes no block.
        """
        above, here, line = self._reader.parser, self._parser(), self._reader.unread
        # Where no fence is open, what starts in the margin after a blank line starts afresh.
        if guess and isinstance(above.leaf, UnfencedCode):
            return bool(line or above.leaf.rule or not above.leaf.blank_lines)
        if isinstance(above.leaf, Diff) and not above.leaf.closer:
            return bool(line or not above.deferred)
        if isinstance(above.leaf, Fence) and (above.deferred or here.deferred):
            return True
        if isinstance(here.leaf, Fence):  # more backticks on its first line would make it a span
            return here.blocks_opened > above.blocks_opened
        if not guess:
            return False
        if above.deferred or isinstance(above.leaf, Rule):
            return True
        start = line[: LOOK_CHARS + 1].strip()
        return above.chat and bool(start) and look_of(start) not in (Look.PROSE, Look.UNKNOWN)

    def _span_at(self, ahead: str, *, final: bool) -> Code | None:
        if self._length < self._span_end:
            return "span"
        leaf, start = self._parser().leaf, self._inline.rfind("\n") + 1
        if isinstance(leaf, Paragraph) and leaf.count:
            start = max(0, (leaf.items or leaf.extra)[0].offset - self._length + len(self._inline))
        before, at = self._inline[start:], 0
        while found := _SPAN_OPENER.search(before, at):
            at = found.end()
            if not found["opener"]:
                continue
            closer = re.compile("</code>" if found[0] == "<code>" else f"(?<!`){found[0]}(?!`)")
            if closed := closer.search(before, at):
                at = closed.end()
                continue
            self._inline = before[found.start() :]
            end = self._span_closes(closer, ahead, final=final)
            if end is None:
                return None
            if end:
                self._span_end = self._length + end
                return "span"
        self._inline = ""
        return ""

    def _span_closes(self, closer: re.Pattern[str], ahead: str, *, final: bool) -> int | None:
        """Return where the open span ends in `ahead`, or 0 if its paragraph ends first."""
        closed = closer.search(ahead)
        if closed and closed.end() == len(ahead) and not final:
            return None
        if closed and _OPENS_ANOTHER.match(ahead, closed.start()):
            return 0
        if closed and "\n" not in ahead[: closed.start()]:
            return closed.end()
        lookahead = self._read_ahead(ahead, final=final, whole_leaf=True)
        if lookahead is None:
            return None
        if not (closed and isinstance(lookahead.leaf, Paragraph)):
            return 0
        last = lookahead.leaf.extra[-1]
        return closed.end() if self._length + closed.end() <= last.offset + len(last) else 0

    def _read_ahead(self, ahead: str, *, final: bool, whole_leaf: bool) -> _Lookahead | None:
        """Read on until the leaf here is known, or until it has ended."""
        lookahead = self._lookahead = self._lookahead or _Lookahead(self._reader, self._length)
        while not (lookahead.has_ended if whole_leaf else lookahead.is_placed):
            if not lookahead.read_line(ahead, final=final):
                return None
        return lookahead


class _Lookahead:
    """A copy of the parser that reads on from one place, to find the leaf that holds the place."""

    def __init__(self, reader: Reader, place: int) -> None:
        self.leaf: Leaf | None = None
        self.is_placed = False
        self._reader = reader.fork()
        self._place = place
        self._read = 0

    @property
    def has_ended(self) -> bool:
        is_open = self.leaf is not None and self.leaf is self._reader.parser.leaf
        return self.is_placed and not is_open

    def read_line(self, ahead: str, *, final: bool) -> bool:
        """Read one more line, and say whether there was one."""
        parser = self._reader.parser
        if end := ahead.find("\n", self._read) + 1:
            self._reader.feed(ahead[self._read : end])
            self._read = end
        elif final:
            self._reader.feed(ahead[self._read :])
            self._reader.finish()
        else:
            return False
        if not self.is_placed:
            self.leaf = self._find_leaf()
            self.is_placed = bool(self.leaf) or not parser.deferred
        return True

    def _find_leaf(self) -> Leaf | None:
        """All that the copy has read is in the `extra` of its nodes."""
        parser = self._reader.parser
        nodes: list[Node[Any]] = [*parser.containers, *filter(None, [parser.leaf])]
        for node in nodes:
            if not isinstance(node, Leaf):
                nodes += node.extra
            elif any(0 <= self._place - piece.offset < len(piece) for piece in node.extra):
                return node
        return None


def _is_fenced(parser: BlockParser) -> bool:
    leaf = parser.leaf
    return not leaf.may_be_closer if isinstance(leaf, Fence) else bool(parser.wrapper)
