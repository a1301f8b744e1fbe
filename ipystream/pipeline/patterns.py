"""Finds the matches of regular expressions in text that is still arriving.

`re` cannot say "no match yet, but more text might make one". So each pattern gets a twin in which
every step also succeeds at the end of the text. Until the twin reaches the end it behaves as the
pattern does, and once it does, all its remaining steps succeed. So a match of the twin that stops
short of the end is a true and final match, and one that reaches the end is undecided. Where that
cannot be mirrored exactly (lookahead, back references), the twin errs towards undecided.

The twin is built on `re`'s own parse tree, so that no syntax is read a second time.
"""

from __future__ import annotations

import re
import sys
from functools import lru_cache
from importlib import import_module
from typing import Any, NamedTuple

_NAMES = (
    ("re._parser", "re._compiler") if sys.version_info >= (3, 11) else ("sre_parse", "sre_compile")
)
_parser, _compiler = map(import_module, _NAMES)

_ONE_CHARACTER = ("LITERAL", "NOT_LITERAL", "ANY", "IN")
_REPEATS = ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT")
_END = (_parser.AT, _parser.AT_END_STRING)
_RESCAN_FREELY = 512

Node = tuple[Any, Any]
Span = tuple[int, int]


class PartialPattern(NamedTuple):
    pattern: re.Pattern[str]
    reach_back: int
    """How many characters before a match the pattern can look at."""


class Finder:
    """Reports matches as positions in the whole text, once more text cannot change them."""

    def __init__(self, patterns: list[re.Pattern[str]]) -> None:
        self.settled = 0
        """No later match can start before this position."""
        self._patterns = patterns
        self._partials = [partial_pattern(pattern) for pattern in patterns]
        self._reach_back = max((twin.reach_back for twin in self._partials), default=0)
        self._resume = [0] * len(patterns)
        self._text = ""
        self._offset = 0  # of `_text` in the whole text
        self._unread: list[str] = []
        self._unread_size = 0

    def feed(self, text: str, *, hurry: bool = False) -> list[Span]:
        self._unread.append(text)
        self._unread_size += len(text)
        # A long undecided match is read again only when it has grown by a share, which is linear.
        if not hurry and self._unread_size * 8 < len(self._text) - _RESCAN_FREELY:
            return []
        return self._search(final=False)

    def close(self) -> list[Span]:
        return self._search(final=True)

    def undecided(self, which: int) -> tuple[int, str]:
        """Return where one pattern's undecided match starts, and what was searched of it."""
        start = self._resume[which]
        return start, self._text[start - self._offset :]

    def _search(self, *, final: bool) -> list[Span]:
        self._text += "".join(self._unread)
        self._unread, self._unread_size = [], 0
        spans = [span for which in range(len(self._partials)) for span in self._scan(which, final)]
        self.settled = min(self._resume, default=self._offset + len(self._text))
        spent = max(0, self.settled - self._reach_back - self._offset)
        self._text, self._offset = self._text[spent:], self._offset + spent
        return spans

    def _scan(self, which: int, final: bool) -> list[Span]:
        pattern = self._patterns[which] if final else self._partials[which].pattern
        text, offset, spans = self._text, self._offset, []
        resume = len(text)
        for match in pattern.finditer(text, self._resume[which] - offset):
            if match.end() == len(text) and not final:
                resume = match.start()
                break
            if match.end() > match.start():
                spans.append((offset + match.start(), offset + match.end()))
        self._resume[which] = offset + resume
        return spans


@lru_cache(256)
def partial_pattern(pattern: re.Pattern[str]) -> PartialPattern:
    tree = _parser.parse(pattern.pattern, pattern.flags)
    builder = _Builder(tree.state)
    return PartialPattern(
        _compiler.compile(builder.mirror(tree), pattern.flags), builder.reach_back
    )


class _Builder:
    def __init__(self, state: Any) -> None:
        self.reach_back = 1  # for `\b` and `^`
        self._state = state
        self._looks_ahead = 0

    def mirror(self, nodes: Any) -> Any:
        return self._sequence(*(self._node(node) for node in nodes))

    def _node(self, node: Node) -> Node:
        operator, argument = node
        name = str(operator)
        if name in _REPEATS:
            return self._repeat(node)
        if name == "BRANCH":
            return operator, (None, [self.mirror(branch) for branch in argument[1]])
        if name == "SUBPATTERN":
            return operator, (*argument[:3], self.mirror(argument[3]))
        if name == "ATOMIC_GROUP":
            return operator, self.mirror(argument)
        if name == "GROUPREF_EXISTS":
            group, yes, no = argument
            return operator, (group, self.mirror(yes), no and self.mirror(no))
        if name == "GROUPREF":
            longest = min(self._state.groupwidths[argument][1], _parser.MAXREPEAT)
            return self._either([node], [_anything(longest), _END])
        if name in ("ASSERT", "ASSERT_NOT"):
            return self._assertion(node)
        if argument is _parser.AT_END:  # `$` also holds before a last line end
            self._looks_ahead += 1
            return self._either([(_parser.LITERAL, ord("\n")), _END], [node])
        return self._either([node], [_END])

    def _repeat(self, node: Node) -> Node:
        operator, (least, most, body) = node
        if len(body) != 1 or str(body[0][0]) not in _ONE_CHARACTER:
            return operator, (least, most, self.mirror(body))
        # Left as it is, a run of one character stays fast and takes no memory.
        return self._either([node], [(_parser.MAX_REPEAT, (0, least, body)), _END])

    def _assertion(self, node: Node) -> Node:
        direction, body = node[1]
        before = self._looks_ahead
        mirrored = self.mirror(body)
        to_the_end = _anything(_parser.MAXREPEAT)
        if direction > 0:
            self._looks_ahead += 1
            sees_the_end = (_parser.ASSERT, (1, self._sequence(*mirrored, _END)))
            return self._either([sees_the_end, to_the_end], [node])
        self.reach_back += body.getwidth()[1]
        if self._looks_ahead > before:  # a lookahead inside a lookbehind: wait for everything
            return to_the_end
        return self._either([node], [_END])

    def _either(self, first: list[Node], second: list[Node]) -> Node:
        return _parser.BRANCH, (None, [self._sequence(*first), self._sequence(*second)])

    def _sequence(self, *nodes: Node) -> Any:
        return _parser.SubPattern(self._state, list(nodes))


def _anything(most: int) -> Node:
    return _parser.MAX_REPEAT, (0, most, _parser.parse(r"[\s\S]"))
