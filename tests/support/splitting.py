"""Runs the reasoning splitter alone."""

from ipystream import Text, ToolCall
from ipystream.model.events import Relabel
from ipystream.model.options import Options
from ipystream.pipeline.reasoning import ReasoningSplitter


def runs_of(pieces):
    """Join pieces into [kind, text] runs, with each `Relabel` applied."""
    runs = []
    for piece in pieces:
        if isinstance(piece, ToolCall):
            runs.append(["call", piece.name + piece.arguments])
            continue
        if isinstance(piece, Relabel):
            assert runs[-1][0] != piece.to
            runs[-1][0] = piece.to
            continue
        kind = "text" if isinstance(piece, Text) else "reasoning"
        if not runs or runs[-1][0] != kind:
            runs.append([kind, ""])
        runs[-1][1] += piece.text
    return runs


def split(chunks, model=None, markers=None, cut=False):
    """Return the reasoning and the answer."""
    splitter = ReasoningSplitter(model, Options(markers=markers and tuple(markers)))
    pieces = [piece for chunk in chunks for piece in splitter.feed(chunk)]
    runs = runs_of([*pieces, *splitter.close(cut=cut)])
    assert splitter.held == 0
    return tuple("".join(text for k, text in runs if k == kind) for kind in ("reasoning", "text"))
