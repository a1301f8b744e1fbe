"""Feeds the parser from text that is cut anywhere, and previews the unfinished line.

The parser only ever reads whole lines, so the tree cannot depend on chunking. The one exception
is as fixed: a very long line of text or code is judged by its head, and the rest flows in after.
"""

from __future__ import annotations

import re

from ipystream.formats.markdown.block import fences
from ipystream.formats.markdown.block.line import SPACES, Line
from ipystream.formats.markdown.block.lists import BULLETS, number_alone
from ipystream.formats.markdown.block.nodes import (
    Container,
    Diff,
    Ending,
    Fence,
    IndentedCode,
    Paragraph,
    Rule,
    Tag,
    shallow_copy,
)
from ipystream.formats.markdown.block.parser import BlockParser
from ipystream.formats.markdown.block.starts import STARTS
from ipystream.formats.markdown.block.tables import DASHES, guess_table
from ipystream.formats.markdown.block.tags import starts_with_tag
from ipystream.formats.markdown.block.unfenced import RULE_MARKS
from ipystream.model.options import Options
from ipystream.model.patterns import pattern

HEAD_CHARS = 1_000
# A line of these alone may be a rule, an underline, a delimiter row or a closing fence.
_MARK_CHARACTERS = " \t|:+`~" + DASHES + RULE_MARKS
_CONTAINER_MARKS = pattern(rf"(?:[{SPACES}>]|(?:[-+*{BULLETS}]|[0-9]{{1,9}}[.)])[ \t])*")
_UNCLEAR = pattern(
    rf"""
      [{re.escape(DASHES + RULE_MARKS)}+|: \t]*     # a rule, an underline or a delimiter row
    | [{BULLETS}]
    | [0-9]{{1,9}}[.)]?[ ]?                    # an item's number
    | \#{{1,6}}[ \t]*                               # a heading's marks
    | ``? | ~~? | ```+[^`]{{0,80}} | ~~~.{{0,80}}   # a fence, until its language is whole
    | <<+[ ]?\S{{0,80}} | -{{5,9}}[ ]\w{{0,8}}        # the first line of an edit
    | @@?(?:[ ][-.][-+.,\d @]{{0,40}})? | diff(?:[ ][-a-z]{{0,5}}[ ]?)? | dif?
    | \*\*\*[ ]B\w{{0,4}}(?:[ ]\w{{0,4}})?           # or of a diff or a patch
    """,
    flags=re.VERBOSE,
)


class Reader:
    def __init__(self, options: Options) -> None:
        self.parser = BlockParser(options, STARTS)
        self.unread = ""  # the unfinished line
        self.is_flowing = False  # its head is read, and the rest goes straight to the open leaf

    def fork(self) -> Reader:
        """Return a reader that can read on without changing this one."""
        forked = shallow_copy(self)
        forked.parser = self.parser.fork()
        return forked

    def feed(self, text: str) -> None:
        *lines, rest = text.split("\n")
        for line in lines:
            self._extend(line)
            self._end_line()
        self._extend(rest)

    def finish(self) -> None:
        """End the text, and close every block."""
        if self.unread or self.is_flowing:
            self._end_line()
        self.parser.finish()

    def preview(self, ending: Ending) -> Container:
        """Return a document whose `extra` are the open blocks, as they would look from here."""
        return self.trial(ending).document

    def trial(self, ending: Ending) -> BlockParser:
        """Return a fork of the parser that has read the unfinished line, and closed every block."""
        parser = self.parser.fork()
        if self.unread and not self._must_wait(parser, ending):
            parser.read(self.unread, whole=False)
        is_open = ending is Ending.OPEN
        if is_open and not (parser.deferred and parser.deferred.is_shown):
            parser.deferred = None
        parser.read_deferred()
        if is_open and isinstance(parser.leaf, Rule):
            parser.leaf = None  # it would vanish if code followed
        if is_open and isinstance(parser.leaf, Paragraph) and number_alone(parser):
            parser.take_last_line(parser.leaf)  # it would turn into a marker if its text followed
        guess_table(parser, may_wait=is_open)
        if parser.leaf:
            parser.leaf.ending = ending
        for container in parser.containers:
            if is_open and isinstance(container, Tag):
                container.unclosed = False  # its end tag is still to come
        parser.finish()
        return parser

    def _extend(self, text: str) -> None:
        if not self.is_flowing:
            had_head = len(self.unread) >= HEAD_CHARS
            self.unread += text
            if had_head or len(self.unread) < HEAD_CHARS:
                return
            head, text = self.unread[:HEAD_CHARS], self.unread[HEAD_CHARS:]
            if not self._can_flow(head):
                return
            self.parser.read(head, whole=False)
            self.unread, self.is_flowing = "", True
        if text:
            self.parser.read_on(text)

    def _end_line(self) -> None:
        if self.is_flowing:
            self._extend("\n")
        else:
            self.parser.read(self.unread)
        self.unread, self.is_flowing = "", False

    def _can_flow(self, head: str) -> bool:
        """Say whether the rest of a line can only be more of what its head is."""
        if not head.lstrip("> \t").strip(_MARK_CHARACTERS) and ">" not in head[-2:]:
            return False
        trial = self.parser.fork()
        trial.read(head, whole=False)
        leaf = trial.leaf
        if leaf is None or not leaf.extra or trial.deferred:
            return False
        if isinstance(leaf, Paragraph) and not leaf.too_deep:
            # An end tag or a formula's closer may follow.
            return not (trial.open_tags or leaf.formula_closer or starts_with_tag(head.lstrip()))
        return isinstance(leaf, Fence | IndentedCode | Paragraph)

    def _must_wait(self, trial: BlockParser, ending: Ending) -> bool:
        """Say whether the unfinished line is only marks, whose meaning is not clear yet."""
        fence = trial.leaf
        if isinstance(fence, Diff):
            if fence.closer or self.unread.lstrip("> ").startswith(("+", "-")):
                return False
        elif isinstance(fence, Fence):
            line = Line(self.unread)
            trial.pass_containers(line)
            if fences.may_close(fence, line.body):
                return True
            if trial.all_matched:
                return False
        marks = _CONTAINER_MARKS.match(self.unread)
        rest = self.unread[marks.end() if marks else 0 :]
        if ending is Ending.CUT and rest[:1].isdigit():
            return False
        return _UNCLEAR.fullmatch(rest) is not None
