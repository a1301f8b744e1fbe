"""The messages of gpt-oss, whose header says whether each is a thought, an answer or a call."""

from __future__ import annotations

import re
from typing import NamedTuple

from ipystream.model.events import ToolCall
from ipystream.model.patterns import pattern
from ipystream.pipeline.tool_calls.arguments import in_json_string

_LONGEST_HEADER = 200
_BODY = pattern(r"<\|message\|>")
_BARE_BODY = pattern(r"(?=\{)")  # where a tokenizer has removed the special tokens
_RECIPIENT = pattern(r"to=(?:functions\.)?(?P<name>[\w.-]+)")


class MessageHeader(NamedTuple):
    end: int
    is_thought: bool = False
    tool: str = ""


def read_header(start: re.Match[str], *, final: bool) -> MessageHeader | None:
    """Return `None` if it is too soon to tell. What is no header ends where it starts."""
    at = start.start()
    line, line_end, _ = start.string[at : at + _LONGEST_HEADER].partition("\n")
    body = (_BODY if line.startswith("<") else _BARE_BODY).search(line)
    if body is None:
        return MessageHeader(at) if final or line_end or len(line) == _LONGEST_HEADER else None
    header = line[: body.start()]
    recipient = _RECIPIENT.search(header)
    # A message to the assistant is a tool's result, which the model has made up.
    tool = recipient["name"] if recipient and recipient["name"] != "assistant" else ""
    return MessageHeader(at + body.end(), bool(recipient) or "analysis" in header, tool)


class CallBody:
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
