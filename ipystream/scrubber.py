"""`scrub`: step through a stream, and see each frame beside what plain re-rendering would show."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import ipywidgets

from ipystream.events import Event, Reasoning, Text
from ipystream.filters.chain import FilterChain
from ipystream.filters.controls import Controls
from ipystream.markup import escape
from ipystream.options import OptionArguments, Options
from ipystream.reading import chunks, is_async
from ipystream.recording import without_pauses
from ipystream.renderer import Renderer
from ipystream.sources import Decoder
from ipystream.views import assets, chrome

if TYPE_CHECKING:
    from typing_extensions import Unpack

_STEP_MILLISECONDS = 120


class Scrubber(ipywidgets.VBox):  # type: ignore[misc]
    """A slider over a stream's chunks. `slider.value` is how many of them have arrived."""

    def __init__(
        self, steps: Sequence[Sequence[Event]], start: int, options: OptionArguments
    ) -> None:
        self._steps = steps
        self._options = options
        self._text, self._ends = _text_so_far(steps, Options.parse(options))
        self._renderer, self._fed = Renderer(**options), 0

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
            self._renderer, self._fed = Renderer(**self._options), 0
        for step in self._steps[self._fed : position]:
            for event in step:
                self._renderer.feed(event)
        self._fed = position
        if position == len(self._steps):
            self._renderer.close()
        return self._renderer.html()


def scrub(source: object, *, start: int = 0, **options: Unpack[OptionArguments]) -> Scrubber:
    """Read all of `source`, and return a widget that steps through it from chunk `start`.

    A plain string is cut into token-like chunks. The options are those of `Renderer`.
    """
    Options.parse(options)  # before the source is used up
    source = without_pauses(source)
    if is_async(source):
        raise TypeError("scrub takes a sync source; record() an async one, and scrub its replay()")
    decoder = Decoder()
    with closing(chunks(source)) as pieces:
        steps = [events for piece in pieces if (events := list(decoder.decode(piece)))]
    if last := list(decoder.close()):
        steps.append(last)
    return Scrubber(steps, start, options)


def _text_so_far(steps: Sequence[Sequence[Event]], options: Options) -> tuple[str, list[int]]:
    """Return the text, and its length after each step. It is filtered, since it is displayed."""
    chain = FilterChain([Controls(), *options.filters, Controls()])
    pieces, ends = [], [0]
    kind: type | None = None
    for number, step in enumerate(steps, 1):
        text = ""
        for event in step:
            if isinstance(event, Text | Reasoning):
                text += event.text if kind in (None, type(event)) else "\n\n" + event.text
                kind = type(event)
        pieces.append(chain.feed(text) + (chain.flush() if number == len(steps) else ""))
        ends.append(ends[-1] + len(pieces[-1]))
    return "".join(pieces), ends


def _as_if_complete(text: str) -> str:
    """Render a prefix as finished Markdown, which is what redrawing for each chunk does."""
    renderer = Renderer(format="markdown", reasoning="off")
    renderer.feed(text)
    return renderer.close().html


def _style() -> str:
    return f"<style>{assets.style_sheet()}{assets.read('styles/scrubber.css')}</style>"
