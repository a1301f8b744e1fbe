"""Plain text that may have colours, and lines that are rewritten."""

from __future__ import annotations

from ipystream.model.annotations import Annotation
from ipystream.model.colours import COLOUR_CODE, Style
from ipystream.model.frame import PartKind
from ipystream.model.options import Options
from ipystream.model.patterns import pattern
from ipystream.transcript.part import Part

# All that the pipeline leaves in a log: colours, and backspaces whose text is then erased.
_CODE = pattern(rf"({COLOUR_CODE}|\x08*\x1b\[K)")


class LogPart(Part):
    """Its `text` has no codes. Colours become annotations."""

    def __init__(self, kind: PartKind, options: Options) -> None:
        super().__init__(kind, "text", options)
        self._style = Style()

    def append(self, text: str, now: float | None) -> tuple[int, str]:
        taken_back, added = 0, []
        for index, piece in enumerate(_CODE.split(text)):
            if index % 2 == 0:
                self._colour(len(piece))
                added.append(super().append(piece, now)[1])
            elif piece.endswith("m"):
                self._style = self._style.after(piece)
            else:
                size, new = piece.count("\b"), "".join(added)
                self.take_back(size)
                taken_back += max(0, size - len(new))
                added = [new[: max(0, len(new) - size)]]
        return taken_back, "".join(added)

    def _colour(self, size: int) -> None:
        if size and not self.tokens and (classes := self._style.classes()):
            start, tag = self.text.size, f'<span class="ips-log {classes}">'
            self.annotations.extend(Annotation(start, start + size, tag, "</span>"))
