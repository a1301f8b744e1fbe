"""The places where code runs. This module alone picks among them."""

from __future__ import annotations

from ipystream.hosts.base import Host, Outputs
from ipystream.hosts.jupyter import JupyterHost
from ipystream.hosts.marimo import MarimoHost
from ipystream.hosts.terminal import ConsoleHost, TerminalHost

# The first that is current wins. A console has a Jupyter kernel too, so it is asked before that.
HOSTS: tuple[Host, ...] = (MarimoHost(), ConsoleHost(), JupyterHost(), TerminalHost())


def current_host() -> Host:
    """Return the host of the running code. Ask each time: one kernel can serve several."""
    return next(host for host in HOSTS if host.is_current())


def cell_outputs() -> Outputs:
    """Return the outputs of the cell that is running now."""
    outputs = current_host().outputs()
    if outputs is None:
        raise RuntimeError("this view needs a notebook")
    return outputs
