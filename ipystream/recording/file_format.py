"""The recording file: JSON Lines under a header. docs/advanced.md describes it."""

from __future__ import annotations

import codecs
import json
import math
from base64 import b64encode
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from ipystream.model import events
from ipystream.model.events import Event, Image
from ipystream.model.values import DataFrameRows, as_image, as_rows, as_text

FORMAT = "ipystream-recording"
VERSION = 3

Origin = Literal["real", "scripted", "unknown"]
Outcome = Literal["complete", "interrupted", "failed"]


@dataclass(frozen=True, slots=True)
class End:
    """How the reading of the source ended. A file from a crash has none.

    `metrics` are the fields of the run's `Metrics`, where a display measured them. `request` is a
    cache's digests of what was asked, each under the digest of its name.
    """

    status: Outcome
    error: str = ""
    metrics: dict[str, Any] | None = None
    request: dict[str, str] | None = None


class Entry(NamedTuple):
    seconds: float
    event: Event | End


class Recording(NamedTuple):
    version: int
    entries: list[Entry]


_TYPES: dict[str, Any] = {
    "text": events.Text,
    "token": events.Token,
    "sampled": events.Sampled,
    "reasoning": events.Reasoning,
    "tool_call": events.ToolCall,
    "tool_result": events.ToolResult,
    "citation": events.Citation,
    "image": Image,
    "notice": events.Notice,
    "unshown": events.Unshown,
    "unlisted": events.Unlisted,
    "discard": events.Discard,
    "relabel": events.Relabel,
    "retract": events.Retract,
    "turn": events.Turn,
    "history": events.HistoryItem,
    "finish": events.Finish,
    "info": events.Usage,
    "end": End,
}
_NAMES = {kind: name for name, kind in _TYPES.items()}
_COUNTS = ("input_tokens", "output_tokens", "reasoning_tokens", "cached_tokens", "choices")
_FIELD_TYPES: dict[str, Any] = {
    **dict.fromkeys(("text", "id", "name", "error", "title", "quote", "problem"), str),
    **dict.fromkeys(("data", "media_type", "role"), str),
    **dict.fromkeys(("reason", "model", "speaker", "successor", "url"), str | None),
    **dict.fromkeys((*_COUNTS, "offset", "start"), int | None),
    **dict.fromkeys(("cost", "logprob", "time"), float | int | None),
    "alternatives": dict,
    "is_error": bool,
    **dict.fromkeys(("metrics", "request"), dict | None),
}
_FIELD_VALUES = {
    "status": get_args(Outcome),
    "level": ("info", "warning", "error"),
    "cause": get_args(events.UnlistedCause),
    "to": ("text", "reasoning"),
}
_ALWAYS_WRITTEN = ("name", "arguments", "reason")  # other fields are left out at their default
# Version 1 allowed any further field, so these mean nothing there.
_NEW_IN_VERSION_2 = ("speaker", "is_error", "result", "metrics", "content_type", "request")


def header_line(origin: str, model: str | None) -> bytes:
    return _line({"format": FORMAT, "version": VERSION, "origin": origin, "model": model})


def entry_line(entry: Entry) -> bytes:
    seconds, event = entry
    return _line({"t": round(seconds, 3), "type": _NAMES[type(event)], **_stored_fields(event)})


def _stored_fields(event: Event | End) -> dict[str, Any]:
    stored: dict[str, Any] = {}
    for field in fields(event):
        value = getattr(event, field.name)
        is_default = type(value) is type(field.default) and value == field.default
        if field.name == "content":
            stored |= _stored_content(value)
        elif field.name == "data":
            stored["data"] = b64encode(value).decode()
        elif field.name == "logprob":  # JSON has no NaN or infinity, and they measure nothing
            stored["logprob"] = float(value) if _is_finite(value) else None
        elif field.name == "alternatives":
            kept = {text: each for text, each in (value or {}).items() if _is_finite(each)}
            stored["alternatives"] = _stored_value(kept)
        elif field.name in _ALWAYS_WRITTEN or not is_default:
            stored[field.name] = _as_declared(field.name, value)
    return stored


def _is_finite(logprob: Any) -> bool:
    return logprob is not None and math.isfinite(float(logprob))


def _as_declared(name: str, value: Any) -> Any:
    """A display takes an id that is a number, or a name that is `None`, so a file must too."""
    declared = _FIELD_TYPES.get(name, object)
    if isinstance(value, declared):
        return _stored_value(value)
    plain = (get_args(declared) or [declared])[0]
    return plain() if value is None else plain(value)


def _stored_content(content: Any) -> dict[str, Any]:
    if image := as_image(content):
        return {"content": _stored_fields(image), "content_type": "image"}
    stored = {"content": _stored_value(content)}
    return stored | {"content_type": "table"} if as_rows(content) else stored


def _stored_value(value: Any) -> Any:
    return value if isinstance(value, str | int | None) else json.loads(as_text([value]))[0]


def _line(value: dict[str, Any]) -> bytes:
    # Half a surrogate pair cannot be UTF-8, and its backslash form is also its JSON escape.
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"


def read_bytes(path: Path) -> bytes:
    """Return a file's content as UTF-8 with no BOM."""
    data = path.read_bytes()
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace").encode()
    return data.removeprefix(codecs.BOM_UTF8)


def read_recording(path: Path) -> Recording:
    """Read a whole recording, so that damage is found before any of it plays."""
    entries: list[Entry] = []
    version = 0  # until the header is read
    for number, line in enumerate(read_bytes(path).splitlines(keepends=True), 1):
        if not line.strip():
            continue
        try:
            value = _parse(line)
            if value is None and version and not line.endswith((b"\n", b"\r")):
                break  # the writer was stopped in the middle of its last line
            if version:
                entries.append(_entry(value, version))
            else:
                version = _version(value)
        except ValueError as error:
            raise ValueError(f"{path}, line {number}: {error}") from None
    if not version:
        raise ValueError(f"{path}, line 1: the file is empty, and so is no recording")
    return Recording(version, entries)


def _parse(line: bytes) -> dict[str, Any] | None:
    try:
        value = json.loads(line.decode())
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _version(header: dict[str, Any] | None) -> int:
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
    return version


def _entry(value: dict[str, Any] | None, version: int) -> Entry:
    if value is None:
        raise ValueError("the line is damaged: it is not a JSON object in UTF-8")
    seconds, name = value.get("t"), value.get("type")
    if isinstance(seconds, bool) or not (isinstance(seconds, int | float) and 0 <= seconds < 1e9):
        raise ValueError(f'"t" must be a number of seconds, not {seconds!r}')
    if not isinstance(name, str) or name not in _TYPES:
        raise ValueError(f'"type" must be one of {", ".join(_TYPES)}, not {name!r}')
    if version == 1:
        value = {key: each for key, each in value.items() if key not in _NEW_IN_VERSION_2}
    return Entry(seconds, _event(name, value))


def _event(name: str, value: dict[str, Any]) -> Any:
    given = {}
    for field in fields(_TYPES[name]):
        if field.name in value:
            given[field.name] = _checked(field.name, value[field.name])
        elif field.default is field.default_factory is MISSING:
            raise ValueError(f'a "{name}" line needs "{field.name}"')
    match value.get("content_type"), given.get("content"):
        case "image", dict(image):
            given["content"] = _event("image", image)
        case "table", list(rows):
            given["content"] = DataFrameRows(rows)
    return _TYPES[name](**given)


def _checked(name: str, value: Any) -> Any:
    if not isinstance(value, _FIELD_TYPES.get(name, object)):
        raise ValueError(f'"{name}" cannot be {type(value).__name__}')
    if name in _FIELD_VALUES and value not in _FIELD_VALUES[name]:
        raise ValueError(f'"{name}" must be one of {", ".join(_FIELD_VALUES[name])}')
    return value
