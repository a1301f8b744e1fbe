"""Finds the matches of regular expressions in text that is still arriving.

`re` cannot say "no match yet, but more text might make one". So each pattern gets a partial form,
in which every step also succeeds at the end of the text. Until that form reaches the end it behaves
as the pattern does, and once it does, all its remaining steps succeed. So its match is true and
final if it stops short of the end, and undecided if it reaches the end. Where this cannot be exact
(lookahead, back references), it errs towards undecided.

The partial form is built on `re`'s own parse tree, so that no syntax is read a second time.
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

_Node = tuple[Any, Any]


class PartialPattern(NamedTuple):
    pattern: re.Pattern[str]
    reach_back: int
    """How many characters before a match the pattern can look at."""


def settled_matches(
    pattern: re.Pattern[str], text: str, start: int, *, final: bool
) -> tuple[list[re.Match[str]], int]:
    """Return the matches that more text cannot change, and where an undecided one starts."""
    matches: list[re.Match[str]] = []
    for match in (pattern if final else partial_pattern(pattern).pattern).finditer(text, start):
        if match.end() == len(text) and not final:
            return matches, match.start()
        if match.end() > match.start():
            matches.append(match)
    return matches, len(text)


@lru_cache(256)
def partial_pattern(pattern: re.Pattern[str]) -> PartialPattern:
    tree = _parser.parse(pattern.pattern, pattern.flags)
    builder = _PartialBuilder(tree.state)
    return PartialPattern(
        _compiler.compile(builder.convert(tree), pattern.flags), builder.reach_back
    )


class _PartialBuilder:
    def __init__(self, state: Any) -> None:
        self.reach_back = 1  # for `\b` and `^`
        self._state = state
        self._looks_ahead = 0

    def convert(self, nodes: Any) -> Any:
        return self._sequence(*(self._node(node) for node in nodes))

    def _node(self, node: _Node) -> _Node:
        operator, argument = node
        name = str(operator)
        if name in _REPEATS:
            return self._repeat(node)
        if name == "BRANCH":
            return operator, (None, [self.convert(branch) for branch in argument[1]])
        if name == "SUBPATTERN":
            return operator, (*argument[:3], self.convert(argument[3]))
        if name == "ATOMIC_GROUP":
            return operator, self.convert(argument)
        if name == "GROUPREF_EXISTS":
            group, yes, no = argument
            return operator, (group, self.convert(yes), no and self.convert(no))
        if name == "GROUPREF":
            longest = min(self._state.groupwidths[argument][1], _parser.MAXREPEAT)
            return self._either([node], [_anything(longest), _END])
        if name in ("ASSERT", "ASSERT_NOT"):
            return self._assertion(node)
        if argument is _parser.AT_END:  # `$` also holds before a last line end
            self._looks_ahead += 1
            return self._either([(_parser.LITERAL, ord("\n")), _END], [node])
        return self._either([node], [_END])

    def _repeat(self, node: _Node) -> _Node:
        operator, (least, most, body) = node
        if len(body) != 1 or str(body[0][0]) not in _ONE_CHARACTER:
            return operator, (least, most, self.convert(body))
        # Left as it is, a run of one character stays fast and takes no memory.
        return self._either([node], [(_parser.MAX_REPEAT, (0, least, body)), _END])

    def _assertion(self, node: _Node) -> _Node:
        direction, body = node[1]
        before = self._looks_ahead
        partial = self.convert(body)
        to_the_end = _anything(_parser.MAXREPEAT)
        if direction > 0:
            self._looks_ahead += 1
            sees_the_end = (_parser.ASSERT, (1, self._sequence(*partial, _END)))
            return self._either([sees_the_end, to_the_end], [node])
        self.reach_back += body.getwidth()[1]
        if self._looks_ahead > before:  # a lookahead inside a lookbehind: wait for everything
            return to_the_end
        return self._either([node], [_END])

    def _either(self, first: list[_Node], second: list[_Node]) -> _Node:
        return _parser.BRANCH, (None, [self._sequence(*first), self._sequence(*second)])

    def _sequence(self, *nodes: _Node) -> Any:
        return _parser.SubPattern(self._state, list(nodes))


def _anything(most: int) -> _Node:
    return _parser.MAX_REPEAT, (0, most, _parser.parse(r"[\s\S]"))
