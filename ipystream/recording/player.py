"""Plays a recording, or a plain text, as a stream."""

from __future__ import annotations

import math
import os
import re
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from pathlib import Path

from ipystream.hosts import jupyter
from ipystream.hosts.tracebacks import own_frames_hidden
from ipystream.model.ending import is_cut_short
from ipystream.model.errors import ProviderError
from ipystream.model.events import Event, Finish, Text, Usage
from ipystream.recording.file_format import End, Entry, Recording, read_bytes, read_recording

SHIPPED = Path(__file__).parent / "shipped"

_TEXT_SUFFIXES = (".txt", ".md")
_TOKEN = r" ?\w{1,6}| ?[^\w\s]{1,2}|\s{1,4}"
_LONGEST_PATH = 1024
_PATH = (
    r"(?a:[\w.:~/\\-]{1,255})"  # one word
    r"|[\w:~-]*[./\\][\w.:~/\\-]*\w"  # one word of any script, with a folder or a suffix
    r"|(?:\.{0,2}/|~/|[A-Za-z]:\\)[^*/\s].*"  # from a root
    r"|.*\.(?i:jsonl|ndjson)"
)


@own_frames_hidden
def replay(
    path: str | os.PathLike[str] | None = None,
    speed: float = 1.0,
    *,
    text: str | None = None,
    rate: float = 50.0,
    asynchronous: bool = False,
) -> Replay:
    """Return a source that plays a recording or a text, with no model, key or network.

        display_stream(replay("tour"))

    path          a recording's file, a .txt or .md file, or the name of a shipped recording:
                  "agent", "catalog", "moons", "planets", "recipe", "smollm2", "team", "thinker" or
                  "tour". A `str` that looks like neither a name nor a path is played as text
    speed         2 plays twice as fast, and `math.inf` never waits
    text          a text to play, in place of `path`. Use it for one that looks like a name
    rate          how many chunks a second a text is played at. Each is about one token long
    asynchronous  True makes it an async source, so write `await display_stream(replay(...))`
    """
    _check_positive("speed", speed)
    _check_positive("rate", rate)
    if (path is None) == (text is None):
        raise TypeError("replay takes a path, a name or a text, and only one of them")
    if not isinstance(path, str | os.PathLike | None) or not isinstance(text, str | None):
        kind = type(text if path is None else path).__name__
        raise TypeError(f"replay takes a path or a str, not {kind}")
    file = None if path is None else _locate(path)
    if file is None:
        entries = _as_tokens(str(path) if text is None else text, rate)
    elif file.suffix.lower() in _TEXT_SUFFIXES and not _has_header(file):
        entries = _as_tokens(read_bytes(file).decode("utf-8", "replace"), rate)
    else:
        entries = _with_ending(read_recording(file))
    return Replay(entries, speed, asynchronous=asynchronous)


class Replay:
    """What `replay` returns. It can be read any number of times, with `for` or `async for`."""

    def __init__(self, entries: Sequence[Entry], speed: float, *, asynchronous: bool) -> None:
        self.asynchronous = bool(asynchronous)
        self.entries = entries
        self._speed = speed

    def __repr__(self) -> str:
        seconds = self.entries[-1].seconds / self._speed if self.entries else 0
        return f"<Replay of {seconds:.1f} s: pass it to display_stream>"

    def __iter__(self) -> Iterator[str | Event]:
        for wait, event in self._schedule():
            if wait > 0:
                time.sleep(wait)
            yield from _chunk(event)

    async def __aiter__(self) -> AsyncIterator[str | Event]:
        import asyncio

        for wait, event in self._schedule():
            await asyncio.sleep(max(wait, 0))
            for chunk in _chunk(event):
                yield chunk

    def _schedule(self) -> Iterator[tuple[float, Event | End]]:
        """Waits are measured from the start, so the time that a frame takes is not added."""
        speed = math.inf if jupyter.is_unattended() else self._speed
        start = time.monotonic()
        for seconds, event in self.entries:
            yield start + seconds / speed - time.monotonic(), event


def without_pauses(source: object) -> object:
    """Return a replay, its name or a text as chunks that come at once, and all else as it is."""
    if isinstance(source, str) and source in shipped_names():
        source = replay(source)
    if isinstance(source, Replay):
        return Replay(source.entries, math.inf, asynchronous=False)
    return token_like(source) if isinstance(source, str) else source


def shipped_names() -> list[str]:
    return sorted(file.stem for file in SHIPPED.glob("*.jsonl"))


def token_like(text: str) -> list[str]:
    return re.findall(_TOKEN, text)


def _chunk(event: Event | End) -> list[str | Event]:
    if not isinstance(event, End):
        return [event.text if isinstance(event, Text) and event.speaker is None else event]
    if event.status == "failed":
        raise ProviderError(event.error)
    return []


def _as_tokens(text: str, rate: float) -> list[Entry]:
    return [Entry(place / rate, Text(token)) for place, token in enumerate(token_like(text))]


def _with_ending(recording: Recording) -> list[Entry]:
    """Return the entries, with a `Finish(None)` if the recording was cut short."""
    version, entries = recording
    last = next((event for _, event in reversed(entries) if not isinstance(event, Usage)), None)
    if isinstance(last, End) and last.status != "interrupted":
        return entries
    is_whole = version == 1 and last == Finish("stop")  # version 1 needed no end line after that
    if is_whole or (isinstance(last, Finish) and is_cut_short(last.reason)):
        return entries
    return [*entries, Entry(entries[-1].seconds if entries else 0, Finish(None))]


def _locate(path: str | os.PathLike[str]) -> Path | None:
    """Return the file that is meant, or `None` for a text."""
    if isinstance(path, str):
        if path in shipped_names():
            return SHIPPED / f"{path}.jsonl"
        if len(path) > _LONGEST_PATH or "\n" in path:
            return None
    # Unlike `Path`, these two take any text without raising.
    name = os.path.expanduser(path)  # noqa: PTH111
    if os.path.isfile(name):  # noqa: PTH113
        return Path(name)
    if isinstance(path, str) and not re.fullmatch(_PATH, path):
        return None
    raise FileNotFoundError(
        f"there is no file {os.fspath(path)!r}. The shipped recordings are"
        f" {', '.join(shipped_names())}; to play this as a text, pass it as text="
    )


def _has_header(file: Path) -> bool:
    return read_bytes(file).lstrip().startswith(b'{"format"')


def _check_positive(name: str, value: object) -> None:
    if isinstance(value, bool) or not (isinstance(value, int | float) and value > 0):
        raise ValueError(f"{name} must be a number above zero, not {value!r}")
