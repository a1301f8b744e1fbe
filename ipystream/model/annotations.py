"""Annotations: what is known about a span of a part's text, such as a citation or a token.

They are kept beside the text and never written into it, so they cannot change how it is parsed.
A format is given the annotations of its own text, and counts from the first character that it is
fed. It writes that text with `Annotations.html`, and otherwise need not know what they mean.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from ipystream.model.markup import escape

_end = attrgetter("end")


class Annotation(NamedTuple):
    """Spans do not overlap, but an empty one may stand anywhere."""

    start: int
    end: int
    before: str = ""
    """The HTML before each piece of its text. For an empty span it is the whole mark."""
    after: str = ""
    weight: float = 0.0
    """Where one thing is shown for several spans, as a formula is, the heaviest marks it."""


@dataclass(frozen=True, slots=True)
class Repair:
    """One change that made JSON, XML or a table's rows readable.

    position  where it was made, as an index into `Result.text`
    message   what was changed
    """

    position: int
    message: str

    def __str__(self) -> str:
        return f"{self.message} (at {self.position})"


class Located(str):
    """A piece of text that knows where it starts in its source."""

    __slots__ = ("offset",)
    offset: int


def located(text: str, offset: int) -> Located:
    piece = Located(text)
    piece.offset = offset
    return piece


class Annotations:
    """The annotations of one text, which grow with it. It is false while there are none."""

    def __init__(self) -> None:
        self._spans: list[Annotation] = []
        self._marks: list[Annotation] = []

    def __len__(self) -> int:
        return len(self._spans) + len(self._marks)

    def add(self, annotation: Annotation) -> None:
        is_empty = annotation.start == annotation.end
        insort(self._marks if is_empty else self._spans, annotation, key=_end)

    def extend(self, annotation: Annotation) -> None:
        """Add a span at the end, and join it to one before it that looks the same."""
        last = self._spans[-1] if self._spans else None
        if last and (last.end, last.before) == (annotation.start, annotation.before):
            annotation = annotation._replace(start=self._spans.pop().start)
        self._spans.append(annotation)

    def truncate(self, size: int) -> None:
        """Keep only what is on the first characters."""
        del self._marks[bisect_right(self._marks, size, key=_end) :]
        first = bisect_right(self._spans, size, key=_end)
        kept = [span._replace(end=size) for span in self._spans[first:] if span.start < size]
        self._spans[first:] = kept

    def clear_marks(self) -> None:
        self._marks.clear()

    def at(self, offset: int) -> Excerpt:
        """Return the annotations of the text that starts at `offset`."""
        return Excerpt(self, offset)

    def html(self, text: str, start: int) -> str:
        """Return `text`, which is the source from `start` on, as HTML with its annotations."""
        if not self:
            return escape(text)
        return self.written(start, start + len(text), lambda first, last: escape(text[first:last]))

    def written(self, start: int, end: int, write: Callable[[int, int], str]) -> str:
        """Like `html`, for text with markup of its own. `write` takes a slice, from `start` on."""
        pieces: list[str] = []
        done = 0
        for first, last, span in self.spans(start, end):
            first, last = first - start, last - start
            gap = write(done, first) if done < first else ""
            pieces += gap, span.before, write(first, last), span.after
            done = last
        return "".join(pieces) + write(done, end - start)

    def around(self, html: str, start: int, end: int) -> str:
        """Annotate HTML that stands for all of the source from `start` to `end`."""
        spans = (span for _, _, span in self.spans(start, end))
        heaviest = max(spans, key=attrgetter("weight"), default=None) if self and html else None
        return heaviest.before + html + heaviest.after if heaviest else html

    def spans(self, start: int, end: int) -> Iterator[tuple[int, int, Annotation]]:
        """Yield each annotation that has text between `start` and `end`, and where that is."""
        for index in range(bisect_right(self._spans, start, key=_end), len(self._spans)):
            span = self._spans[index]
            if max(span.start, start) >= end:
                return
            yield max(span.start, start), min(span.end, end), span

    def marks(self, start: int, end: int) -> Iterator[tuple[int, Annotation]]:
        """Yield each empty span that follows a character between `start` and `end`."""
        first, last = (bisect_right(self._marks, each, key=_end) for each in (start, end))
        return ((mark.end, mark) for mark in self._marks[first:last])


class Excerpt(Annotations):
    """The annotations of a text that is made of pieces of another, as a fence in a quote is."""

    def __init__(self, whole: Annotations, offset: int = 0) -> None:
        self._whole = whole
        self._spans, self._marks = whole._spans, whole._marks  # only to be counted
        self._starts = [0]  # of each piece, in this text
        self._offsets = [offset]  # and in the whole

    def add(self, annotation: Annotation) -> None:
        raise TypeError("annotations are added to the whole text, and not to an excerpt")

    def place(self, start: int, pieces: Iterable[Located]) -> None:
        """Note that from `start` on this text is `pieces`, whatever was said of it before."""
        kept = bisect_left(self._starts, start)
        del self._starts[kept:], self._offsets[kept:]
        for piece in pieces:
            # Pieces that follow on are joined, or a span would be cut where a chunk was.
            if not self._starts or piece.offset - start != self._offsets[-1] - self._starts[-1]:
                self._starts.append(start)
                self._offsets.append(piece.offset)
            start += len(piece)

    def locate(self, index: int) -> int:
        """Return where a character of this text is in the whole."""
        piece = max(bisect_right(self._starts, index) - 1, 0)
        return self._offsets[piece] + index - self._starts[piece] if self._starts else index

    def spans(self, start: int, end: int) -> Iterator[tuple[int, int, Annotation]]:
        for first, last, shift in self._pieces(start, end):
            for span_start, span_end, span in self._whole.spans(first, last):
                yield span_start - shift, span_end - shift, span

    def marks(self, start: int, end: int) -> Iterator[tuple[int, Annotation]]:
        for first, last, shift in self._pieces(start, end):
            for position, mark in self._whole.marks(first, last):
                yield position - shift, mark

    def _pieces(self, start: int, end: int) -> Iterator[tuple[int, int, int]]:
        """Yield the stretches of the whole that hold this one, and how much later each is there."""
        starts = self._starts
        for index in range(max(bisect_right(starts, start) - 1, 0), bisect_left(starts, end)):
            shift = self._offsets[index] - starts[index]
            last = min(end, starts[index + 1]) if index + 1 < len(starts) else end
            yield max(start, starts[index]) + shift, last + shift, shift


UNANNOTATED = Annotations().at(0)
"""For a text that has no annotations, and can be given none."""
