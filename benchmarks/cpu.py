"""CPU and memory: growth with size, and cost beside the peers."""

import asyncio
import gc
import io
import sys
import time
import tracemalloc
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

import jiter
import json_repair
import jsonriver
import rich.console
import rich.live
import rich.markdown
import xenon
from markdown_it import MarkdownIt

from benchmarks.inputs import LARGE, SHAPES, SMALL, real_answers
from ipystream import Renderer, Result, StreamingXMLRepair
from tests.support.chunks import in_pieces
from tests.support.shared import SHARED

CHUNKS_PER_FRAME = 50
BARE = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def seconds(*works: Callable[[], object], rounds: int = 5) -> list[float]:
    """Return each work's least CPU time. They take turns, so that noise hits all alike."""
    best = [float("inf")] * len(works)
    for _ in range(rounds):
        for index, work in enumerate(works):
            gc.collect()
            start = time.process_time()
            work()
            best[index] = min(best[index], time.process_time() - start)
    return best


def memory(work: Callable[[], object]) -> tuple[int, int]:
    """Return the bytes that the work's result holds, and the peak on the way."""
    gc.collect()
    tracemalloc.start()
    try:
        _kept = work()
        gc.collect()
        return tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


def stream(
    chunks: Sequence[str],
    frame: Callable[[Renderer], object] = Renderer.html,
    every: int = CHUNKS_PER_FRAME,
) -> Result:
    renderer = Renderer()
    for number, chunk in enumerate(chunks, 1):
        renderer.feed(chunk)
        if number % every == 0:
            frame(renderer)
    renderer.close()
    frame(renderer)
    return renderer.result


def blocks(renderer: Renderer) -> object:
    """Draw a frame as the views do, without joining it into one string."""
    return renderer.result._frame()


def growth(shape: str) -> dict[str, float]:
    small, large = (in_pieces(SHAPES[shape](size), 4) for size in (SMALL, LARGE))
    works = (lambda: stream(small), lambda: stream(large))
    works[0]()
    times = seconds(*works, lambda: stream(small, blocks), lambda: stream(large, blocks))
    peaks = [memory(work)[1] for work in works]
    huge = in_pieces(SHAPES[shape](980_000), 4)
    held = memory(lambda: stream(huge, every=5000))[0]
    return {
        "html": times[1] / times[0],
        "blocks": times[3] / times[2],
        "peak": peaks[1] / peaks[0],
        "held_mb": held / 1e6,
    }


def on_prefixes(work: Callable[[str], object], text: str, step: int) -> None:
    for end in range(step, len(text) + step, step):
        work(text[:end])


def rich_live(text: str, step: int) -> None:
    console = rich.console.Console(file=io.StringIO(), force_terminal=True, width=100)
    with rich.live.Live(console=console, auto_refresh=False) as live:
        on_prefixes(
            lambda so_far: live.update(rich.markdown.Markdown(so_far), refresh=True), text, step
        )


def markdown_peers() -> dict[str, float]:
    """Return each way's cost for 20 KB of answers, in bare renders."""
    text = SHAPES["answer"](SMALL)
    chunks, frame = in_pieces(text, 4), 4 * CHUNKS_PER_FRAME
    bare, ours = seconds(lambda: BARE.render(text), lambda: stream(chunks), rounds=15)
    slow = {
        "markdown-it-py again for each frame": lambda: on_prefixes(BARE.render, text, frame),
        "markdown-it-py again for each chunk": lambda: on_prefixes(BARE.render, text, 4),
        "rich's `Live`, refreshed for each frame": lambda: rich_live(text, frame),
    }
    times = {"ipystream": ours} | dict(zip(slow, seconds(*slow.values(), rounds=1), strict=True))
    return {name: cost / bare for name, cost in times.items()}


def river(chunks: Sequence[str]) -> None:
    async def source() -> AsyncIterator[str]:
        for chunk in chunks:
            yield chunk

    async def read() -> None:
        async for _ in jsonriver.parse(source()):
            pass

    asyncio.run(read())


def value(renderer: Renderer) -> Any:
    return renderer.result.json


def json_peers() -> dict[str, float]:
    """Return each way's cost in 8-character chunks, as a multiple of jsonriver's."""
    large, text = in_pieces(SHAPES["json"](LARGE), 8), SHAPES["json"](SMALL)
    small = in_pieces(text, 8)

    def partial(so_far: str) -> object:
        return jiter.from_json(so_far.encode(), partial_mode="trailing-strings")

    base, *ours = seconds(
        lambda: river(large),
        lambda: stream(large, value),
        lambda: stream(large),
        lambda: stream(large, value, every=1),
    )
    small_base, by_jiter = seconds(lambda: river(small), lambda: on_prefixes(partial, text, 8))
    (by_repair,) = seconds(lambda: on_prefixes(json_repair.loads, text, 8), rounds=1)
    return {
        "ipystream, `result.json` for each frame, 200 KB": ours[0] / base,
        "ipystream, `html()` for each frame, 200 KB": ours[1] / base,
        "ipystream, `result.json` for each chunk, 200 KB": ours[2] / base,
        "jiter again for each chunk, 20 KB": by_jiter / small_base,
        "json-repair again for each chunk, 20 KB": by_repair / small_base,
    }


def xml_peer() -> float:
    """Return the cost of `StreamingXMLRepair` as a multiple of xenon's."""
    chunks = in_pieces(SHAPES["xml"](LARGE), 8)

    def repair(repairer: Any) -> None:
        for chunk in chunks:
            list(repairer.feed(chunk))
        list(repairer.finalize())

    ours, theirs = seconds(
        lambda: repair(StreamingXMLRepair()),
        lambda: repair(xenon.StreamingXMLRepair(trust=xenon.TrustLevel.TRUSTED)),
    )
    return ours / theirs


def cost_by_size() -> dict[str, list[tuple[int, float]]]:
    """Return the plot's curves: CPU by size, in bare renders of 20 KB."""
    unit = seconds(lambda: BARE.render(SHAPES["answer"](SMALL)))[0]
    curves: dict[str, list[tuple[int, float]]] = {
        "ipystream": [],
        "rendering again for each frame": [],
    }
    for size in (20_000, 40_000, 100_000, 200_000):
        text = SHAPES["answer"](size)
        ours = seconds(lambda text=text: stream(in_pieces(text, 4)), rounds=3)
        naive = seconds(lambda text=text: on_prefixes(BARE.render, text, 200), rounds=1)
        for curve, (cost,) in zip(curves.values(), (ours, naive), strict=True):
            curve.append((size, cost / unit))
    return curves


def frame_audit() -> dict[str, str]:
    """Return the outside audit's verdict on us and on plain re-rendering, if it is present."""
    if not real_answers():
        return {}
    sys.path.append(str(SHARED))
    import frame_audit as judge

    def naive(chunks: list[str]) -> list[str]:
        return [BARE.render("".join(chunks[: end + 1])) for end in range(len(chunks) + 1)]

    verdicts = {}
    for name, frames in {"ipystream": judge.ipystream_frames, "Rendering again": naive}.items():
        audit = judge.Audit()
        for number, answer in enumerate(real_answers()):
            audit.add(str(number), answer, frames, 4)
        verdicts[name] = str(audit)
    return verdicts
