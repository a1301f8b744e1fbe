import subprocess
import sys

import pexpect

from tests.support.browser import isolated_environment
from tests.support.kernel import Kernel

CODE = "import ipystream, sources; ipystream.display_stream(sources.gated('It'))"
WHOLE = "It has **sent this**, and It has ended."

# qtconsole runs its configuration file, which here takes the place of a person.
QT_DRIVER = f"""
from pathlib import Path
from qtconsole.qtconsoleapp import JupyterQtConsoleApp
from qtpy.QtCore import QTimer

def start(self, start=JupyterQtConsoleApp.start):
    def look():
        text = self.widget._control.toPlainText()
        if text.endswith("In [1]: "):
            self.widget.execute({CODE!r})
        elif text.rstrip().endswith("**sent this"):
            Path("It.gate").touch()
        elif text.endswith("In [2]: "):
            Path("screen.txt").write_text(text, encoding="utf-8")
            self.window.grab().save("screen.png")
            timer.stop()
            self.widget.kernel_manager.shutdown_kernel(now=True)
            self.app.exit()

    timer = QTimer(interval=200, timeout=look)
    timer.start()
    start(self)

JupyterQtConsoleApp.start = start
"""


def test_qtconsole_shows_the_answer_live_and_once(folder):
    (folder / "driver.py").write_text(QT_DRIVER)
    environment = {**isolated_environment(folder), "QT_QPA_PLATFORM": "offscreen"}
    command = [sys.executable, "-m", "qtconsole", f"--config={folder / 'driver.py'}"]
    subprocess.run(command, cwd=folder, env=environment, timeout=120, check=True)
    screen = (folder / "screen.txt").read_text(encoding="utf-8")
    assert screen.partition(CODE)[2].split("In [2]")[0].strip() == WHOLE


def test_jupyter_console_shows_the_answer_live_and_once(folder):
    arguments = ["-m", "jupyter", "console", "--simple-prompt", "--no-confirm-exit"]
    environment = isolated_environment(folder)
    with pexpect.spawn(
        sys.executable, arguments, cwd=folder, env=environment, encoding="utf-8", timeout=120
    ) as console:
        console.expect_exact("In [1]:")
        console.sendline(CODE)
        console.expect_exact("It has **sent this")
        (folder / "It.gate").touch()
        console.expect_exact("In [2]:")
        assert console.before.strip() == "**, and It has ended."
        console.sendline("exit")
        console.expect(pexpect.EOF)


def test_spyders_kernel_sends_plain_text_though_its_stdout_claims_to_be_a_terminal(folder):
    (folder / "It.gate").touch()
    kernel = Kernel(module="spyder_kernels.console")
    try:
        kernel.run(f"import os, sys; os.chdir({str(folder)!r}); sys.path.append(os.getcwd())")
        assert kernel.value("sys.stdout.isatty()")
        cell = kernel.run(CODE, from_notebook=False)
    finally:
        kernel.shut_down()
    assert (cell.printed(), cell.outputs) == (WHOLE + "\n", cell.of_kind("stream"))
