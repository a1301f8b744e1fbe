"""Real Jupyter servers on loopback, and Chromium to drive them."""

import contextlib
import json
import os
import secrets
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import nbformat
from playwright.sync_api import expect, sync_playwright

from scripts.get_browser import system_chromium

LIVE = ".ips-widget"  # a page that a script keeps
TIMEOUT_MS = 60_000
expect.set_options(timeout=TIMEOUT_MS / 2)

OFFLINE_FLAGS = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # Pages such as nbconvert's name scripts on other hosts. None is ever looked up.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
    "@jupyterlab/docmanager-extension/plugin": {"autosave": False},
}


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=system_chromium(), args=OFFLINE_FLAGS)
        try:
            yield browser
        finally:
            browser.close()


def write_notebook(path, cells):
    notebook = nbformat.v4.new_notebook()
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    notebook.cells = [nbformat.v4.new_code_cell(textwrap.dedent(code).strip()) for code in cells]
    nbformat.write(notebook, path)
    return path


def isolated_environment(folder):
    """Keep Jupyter away from the user's settings, signatures and history."""
    home = Path(folder) / ".home"
    for name, values in SETTINGS.items():
        path = home / "config/lab/user-settings" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    return {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "IPYTHONDIR": str(home / "ipython"),
    }


@contextlib.contextmanager
def serving(folder, command):
    """Run `command(port)`, and yield its address once it listens."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    log_path = Path(folder) / f".server-{port}.log"
    with log_path.open("w") as log:
        arguments = [sys.executable, "-m", *command(port)]
        environment = isolated_environment(folder)
        server = subprocess.Popen(arguments, cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + TIMEOUT_MS / 1000
        while not is_listening(port):
            assert server.poll() is None, log_path.read_text()
            assert time.monotonic() < deadline, log_path.read_text()
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        try:
            server.wait(10)
        except subprocess.TimeoutExpired:  # Jupyter's server now and then hangs as it shuts down
            server.kill()
            server.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def jupyter(folder, browser):
    """Yield a server that has both JupyterLab and Notebook 7."""
    token = secrets.token_hex()

    def command(port):
        return [
            *("jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"),
            f"--IdentityProvider.token={token}",
            "--LabApp.expose_app_in_browser=True",
            "--JupyterNotebookApp.expose_app_in_browser=True",
            "--LabApp.extension_manager=readonly",
            "--LabApp.news_url=None",
        ]

    with serving(folder, command) as address:
        yield Jupyter(Path(folder), address, token, browser)


class Jupyter:
    def __init__(self, folder, address, token, browser):
        self.folder, self.address, self.token, self.browser = folder, address, token, browser
        # One context for all pages, as JupyterLab starts far sooner from the browser's cache.
        self.context = browser.new_context(permissions=["clipboard-read"])
        self.pages = []
        self.kept_page = None

    def new(self, *cells, **options):
        name = f"{secrets.token_hex(4)}.ipynb"
        write_notebook(self.folder / name, cells)
        return self.open(name, **options)

    def open(self, name, *, app="lab", size=None, before=None):
        """Open a notebook. JupyterLab is slow to start, so ordinary ones share a page."""
        is_ordinary = app == "lab" and not size and not before
        if is_ordinary and self.kept_page:
            page = self.kept_page
            page.bring_to_front()
            script = "path => jupyterapp.commands.execute('docmanager:open', {path}).then(() => {})"
            page.evaluate(script, name)
            return Notebook(page, self.folder / name)
        page = self.context.new_page()
        width, height = size or (1100, 900)
        page.set_viewport_size({"width": width, "height": height})
        page.set_default_timeout(TIMEOUT_MS)
        if is_ordinary:
            self.kept_page = page
        else:
            self.pages.append(page)
        if before:
            before(page)
        route = f"lab/workspaces/{secrets.token_hex(4)}/tree" if app == "lab" else "notebooks"
        page.goto(f"{self.address}/{route}/{name}?token={self.token}")
        notebook = Notebook(page, self.folder / name)
        if app == "lab":
            page.evaluate("jupyterapp.shell.collapseLeft()")
        return notebook

    def close_all(self):
        """Close the notebooks, and end their kernels."""
        while self.pages:
            page = self.pages.pop()
            page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
            page.close()
        if self.kept_page:
            self.kept_page.evaluate(
                """() => {
                    for (const panel of [...jupyterapp.shell.widgets('main')]) panel.dispose();
                    return jupyterapp.serviceManager.sessions.shutdownAll();
                }"""
            )


class Notebook:
    """One open notebook, once its kernel is ready."""

    def __init__(self, page, path):
        self.page, self.path = page, path
        self._find_panel()

    def reload(self, *, is_busy=False):
        self.page.reload()
        self._find_panel(is_busy)

    def _find_panel(self, is_busy=False):
        self.id = self.page.wait_for_function(
            """([name, isBusy]) => {
                const panel = window.jupyterapp?.shell.currentWidget;
                // A cell that is run before the page has found its kernel starts another.
                const kernel = panel?.sessionContext?.session?.kernel;
                const isReady = isBusy ? kernel : kernel?.status === 'idle';
                const isShown = !document.querySelector('#jupyterlab-splash');
                return isReady && isShown && panel?.context?.path === name && panel.id;
            }""",
            arg=[self.path.name, is_busy],
        ).json_value()
        self.panel = self.page.locator(f"[id='{self.id}']")

    def show(self):
        self.page.evaluate("id => jupyterapp.shell.activateById(id)", self.id)
        self.page.wait_for_function("id => jupyterapp.shell.currentWidget.id === id", arg=self.id)

    def command(self, name, **arguments):
        """Start a command, and don't wait for it."""
        script = "([name, args]) => { jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(script, [name, arguments])

    def interrupt(self):
        """Return once the kernel has the signal, so that it cannot hit a later cell."""
        self.page.evaluate(
            "jupyterapp.shell.currentWidget.sessionContext.session.kernel.interrupt()"
        )

    def start(self, index):
        script = "index => { jupyterapp.shell.currentWidget.content.activeCellIndex = index }"
        self.page.evaluate(script, index)
        self.command("notebook:run-cell")

    def run(self, index):
        self.start(index)
        self.wait_for_cell(index)

    def wait_for_cell(self, index):
        self.page.wait_for_function(
            """index => {
                const cell = jupyterapp.shell.currentWidget.content.widgets[index].model;
                return cell.executionCount && cell.executionState === 'idle';
            }""",
            arg=index,
        )

    def start_code(self, code, index=1):
        """Put new code into a cell and start it, which is far quicker than a new notebook."""
        script = """([index, code]) => {
            const cell = jupyterapp.shell.currentWidget.content.widgets[index].model;
            cell.clearExecution();
            cell.sharedModel.setSource(code);
        }"""
        self.page.evaluate(script, [index, textwrap.dedent(code).strip()])
        self.start(index)
        return self.output(index)

    def run_all(self):
        self.page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")

    def start_all(self):
        self.command("notebook:run-all-cells")

    def output(self, index):
        return self.panel.locator(".jp-Cell").nth(index).locator(".jp-OutputArea")

    def release(self, name):
        """Let a source go on, once it waits in `gate(name)`."""
        wait_for_gate(self.path.parent, name).unlink()

    def save(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
        return nbformat.read(self.path, 4)

    def save_when_it_has(self, text, index=0):
        """Save once a cell's outputs hold the text, and return their HTML from the file."""
        self.page.wait_for_function(
            """([text, index]) => {
                const cell = jupyterapp.shell.currentWidget.content.widgets[index].model;
                return JSON.stringify(cell.outputs.toJSON()).includes(text);
            }""",
            arg=[text, index],
        )
        outputs = self.save().cells[index].outputs
        return "".join(output.get("data", {}).get("text/html", "") for output in outputs)

    def use_theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.wait_for_selector(
            f"body[data-jp-theme-name='JupyterLab {name}']", state="attached"
        )
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")


def wait_for_gate(folder, name):
    path, deadline = folder / f"{name}.gate", time.monotonic() + TIMEOUT_MS / 1000
    while not path.exists():
        assert time.monotonic() < deadline, f"no source waits at the gate {name!r}"
        time.sleep(0.02)
    return path


def select(locator, text):
    """Select `text` inside an element, as a reader would."""
    locator.evaluate(
        """(element, text) => {
            const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
            while (!walker.nextNode().data.includes(text));
            const node = walker.currentNode, start = node.data.indexOf(text);
            getSelection().setBaseAndExtent(node, start, node, start + text.length);
        }""",
        text,
    )


def selected(page):
    return page.evaluate("getSelection().toString()")
