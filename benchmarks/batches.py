"""`display_map` on thousands of short answers."""

import json
import multiprocessing
import resource
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

from pydantic import BaseModel

from benchmarks import wire
from benchmarks.load import notebook
from benchmarks.timing import ratio, seconds
from ipystream import Cache, display_map
from tests.support.shared import ROOT

ITEMS = 2_000


class Label(BaseModel):
    sentiment: str
    stars: int
    reason: str


def ask(number: int) -> Iterator[str]:
    reason = f"Review {number} praises the battery and the screen."
    text = json.dumps({"sentiment": "positive", "stars": number % 5, "reason": reason})
    for start in range(0, len(text), 4):
        yield text[start : start + 4]


def bare() -> None:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: Label.model_validate_json("".join(ask(n))), range(ITEMS)))


def mapped(items: int = ITEMS, cache: Cache | None = None) -> None:
    with notebook():
        display_map(ask, range(items), schema=Label, cache=cache, view="output")


def against_bare() -> float:
    return 10 * ratio(mapped, lambda: [bare() for _ in range(10)])


def cost_of(items: int) -> tuple[float, int]:
    """Return the CPU time of one run, and how far it raises the process's peak memory."""
    mapped(20)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    cpu = seconds(partial(mapped, items))
    return cpu, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before


def growth() -> list[float]:
    costs = []
    for items in (ITEMS, 10 * ITEMS):
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as fresh:
            costs.append(fresh.submit(cost_of, items).result())
    return [many / few for few, many in zip(*costs, strict=True)]


def in_jupyterlab() -> tuple[float, float]:
    """Return the KB that are saved, and that are sent."""
    setup = f"import sys\nsys.path.insert(0, {str(ROOT)!r})\nfrom benchmarks.batches import *"
    with wire.lab() as lab:
        page = lab.new(setup, "labels = display_map(ask, range(ITEMS), schema=Label)")
        page.run(0)
        page.page.evaluate("received.length = 0")
        page.run(1)
        sent = sum(size for size, _ in page.page.evaluate("received"))
        return len(json.dumps(page.save().cells[1].outputs)) / 1000, sent / 1000


def cached() -> float:
    with tempfile.TemporaryDirectory() as folder:
        work = partial(mapped, cache=Cache(folder))
        fresh = seconds(work)
        return seconds(work) / fresh


def figures() -> dict[str, float]:
    mapped(20)  # pays for the imports
    saved, sent = in_jupyterlab()
    cpu, memory = growth()
    return {
        "CPU, over a bare thread pool that joins and validates them": against_bare(),
        "KB saved in the notebook": saved,
        "KB sent to JupyterLab": sent,
        "Ten times the items: CPU": cpu,
        "Ten times the items: peak memory": memory,
        "CPU of a cached rerun, over the first run": cached(),
    }
