"""Chunks in, clean events out. Displays, `record` and `scrub` all read a stream through this.

    chunk -> decoder.py -> limits -> the speaker's stages (speaker.py) -> emit

A clean event has passed the user's filters, and holds no control character or reasoning marker.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ipystream.model import events
from ipystream.model.buffer import TextBuffer
from ipystream.model.ending import is_cut_short
from ipystream.model.errors import LimitError
from ipystream.model.events import (
    Event,
    Finish,
    HistoryItem,
    Reasoning,
    Sampled,
    Text,
    Token,
    ToolCall,
    ToolResult,
    Turn,
    Usage,
)
from ipystream.model.frame import Metrics
from ipystream.model.options import Options
from ipystream.model.values import as_image, as_text
from ipystream.pipeline.chain import (
    FilteredNames,
    cleaning_chain,
    filter_label,
    masks_among,
    run_all,
)
from ipystream.pipeline.decoder import Decoder
from ipystream.pipeline.speaker import SpeakerStages

_TOKENS = (Token, Sampled)
_WRITTEN = (*_TOKENS, Text, Reasoning, ToolCall)
_LABELS: dict[type, tuple[str, ...]] = {
    ToolCall: ("name",),
    Turn: ("role", "name"),
    events.Citation: ("url", "title", "quote"),
    events.Notice: ("text",),
}
_COMMON_ROLES = ("assistant", "user", "system", "developer")
_COMMON_REASONS = (None, "stop", "tool_calls", "length", "content_filter", "refusal", "run_limit")
FILTERED = HistoryItem(problem="the recording was filtered, and messages must be unfiltered")
"""What a filtered recording starts with."""


class Pipeline:
    """Answer text waits in a queue until `catch_up`, which keeps a chunk cheap.

    `emit` is given the clean events. It is `None` for a pipeline that only records. `now` gives
    the time of a token.
    """

    def __init__(
        self,
        options: Options,
        emit: Callable[[Event], None] | None,
        now: Callable[[], float | None] = lambda: None,
    ) -> None:
        self.metrics = Metrics(model=options.model)
        self.raw = TextBuffer()
        self.has_streamed = False
        """Whether anything has come apart from the messages of a conversation."""
        self._now = now
        self._options = options
        self.decoder = Decoder(options)
        self._show = emit
        self._record: Callable[[Event], None] | None = None
        self._masks = masks_among(options.filters)
        self._stored_ids = FilteredNames(self._masks)
        self._stored_speakers = FilteredNames(options.filters)
        self._speakers: dict[str | None, SpeakerStages] = {}
        self._unended: dict[str | None, SpeakerStages] = {}  # those used since their last finish
        self._retractable: Counter[str | None] = Counter()  # characters, by speaker
        self._retractable_thoughts: Counter[str | None] = Counter()
        self._writing: set[str | None] = set()  # the speakers whose response is open
        self._queue: list[str] = []
        self._queue_speaker: str | None = None
        self._may_queue = not options.filters
        self._is_amid_text = False  # a `str` would only go on with the text in the queue
        self._has_tokens = False
        self._empty_chunks = self._label_chars = 0
        self._named: set[str | None] = set()

    def record_to(self, write: Callable[[Event], None]) -> None:
        """Give `write` the events to store.

        With filters they are the clean ones, so a file holds nothing that a display would mask.
        Without, they are as they were decoded, so that they can be read again with other options.
        """
        self._record, self._may_queue, self._is_amid_text = write, False, False
        if self._options.filters:
            write(FILTERED)

    def queue(self, chunk: object) -> bool:
        """Take a chunk that only needs queueing, and say so. It is safe to interrupt."""
        if type(chunk) is not str or not (chunk and self._is_amid_text):
            return False
        metrics = self.metrics
        size = metrics.characters + len(chunk)
        if size > self._options.max_chars:
            return False
        self._queue.append(chunk)
        metrics.characters, self._empty_chunks = size, 0
        metrics.chunks += 1
        return True

    def feed(self, chunk: object) -> None:
        before, self._is_amid_text = self.metrics.characters, False
        for event in self.decoder.decode(chunk):
            self._take(event)
        self.has_streamed |= not self.decoder.follows_message
        is_unnamed = None in self._writing and self._queue_speaker is None
        self._is_amid_text = self._may_queue and is_unnamed and self.decoder.passes_text
        self.metrics.chunks += 1
        # A source of only keep-alives would never reach `max_chars`.
        self._empty_chunks = 0 if self.metrics.characters > before else self._empty_chunks + 1
        limit = self._options.max_empty_chunks
        if self._empty_chunks > limit:
            raise LimitError("a run of chunks with no text", "max_empty_chunks", limit)

    def catch_up(self) -> None:
        if self._queue:
            text = "".join(self._queue)
            self._queue.clear()
            self.raw.append(text)
            self._retractable[self._queue_speaker] += len(text)
            self._stages(self._queue_speaker).write_text(text)

    def close(self, *, cut: bool) -> None:
        """Release all that is held. `cut` says that the stream stopped early."""
        try:
            for event in self.decoder.close(cut=cut):
                self._take(event)
            self.catch_up()
        except BaseException:
            cut = True
            raise
        finally:
            try:
                self.catch_up()
            finally:
                self._end_responses(None, cut=cut)

    def detach(self) -> None:
        """Drop the references that lead back to this closed pipeline, so that it can be freed."""
        self._show = self._record = None
        self._speakers.clear()

    def count_inner(self, event: Event) -> None:
        """Count a clean event of a stream that is shown inside this one."""
        self.has_streamed |= not isinstance(event, Turn)
        if isinstance(event, Usage):
            self._count(event)
        elif isinstance(event, ToolCall | ToolResult):
            self.decoder.note_tool(event)
        fields = (getattr(event, name, "") for name in ("text", "arguments", "content"))
        self._within_limit("".join(map(as_text, fields)), lambda kept: None)

    def label(self, text: str) -> str:
        """Filter a short text that is shown outside any part, such as a name or an error."""
        return filter_label(self._options.filters, text)

    def _take(self, event: Event) -> None:
        if self._record and not self._options.filters:
            self._record(event)
        if not (self._show or self._options.filters):
            return
        if type(event) is not Text or event.speaker is not None:
            self._count_labels(event)
        if type(event) is HistoryItem and event == FILTERED:
            # Such a recording has its thoughts split off, so a bare closer in it is only text.
            self._stages(None).note_reasoning_field()
        if isinstance(event, _WRITTEN if self._has_tokens else _TOKENS):
            self._align(event)
        if isinstance(event, Turn):
            self._start_turn(event)
        elif not isinstance(event, Sampled):
            self._clean(event)

    def _emit(self, event: Event) -> None:
        if self._masks and isinstance(event, Usage) and event.model:
            event = replace(event, model=filter_label(self._masks, event.model))
        elif self._masks and isinstance(event, Finish) and event.reason not in _COMMON_REASONS:
            event = replace(event, reason=filter_label(self._masks, str(event.reason)))
        if isinstance(event, ToolCall) and str(event.id).startswith("text_call_"):
            self.decoder.note_tool(event)
        if self._show:
            self._show(event)
        if self._record and self._options.filters and not isinstance(event, HistoryItem):
            if isinstance(event, ToolCall | ToolResult | events.Unlisted):
                event = replace(event, id=self._stored_ids.of(event.id))
            elif isinstance(event, events.Discard) and event.successor:
                event = replace(event, successor=self._stored_speakers.of(event.successor))
            if not isinstance(event, Usage | Turn) and event.speaker is not None:
                event = replace(event, speaker=self._stored_speakers.of(event.speaker))
            self._record(event)

    def _clean(self, event: Event) -> None:
        if isinstance(event, Text | Token | Reasoning) and event.speaker not in self._writing:
            # Speakers stand in the order in which they began, however long their text is held.
            self.catch_up()
            self._writing.add(event.speaker)
            self._emit(Text("", event.speaker))
        if isinstance(event, Text | Token):
            self._within_limit(event.text, lambda kept: self._enqueue(kept, event.speaker))
            return
        self.catch_up()
        if isinstance(event, ToolCall | ToolResult | Finish | events.Image | events.Notice):
            del self._retractable[event.speaker], self._retractable_thoughts[event.speaker]
        match event:
            case Reasoning(text, speaker):
                self._within_limit(text, self._stages(speaker).write_reasoning)
                self._retractable_thoughts[speaker] += len(text)
            case events.Unshown(text, speaker):
                self._within_limit(text, self._stages(speaker).write_unshown)
            case ToolCall() | ToolResult():
                self._clean_tool(event)
            case Finish() | events.Discard():
                try:
                    is_cut = not isinstance(event, Finish) or is_cut_short(event.reason)
                    self._end_responses(event.speaker, cut=is_cut)
                finally:
                    self._emit(event)
            case Usage():
                self._count(event)
                self._emit(event)
            case HistoryItem() | events.Unlisted():
                self._emit(event)
            case events.Retract(speaker):
                self._retract(speaker)
                self._stages(speaker).take(event)
            case events.Citation() | events.Image() | events.Notice() | events.Relabel():
                self._stages(event.speaker).take(event)

    def _align(self, event: Text | Token | Sampled | Reasoning | ToolCall) -> None:
        """From the first token on, the tracker must see all text, so `queue` takes no more."""
        stages = self._stages(event.speaker)
        if stages.tokens is None and isinstance(event, _TOKENS):
            self.catch_up()
            self._has_tokens, self._may_queue = True, False
            stages.track_tokens()
        if stages.tokens:
            stages.tokens.take(event, self._now())

    def _start_turn(self, turn: Turn) -> None:
        """A message is filtered whole, and is not searched for thoughts or calls."""
        self.catch_up()
        self._end_responses(None, cut=False)
        # Each turn numbers its written calls from 1, as it did when it streamed by itself.
        self._speakers.pop(None, None)
        self._retractable.clear()
        self._retractable_thoughts.clear()
        role = turn.role if turn.role in _COMMON_ROLES else self.label(turn.role)

        def emit(kept: str) -> None:
            chain = cleaning_chain(self._options.filters if kept else (), "markdown")
            text = chain.whole(kept, cut=kept != turn.text)
            self._emit(Turn(role, self.label(turn.name), text))

        self._within_limit(turn.text, emit)

    def _clean_tool(self, event: ToolCall | ToolResult) -> None:
        stages = self._stages(event.speaker)
        if isinstance(event, ToolCall):
            text = "" if event.arguments is None else as_text(event.arguments)
            self._within_limit(text, partial(stages.write_call, event))
        elif image := as_image(event.content):
            stages.write_result(replace(event, content=image), "")
        else:
            self._within_limit(as_text(event.content), partial(stages.write_result, event))

    def _retract(self, speaker: str | None) -> None:
        """Take retracted text out of `raw`, and out of the count that `max_chars` limits."""
        size = self._retractable.pop(speaker, 0)
        self.metrics.characters -= size + self._retractable_thoughts.pop(speaker, 0)
        if len(self._speakers) == 1:  # several speakers' text is mixed there
            self.raw.drop(size)

    def _enqueue(self, text: str, speaker: str | None) -> None:
        if speaker != self._queue_speaker:
            self.catch_up()
            self._queue_speaker = speaker
        self._queue.append(text)
        if self._options.filters:
            self.catch_up()  # a plain function must see the same pieces at any frame rate

    def _within_limit(self, text: str, keep: Callable[[str], None]) -> None:
        """Give `keep` as much of the text as `max_chars` allows, and raise if that is not all."""
        limit = self._options.max_chars
        kept = text[: limit - self.metrics.characters]
        self.metrics.characters += len(kept)
        keep(kept)
        if len(kept) < len(text):
            raise LimitError("the stream", "max_chars", limit)

    def _count_labels(self, event: Event) -> None:
        """Names, sources and notes are no part of the text, and have a `max_chars` of their own."""
        labels = [getattr(event, name) for name in _LABELS.get(type(event), ())]
        if (speaker := getattr(event, "speaker", None)) not in self._named:
            self._named.add(speaker)
            labels.append(speaker)
        self._label_chars += sum(len(str(x)) for x in labels if x and x not in _COMMON_ROLES)
        if self._label_chars > self._options.max_chars:
            raise LimitError("the text of names and sources", "max_chars", self._options.max_chars)

    def _count(self, usage: Usage) -> None:
        metrics = self.metrics
        metrics.model = usage.model or metrics.model
        for name in ("input_tokens", "output_tokens", "reasoning_tokens", "cached_tokens", "cost"):
            if getattr(usage, name) is not None:
                setattr(metrics, name, (getattr(metrics, name) or 0) + getattr(usage, name))

    def _stages(self, speaker: str | None) -> SpeakerStages:
        if speaker not in self._speakers:
            limit = self._options.max_parts
            if len(self._speakers) >= limit:
                raise LimitError("the number of speakers", "max_parts", limit)
            self._speakers[speaker] = SpeakerStages(
                speaker, self._options, self.metrics, self._emit
            )
        return self._unended.setdefault(speaker, self._speakers[speaker])

    def _end_responses(self, speaker: str | None, *, cut: bool) -> None:
        """End one speaker's response, or everyone's, even if a filter fails in one of them."""
        names = [*self._unended, *self._writing] if speaker is None else [speaker]
        self._writing.difference_update(names)
        ending = [self._unended.pop(name) for name in names if name in self._unended]
        run_all(partial(stages.end_response, cut=cut) for stages in ending)
