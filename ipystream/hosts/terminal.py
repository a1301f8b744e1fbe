"""The hosts that show only text: Jupyter's consoles, terminals and pipes."""

from __future__ import annotations

import os
import sys
from functools import lru_cache
from pathlib import PurePath

from ipystream.hosts.base import Host, Outputs, Updates
from ipystream.hosts.jupyter import (
    DisplayOutputs,
    current_shell,
    is_from_cell,
    is_shell,
    is_unattended,
    request_id,
)
from ipystream.model.patterns import pattern

# No message names its front end, but jupyter_client puts its process's id in each message's id.
_MESSAGE_ID = pattern(r".+_(\d{1,9})_\d+")
_PROGRAM = pattern(r"(jupyter[-_])?qtconsole|jupyter[-_]console")


class ConsoleHost(Host):
    """qtconsole, Spyder and `jupyter console`, which show no HTML and ignore updates.

    A console that is not recognised here is left to `JupyterHost`, and gets the answer at its end.
    """

    def is_current(self) -> bool:
        if is_from_cell() or is_unattended():
            return False
        if is_shell("spyder_kernels"):
            return True
        sender = _MESSAGE_ID.fullmatch(str(request_id()))
        return sender is not None and _is_console(int(sender[1]))

    def outputs(self) -> Outputs:
        return DisplayOutputs()

    def updates(self) -> Updates:
        return "uncertain"


class TerminalHost(Host):
    """Scripts, the Python prompt and terminal IPython."""

    def is_current(self) -> bool:
        return True

    def outputs(self) -> Outputs | None:
        return DisplayOutputs() if current_shell() else None

    def can_redraw_text(self) -> bool:
        # While another stream is live, stdout is rich's proxy, which may deny being a terminal.
        stdout = getattr(sys.stdout, "rich_proxied_file", sys.stdout)
        return getattr(stdout, "isatty", bool)() and os.environ.get("TERM") != "dumb"


@lru_cache(maxsize=8)
def _is_console(process_id: int) -> bool:
    try:
        import psutil  # it comes with most versions of ipykernel and IPython
    except ImportError:
        return False
    try:
        command = psutil.Process(process_id).cmdline()
    except psutil.Error:  # as when the front end is on another machine
        return False
    return any(_PROGRAM.match(PurePath(word).name) for word in command[:3])
