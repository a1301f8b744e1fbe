"""A terminal or a pipe: scripts, the Python prompt and terminal IPython."""

from __future__ import annotations

import os
import sys

from ipystream.hosts.base import Host, Outputs
from ipystream.hosts.jupyter import DisplayOutputs, current_shell


class TerminalHost(Host):
    def is_current(self) -> bool:
        return True

    def outputs(self) -> Outputs | None:
        return DisplayOutputs() if current_shell() else None

    def can_redraw_text(self) -> bool:
        # While another stream is live, stdout is rich's proxy, which may deny being a terminal.
        stdout = getattr(sys.stdout, "rich_proxied_file", sys.stdout)
        return getattr(stdout, "isatty", bool)() and os.environ.get("TERM") != "dumb"
