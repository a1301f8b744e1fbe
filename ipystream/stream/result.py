"""What a stream produced."""

from __future__ import annotations

import math
from collections.abc import Callable
from importlib import import_module
from os import PathLike
from typing import Any, TypeVar

from ipystream.hosts import current_host, jupyter, marimo
from ipystream.hosts.base import Outputs
from ipystream.hosts.tracebacks import own_frames_hidden
from ipystream.model.annotations import Repair
from ipystream.model.events import Citation, Image, Token, ToolCall
from ipystream.model.frame import Frame, Metrics, Status
from ipystream.model.values import shortened
from ipystream.page.layout import ContentJoiner
from ipystream.transcript.parsed import ParsedText, ValueName
from ipystream.transcript.transcript import Transcript

T = TypeVar("T")


class Result:
    """What a stream produced. `display_stream` and `render` return one; you don't make one.

    The answer   text, reasoning, speakers, tool_calls, citations, images, messages, raw, html
    Its page     save()
    Data in it   json, xml, parsed, rows, to_pandas(), code(), repairs
    How sure     tokens, probabilities
    Its ending   status, finish_reason, error, metrics, cached

    While the stream runs, each attribute gives the state so far. Once it has ended, the result is
    plain data, and can be pickled and copied.
    """

    def __init__(self, transcript: Transcript, read: Callable[[Callable[[], Any]], Any]) -> None:
        self._transcript = transcript
        self._read_live: Callable[[Callable[[], Any]], Any] | None = read
        self._content: ContentJoiner | None = ContentJoiner()
        self._shown_in: list[object] = []
        self._marimo_cell: Outputs | None = None

    @property
    def text(self) -> str:
        """The answer's text, after your filters. The model's thoughts are in `reasoning`."""
        return self._read(self._transcript.text)

    @property
    def speakers(self) -> dict[str | None, str]:
        """Each agent's text by its name, in the order in which they began.

        It is empty if no agent has a name. Otherwise, text with no name is under the key `None`.
        """
        return self._read(self._transcript.speakers)

    @property
    def reasoning(self) -> str:
        """The model's thoughts, after your filters."""
        return self._read(self._transcript.reasoning)

    @property
    def tokens(self) -> list[Token]:
        """The answer's tokens that came with a probability, each with its `start` in `text`.

        Text that a filter changed has none, and with any filter the tokens have no alternatives.
        """
        return self._read(self._transcript.tokens)

    @property
    def raw(self) -> str:
        """The text as it arrived, before any filter. It is never displayed or saved."""
        return self._read(self._transcript.raw.read)

    @property
    def html(self) -> str:
        """The sanitised rendering: content only, with no style sheet, buttons or status."""
        return self._read(lambda: (self._content or ContentJoiner()).html(self._transcript.frame()))

    @property
    def json(self) -> Any:
        """The answer's JSON value, repaired. Raises `ValueError` if there is none."""
        return self._value("json")

    @property
    def xml(self) -> str:
        """The answer as one well-formed XML document. Raises `ValueError` if there is none."""
        return str(self._value("xml"))

    @property
    def parsed(self) -> Any:
        """`json` validated against `schema=`. Raises `ValueError` if it does not fit, or was cut.

        If the chunks were Pydantic models, read with `snapshots=True`, it is the last of them.
        Filters don't change that model.
        """
        model = self._read(lambda: self._transcript.model)
        if model is not None and self.status not in ("streaming", "complete"):
            raise ValueError(f"the stream was cut short ({self.status}); `json` has what arrived")
        return self._value("parsed") if model is None else model

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The answer's whole, valid records, from JSON, CSV or a Markdown table.

        Raises `ValueError` if there are none.
        """
        return list(self._value("rows"))

    @property
    def probabilities(self) -> Any:
        """`json`, with the probability of each string, number and literal in its place.

        That is the product of the tokens that hold its characters, and not the chance that it is
        right. It is `None` where a token is missing or the value was repaired.
        """
        return self._of_answer(lambda answer: answer.data().probabilities(answer.probabilities()))

    def to_pandas(self, *, probabilities: bool = False) -> Any:
        """Return `rows` as a DataFrame, with every value as it is there. This needs pandas.

        probabilities  True adds `<column>_probability` for each column
        """
        if not probabilities:
            return data_frame(self.rows)
        return with_probabilities(*self._of_answer(_rows_and_probabilities))

    def code(self, language: str | None = None) -> list[str]:
        """Return a list with the code of each fenced block in the answer.

        language  only blocks in this language, such as "python"; `None` for all of them
        """
        return self._read(lambda: self._transcript.code(language))

    @property
    def repairs(self) -> list[Repair]:
        """Each change made to read the JSON, XML or rows, with a `message` and a `position`."""
        return self._read(self._transcript.repairs)

    @property
    def tool_calls(self) -> list[ToolCall]:
        """The tool calls in order, each with `id`, `name`, `arguments`, `result` and `is_error`.

        A call that was cut off, or that a later attempt replaced, is shown but not listed.
        """
        return self._read(self._transcript.tool_calls)

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The answer as plain dicts in its provider's own form: `history += result.messages`.

        Filters don't apply to it, and it is never displayed. It raises `ValueError`, with the
        reason, where no correct messages can be made, as after an error or for a framework's run.
        """
        return self._read(self._transcript.messages)

    @property
    def citations(self) -> list[Citation]:
        """The sources that the answer cites, each once, with `url`, `title` and `quote`."""
        return self._read(self._transcript.citations)

    @property
    def images(self) -> list[Image]:
        """The images that the model made, each with `data` and `media_type`."""
        return self._read(lambda: list(self._transcript.images))

    @property
    def metrics(self) -> Metrics:
        """Times, sizes and the provider's token counts."""
        return self._read(lambda: self._transcript.metrics)

    @property
    def status(self) -> Status:
        """One of "streaming", "complete", "truncated", "interrupted" and "failed"."""
        return self._transcript.status

    @property
    def cached(self) -> bool:
        """Whether the answer came from a cache, so that nothing was asked."""
        return False

    @property
    def finish_reason(self) -> str | None:
        """Why the provider stopped, such as "stop" or "length". `None` if it did not say."""
        finishes = self._transcript.finishes
        return finishes[-1].reason if finishes else None

    @property
    def error(self) -> BaseException | None:
        """The exception that ended the stream, if one did."""
        return self._transcript.error

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page as one HTML file, which loads nothing and holds only filtered text.

        path  the file, which is replaced if it exists
        """
        from ipystream.page.static import save

        save(path, self._frame(), self._transcript.options)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Result {self.status}: {shortened(self.text, 60)!r}>"

    def __getstate__(self) -> dict[str, Any]:
        if self._read_live:
            raise TypeError("a Result can be pickled or copied only once its stream has ended")
        return {**vars(self), "_shown_in": [], "_marimo_cell": None}

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        from ipystream.page.static import bundle

        return bundle(self._frame(), self._transcript.options)

    def _ipython_display_(self) -> None:
        if not self._is_on_screen():
            raise NotImplementedError  # IPython then turns to the bundle.

    def _display_(self) -> object:
        """marimo's counterpart of the two methods above."""
        return marimo.display_of(self._marimo_cell, self._repr_mimebundle_()["text/html"])

    def _mark_on_screen(self) -> None:
        self._shown_in = [jupyter.request_id()]
        if isinstance(host := current_host(), marimo.MarimoHost):
            self._marimo_cell = host.outputs()

    def _is_on_screen(self) -> bool:
        """Say whether this is the last expression of the cell that has just streamed it."""
        return jupyter.request_id() in self._shown_in and jupyter.is_showing_last_expression()

    def _detach(self) -> None:
        """Let go of the stream, which has ended."""
        self._read_live = self._content = None

    def _read(self, getter: Callable[[], T]) -> T:
        read_live = self._read_live
        value: T = read_live(getter) if read_live else getter()
        return value

    def _value(self, name: ValueName) -> Any:
        return self._of_answer(lambda answer: answer.value(name))

    @own_frames_hidden
    def _of_answer(self, getter: Callable[[ParsedText], T]) -> T:
        return self._read(lambda: getter(self._transcript.answer()))

    def _frame(self) -> Frame:
        return self._read(self._transcript.frame)


def _rows_and_probabilities(answer: ParsedText) -> tuple[Any, list[dict[str, float | None]]]:
    frame, measured = data_frame(answer.value("rows")), answer.probabilities()
    return frame, [measured.of_row(*each) for each in answer.data().records()]


def with_probabilities(frame: Any, rows: list[dict[str, float | None]]) -> Any:
    """Add a column of floats for each name in `rows`. One that the frame has is never replaced."""
    for name in dict.fromkeys(name for row in rows for name in row):
        column = f"{name}_probability"
        if column in frame:
            raise ValueError(f"cannot add the probabilities of {name!r}: {column!r} is a column")
        frame[column] = [math.nan if row.get(name) is None else row[name] for row in rows]
    return frame


def data_frame(rows: list[dict[str, Any]], index: Any = None) -> Any:
    """Return records as a DataFrame in which no value has changed."""
    try:
        pandas = import_module("pandas")
    except ImportError as error:
        raise ImportError("to_pandas() needs pandas: pip install pandas") from error
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: [row.get(name) for row in rows] for name in names}
    frame = pandas.DataFrame(
        {name: pandas.Series(cells, dtype=_dtype(cells)) for name, cells in columns.items()},
        index=pandas.RangeIndex(len(rows)),
    )
    return frame if index is None else frame.set_axis(index)


def _dtype(cells: list[Any]) -> str | None:
    """Left to itself, pandas makes floats of the integers beside a gap or a float."""
    if set(map(type, cells)) == {bool, type(None)}:
        return "boolean"
    integers = [cell for cell in cells if type(cell) is int]
    largest = max(map(abs, integers), default=0)
    has_only_gaps = len(integers) + sum(cell is None for cell in cells) == len(cells)
    if integers and has_only_gaps and largest < 2**63:
        return "Int64" if len(integers) < len(cells) else None
    return "object" if largest > 2**53 else None
