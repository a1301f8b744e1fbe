"""Keeps this package's frames from crowding the user's own out of a traceback."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from traceback import walk_tb
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def hide_own_frames(error: BaseException) -> None:
    """Mark our frames in the traceback as hidden. `%xmode verbose --show` still shows them."""
    for frame, _ in walk_tb(error.__traceback__):
        is_ours = str(frame.f_globals.get("__name__")).partition(".")[0] == "ipystream"
        if is_ours and frame.f_locals is not frame.f_globals:
            frame.f_locals["__tracebackhide__"] = True


def own_frames_hidden(function: Callable[P, T]) -> Callable[P, T]:
    """Do that for every error that `function` raises."""

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        try:
            return function(*arguments, **keywords)
        except BaseException as error:
            hide_own_frames(error)
            raise

    return call
