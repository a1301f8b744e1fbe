"""The recording file: JSON Lines under a header. docs/recordings.md describes it."""

from __future__ import annotations

import codecs
import json
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from ipystream.model.events import Event, Finish, Info, Reasoning, Text, ToolCall, ToolResult

FORMAT = "ipystream-recording"
VERSION = 1

Origin = Literal["real", "scripted", "unknown"]
Outcome = Literal["complete", "interrupted", "failed"]


@dataclass(frozen=True, slots=True)
class End:
    """How the reading of the source ended. A file from a crash has none."""

    status: Outcome
    error: str = ""


class Entry(NamedTuple):
    seconds: float
    event: Event | End


_TYPES: dict[str, Any] = {
    "text": Text,
    "reasoning": Reasoning,
    "tool_call": ToolCall,
    "tool_result": ToolResult,
    "finish": Finish,
    "info": Info,
    "end": End,
}
_NAMES = {kind: name for name, kind in _TYPES.items()}
_FIELD_TYPES: dict[str, Any] = {
    **dict.fromkeys(("text", "id", "name", "status", "error"), str),
    **dict.fromkeys(("reason", "model"), str | None),
    **dict.fromkeys(("input_tokens", "output_tokens", "reasoning_tokens", "choices"), int | None),
}


def header_line(origin: str, model: str | None) -> bytes:
    return _line({"format": FORMAT, "version": VERSION, "origin": origin, "model": model})


def entry_line(entry: Entry) -> bytes:
    seconds, event = entry
    values = {field.name: getattr(event, field.name) for field in fields(event)}
    if isinstance(event, Info | End):
        values = {name: value for name, value in values.items() if value not in (None, "")}
    return _line({"t": round(seconds, 3), "type": _NAMES[type(event)], **values})


def _line(value: dict[str, Any]) -> bytes:
    # Half a surrogate pair cannot be UTF-8, and its backslash form is also its JSON escape.
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"


def read_bytes(path: Path) -> bytes:
    """Return a file's content as UTF-8 with no BOM."""
    data = path.read_bytes()
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace").encode()
    return data.removeprefix(codecs.BOM_UTF8)


def read_entries(path: Path) -> list[Entry]:
    """Read a whole recording, so that damage is found before any of it plays."""
    entries: list[Entry] = []
    has_header = False
    for number, line in enumerate(read_bytes(path).splitlines(keepends=True), 1):
        if not line.strip():
            continue
        try:
            value = _parse(line)
            if value is None and has_header and not line.endswith((b"\n", b"\r")):
                break  # the writer was stopped in the middle of its last line
            if has_header:
                entries.append(_entry(value))
            else:
                _check_header(value)
                has_header = True
        except ValueError as error:
            raise ValueError(f"{path}, line {number}: {error}") from None
    if not has_header:
        raise ValueError(f"{path}, line 1: the file is empty, and so is no recording")
    return entries


def _parse(line: bytes) -> dict[str, Any] | None:
    try:
        value = json.loads(line.decode())
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _check_header(header: dict[str, Any] | None) -> None:
    if header is None or header.get("format") != FORMAT:
        raise ValueError(f'a recording starts with a header that has "format": "{FORMAT}"')
    version = header.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"the version must be a positive integer, not {version!r}")
    if version > VERSION:
        raise ValueError(
            f"this recording has version {version}, and this ipystream reads up to version"
            f" {VERSION}; a newer ipystream is needed"
        )


def _entry(value: dict[str, Any] | None) -> Entry:
    if value is None:
        raise ValueError("the line is damaged: it is not a JSON object in UTF-8")
    seconds, name = value.get("t"), value.get("type")
    if isinstance(seconds, bool) or not (isinstance(seconds, int | float) and 0 <= seconds < 1e9):
        raise ValueError(f'"t" must be a number of seconds, not {seconds!r}')
    if not isinstance(name, str) or name not in _TYPES:
        raise ValueError(f'"type" must be one of {", ".join(_TYPES)}, not {name!r}')
    given = {}
    for field in fields(_TYPES[name]):
        if field.name not in value:
            if field.default is MISSING:
                raise ValueError(f'a "{name}" line needs "{field.name}"')
        elif isinstance(value[field.name], _FIELD_TYPES.get(field.name, object)):
            given[field.name] = value[field.name]
        else:
            raise ValueError(f'"{field.name}" cannot be {type(value[field.name]).__name__}')
    if name == "end" and given["status"] not in get_args(Outcome):
        raise ValueError(f'"status" must be one of {", ".join(get_args(Outcome))}')
    return Entry(seconds, _TYPES[name](**given))
