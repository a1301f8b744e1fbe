"""Runs filters one after another."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from functools import partial
from typing import TYPE_CHECKING, Any

from ipystream.model.options import Filter, FormatName, StatefulFilter
from ipystream.pipeline.controls import Controls, HighControls, LogCodes, kept_controls, printable

if TYPE_CHECKING:
    from ipystream.pipeline.tokens import Trace


class FilterChain:
    """Filters one run of text, with its own copy of each stateful filter."""

    def __init__(self, filters: Iterable[Filter]) -> None:
        self._stages = [_Stage(item) for item in filters]
        self.size = len(self._stages)
        self.held = 0

    def follow(self, traces: Iterable[Trace]) -> None:
        """Give each filter a trace, which follows the tokens through it."""
        for stage, trace in zip(self._stages, traces, strict=True):
            stage.trace = trace

    def feed(self, text: str) -> str:
        """Return what the last filter releases."""
        self.held += len(text)
        for stage in self._stages:
            text = stage.feed(text)
        # A filter may also rewrite its text, so this is a bound on what is held.
        self.held = max(0, self.held - len(text))
        return text

    def flush(self, *, cut: bool = False) -> str:
        """Return all that is still held. What one filter releases still passes the later ones.

        `cut` says that the text stopped early, so what `redact` holds may be half a secret.
        """
        text = ""
        for stage in self._stages:
            text = stage.feed(text) + stage.flush(cut=cut)
        self.held = 0
        return text

    def whole(self, text: str, *, cut: bool = False) -> str:
        return self.feed(text) + self.flush(cut=cut)


def cleaning_chain(filters: Sequence[Filter], format_name: FormatName) -> FilterChain:
    """Return the chain for one run. Filters get clean text, and cannot put a control back."""

    def controls() -> list[Filter]:
        return [Controls(log_codes(filters, format_name)), HighControls(format_name)]

    stages = [*controls(), *filters, *controls()] if filters else controls()
    if kept_controls(format_name).is_log:
        from ipystream.pipeline.logs import LineEditor

        masks = masks_among(filters)
        stages[-1] = LineEditor(partial(_masked_line, masks) if masks else None)
    return FilterChain(stages)


def log_codes(filters: Sequence[Filter], format_name: FormatName) -> LogCodes:
    """Only `redact` sees through colours. Another filter would miss a word that has one inside."""
    if not kept_controls(format_name).is_log:
        return "none"
    return "edits and colours" if len(masks_among(filters)) == len(filters) else "edits"


def _masked_line(masks: Sequence[Filter], line: str, may_go_on: bool) -> str:
    return FilterChain(masks).whole(line, cut=may_go_on)


def filter_label(filters: Sequence[Filter], text: str) -> str:
    """Filter a whole, short text, such as a tool's name or an error's message."""
    return printable(FilterChain(filters).whole(printable(text))) if text else ""


class FilteredNames:
    """Filters names, and numbers those that would become alike."""

    def __init__(self, filters: Sequence[Filter]) -> None:
        self._filters = filters
        self._names: dict[object, str] = {}
        self._counts: Counter[str] = Counter()

    def of(self, name: object) -> str:
        if name not in self._names:
            label = filter_label(self._filters, str(name))
            self._counts[label] += 1
            count = self._counts[label]
            self._names[name] = f"{label} ({count})" if count > 1 else label
        return self._names[name]


def masks_among(filters: Sequence[Filter]) -> tuple[Filter, ...]:
    """Return the filters that `redact` made. Only they are fit for an id, or for a second pass."""
    return tuple(each for each in filters if hasattr(each, "_flush_cut"))


def run_all(steps: Iterable[Callable[[], None]]) -> None:
    """Run every step, even if a filter fails in one of them, and then raise the first error."""
    errors = []
    for step in steps:
        try:
            step()
        except Exception as error:
            errors.append(error)
    if errors:
        raise errors[0]


class _Stage:
    """Gives plain functions and stateful filters one shape, and checks what they return.

    A filter that was left in the middle of a call is asked for nothing more: its state may be half
    updated, and so unmask or repeat what it holds.
    """

    def __init__(self, item: Any) -> None:
        self._name = getattr(item, "__name__", type(item).__name__)
        self.trace: Trace | None = None
        self._is_usable = True
        self._is_stateful = hasattr(item, "feed") and hasattr(item, "flush")
        self._held_size: Callable[[], int] | None = None  # only our own filters can say
        self._feed: Callable[[str], object] = item
        self._flush: Callable[[], object] = str
        self._flush_cut: Callable[[], object] = str
        if self._is_stateful:
            # Ours are made for one chain, and copying them would slow every short answer.
            own: Any = item if isinstance(item, (Controls, HighControls)) else self._own_copy(item)
            self._feed, self._flush = own.feed, own.flush
            self._flush_cut = getattr(own, "_flush_cut", own.flush)
            self._held_size = getattr(own, "_held_size", None)

    def feed(self, text: str) -> str:
        if not (text and self.trace):
            return self._call(self._feed, text) if text else ""
        pieces = []
        # A user's filter is given the same pieces with tokens as without.
        for given in self.trace.cut(text) if self._held_size else [text]:
            pieces.append(self._call(self._feed, given))
            self.trace.step(given, pieces[-1], self._held())
        return "".join(pieces)

    def flush(self, *, cut: bool) -> str:
        text = self._call(self._flush_cut if cut else self._flush)
        if self.trace:
            self.trace.step("", text, 0)
        return text

    def _held(self) -> int | None:
        """Return how much text the filter is holding back, or `None` if it cannot say."""
        if self._held_size:
            return self._held_size()
        return None if self._is_stateful else 0

    def _own_copy(self, item: Any) -> StatefulFilter:
        try:
            own: StatefulFilter = item() if isinstance(item, type) else deepcopy(item)
        except TypeError as error:
            raise TypeError(f"cannot make a fresh filter from {self._name}: {error}") from error
        return own

    def _call(self, method: Callable[..., object], *arguments: str) -> str:
        if not self._is_usable:
            return ""
        self._is_usable = False
        text = method(*arguments)
        if not isinstance(text, str):
            raise TypeError(f"the filter {self._name} returned {type(text).__name__}, not str")
        self._is_usable = True
        return text
