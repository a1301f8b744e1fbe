"""Takes chunks, and passes their events through the built-in filters into the parts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from ipystream.model.errors import LimitError
from ipystream.model.events import Event, Finish, Info, Reasoning, Text, ToolCall, ToolResult
from ipystream.model.metrics import Metrics
from ipystream.model.options import Options
from ipystream.pipeline.controls import Controls
from ipystream.pipeline.decoder import Decoder
from ipystream.pipeline.reasoning import ReasoningSplitter, Relabel
from ipystream.transcript.buffer import TextBuffer
from ipystream.transcript.ending import is_cut_short
from ipystream.transcript.parts import Parts, as_text


class Intake:
    """Answer text waits in a queue until `catch_up`, which keeps a chunk cheap."""

    def __init__(self, options: Options, parts: Parts, metrics: Metrics) -> None:
        self.raw = TextBuffer()
        self.finishes: list[Finish] = []
        self.choices = 1
        self.refusal: TypeError | None = None
        self.saw_field = False
        self.saw_marker = False
        self._options = options
        self._parts = parts
        self._metrics = metrics
        self._decoder = Decoder()
        self._queue: list[str] = []
        self._empty_chunks = 0
        self._controls = self._new_controls()
        self._splitter: ReasoningSplitter | None = None

    def add(self, chunk: object) -> None:
        metrics = self._metrics
        before = metrics.characters
        if isinstance(chunk, str) and not self._decoder.is_reading_bytes:
            self._add_text(chunk)
        else:
            for event in self._decode(chunk):
                self._add_event(event)
        metrics.chunks += 1
        if metrics.characters > before:
            self._empty_chunks = 0
        else:
            self._count_empty_chunk()

    def catch_up(self) -> None:
        if self._queue:
            text = "".join(self._queue)
            self._queue.clear()
            self.raw.append(text)
            self._split(self._controls.feed(text))

    def close(self, *, cut: bool) -> None:
        """Let out all that is held."""
        try:
            for event in self._decoder.close():
                self._add_event(event)
        finally:
            self._end_response(cut=cut)
            self.raw.read()

    def _count_empty_chunk(self) -> None:
        """End a source that would never reach `max_chars`, such as one of only keep-alives."""
        self._empty_chunks += 1
        limit = self._options.max_empty_chunks
        if self._empty_chunks > limit:
            raise LimitError("a run of chunks with no text", "max_empty_chunks", limit)

    def _decode(self, chunk: object) -> Iterator[Event]:
        try:
            yield from self._decoder.decode(chunk)
        except TypeError as error:
            self.refusal = error
            raise

    def _add_text(self, text: str) -> None:
        metrics = self._metrics
        if metrics.characters + len(text) > self._options.max_chars:
            self._within_limit(text, self._queue.append)
        metrics.characters += len(text)
        self._queue.append(text)
        if self._options.filters:
            self.catch_up()  # a plain function must see the same pieces at any frame rate

    def _add_event(self, event: Event) -> None:
        parts = self._parts
        match event:
            case Text(text):
                self._add_text(text)
            case Reasoning(text) if text:
                self._pause_text(for_field=True)
                self._within_limit(text, lambda kept: parts.write("reasoning", kept))
            case ToolCall(arguments=arguments):
                self._pause_text()
                text = "" if arguments is None else as_text(arguments)
                self._within_limit(text, lambda kept: parts.call(event, kept))
            case ToolResult(content=content):
                self._pause_text()
                self._within_limit(as_text(content), lambda kept: parts.answer(event, kept))
            case Finish(reason):
                self.finishes.append(event)
                self._end_response(cut=is_cut_short(reason))
            case Info():
                self._note(event)
        self._measure_held()

    def _within_limit(self, text: str, keep: Callable[[str], None]) -> None:
        limit = self._options.max_chars
        kept = text[: limit - self._metrics.characters]
        self._metrics.characters += len(kept)
        keep(kept)
        if len(kept) < len(text):
            raise LimitError("the stream", "max_chars", limit)

    def _note(self, info: Info) -> None:
        metrics = self._metrics
        metrics.model = info.model or metrics.model
        self.choices = max(self.choices, info.choices or 1)
        for name in ("input_tokens", "output_tokens", "reasoning_tokens"):
            if getattr(info, name) is not None:
                setattr(metrics, name, (getattr(metrics, name) or 0) + getattr(info, name))

    def _split(self, text: str) -> None:
        if not text:
            return
        if self._options.reasoning == "off":
            self._parts.write("text", text)
        else:
            self._splitter = self._splitter or self._new_splitter()
            self._route(self._splitter.feed(text))
        self._measure_held()

    def _route(self, pieces: Iterable[Text | Reasoning | Relabel]) -> None:
        self.saw_marker |= bool(self._splitter and self._splitter.saw_marker)
        for piece in pieces:
            if isinstance(piece, Relabel):
                self._parts.relabel(piece.to)
            elif piece.text:
                self._parts.write("text" if isinstance(piece, Text) else "reasoning", piece.text)

    def _pause_text(self, *, for_field: bool = False) -> None:
        """Let out the text that is held, since something else comes after it."""
        self.catch_up()
        self.saw_field |= for_field
        if self._splitter:
            if for_field:
                self._route(self._splitter.saw_field())
            self._route(self._splitter.flush())

    def _end_response(self, *, cut: bool) -> None:
        try:
            self.catch_up()
            self._split(self._controls.flush())
            if self._splitter:
                self._route(self._splitter.close(cut=cut))
        finally:
            self._controls, self._splitter = self._new_controls(), None
            self._parts.finish(cut=cut)

    def _new_controls(self) -> Controls:
        return Controls(keep_returns=self._options.format == "text")

    def _new_splitter(self) -> ReasoningSplitter:
        model = self._options.model or self._metrics.model
        splitter = ReasoningSplitter(model, self._options.markers)
        if self.saw_field:
            splitter.saw_field()
        return splitter

    def _measure_held(self) -> None:
        held = self._parts.held + (self._splitter.held if self._splitter else 0)
        self._metrics.peak_held = max(self._metrics.peak_held, held)
