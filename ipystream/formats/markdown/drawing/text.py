"""Inline text of any length, drawn in segments so that only the last one is ever redrawn.

A segment ends where no mark is open, so the segments mean what the whole text would. Where they
end follows from the text alone. A mark is given up once it has stayed open for `_LONGEST_SPAN`
characters, or across `_MOST_MARKS` other marks.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ipystream.formats.markdown.block.nodes import Ending, shallow_copy
from ipystream.formats.markdown.inline import data_images
from ipystream.formats.markdown.inline.scan import SPECIAL, References, Scan, as_typed
from ipystream.model.annotations import Annotations, Located, located
from ipystream.model.markup import escape
from ipystream.model.options import Options
from ipystream.model.patterns import pattern

_SEGMENT_CHARS = 700
_LONGEST_SPAN = 4_000
_MOST_MARKS = 200
_WORK_PER_RUN = 20  # what even an empty cell costs, in characters
_REACH = 100  # how far to look for a good place to cut
_IMAGE_END = pattern(r"[)>]")
_GOOD_CUTS = (pattern(r"(?s).*[ \n](?=\S)"), pattern(r"(?s).*[^\W_](?=[^\W_])"))


class _Segment(NamedTuple):
    html: str
    length: int  # of its source
    closer: str = ""  # what will end the formula in it that is too long to typeset


class InlineContext:
    """What all the text of one document shares. `work` counts the characters that were read."""

    def __init__(self, options: Options, references: References, annotations: Annotations) -> None:
        self.options = options
        self.references = references
        self.annotations = annotations
        self.work = 0


class TextRenderer:
    """One paragraph, heading or cell."""

    def __init__(
        self, inline: InlineContext, *, in_cell: bool = False, is_plain: bool = False
    ) -> None:
        self._inline = inline
        self._in_cell = in_cell
        self._is_plain = is_plain  # it shows as typed
        self._text = ""  # what follows the finished segments
        self._start = 0  # how much text is in them
        self._annotations = inline.annotations.at(0)
        self._next_try = _SEGMENT_CHARS
        self._closer = ""  # until this comes, the text is a formula that shows as typed
        self._images: tuple[str, ...] = ()  # the Base64 that was taken out of the text
        self._base64: list[str] | None = None  # that of the image which is arriving
        self._in_image = False  # its Base64 has ended, but not its tag or its brackets

    def extend(self, pieces: Iterable[Located]) -> Iterator[str]:
        """Take text that will not change, and yield the HTML of each segment that it finishes."""
        for piece in pieces:
            text: str = piece
            while text:
                if self._base64 is not None:
                    text = self._take_base64(self._base64, text)
                    continue
                recent = self._text[-data_images.LONGEST_START :]
                end = _IMAGE_END.search(text) if self._in_image else None
                start = data_images.find_start(recent, text)
                cut = min(end.end() if end else len(text), start or len(text))
                yield from self._add(located(text[:cut], piece.offset + len(piece) - len(text)))
                text = text[cut:]
                if cut == start:
                    self._base64 = []
                elif end:
                    yield from self._end_image()

    def rest(self, pieces: Sequence[Located], ending: Ending, *, draft: bool) -> str:
        """Return the HTML of all that follows the finished segments, and then `pieces`."""
        trial = shallow_copy(self) if pieces or self._closer else self
        if self._base64 is not None and pieces:
            trial._base64 = self._base64.copy()
        html = "".join(trial.extend(pieces))
        last = trial._text + ("…" if trial._base64 and ending is not Ending.OPEN else "")
        if ending is Ending.EXACT:
            last = last.rstrip(" \t\n")
        if trial._closer:
            formula = trial._rest_of_formula(last)
            html, last = html + formula.html, last[formula.length :]
            trial._start += formula.length
        scan = trial._scan(last, ending)
        scan.is_last = True
        return html + self._html(scan, draft=draft)

    def _add(self, piece: Located) -> Iterator[str]:
        self._annotations.place(self._start + len(self._text), [piece])
        text, start = self._text + piece, 0
        while len(text) - start > self._next_try:
            segment = self._segment(text[start : _cut_before(text, start + self._next_try)])
            if segment is None:
                self._next_try += self._next_try // 2
            else:
                start, self._next_try = start + segment.length, _SEGMENT_CHARS
                self._start += segment.length
                self._closer = segment.closer
                yield segment.html
        self._text = text[start:]

    def _take_base64(self, pieces: list[str], text: str) -> str:
        """Return what follows the Base64 that `text` starts with."""
        end = data_images.base64_length(text)
        pieces.append(text[:end])
        if end < len(text):
            self._text += data_images.placeholder(len(self._images))
            self._images += ("".join(pieces),)
            self._base64, self._in_image = None, True
        return text[end:]

    def _end_image(self) -> Iterator[str]:
        """End a segment right after an image, so that it is drawn once and at once."""
        self._in_image = False
        scan, segment = self._try(self._text, Ending.OPEN)
        if scan.open_from is None and not self._closer:
            self._start += len(self._text)
            self._text, self._next_try, self._images = "", _SEGMENT_CHARS, ()
            yield segment.html

    def _segment(self, text: str) -> _Segment | None:
        """Return the segment that `text` starts with, or None if more text is needed."""
        if self._closer:
            return self._rest_of_formula(text)
        scan, segment = self._try(text, Ending.OPEN)
        if scan.open_from is None:
            return segment
        if scan.open_from > 2 * _REACH:
            earlier, segment = self._try(text[: _cut_before(text, scan.open_from)], Ending.OPEN)
            if earlier.open_from is None:
                return segment
        span = text[: scan.formula_from]  # a formula has a limit of its own
        if len(span) < _LONGEST_SPAN and len(SPECIAL.findall(span)) < _MOST_MARKS:
            return None
        return self._try(span, Ending.EXACT)[1]

    def _rest_of_formula(self, text: str) -> _Segment:
        tex, closer, _ = text.partition(self._closer)
        html = as_typed(tex + closer, self._start, self._annotations)
        return _Segment(html, len(tex + closer), "" if closer else self._closer)

    def _try(self, text: str, ending: Ending) -> tuple[Scan, _Segment]:
        scan = self._scan(text, ending)
        html = self._html(scan, draft=False)
        return scan, _Segment(html, len(text), scan.long_formula_closer)

    def _scan(self, text: str, ending: Ending) -> Scan:
        inline = self._inline
        inline.work += len(text) + _WORK_PER_RUN
        annotations = self._annotations.at(self._start) if self._start else self._annotations
        return Scan(
            text,
            ending,
            inline.options,
            inline.references,
            annotations,
            self._in_cell,
            self._images,
        )

    def _html(self, scan: Scan, *, draft: bool) -> str:
        """Return balanced HTML. A `draft` will be replaced before it could be saved."""
        if self._is_plain:
            html = as_typed(scan.text, 0, scan.annotations)
        elif not (SPECIAL.search(scan.text) or scan.annotations):
            html = escape(scan.text)
        else:
            # Not at the top, since an answer's first words can then show before markdown-it loads.
            from ipystream.formats.markdown.inline.writer import InlineWriter

            html = InlineWriter(scan, draft=draft).html()
        return data_images.PLACEHOLDER.sub("…", html) if scan.images else html


def _cut_before(text: str, end: int) -> int:
    """Return the best place to cut, at `end` or a little before it."""
    for good_cut in _GOOD_CUTS:
        if found := good_cut.match(text, end - _REACH, end + 1):
            return found.end()
    return end
