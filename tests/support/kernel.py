"""A real kernel, and a model of what a front end would make of its messages."""

import os
import sys
import textwrap
import time
from dataclasses import dataclass, field

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

from tests.support.visible import text_of

TIMEOUT = 60


@dataclass
class Cell:
    id: str
    outputs: list = field(default_factory=list)
    messages: list = field(default_factory=list)
    is_idle: bool = False

    def of_kind(self, kind):
        return [output for output in self.outputs if output["kind"] == kind]

    @property
    def html(self):
        return "".join(output.get("data", {}).get("text/html", "") for output in self.outputs)

    @property
    def text(self):
        return text_of(self.html)

    @property
    def error(self):
        return next(iter(self.of_kind("error")), None)

    def printed(self, name="stdout"):
        return "".join(out["text"] for out in self.of_kind("stream") if out["name"] == name)


class Kernel:
    def __init__(self, python=sys.executable, module="ipykernel_launcher"):
        self.manager = KernelManager()
        self.manager._kernel_spec = KernelSpec(
            argv=[python, "-m", module, "-f", "{connection_file}"]
        )
        self.manager.start_kernel(extra_arguments=["--HistoryManager.enabled=False"])
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(TIMEOUT)
        self.cells, self.displays = {}, {}

    def shut_down(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def start(self, code, *, watched=True, from_notebook=True, process_id=None):
        """Run code as a notebook's cell, or else as a front end that does not say what it is."""
        content = {
            "code": textwrap.dedent(code).strip(),
            "silent": False,
            "allow_stdin": watched,
            "stop_on_error": False,
        }
        number, session = len(self.cells), self.client.session
        metadata = {"cellId": str(number)} if from_notebook else {}
        request = session.msg("execute_request", content, metadata=metadata)
        request_id = f"{session.session}_{process_id or os.getpid()}_{10**6 + number}"
        request["header"]["msg_id"] = request_id
        self.client.shell_channel.send(request)
        self.cells[request_id] = Cell(request_id)
        return self.cells[request_id]

    def run(self, code, **options):
        cell = self.start(code, **options)
        self.wait(lambda: cell.is_idle)
        return cell

    def value(self, expression):
        cell = self.run(f"print(repr({expression}))")
        assert cell.error is None, cell.error
        return eval(cell.printed())

    def wait(self, condition):
        deadline = time.monotonic() + TIMEOUT
        while not condition():
            self._apply(self.client.get_iopub_msg(timeout=max(0, deadline - time.monotonic())))

    def _apply(self, message):
        cell = self.cells.get(message["parent_header"].get("msg_id"))
        if cell is None:
            return
        kind, content = message["msg_type"], message["content"]
        cell.messages.append(message)
        if kind == "status":
            cell.is_idle = content["execution_state"] == "idle"
        elif kind == "update_display_data":
            if output := self.displays.get(content["transient"]["display_id"]):
                output["data"] = content["data"]
        elif kind in ("display_data", "execute_result", "stream", "error"):
            cell.outputs.append({**content, "kind": kind})
            self.displays[content.get("transient", {}).get("display_id")] = cell.outputs[-1]
