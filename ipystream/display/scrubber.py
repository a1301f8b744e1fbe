"""`scrub`: step through a stream, and see each frame beside what plain re-rendering would show."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import uuid4

import anywidget
import ipywidgets
import traitlets

from ipystream.hosts.jupyter import is_from_jupyterlab, is_unattended
from ipystream.hosts.tracebacks import own_frames_hidden
from ipystream.model.events import (
    Event,
    Finish,
    Reasoning,
    Text,
    Token,
    ToolCall,
    ToolResult,
    Turn,
    Unshown,
)
from ipystream.model.markup import escape
from ipystream.model.options import OptionArguments, Options
from ipystream.model.roles import tag_editor
from ipystream.model.shading import token_annotation
from ipystream.model.values import as_text
from ipystream.page import assets, chrome, static
from ipystream.pipeline.pipeline import Pipeline
from ipystream.recording import without_pauses
from ipystream.stream.stream import Renderer, Stream
from ipystream.transport import check_source, chunks, is_async
from ipystream.views.widget import widget_bundle

if TYPE_CHECKING:
    from typing_extensions import Unpack

_Steps = Sequence[Sequence[Event]]
"""The events of each chunk."""

_STEP_MILLISECONDS = 120
# A host does this for the links in an output, but not for HTML that a widget puts there.
_in_new_tabs = tag_editor({"link": lambda tag: f'{tag[:-1]} target="_blank">'})


class _Piece(NamedTuple):
    step: int
    text: str
    html: str


class _Passage:
    """An unbroken text from one speaker, or one tool's call or result, as it grows."""

    def __init__(self, heading: str) -> None:
        self.pieces: list[_Piece] = []
        self._heading = heading and f'<div class="ips-label">{chrome.label(heading)}</div>'
        self._rendered = "", ""

    def as_written(self, position: int) -> str:
        html = "".join(
            f"<mark>{piece.html}</mark>" if piece.step == position else piece.html
            for piece in self.pieces
            if piece.step <= position
        )
        return f'{self._heading}<pre class="ips-text ips-pieces">{html}</pre>'

    def as_if_complete(self, position: int) -> str:
        """Render a prefix as finished Markdown, which is what redrawing for each chunk does."""
        text = "".join(piece.text for piece in self.pieces if piece.step <= position)
        if text != self._rendered[0]:
            renderer = Renderer(format="markdown", reasoning="off")
            renderer.feed(text)
            self._rendered = text, renderer.close().html
        return self._heading + self._rendered[1]


class Scrubber(ipywidgets.VBox):  # type: ignore[misc]
    """A slider over a stream's chunks. `slider.value` is how many of them have arrived."""

    def __init__(
        self, steps: _Steps, error: Exception | None, start: int, options: Options
    ) -> None:
        self._steps, self._error = steps, error
        self._options = options
        self._passages = _passages_in(steps, options, is_cut=error is not None)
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
        """Show the widget itself only as a last resort: saved, it reopens as "model not found"."""
        if is_from_jupyterlab():
            html = _Link(self.slider, self._panes).html()
            return {"text/html": _style() + html, "text/plain": repr(self)}
        bundle = {"text/html": _style() + self._panes.value, "text/plain": repr(self)}
        return bundle if is_unattended() else {**widget_bundle(self), **bundle}

    def _draw(self) -> str:
        position = self.slider.value
        passages = [each for each in self._passages if each.pieces[0].step <= position]
        panes = {
            "The text so far": "".join(each.as_written(position) for each in passages),
            "Rendered again": "".join(each.as_if_complete(position) for each in passages),
            "ipystream": self._frame(position),
        }
        columns = "".join(
            f'<div><div class="ips-column-name"><b>{name}</b></div>'
            f'<div class="ips-pane" tabindex="0"><div>{html}</div></div></div>'
            for name, html in panes.items()
        )
        classes = f"{chrome.ROOT_CLASSES} ips-columns ips-scrubber"
        return f'<div class="{classes}" data-position="{position}">{_in_new_tabs(columns)}</div>'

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
        return static.body(self._stream.result._frame(), self._options)


class _Link(anywidget.AnyWidget):
    """Connects the slider in a static output to the kernel. Such an output survives a save.

    This widget is never displayed. Its script finds the output by `key`.
    """

    _esm = assets.read("scripts/scrubber.js")
    key = traitlets.Unicode().tag(sync=True)
    position = traitlets.Int().tag(sync=True)
    last = traitlets.Int().tag(sync=True)
    panes = traitlets.Unicode().tag(sync=True)

    def __init__(self, slider: Any, panes: Any) -> None:
        super().__init__(key=uuid4().hex[:12], position=slider.value, last=slider.max)
        traitlets.link((slider, "value"), (self, "position"))
        traitlets.dlink((panes, "value"), (self, "panes"))

    def html(self) -> str:
        controls = (
            '<div class="ips-controls" style="display:none">'
            '<button type="button">Play</button>'
            '<input type="range" aria-label="Chunk" autocomplete="off"'
            f' max="{self.last}" value="{self.position}">'
            f"<output>{self.position}</output></div>"
        )
        hint = '<p class="ips-limit">Run this cell to step through the chunks.</p>'
        start = f'<div class="{chrome.ROOT_CLASSES}" data-scrubber="{self.key}">'
        return f"{start}{controls}{hint}<div>{self.panes}</div></div>"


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
    return Scrubber(*_read(source, checked), start, checked.for_events())


def _read(source: object, options: Options) -> tuple[_Steps, Exception | None]:
    """Return the steps, and any error that ended them."""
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
    return list(filter(None, steps)), error


def _passages_in(steps: _Steps, options: Options, *, is_cut: bool) -> list[_Passage]:
    """Sort what was written into passages, so that speakers and calls that alternate stay whole."""
    passages: list[_Passage] = []
    shaded = count()
    growing: dict[str | None, dict[object, _Passage]] = {}  # by speaker, and by kind or call

    def add(event: Event) -> None:
        speaker = getattr(event, "speaker", None)
        if isinstance(event, Finish | Turn):
            for name in list(growing) if speaker is None else [speaker]:
                growing.pop(name, None)
        if not (text := _as_written(event)):
            return
        own = growing.setdefault(speaker, {})
        key = (type(event), event.id) if isinstance(event, ToolCall | ToolResult) else "text"
        key = "thoughts" if isinstance(event, Reasoning) else key
        for ended in {"text", "thoughts"} - {key}:
            own.pop(ended, None)
        if key not in own or isinstance(event, Turn):
            name = event.role.capitalize() if isinstance(event, Turn) else speaker
            own[key] = _Passage(pipeline.label(str(name or "")))
            passages.append(own[key])
        before, after = "<span>", "</span>"
        if isinstance(event, Token) and options.tokens and next(shaded) < options.max_shaded_tokens:
            _, _, before, after, _ = token_annotation(event)
        own[key].pieces.append(_Piece(step, text, before + escape(text) + after))

    # Markers are worth seeing, but filters must get the very runs that a display gives them.
    pipeline = Pipeline(options if options.filters else replace(options, reasoning="off"), add)
    for step, events in enumerate(steps, 1):
        with suppress(Exception):  # the last pane names it
            for event in events:
                pipeline.feed(event)
            pipeline.catch_up()
            if step == len(steps):
                pipeline.close(cut=is_cut)
    return passages


def _as_written(event: Event) -> str:
    match event:
        case Text(text) | Token(text) | Reasoning(text) | Unshown(text) | Turn(text=text):
            return text
        # A call that was written as text is here already, as `Unshown`.
        case ToolCall(call_id, name, arguments) if not call_id.startswith("text_call_"):
            return (f"{name} " if name else "") + as_text(arguments)
        case ToolResult(content=content):
            return as_text(content)
    return ""


def _style() -> str:
    return f"<style>{assets.style_sheet()}{assets.read('styles/scrubber.css')}</style>"
