"""Runs the detector of tool calls alone."""

from itertools import count
from typing import NamedTuple

from ipystream import Text, ToolCall
from ipystream.model.options import Options
from ipystream.pipeline.tool_calls.stage import ToolCallDetector


class Detected(NamedTuple):
    text: str
    shown: str
    calls: list  # of (name, arguments as JSON text)


def detect(chunks):
    detector = ToolCallDetector(map(str, count()).__next__, Options())
    pieces = [piece for chunk in chunks for piece in detector.feed(chunk)] + detector.close()
    assert detector.held == 0
    calls = {}
    for piece in pieces:
        if isinstance(piece, ToolCall):
            name, arguments = calls.get(piece.id, (piece.name, ""))
            calls[piece.id] = name, arguments + piece.arguments
    return Detected(
        "".join(piece.text for piece in pieces if not isinstance(piece, ToolCall)),
        "".join(piece.text for piece in pieces if isinstance(piece, Text)),
        list(calls.values()),
    )
