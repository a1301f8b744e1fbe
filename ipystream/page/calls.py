"""A tool call and its result as one row, which opens to the whole of both.

The arrow, the brackets and the bold name are markup, so that they remain where styles are stripped.
"""

from __future__ import annotations

import json
import re
from contextlib import suppress

from ipystream.model.blocks import Block
from ipystream.model.frame import PartFrame
from ipystream.model.json_strings import STRING_BODY
from ipystream.model.patterns import pattern
from ipystream.page import chrome

_BRIEF_CHARS = 100
_SHORTEST_TIME = 0.05  # in seconds; less than this says nothing about the tool
_RESULT = Block('<div class="ips-label">Result</div>')
_ERROR = Block('<div class="ips-label">Error</div>')
_EMPTY = Block('<div class="ips-status ips-is-info">The tool returned no text.</div>')
# Stands for the result of a call that had none when its stream ended.
_NO_RESULT = PartFrame("tool_result")
_MARKS = {"running": "…", "called": "→", "done": "✓", "failed": "✗"}
# The last string may have been cut, also in the middle of an escape.
_STRING = pattern(rf'"({STRING_BODY})(?:(")(\s*:\s*)?|\\?$)')
_HALF_ESCAPE = pattern(r"(?<!\\)\\u\w{0,3}$")


def at_end(part: PartFrame) -> PartFrame:
    """Return the part as it stands once no result can come."""
    is_waiting = part.kind == "tool_call" and part.result is None
    return part._replace(result=_NO_RESULT) if is_waiting else part


def row(part: PartFrame) -> Block:
    """`part` is a call, or a result whose call is not known."""
    call, result = (part, part.result) if part.kind == "tool_call" else (None, part)
    if result is None:
        state = "running"
    elif result is _NO_RESULT:
        state, result = "called", None
    else:
        state = "failed" if result.is_error else "done"
    arguments = call.read_text() if call else ""
    name = chrome.label(part.name or ("Tool call" if call else "Result"))
    cells = {
        "arguments": _brief(arguments),
        "outcome": _outcome(result) if result else "",
        "time": _time(result.seconds) if result else "",
    }
    line = f'<b class="ips-call-name">{name}</b>' + "".join(
        f' <span class="ips-call-{kind}">{chrome.label(text)}</span>'
        for kind, text in cells.items()
        if text
    )
    mark = f'<span class="ips-call-mark" role="img" aria-label="{state}">{_MARKS[state]}</span>'
    body = [Block(f"<summary>{mark} {line}</summary>")]
    if call:
        body.append(chrome.scrolling(chrome.with_notes(call), settled=call.finished))
    if result:
        has_content = result.caption or result.read_text().strip()
        body.append(_ERROR if result.is_error else _RESULT)
        body.append(chrome.scrolling(chrome.with_notes(result)) if has_content else _EMPTY)
    is_streaming = not part.finished and len(arguments) > _BRIEF_CHARS
    # A warning, such as that the arguments were cut or repaired, must not be folded away.
    has_warning = any(note.level != "info" for note in part.notes)
    is_open = is_streaming or has_warning or bool(result and result.caption)
    start = f'<details class="ips-call ips-{state}"{" open" if is_open else ""}>'
    return Block(start, body, "</details>", settled=state != "running")


def _outcome(result: PartFrame) -> str:
    text = result.caption or _brief(result.read_text())
    if result.is_error:
        return f"→ Failed: {text}".removesuffix(": ")
    return f"→ {text or '(empty)'}"


def _time(seconds: float | None) -> str:
    if seconds is None or seconds < _SHORTEST_TIME:
        return ""
    return f"({seconds:.1f} s)" if seconds < 10 else f"({chrome.duration(seconds)})"


def _brief(text: str) -> str:
    """Return the start of a text on one line. An object reads as `city: "Oslo", days: 3`."""
    start = text[: 4 * _BRIEF_CHARS].strip()
    is_whole = len(text) <= 4 * _BRIEF_CHARS
    if start.startswith("{"):
        outside_strings = _STRING.sub("", start)
        is_closed = outside_strings.count("{") == outside_strings.count("}")
        members = _HALF_ESCAPE.sub("", start[1:])
        start = _STRING.sub(_readable, members.removesuffix("}") if is_closed else members)
    line = " ".join(start.split())
    return line[:_BRIEF_CHARS] + ("…" if len(line) > _BRIEF_CHARS or not is_whole else "")


def _readable(string: re.Match[str]) -> str:
    text, closer, colon = string.groups("")
    with suppress(ValueError):
        decoded = json.loads(f'"{text}"', strict=False)
        # An invisible character stays an escape. Dropping it could join the halves of a secret.
        text = decoded if "".join(decoded.split()).isprintable() else text
    return f"{text}: " if colon else f'"{text}{closer}'
