"""qtconsole, Spyder and `jupyter console`. They show no HTML and ignore updates, so they get text.

A console that is not recognised here is left to `JupyterHost`, and gets the answer at its end.
"""

from __future__ import annotations

from functools import lru_cache
from pathlib import PurePath

from ipystream.hosts.base import Host, Outputs, Updates
from ipystream.hosts.jupyter import (
    DisplayOutputs,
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
