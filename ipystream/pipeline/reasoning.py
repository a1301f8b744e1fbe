"""Splits a model's text into reasoning and answer, by the markers in it.

There are four modes:

    unmarked   answer so far, but a bare closer would turn it into reasoning
    presumed   reasoning so far, because this model's prompt holds the opener
    thought    reasoning, after an opener
    answer     answer for certain; a closer is text here

and these rules:

- An opener starts a thought anywhere outside one, unless it is quoted (see `quoting`). Openers
  that are ordinary words count only at the very start.
- A nested thought's closer, or one that does not match the opener, may be the only closer that
  comes. So what follows it is unmarked: the answer, unless another closer shows that it was not.
- A presumed thought that is never closed was the answer, unless the stream was cut off. An
  explicit one stays reasoning.
- Text is held only while it could be a marker, or while a marker's meaning waits on what follows.
  Every decision looks at a fixed stretch of text, so chunking cannot change it.
- White space is dropped after a marker and at the end of a thought. An answer's is never held
  back, so what precedes a marker in it stays.
"""

from __future__ import annotations

import re

from ipystream.model.buffer import TextBuffer
from ipystream.model.events import Reasoning, Relabel, Text, ToolCall
from ipystream.model.options import Options
from ipystream.model.patterns import pattern
from ipystream.pipeline import citations, families
from ipystream.pipeline.markers import Marker, MarkerSet
from ipystream.pipeline.quoting import Mode, QuotedMarkerDetector
from ipystream.pipeline.tool_calls.arguments import in_json_string

Piece = Text | Reasoning | ToolCall | Relabel
Kind = type[Text] | type[Reasoning]

_NOT_SPACE = pattern(r"\S")
_LONGEST_HEADER = 200
_BODY = pattern(r"<\|message\|>")
_BARE_BODY = pattern(r"(?=\{)")  # where a tokenizer has removed the special tokens
_RECIPIENT = pattern(r"to=(?:functions\.)?(?P<name>[\w.-]+)")


class ReasoningSplitter:
    """Splits the text of one response.

    gpt-oss marks a call as it marks a thought, so such a call comes out here too: a `ToolCall` with
    a name and no id, and then fragments of its arguments.
    """

    def __init__(self, model: str | None, options: Options) -> None:
        self.saw_marker = False
        self._family = families.family_for(model)
        self._options = options
        self._out = _RunWriter()
        self._pending = ""
        self._has_field = False
        self._closers_due = 0  # one for each thought that may still be open
        self._mode: Mode
        self._enter("presumed" if self._family.omits_opener else "unmarked")

    @property
    def held(self) -> int:
        return len(self._pending) + self._out.space.size

    def feed(self, text: str) -> list[Piece]:
        self._pending += text
        self._scan(final=False)
        return self._out.take()

    def flush(self) -> list[Piece]:
        """Release everything, because a tool call or the reasoning field comes next."""
        return self.close(cut=False)

    def saw_field(self) -> list[Piece]:
        """Note that the provider splits off the reasoning itself, so none is left unmarked."""
        if not self._has_field:
            self._has_field = True
            self._stop_presuming()
            if self._mode == "unmarked":
                self._mode = "answer"
        return self._out.take()

    def close(self, *, cut: bool) -> list[Piece]:
        self._scan(final=True)
        if not cut:
            self._stop_presuming()
        self._out.end_run(keep_space=not self._closers, cut=cut)
        return self._out.take()

    def _stop_presuming(self) -> None:
        if self._mode == "presumed":
            self._mode = "unmarked"
            self._out.relabel(Text)

    def _enter(self, mode: Mode, closers: tuple[str, ...] = ()) -> None:
        self._mode, self._closers = mode, closers
        self._markers = (
            families.thought_markers(self._family, closers)
            if mode == "thought"
            else families.answer_markers(self._family, self._options.markers, closers)
        )
        self._quotes = QuotedMarkerDetector(self._options)
        self._mentioned: set[str] = set()  # closers whose opener stood in this thought as text
        self._is_fresh = True  # nothing but white space has come in this mode
        self._out.after_marker(
            Reasoning if mode in ("presumed", "thought") else Text,
            trim=self.saw_marker,
            hold_space=bool(closers) or mode == "presumed",
        )

    def _scan(self, *, final: bool) -> None:
        text, at = self._pending, 0
        while at < len(text):
            step = self._step_fresh if self._is_fresh else self._step
            at, must_wait = step(text, at, final)
            if must_wait:
                break
        self._pending = text[at:]
        self._quotes.forget(at)

    def _step_fresh(self, text: str, at: int, final: bool) -> tuple[int, bool]:
        """Take white space, and then look for the markers that count only at a start."""
        first = _NOT_SPACE.search(text, at)
        start = first.start() if first else len(text)
        self._write(text[at:start])
        if start == len(text):
            return start, True
        leading = self._leading_markers()
        if not final and leading.may_grow(text, start):
            return start, True
        match = leading.match(text, start)
        if match and match[0].isalpha():  # "analysisThey" is a marker, "analysis of" is not
            following = text[match.end() : match.end() + 1]
            if not (following or final):
                return start, True
            if following.islower() or following.isspace() or following in ".,:":
                match = None
        if match is None:
            self._is_fresh = False
            return start, False
        marker = leading.marker(match)
        self.saw_marker, self._closers_due = True, int(marker.role == "open")
        self._enter("answer" if marker.role == "wrap" else "thought", marker.closers)
        return match.end(), False

    def _leading_markers(self) -> MarkerSet:
        if self._closers:
            return families.repeated_openers(self._options.markers, self._closers)
        is_first = not (self.saw_marker or self._has_field)
        return families.leading_markers(self._family, with_openers=is_first)

    def _step(self, text: str, at: int, final: bool) -> tuple[int, bool]:
        """Take text up to the next marker, and act on that. Return how far, and whether to wait."""
        match = self._markers.search(text, max(at, self._quotes.quoted_until))
        unfinished = len(text) if final else self._markers.unfinished(text, at)
        if match is None or match.start() >= unfinished:
            self._write(text[at:unfinished])
            return unfinished, True
        self._write(text[at : match.start()])
        end = self._act(self._markers.marker(match), match, final)
        if end is None:
            return match.start(), True
        if end == match.start():
            self._write(match[0])
            return match.end(), False
        return end, False

    def _write(self, text: str) -> None:
        if text:
            self._out.write(text)
            self._quotes.context.add(text)

    def _act(self, marker: Marker, match: re.Match[str], final: bool) -> int | None:
        """Return where the marker ends, or its start if it is text, or `None` if too soon."""
        if marker.role == "strip":
            return match.end()
        if marker.role == "citation":
            return self._take_citation(marker, match, final)
        if self._is_only_mentioned(marker):
            return match.start()
        if marker.role in ("drop", "last"):
            is_last = self._markers.only_tokens_follow(match.string, match.end(), final=final)
            if is_last is not False:
                return len(match.string) if is_last else None
        is_text = marker.role == "last" or self._quotes.is_quoted(
            marker, match, self._mode, final=final
        )
        if is_text is not False:
            return match.start() if is_text else None
        if marker.role == "header":
            return self._take_header(match, final)
        if marker.role in ("close", "mismatch"):
            return self._take_closer(marker, match)
        if marker.role == "open":
            self.saw_marker = True
            self._closers_due = self._closers_due + 1 if self._mode == "thought" else 1
            self._enter("thought", marker.closers)
        return match.end()

    def _is_only_mentioned(self, marker: Marker) -> bool:
        """Say whether a marker is text because of what precedes it, though nothing quotes it."""
        if marker.role == "last":  # as in "the last token is <eos>"
            return not marker.text.startswith("</") and self._quotes.context.is_mid_sentence
        if marker.role == "open" and self._mode == "thought":
            self._mentioned.update(marker.closers)
            return marker.closers != self._closers or self._quotes.context.is_mid_sentence
        return marker.role == "mismatch" and marker.text in self._mentioned

    def _take_citation(self, marker: Marker, match: re.Match[str], final: bool) -> int | None:
        mark = citations.read_mark(match, final=final)
        if mark is None:
            return None
        shown, end = mark
        if not shown and match[0].isascii():  # such a mark could be an example
            is_quoted = self._quotes.is_quoted(marker, match, self._mode, final=final)
            if is_quoted is not False:
                return match.start() if is_quoted else None
        self._write(shown)
        return end

    def _take_closer(self, marker: Marker, match: re.Match[str]) -> int:
        if self._mode == "answer" and self._out.has_written:
            return match.start()
        if self._mode == "unmarked":
            self._out.relabel(Reasoning)
        self.saw_marker = True
        if marker.role == "close":
            self._closers_due = max(0, self._closers_due - 1)
        self._enter("unmarked" if self._closers_due else "answer")
        return match.end()

    def _take_header(self, match: re.Match[str], final: bool) -> int | None:
        """Read a header of gpt-oss, which says whether a thought, an answer or a call follows."""
        start = match.start()
        line, line_end, _ = match.string[start : start + _LONGEST_HEADER].partition("\n")
        body = (_BODY if line.startswith("<") else _BARE_BODY).search(line)
        if body is None:
            return start if final or line_end or len(line) == _LONGEST_HEADER else None
        header = line[: body.start()]
        recipient = _RECIPIENT.search(header)
        self.saw_marker, self._closers_due = True, 0
        if recipient or "analysis" in header:
            closers = families.HARMONY_CLOSERS if line.startswith("<") else self._closers
            self._enter("thought", closers)
        else:
            self._enter("answer")
        # A message to the assistant is a tool's result, which the model has made up.
        if recipient and recipient["name"] != "assistant":
            self._out.start_call(recipient["name"])
        return start + body.end()


class _RunWriter:
    """Collects the pieces of the text between markers."""

    def __init__(self) -> None:
        self.space = TextBuffer()
        """White space that is held back, as it is dropped if a marker follows."""
        self.has_written = False
        """Whether more than white space has come since the last marker."""
        self._pieces: list[Piece] = []
        self._kind: Kind = Text
        self._run: Kind | None = None
        self._trim = False
        self._hold_space = False
        self._call: _CallBody | None = None

    def take(self) -> list[Piece]:
        pieces, self._pieces = self._pieces, []
        return pieces

    def after_marker(self, kind: Kind, *, trim: bool, hold_space: bool) -> None:
        """`trim` drops white space after this marker, and `hold_space` before the next one."""
        self.space.take()
        self._end_call()
        self._kind, self._trim, self._hold_space = kind, trim, hold_space
        self.has_written = False

    def start_call(self, name: str) -> None:
        """Make the text up to the next marker the arguments of a call."""
        self._pieces.append(ToolCall("", name))
        self._call, self._run = _CallBody(), None

    def write(self, text: str) -> None:
        if self._call:
            self._pieces.append(self._call.feed(text))
            return
        body = text.rstrip()
        if (body or self.has_written) and not self._hold_space:
            body = text
        if body:
            lead = self.space.take()
            self._emit(lead + body if self.has_written else self._opening(lead + body))
            self.has_written = True
        if tail := text[len(body) :]:
            self.space.append(tail)

    def relabel(self, kind: Kind) -> None:
        if self._run not in (None, kind):
            self._pieces.append(Relabel("text" if kind is Text else "reasoning"))
            self._run = kind
        self._kind, self._hold_space = kind, False

    def end_run(self, *, keep_space: bool, cut: bool = False) -> None:
        if cut:  # closing its arguments would make the call look whole
            self._call = None
        self._end_call()
        space = self.space.take()
        if space and keep_space and (self.has_written or not self._trim):
            self._emit(space)
        self._run = None

    def _end_call(self) -> None:
        if self._call:
            self._pieces.append(self._call.close())
            self._call = None

    def _opening(self, text: str) -> str:
        if not self._trim:
            return text
        body = text.lstrip()
        if self._kind is Reasoning:
            return ("\n\n" if self._run is Reasoning else "") + body
        # Without its indent, a first line could change the meaning of the lines under it.
        _, line_end, indent = text[: len(text) - len(body)].rpartition("\n")
        return indent + body if line_end and indent not in ("", " ") else body

    def _emit(self, text: str) -> None:
        self._pieces.append(self._kind(text))
        self._run = self._kind


class _CallBody:
    """Gives the body of a call as JSON text. Code, as for the `python` tool, becomes a string."""

    def __init__(self) -> None:
        self._is_json: bool | None = None

    def feed(self, text: str) -> ToolCall:
        quote = ""
        if self._is_json is None and (text := text.lstrip()):
            self._is_json = text.startswith("{")
            quote = "" if self._is_json else '"'
        return ToolCall("", arguments=text if self._is_json else quote + in_json_string(text))

    def close(self) -> ToolCall:
        return ToolCall("", arguments='"' if self._is_json is False else "")
