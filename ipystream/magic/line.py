"""Reads the line of `%%stream`: a format, `-o NAME`, and options as `name=value`."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, get_args

from IPython.core.error import UsageError

from ipystream.model.options import FormatName

_OPTION = re.compile(r"(\w+)\s*=(?!=)\s*")
_WORD = re.compile(r"\{[^}]*\}\S*|\S+")
# What may follow a value, which can itself hold spaces.
_AFTER_VALUE = re.compile(
    rf",?\s*$|,?\s+(?={_OPTION.pattern}|--?o|[#${{]|(?i:{'|'.join(get_args(FormatName))})(?!\S))"
)
_NOT_FOR_A_CELL = {
    "cache": "a cell always runs. Use display_stream(function, cache=True)",
    "background": "a cell runs to its end. Use display_stream(source, background=True)",
}


class MagicLine(NamedTuple):
    words: str
    """The format and the flags, as typed."""
    options: dict[str, Any]


def read_line(line: str, evaluate: Callable[[str], object]) -> MagicLine:
    """Values are kept from IPython, which would expand the `{4}` in a pattern."""
    words, sources, rest = [], {}, line.strip()
    while rest and not rest.startswith("#"):
        if option := _OPTION.match(rest):
            name = option[1]
            if name in _NOT_FOR_A_CELL:
                raise UsageError(f"%%stream takes no {name}=, as {_NOT_FOR_A_CELL[name]}")
            if name in sources:
                raise UsageError(f"{name}= is given twice")
            sources[name], rest = _split_value(name, rest[option.end() :])
        elif word := _WORD.match(rest):
            words.append(word[0])
            rest = rest[word.end() :].lstrip()
    options = {name: _value(name, source, evaluate) for name, source in sources.items()}
    return MagicLine(" ".join(words), options)


def one_line(error: BaseException) -> str:
    return " ".join(str(error).split())


def _split_value(name: str, text: str) -> tuple[str, str]:
    for end in _AFTER_VALUE.finditer(text):
        with suppress(SyntaxError):
            ast.parse(text[: end.start()], mode="eval")
            return text[: end.start()], text[end.end() :]
    raise UsageError(f"{name}= needs a Python expression, not {text!r}")


def _value(name: str, source: str, evaluate: Callable[[str], object]) -> object:
    try:
        return evaluate(source)
    except Exception as error:
        is_word = isinstance(error, NameError) and source.isidentifier()
        advice = f'. For text, write {name}="{source}"' * is_word
        raise UsageError(f"in {name}=: {type(error).__name__}: {one_line(error)}{advice}") from None
