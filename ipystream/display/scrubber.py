"""`scrub`: step through a stream, and see each frame beside what plain re-rendering would show."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, NamedTuple

import ipywidgets

from ipystream.model.events import Event, Finish, Reasoning, Text
from ipystream.model.markup import escape
from ipystream.model.options import OptionArguments, Options
from ipystream.pipeline.chain import FilterChain
from ipystream.pipeline.controls import Controls
from ipystream.pipeline.decoder import Decoder
from ipystream.recording import without_pauses
from ipystream.transcript import Renderer
from ipystream.transcript.ending import is_cut_short
from ipystream.transcript.transcript import Transcript
from ipystream.transport import check_source, chunks, is_async
from ipystream.views import assets, chrome

if TYPE_CHECKING:
    from typing_extensions import Unpack

_STEP_MILLISECONDS = 120


class _Reading(NamedTuple):
    """The events of each chunk, and the error that ended them."""

    steps: Sequence[Sequence[Event]]
    error: Exception | None


class Scrubber(ipywidgets.VBox):  # type: ignore[misc]
    """A slider over a stream's chunks. `slider.value` is how many of them have arrived."""

    def __init__(self, reading: _Reading, start: int, options: Options) -> None:
        self._steps = steps = reading.steps
        self._error = reading.error
        self._options = options
        self._text, self._ends = _text_so_far(reading, options)
        self._transcript, self._fed = Transcript(options), 0

        self.slider = ipywidgets.IntSlider(
            start, 0, len(steps), description="Chunk", layout={"flex": "1"}
        )
        play = ipywidgets.Play(value=start, max=len(steps), interval=_STEP_MILLISECONDS)
        self._link = ipywidgets.jslink((play, "value"), (self.slider, "value"))
        self._panes = ipywidgets.HTML(self._draw())
        self.slider.observe(lambda _: setattr(self._panes, "value", self._draw()), "value")
        style = ipywidgets.HTML(_style(), layout={"display": "none"})
        super().__init__([ipywidgets.HBox([play, self.slider]), self._panes, style])

    def __repr__(self) -> str:
        return f"<Scrubber at chunk {self.slider.value} of {len(self._steps)}>"

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        """Add the panes as HTML, for readers that cannot run widgets."""
        return {**super()._repr_mimebundle_(**kwargs), "text/html": _style() + self._panes.value}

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
            f'<div><div class="ips-column-name">{name}</div>'
            f'<div class="ips-pane" tabindex="0"><div>{html}</div></div></div>'
            for name, html in panes.items()
        )
        return f'<div class="{chrome.ROOT_CLASSES} ips-columns ips-scrubber">{columns}</div>'

    def _frame(self, position: int) -> str:
        if position < self._fed:
            self._transcript, self._fed = Transcript(self._options), 0
        for step in self._steps[self._fed : position]:
            for event in step:
                self._transcript.add(event)
        self._fed = position
        if position == len(self._steps):
            self._transcript.end(self._error)
        self._transcript.catch_up()
        return self._transcript.html() + chrome.notes(self._transcript.frame().notes)


def scrub(source: object, *, start: int = 0, **options: Unpack[OptionArguments]) -> Scrubber:
    """Read all of `source`, and return a widget that steps through it from chunk `start`.

    A plain string is cut into token-like chunks. The options are those of `Renderer`.
    """
    checked = Options.parse(options)
    source = without_pauses(source)
    check_source(source)
    if is_async(source):
        raise TypeError("scrub takes a sync source; record() an async one, and scrub its replay()")
    return Scrubber(_read(source, checked), start, checked)


def _read(source: object, options: Options) -> _Reading:
    steps: list[list[Event]] = []
    decoder, trial = Decoder(), Transcript(options)

    def take(events: Iterable[Event]) -> None:
        step = list(events)
        for event in step:
            trial.add(event)  # raises what a display would, such as a LimitError
        if step:
            steps.append(step)

    try:
        with closing(chunks(source)) as pieces:
            for piece in pieces:
                take(decoder.decode(piece))
        take(decoder.close())
    except Exception as error:
        return _Reading(steps, error)
    return _Reading(steps, None)


def _text_so_far(reading: _Reading, options: Options) -> tuple[str, list[int]]:
    """Return the text, and its length after each step. It is filtered, since it is displayed."""
    steps = reading.steps
    cut = reading.error is not None or any(
        isinstance(event, Finish) and is_cut_short(event.reason) for step in steps for event in step
    )
    chain = FilterChain([Controls(), *options.filters, Controls()])
    pieces, ends = [], [0]
    kind: type | None = None
    for number, step in enumerate(steps, 1):
        text = ""
        for event in step:
            if isinstance(event, Text | Reasoning):
                text += event.text if kind in (None, type(event)) else "\n\n" + event.text
                kind = type(event)
        pieces.append(chain.feed(text) + (chain.flush(cut=cut) if number == len(steps) else ""))
        ends.append(ends[-1] + len(pieces[-1]))
    return "".join(pieces), ends


def _as_if_complete(text: str) -> str:
    """Render a prefix as finished Markdown, which is what redrawing for each chunk does."""
    renderer = Renderer(format="markdown", reasoning="off")
    renderer.feed(text)
    return renderer.close().html


def _style() -> str:
    return f"<style>{assets.style_sheet()}{assets.read('styles/scrubber.css')}</style>"
