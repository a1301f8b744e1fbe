"""How a user's own objects, such as a tool's result or an error, are written and pickled."""

from __future__ import annotations

import dataclasses
import json
import pickle
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from ipystream.model.events import Image
from ipystream.model.markup import image_type


class DataFrameRows(list[Any]):
    """The records of a DataFrame. They are shown as a table, where any other list is a tree."""


def as_text(value: Any) -> str:
    """Return a `str` as it is, an exception with its type, and anything else as JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, BaseException):
        return f"{type(value).__name__}: {value}".removesuffix(": ")
    try:
        return json.dumps(value, ensure_ascii=False, default=_plain)
    except (TypeError, ValueError):  # odd keys, or a cycle
        return json.dumps(repr(value), ensure_ascii=False)
    except RecursionError:
        raise ValueError("a tool's value is nested too deeply to be written as JSON") from None


def shortened(text: str, size: int = 120) -> str:
    return text[:size] + "…" if len(text) > size else text


@lru_cache(maxsize=256)  # every fold of a tree counts its members
def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def is_json(value: Any) -> bool:
    """Say whether `as_text` gives JSON: for text, that it holds an object or an array."""
    if not isinstance(value, str):
        return not isinstance(value, BaseException)
    try:
        return isinstance(json.loads(value), dict | list)
    except (ValueError, RecursionError):
        return False


def has_fields(value: object) -> bool:
    """Say whether the value is a mapping, a Pydantic model or a dataclass."""
    is_model = hasattr(value, "model_dump") or dataclasses.is_dataclass(value)
    return is_model or isinstance(value, Mapping)


def as_rows(value: Any) -> DataFrameRows | None:
    """Return the records of a pandas or Polars DataFrame."""
    if type(value).__name__ != "DataFrame":
        return value if isinstance(value, DataFrameRows) else None
    if hasattr(value, "to_dicts"):
        return DataFrameRows(value.to_dicts())
    has_labels = any(value.index.names) or list(value.index) != list(range(len(value)))
    frame = value.reset_index(allow_duplicates=True) if has_labels else value
    names = [str(name) for name in frame.columns]
    # A dict would keep only one of two columns with the same name.
    names = [f"{name} ({n + 1})" if name in names[:n] else name for n, name in enumerate(names)]
    rows = frame.itertuples(index=False, name=None)
    return DataFrameRows(dict(zip(names, row, strict=True)) for row in rows)


def as_image(value: Any) -> Image | None:
    """Return the image that the value is: an `Image`, an image file's bytes, or a PIL image."""
    if isinstance(value, Image):
        return value
    if hasattr(type(value), "_repr_png_"):
        value = value._repr_png_()
        value = value[0] if isinstance(value, tuple) else value  # IPython allows metadata beside it
        value = Image(value, "image/png").data if value else None
    media_type = image_type(value) if isinstance(value, bytes) else None
    return Image(value, media_type) if media_type else None


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        is_pydantic = hasattr(value, "model_fields_set")  # a partial model must not warn
        return value.model_dump(mode="json", warnings=False) if is_pydantic else value.model_dump()
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type | Image):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    if isinstance(value, BaseException):
        return as_text(value)
    dtype = getattr(value, "dtype", None) if type(value).__module__ == "numpy" else None
    if dtype is not None and dtype.char in "?bBhHiIlLqQefdUO":  # NumPy's bools, numbers and texts
        return value.tolist()
    rows = as_rows(value)
    return str(value) if rows is None else rows


def picklable(value: Any, otherwise: Any) -> Any:
    """Return `value` if it survives pickling, and else `otherwise`."""
    try:
        pickle.loads(pickle.dumps(value))
    except Exception:
        return otherwise
    return value


def picklable_error(error: BaseException) -> BaseException:
    """Return the error, or one with the same name and message.

    An SDK's error often holds a connection, or has a constructor that pickle cannot call.
    """
    try:
        if str(pickle.loads(pickle.dumps(error))) == str(error):
            return error
    except Exception:
        pass
    return _stand_in(type(error).__name__, str(error))


def _stand_in(name: str, message: str) -> BaseException:
    kind = type(name, (Exception,), {"__reduce__": lambda _: (_stand_in, (name, message))})
    error: BaseException = kind(message)
    return error
