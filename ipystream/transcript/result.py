"""What a stream produced."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

from ipystream.model.events import ToolCall
from ipystream.model.frame import Frame, Status
from ipystream.model.metrics import Metrics
from ipystream.model.options import Options
from ipystream.model.repair import Repair


class Contents(Protocol):
    """What a `Result` reads from."""

    options: Options
    metrics: Metrics
    status: Status
    error: BaseException | None

    @property
    def finish_reason(self) -> str | None: ...
    def catch_up(self) -> None: ...
    def text(self) -> str: ...
    def reasoning(self) -> str: ...
    def raw(self) -> str: ...
    def html(self) -> str: ...
    def json(self) -> Any: ...
    def xml(self) -> str: ...
    def parsed(self) -> Any: ...
    def repairs(self) -> list[Repair]: ...
    def tool_calls(self) -> list[ToolCall]: ...
    def frame(self) -> Frame: ...


class Result:
    """A stream's answer, reasoning, tool calls and ending.

    While the stream runs, each attribute gives the state so far.
    """

    def __init__(self, contents: Contents, lock: AbstractContextManager[Any] | None = None) -> None:
        self._contents = contents
        self._lock = lock or nullcontext()

    def _read(self, getter: Callable[[], Any]) -> Any:
        with self._lock:
            self._contents.catch_up()
            return getter()

    def _frame(self) -> Frame:
        frame: Frame = self._read(self._contents.frame)
        return frame

    @property
    def text(self) -> str:
        """The answer, filtered, without reasoning or tool calls."""
        return str(self._read(self._contents.text))

    @property
    def reasoning(self) -> str:
        """The model's thoughts, filtered."""
        return str(self._read(self._contents.reasoning))

    @property
    def raw(self) -> str:
        """The text as it arrived, before any filter. It is never displayed or saved."""
        return str(self._read(self._contents.raw))

    @property
    def html(self) -> str:
        """The sanitised rendering: content only, with no style sheet, buttons or status."""
        return str(self._read(self._contents.html))

    @property
    def json(self) -> Any:
        """The answer's JSON value, repaired. Raises `ValueError` if there is none."""
        return self._read(self._contents.json)

    @property
    def xml(self) -> str:
        """The answer as one well-formed XML document. Raises `ValueError` if there is none."""
        return str(self._read(self._contents.xml))

    @property
    def parsed(self) -> Any:
        """`json` validated against `schema=`. Raises `ValueError` if it does not fit."""
        return self._read(self._contents.parsed)

    @property
    def repairs(self) -> list[Repair]:
        """What was changed to make the JSON or XML parse. Empty if the input was sound."""
        return list(self._read(self._contents.repairs))

    @property
    def tool_calls(self) -> list[ToolCall]:
        """The tool calls in order, each with `id`, `name` and parsed `arguments`."""
        return list(self._read(self._contents.tool_calls))

    @property
    def metrics(self) -> Metrics:
        """Times, sizes and the provider's token counts."""
        self._read(lambda: None)
        return self._contents.metrics

    @property
    def status(self) -> Status:
        """One of "streaming", "complete", "truncated", "interrupted" and "failed"."""
        return self._contents.status

    @property
    def finish_reason(self) -> str | None:
        """Why the provider stopped, such as "stop" or "length". `None` if it did not say."""
        return self._contents.finish_reason

    @property
    def error(self) -> BaseException | None:
        """The exception that ended the stream, if one did."""
        return self._contents.error

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        text = self.text
        return f"<Result {self.status}: {text[:60] + '…' * (len(text) > 60)!r}>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        from ipystream.views.static import bundle

        return bundle(self)

    def _ipython_display_(self) -> None:
        from ipystream.views.static import is_on_screen

        if not is_on_screen(self):
            raise NotImplementedError  # IPython then turns to the bundle.
