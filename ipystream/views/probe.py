"""Finds out whether the front end can run our script, without showing anything.

After a cell has run, the channel is opened. A front end that has anywidget runs its script, which
answers. One that has not, as just after `%pip install`, stays silent, and goes on getting outputs.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ipystream.hosts.jupyter import current_shell, in_notebook, is_from_jupyterlab

if TYPE_CHECKING:
    from ipystream.views.channel import Channel


class Probe:
    def __init__(self) -> None:
        self._channel: Channel | None = None
        self._asked: set[str] = set()

    def install(self) -> None:
        """Ask after each cell, so that importing ipywidgets never delays a first frame."""
        if in_notebook() and hasattr(current_shell(), "events"):
            current_shell().events.register("post_run_cell", self._ask)

    def channel(self) -> Channel | None:
        """Return the channel, if the front end that runs this cell has answered on it."""
        channel = self._channel
        return channel if channel and channel.is_open and _client() in channel.clients else None

    def _ask(self, _result: object = None) -> None:
        client = _client()
        if client is None or (self._channel and self._channel.is_open):
            return
        has_answered = self._channel and client in self._channel.clients
        if has_answered or client not in self._asked:
            self._asked.add(client)
            from ipystream.views.channel import Channel

            self._channel = Channel()


def _client() -> str | None:
    """Return the front end's session, if a cell of JupyterLab or Notebook 7 is running.

    Other hosts may ask the user before they load a widget's script.
    """
    return str(current_shell().parent_header["header"]["session"]) if is_from_jupyterlab() else None


PROBE = Probe()
