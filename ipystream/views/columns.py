"""Several streams side by side, for `compare`."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from ipystream.model.frame import Frame
from ipystream.model.options import Options
from ipystream.page import assets, chrome, static
from ipystream.pipeline.controls import printable
from ipystream.views import terminal_view
from ipystream.views.base import View
from ipystream.views.publish import Cell


class Columns:
    """Shows nothing while the streams run. This base shows nothing afterwards either."""

    is_visible = False

    def __init__(self, options: Options) -> None:
        self.options = options

    def view(self, name: Any) -> View:
        return View()

    def finish(self, frames: Mapping[Any, Frame]) -> None:
        """Show all frames, once the last stream has ended."""


class FinalColumns(Columns):
    is_visible = True

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._cell = Cell()

    def finish(self, frames: Mapping[Any, Frame]) -> None:
        self._cell.add(bundle(frames, self.options))


class TerminalColumns(Columns):
    """One result after another: a terminal is too narrow for columns."""

    is_visible = True

    def finish(self, frames: Mapping[Any, Frame]) -> None:
        for name, frame in frames.items():
            print(f"== {printable(str(name))} ==", file=sys.stdout)
            terminal_view(self.options).finish(frame)


class WidgetColumns(Columns):
    """A widget for each stream, with static HTML left in their place."""

    is_visible = True

    def __init__(self, names: Sequence[Any], options: Options) -> None:
        from ipywidgets import HTML, HBox, VBox

        from ipystream.views.widget import StreamWidget, WidgetView, widget_bundle

        super().__init__(options)
        widgets = {name: StreamWidget() for name in names}
        titles = [HTML(chrome.root(_title(name)), layout={"margin": "0"}) for name in names]
        columns = [
            VBox([title, widget], layout={"flex": "1", "min_width": "0"})
            for title, widget in zip(titles, widgets.values(), strict=True)
        ]
        row = HBox(columns, layout={"grid_gap": "1.5em"})
        self._views = {name: WidgetView(widget, options) for name, widget in widgets.items()}
        self._widgets = [row, *columns, *titles, *widgets.values()]
        self._cell = Cell()
        self._display_id = self._cell.add(widget_bundle(row))

    def view(self, name: Any) -> View:
        return self._views[name]

    def finish(self, frames: Mapping[Any, Frame]) -> None:
        from ipystream.views.widget import close_widgets

        try:
            self._cell.update(self._display_id, bundle(frames, self.options))
        finally:
            close_widgets(self._widgets)


def create_columns(view_name: str, names: Sequence[Any], options: Options) -> Columns:
    if view_name == "widget":
        return WidgetColumns(names, options)
    if view_name == "terminal":
        return TerminalColumns(options)
    return Columns(options) if view_name == "none" else FinalColumns(options)


def bundle(frames: Mapping[Any, Frame], options: Options) -> dict[str, str]:
    pages = {name: (frame, options) for name, frame in frames.items()}
    columns = "".join(f"<div>{_title(n)}{static.body(*page)}</div>" for n, page in pages.items())
    html = f'<div class="{chrome.ROOT_CLASSES} ips-columns">{columns}</div>'
    text = "\n\n".join(f"== {n} ==\n{static.plain_text(*page)}" for n, page in pages.items())
    return {"text/html": f"<style>{assets.style_sheet()}</style>{html}", "text/plain": text}


def _title(name: Any) -> str:
    return f'<div class="ips-column-name">{chrome.label(str(name))}</div>'
