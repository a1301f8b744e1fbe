"""Chunks in, events out: the user's adapter, then snapshots or records, then the decoder."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from types import GeneratorType
from typing import Any

from ipystream.adapters import adapter_of
from ipystream.model.events import Event, Text
from ipystream.model.options import Options
from ipystream.model.values import as_text
from ipystream.pipeline.decoder import Decoder
from ipystream.pipeline.snapshots import Snapshots


class Intake:
    def __init__(self, options: Options) -> None:
        self._adapter = options.adapter
        self._snapshots = Snapshots() if options.snapshots else None
        # Whether dicts and models are a table's records. The first such chunk decides.
        self._are_records: bool | None = None if _may_be_table(options) else False
        self.passes_text = not (options.adapter or options.snapshots)
        """Whether a `str` chunk is simply the next piece of text."""
        self.decoder = Decoder(None if self.passes_text else self._adapted)

    @property
    def model(self) -> Any:
        """The last snapshot, if it is a Pydantic model."""
        return self._snapshots.model if self._snapshots else None

    def read(self, chunk: object) -> Iterator[Event]:
        return self.decoder.decode(self._as_record(chunk) if self.passes_text else chunk)

    def close(self, *, cut: bool) -> Iterator[Event]:
        yield from self.decoder.close()
        yield from self._snapshots.close(cut=cut) if self._snapshots else ()

    def _adapted(self, chunk: object) -> object:
        if self._adapter is None:
            made, chunks = chunk, [chunk]
        else:
            made = self._adapter(chunk)
            chunks = list(made) if isinstance(made, list | GeneratorType) else [made]
        if self._snapshots:
            return [each for one in chunks for each in self._snapshots.read(one)]
        # The decoder must see that a piece of a raw stream came back unchanged.
        is_unchanged = made is chunk and isinstance(chunk, str | bytes)
        return chunk if is_unchanged else list(map(self._as_record, chunks))

    def _as_record(self, chunk: object) -> object:
        if self._are_records is False or isinstance(chunk, Event):
            return chunk
        if not (isinstance(chunk, Mapping) or hasattr(chunk, "model_dump") or is_dataclass(chunk)):
            return chunk
        if self._are_records is None:
            self._are_records = adapter_of(chunk) is None
        return Text(as_text(chunk) + "\n") if self._are_records else chunk


def _may_be_table(options: Options) -> bool:
    return options.format == "table" or (options.format == "auto" and options.schema is not None)
