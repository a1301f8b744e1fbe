"""`scrub`: step through a stream, and see each frame beside what plain re-rendering would show."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import ipywidgets

from ipystream.hosts.jupyter import is_from_jupyterlab, is_unattended
from ipystream.hosts.tracebacks import own_frames_hidden
from ipystream.model.events import Event, Reasoning, Text, ToolCall, ToolResult, Unshown
from ipystream.model.markup import escape
from ipystream.model.options import OptionArguments, Options
from ipystream.model.values import as_text
from ipystream.page import assets, chrome
from ipystream.pipeline.pipeline import Pipeline
from ipystream.recording import without_pauses
from ipystream.stream.renderer import Renderer
from ipystream.stream.stream import Stream
from ipystream.transport import check_source, chunks, is_async
from ipystream.views.scrubber import ScrubberLink
from ipystream.views.widget import widget_bundle

if TYPE_CHECKING:
    from typing_extensions import Unpack

_STEP_MILLISECONDS = 120


class _Steps(NamedTuple):
    """The events of each chunk, and the error that ended them."""

    events: Sequence[Sequence[Event]]
    error: Exception | None


class Scrubber(ipywidgets.VBox):  # type: ignore[misc]
    """A slider over a stream's chunks. `slider.value` is how many of them have arrived."""

    def __init__(self, steps: _Steps, start: int, options: Options) -> None:
        self._steps, self._error = steps
        self._options = options
        self._text, self._ends = _text_so_far(steps, options)
        self._stream, self._fed = Stream(options), 0

        last = len(self._steps)
        self.slider = ipywidgets.IntSlider(
            start, 0, last, description="Chunk", layout={"flex": "1"}
        )
        play = ipywidgets.Play(value=start, max=last, interval=_STEP_MILLISECONDS)
        self._link = ipywidgets.jslink((play, "value"), (self.slider, "value"))
        self._panes = ipywidgets.HTML(self._draw())
        self.slider.observe(lambda _: setattr(self._panes, "value", self._draw()), "value")
        style = ipywidgets.HTML(_style(), layout={"display": "none"})
        super().__init__([ipywidgets.HBox([play, self.slider]), self._panes, style])

    def __repr__(self) -> str:
        return f"<Scrubber at chunk {self.slider.value} of {len(self._steps)}>"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        """A saved widget reopens as "model not found", so it is the last resort."""
        if is_from_jupyterlab():
            html = ScrubberLink(self.slider, self._panes).html()
            return {"text/html": _style() + html, "text/plain": repr(self)}
        bundle = {"text/html": _style() + self._panes.value, "text/plain": repr(self)}
        return bundle if is_unattended() else {**widget_bundle(self), **bundle}

    def _draw(self) -> str:
        position = self.slider.value
        text = self._text[: self._ends[position]]
        newest = self._ends[max(position - 1, 0)]
        raw = f"{escape(text[:newest])}<mark>{escape(text[newest:])}</mark>"
        panes = {
            "The text so far": f"<pre><span>{raw}</span></pre>",
            "Rendered again": _as_if_complete(text),
            "ipystream": self._frame(position),
        }
        columns = "".join(
            f'<div><div class="ips-column-name"><b>{name}</b></div>'
            f'<div class="ips-pane" tabindex="0"><div>{html}</div></div></div>'
            for name, html in panes.items()
        )
        return f'<div class="{chrome.ROOT_CLASSES} ips-columns ips-scrubber">{columns}</div>'

    def _frame(self, position: int) -> str:
        if position < self._fed:
            self._stream, self._fed = Stream(self._options), 0
        with suppress(Exception):  # it has ended the stream, and the frame names it
            for step in self._steps[self._fed : position]:
                for event in step:
                    self._stream.write(event)
            if position == len(self._steps):
                self._stream.end(self._error)
        self._fed = position
        return self._stream.result.html + chrome.notes(self._stream.result._frame().notes)


@own_frames_hidden
def scrub(source: object, *, start: int = 0, **options: Unpack[OptionArguments]) -> Scrubber:
    """Read a whole stream, and return a slider that steps through it chunk by chunk.

    Three panes show the text so far, what rendering that text as finished Markdown would give,
    and what ipystream shows.

    source   a sync stream, the name of a shipped recording, or a text to cut into small chunks
    start    how many chunks have arrived at the slider's first position
    options  those of `display_stream`, except `view`, `background` and `cache`
    """
    checked = Options.parse(options)
    source = without_pauses(source)
    check_source(source)
    if is_async(source):
        raise TypeError("scrub takes a sync source; record() an async one, and scrub its replay()")
    return Scrubber(_read(source, checked), start, checked.for_events())


def _read(source: object, options: Options) -> _Steps:
    steps: list[list[Event]] = [[]]
    trial = Stream(options.for_events())

    def keep(event: Event) -> None:
        trial.write(event)  # raises what a display would, such as a LimitError
        steps[-1].append(event)

    pipeline, error = Pipeline(replace(options, filters=()), None), None
    pipeline.record_to(keep)
    try:
        with closing(chunks(source)) as pieces:
            for piece in pieces:
                pipeline.feed(piece)
                steps.append([])
        pipeline.close(cut=False)
    except Exception as failure:
        error = failure
    return _Steps(list(filter(None, steps)), error)


def _text_so_far(steps: _Steps, options: Options) -> tuple[str, list[int]]:
    """Return all that was written, and its length after each step."""
    pieces: list[str] = []
    writer: object = None

    def add(event: Event) -> None:
        nonlocal writer
        if text := _as_written(event):
            source = type(event), getattr(event, "speaker", None), getattr(event, "id", None)
            pieces.append(text if writer in (None, source) else "\n\n" + text)
            writer = source

    # Markers are worth seeing, but filters must get the very runs that a display gives them.
    pipeline = Pipeline(options if options.filters else replace(options, reasoning="off"), add)
    ends, counted = [0], 0
    for number, step in enumerate(steps.events, 1):
        with suppress(Exception):  # the last pane names it
            for event in step:
                pipeline.feed(event)
            pipeline.catch_up()
            if number == len(steps.events):
                pipeline.close(cut=steps.error is not None)
        ends.append(ends[-1] + sum(map(len, pieces[counted:])))
        counted = len(pieces)
    return "".join(pieces), ends


def _as_written(event: Event) -> str:
    match event:
        case Text(text) | Reasoning(text) | Unshown(text):
            return text
        # A call that was written as text is here already, as `Unshown`.
        case ToolCall(call_id, name, arguments) if not call_id.startswith("text_call_"):
            return f"{name} " * bool(name) + as_text(arguments)
        case ToolResult(content=content):
            return as_text(content)
    return ""


def _as_if_complete(text: str) -> str:
    """Render a prefix as finished Markdown, which is what redrawing for each chunk does."""
    renderer = Renderer(format="markdown", reasoning="off")
    renderer.feed(text)
    return renderer.close().html


def _style() -> str:
    return f"<style>{assets.style_sheet()}{assets.read('styles/scrubber.css')}</style>"
