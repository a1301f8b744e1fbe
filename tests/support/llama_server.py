"""Runs the llama.cpp server and the model that `make test-live` puts in build/live."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

FOLDER = Path(__file__).parents[2] / "build" / "live"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = 1024  # tokens, for each of two slots


def get(url):
    with build_opener(ProxyHandler({})).open(url, timeout=60) as response:
        return json.load(response)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the wait is over"
        time.sleep(0.1)


@contextmanager
def llama_server():
    """Yield the address of a server on loopback, which uses one thread."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, log = f"http://127.0.0.1:{port}", FOLDER / "server.log"
    flags = f"--host 127.0.0.1 --port {port} --alias {MODEL} --threads 1 --parallel 2"
    flags += f" --ctx-size {2 * CONTEXT} --jinja --no-webui"
    command = [FOLDER / "llama/bin/llama-server", "--model", FOLDER / "model.gguf", *flags.split()]

    def is_ready():
        assert server.poll() is None, f"the server has ended; see {log}"
        with suppress(OSError):
            return get(f"{address}/health")

    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            wait_until(is_ready)
            yield address
        finally:
            server.kill()
