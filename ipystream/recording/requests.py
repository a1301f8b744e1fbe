"""Finds each request's file in a cache: by what is asked, or by the path that the user gave."""

from __future__ import annotations

import hashlib
import json
import os
import re
import tempfile
import warnings
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from ipystream.model.frame import Note
from ipystream.model.options import Options
from ipystream.pipeline.chain import filter_label, masks_among
from ipystream.recording.cache import AnswerFile, Request, write_whole
from ipystream.recording.fingerprint import Digest, Fingerprints, combined

_DEFAULT_FOLDER = ".ipystream-cache"
_ARGUMENTS = "the arguments"


@dataclass(frozen=True)
class Cache:
    """Keeps answers in a folder, and finds each by what was asked. `cache=True` is `Cache()`.

        display_stream(partial(ask, question), cache=Cache("answers"))

    What was asked is the function's code, its arguments, and the values that it reads.

    folder   where the answers are kept. The default one keeps itself out of git
    key      stands in for the function and all that it reads; the arguments still count
    refresh  True asks again, and keeps the new answer
    """

    folder: str | os.PathLike[str] = _DEFAULT_FOLDER
    key: object = None
    refresh: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.folder, str | os.PathLike):
            raise TypeError(f"folder must be a path, not {type(self.folder).__name__}")
        if not isinstance(self.refresh, bool):
            raise ValueError(f"refresh must be True or False, not {self.refresh!r}")
        if Fingerprints().of(self.key).is_doubtful:
            raise TypeError(f"key must be plain data, such as a str, not {type(self.key).__name__}")


class Requests:
    """The requests of one call. A request that is made again is a new sample, with its own file."""

    def __init__(self, cache: object, options: Options) -> None:
        cache = Cache() if cache is True else cache
        if not isinstance(cache, Cache | str | os.PathLike):
            raise TypeError(f"cache must be True, a Cache or a path, not {type(cache).__name__}")
        self._is_path = not isinstance(cache, Cache)
        self._cache = cache if isinstance(cache, Cache) else Cache(cache)
        self._name = os.fspath(self._cache.folder)
        self._path = Path(self._name).expanduser().absolute()
        self._masks = masks_among(options.filters)
        self._digests = digests = Fingerprints()
        self._functions: dict[int, tuple[object, dict[str, Digest]]] = {}
        self._samples: Counter[str] = Counter()
        self._miss_notes: dict[str, list[Note]] = {}
        self._is_writable = self._has_warned = False
        # The patterns of `redact` may be secrets, and it is applied to a saved answer anyway.
        filters = [each not in self._masks and each for each in options.filters]
        self._judges = digests.of(options.schema).hex, digests.of(filters).hex
        decoding = options.adapter, options.snapshots
        self._decoding = {"the adapter": digests.of(decoding)} if any(decoding) else {}

    def of_source(self, source: object) -> AnswerFile:
        """Return the file of a lone stream. A path is that file."""
        parts = self._parts(source)
        return self._file(parts, self._path) if self._is_path else self._by_request(parts)

    def of_key(self, source: object, key: Hashable) -> AnswerFile:
        """Return the file of one of `compare`'s sources. A path is a folder, with one a key."""
        parts = self._parts(source)
        if self._is_path:
            return self._file(parts, self._path / self._name_for_key(key))
        if self._cache.key is not None or any(each.is_doubtful for each in parts.values()):
            parts["the key"] = self._digests.of(key)  # nothing else may tell the sources apart
        return self._by_request(parts)

    def of_item(self, function: object, item: object) -> AnswerFile:
        """Return the file of one of `display_map`'s items. A path is a `Cache`'s folder."""
        parts = self._parts(function)
        parts["the item"] = digest = self._digests.of_argument(item)
        if not digest.is_doubtful:
            return self._by_request(parts)
        self._warn(f"Items that hold a {type(item).__name__} cannot be compared, so all are asked")
        return self._by_request(parts, refresh=True)

    def _parts(self, source: object) -> dict[str, Digest]:
        function = source.func if isinstance(source, partial) else source
        if self._cache.key is not None:
            parts = {"the cache's key": self._digests.of(self._cache.key)}
        else:
            if id(function) not in self._functions:
                self._functions[id(function)] = function, self._digests.of_function(function)
            parts = dict(self._functions[id(function)][1])
        arguments = []
        if isinstance(source, partial):
            arguments = [*map(self._digests.of_argument, source.args)]
            arguments.append(self._digests.of(dict(sorted(source.keywords.items()))))
        if getattr(function, "__name__", "") == "<lambda>":  # `lambda q=q: ask(q)` passes one too
            arguments.append(self._digests.of(getattr(function, "__defaults__", None)))
        return {**parts, **self._decoding, _ARGUMENTS: combined("", arguments)}

    def _by_request(self, parts: dict[str, Digest], *, refresh: bool = False) -> AnswerFile:
        digest = combined("", parts.values()).hex
        name = f"{digest}-{self._next_sample(digest)}.jsonl"
        return self._file(parts, self._path / name, named_by_request=True, refresh=refresh)

    def _file(
        self,
        parts: dict[str, Digest],
        path: Path,
        *,
        named_by_request: bool = False,
        refresh: bool = False,
    ) -> AnswerFile:
        request = Request(parts, *self._judges)

        def before_asking() -> list[Note]:
            self._check_writable(path.parent)
            return self._why_missed(request) if named_by_request and not path.exists() else []

        is_in_folder = not (named_by_request or path == self._path)
        return AnswerFile(
            path,
            os.path.join(self._name, path.name) if is_in_folder else self._name,  # noqa: PTH118
            request,
            named_by_request=named_by_request,
            refresh=refresh or self._cache.refresh,
            warn=self._warn,
            before_asking=before_asking,
        )

    def _next_sample(self, request: str) -> int:
        self._samples[request] += 1
        return self._samples[request]

    def _name_for_key(self, key: Hashable) -> str:
        """Name a file by the key's hash, so no key can leave the folder or take another's."""
        try:
            text = json.dumps(key, default=lambda number: number.item())  # NumPy's numbers
        except (AttributeError, TypeError):
            raise TypeError(
                f"with cache=, a key must be a str, a number or a tuple of them, not {key!r}"
            ) from None
        sample = self._next_sample(text)
        text += f" sample {sample}" * (sample > 1)
        ending = f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.jsonl"
        label = filter_label(self._masks, " ".join(map(str, key if type(key) is tuple else [key])))
        words = "-".join(re.findall("[a-z0-9]+", label.lower()))[:40]
        return self._names_by_ending.get(ending, f"{words or 'run'}-{ending}")

    @cached_property
    def _names_by_ending(self) -> dict[str, str]:
        """A file's words depend on the filters it was written with, so only its hash counts."""
        return {path.name.rpartition("-")[2]: path.name for path in self._path.glob("*-*.jsonl")}

    def _check_writable(self, folder: Path) -> None:
        """Fail before a call is paid for."""
        if self._is_writable:
            return
        try:
            is_new = not folder.exists()
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            message = f"{error.strerror}, so no answer could be saved in the cache"
            raise type(error)(error.errno, message, self._name) from None
        if is_new and folder.name == _DEFAULT_FOLDER:
            (folder / ".gitignore").write_text("*\n", encoding="utf-8")
        self._is_writable = True

    def _why_missed(self, request: Request) -> list[Note]:
        """Compare a request with the last one that had the same names, and keep it for the next."""
        shared = {n: d for n, d in request.parts.items() if n not in (_ARGUMENTS, "the item")}
        request, names = request._replace(parts=shared), combined(" ".join(shared)).hex
        if names not in self._miss_notes:
            path, changed = self._path / f".last-{names}.json", []
            with suppress(OSError, ValueError, TypeError):  # it only explains a miss
                changed = request.changed_since(dict(json.loads(path.read_bytes())))
            write_whole(path, [json.dumps(request.stored()).encode()])
            label = f"Not in the cache. Changed since it was last asked: {', '.join(changed)}"
            self._miss_notes[names] = [Note(label)] if changed else []
        return self._miss_notes[names]

    def _warn(self, message: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            # With no registry, it shows again when the cell is run again.
            warnings.warn_explicit(message, UserWarning, self._name, 0)
