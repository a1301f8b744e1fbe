"""The options that every entry point shares, checked in one place."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Protocol, TypedDict, get_args

from ipystream.model.values import picklable

FormatName = Literal["auto", "markdown", "json", "xml", "table", "text"]
MarkdownDialect = Literal["chat", "gfm"]
ReasoningMode = Literal["fold", "open", "hide", "off"]


class StatefulFilter(Protocol):
    """A filter that may hold text back. Each run of text is given its own deep copy."""

    def feed(self, text: str, /) -> str:
        """Take the next piece, and return what can be released."""

    def flush(self) -> str:
        """Return whatever is still held: the text has ended."""


Filter = Callable[[str], str] | StatefulFilter
FenceFunction = Callable[[str], object]


class OptionArguments(TypedDict, total=False):
    """`Options` as keyword arguments, for type checkers and editors."""

    format: FormatName
    dialect: MarkdownDialect
    model: str | None
    filters: Iterable[Filter]
    reasoning: ReasoningMode
    markers: tuple[str, str] | None
    images: bool | Collection[str]
    hold_blocks: bool
    schema: Any
    wait_for_thinking: bool | float
    stats: bool
    adapter: Callable[[Any], object] | None
    snapshots: bool
    fences: Mapping[str, FenceFunction]
    max_chars: int
    max_display_chars: int
    max_parts: int
    max_empty_chunks: int
    max_depth: int
    max_formula_chars: int
    max_highlight_chars: int
    max_table_cells: int
    max_image_bytes: int
    tokens: bool
    max_shaded_tokens: int


@dataclass(frozen=True, repr=False)
class Options:
    """Checked options. Each is described in docs/api.md."""

    format: FormatName = "auto"
    dialect: MarkdownDialect = "chat"
    model: str | None = None
    filters: Sequence[Filter] = ()
    reasoning: ReasoningMode = "fold"
    markers: tuple[str, str] | None = None
    images: bool | frozenset[str] = False
    hold_blocks: bool = False
    schema: Any = None
    wait_for_thinking: bool | float = False
    stats: bool = False
    adapter: Callable[[Any], object] | None = None
    snapshots: bool = False
    fences: Mapping[str, FenceFunction] = field(default_factory=dict)
    max_chars: int = 10_000_000
    max_display_chars: int = 1_000_000
    max_parts: int = 10_000
    max_empty_chunks: int = 1_000_000
    max_depth: int = 100
    max_formula_chars: int = 5_000
    max_highlight_chars: int = 250_000
    max_table_cells: int = 100_000
    max_image_bytes: int = 10_000_000
    tokens: bool = False
    max_shaded_tokens: int = 5_000
    mask: Callable[[str], str] = str
    """No caller gives this. It is `redact`, for the error of a user's fence or validator."""
    is_split: bool = False
    """Nor this. It says that the thoughts are split off already, so any marker is only text."""

    @classmethod
    def parse(cls, arguments: Mapping[str, Any]) -> Options:
        """Check a caller's keyword arguments, and bring each to its one plain form."""
        unknown = arguments.keys() - _CHECKS.keys()
        if unknown:
            known = ", ".join(_CHECKS)
            raise TypeError(f"unknown option {min(unknown)!r}; the options are {known}")
        return cls(**{name: _CHECKS[name](name, value) for name, value in arguments.items()})

    def for_events(self) -> Options:
        """Return the options for chunks that have been decoded already."""
        return replace(self, adapter=None, snapshots=False)

    def __deepcopy__(self, _: object) -> Options:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        """A pickled `Result` is drawn already, so it needs none of the user's functions."""
        plain = replace(self, fences={}, mask=str, schema=picklable(self.schema, None))
        return Options, tuple(getattr(plain, option.name) for option in fields(plain))


def one_of(name: str, value: object, valid: Sequence[str]) -> str:
    """Return `value` in lower case, or raise an error that lists the valid values."""
    if isinstance(value, str) and value.strip().lower() in valid:
        return value.strip().lower()
    raise ValueError(f"{name} must be one of {', '.join(map(repr, valid))}, not {value!r}")


def _choice(literal: object) -> Callable[[str, Any], str]:
    return lambda name, value: one_of(name, value, get_args(literal))


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return value


def positive_integer(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < 1:
        raise ValueError(f"{name} must be a positive integer, not {value!r}")
    return value


def _model(name: str, value: object) -> str | None:
    if value is not None and not isinstance(value, str):
        raise TypeError(f"{name} must be the model's name as a str, not {type(value).__name__}")
    return value


def _is_filter(value: object) -> bool:
    return callable(value) or (hasattr(value, "feed") and hasattr(value, "flush"))


def _filters(name: str, value: Any) -> tuple[Filter, ...]:
    if value is None:
        return ()
    many = isinstance(value, Iterable) and not isinstance(value, str)
    filters = tuple(value) if many else (value,)
    for item in filters:
        if getattr(item, "__qualname__", "") == "redact" and item.__module__.startswith(
            "ipystream."
        ):
            raise TypeError(f"{name} takes what redact() returns: add the parentheses")
        if not _is_filter(item):
            raise TypeError(
                f"{name} takes functions from str to str, and objects with feed() and flush(),"
                f" not {type(item).__name__}"
            )
    return filters


def _markers(name: str, value: object) -> tuple[str, str] | None:
    match value:
        case None:
            return None
        case [str(opener), str(closer)] if opener.strip() and closer.strip():
            return opener, closer
    raise ValueError(f"{name} must be a pair such as ('<plan>', '</plan>'), not {value!r}")


def _images(name: str, value: Any) -> bool | frozenset[str]:
    if isinstance(value, bool):
        return value
    hosts = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(host, str) and host and "/" not in host for host in hosts):
        raise ValueError(f"{name} must be True, False or a list of host names, not {value!r}")
    return frozenset(host.lower() for host in hosts)


def _wait(name: str, value: object) -> bool | float:
    if isinstance(value, int | float) and 0 <= value < math.inf:
        return value
    raise ValueError(f"{name} must be True, False or a number of seconds, not {value!r}")


def _adapter(name: str, value: object) -> object:
    if value is not None and not callable(value):
        raise TypeError(f"{name} must be a function of one chunk, not {type(value).__name__}")
    return value


def _fences(name: str, value: Any) -> dict[str, FenceFunction]:
    table = {} if value is None else value
    if not isinstance(table, Mapping) or not all(
        isinstance(language, str) and language.strip() and callable(draw)
        for language, draw in table.items()
    ):
        raise TypeError(f"{name} must be a dict of functions by language, such as {{'dot': draw}}")
    return {language.strip().lower(): draw for language, draw in table.items()}


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "format": _choice(FormatName),
    "dialect": _choice(MarkdownDialect),
    "model": _model,
    "filters": _filters,
    "reasoning": _choice(ReasoningMode),
    "markers": _markers,
    "images": _images,
    "hold_blocks": _flag,
    "schema": lambda name, value: value,
    "wait_for_thinking": _wait,
    "stats": _flag,
    "tokens": _flag,
    "adapter": _adapter,
    "snapshots": _flag,
    "fences": _fences,
    **{
        option.name: positive_integer
        for option in fields(Options)
        if option.name.startswith("max_")
    },
}
