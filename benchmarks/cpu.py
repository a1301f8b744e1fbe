"""CPU and memory: growth with size, and cost beside the peers."""

import asyncio
import gc
import io
import json
import sys
import tracemalloc
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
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
from benchmarks.timing import mean_ratio, ratio
from ipystream import Renderer, Result, StreamingXMLRepair
from tests.support.chunks import in_pieces
from tests.support.shared import SHARED

CHUNKS_PER_FRAME = 50
BARE = MarkdownIt("commonmark").enable(["table", "strikethrough"])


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
    **options: Any,
) -> Result:
    renderer = Renderer(**options)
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


def cpu_growth(
    small: Sequence[str], large: Sequence[str], frame: Callable[[Renderer], object]
) -> float:
    """The small text runs ten times, or its short timing would slip between slow spells."""
    repeats = LARGE // SMALL

    def repeat_small() -> None:
        for _ in range(repeats):
            stream(small, frame)

    return repeats * ratio(lambda: stream(large, frame), repeat_small, rounds=3)


def growth(shape: str) -> dict[str, float]:
    small, large = (in_pieces(SHAPES[shape](size), 4) for size in (SMALL, LARGE))
    stream(small)  # pays for the imports
    _, small_peak = memory(partial(stream, small))
    held, peak = memory(partial(stream, large))
    return {
        "html": cpu_growth(small, large, Renderer.html),
        "blocks": cpu_growth(small, large, blocks),
        "peak": peak / small_peak,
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
    bare = partial(BARE.render, text)
    slow = {
        "markdown-it-py again for each frame": lambda: on_prefixes(BARE.render, text, frame),
        "markdown-it-py again for each chunk": lambda: on_prefixes(BARE.render, text, 4),
        "rich's `Live`, refreshed for each frame": lambda: rich_live(text, frame),
    }
    ours = ratio(lambda: stream(chunks), bare, rounds=31)
    return {"ipystream": ours} | {name: mean_ratio(work, bare) for name, work in slow.items()}


def open_tags(tags: str, shape: str) -> float:
    """Return the cost of one endless line of open tags, over that of a shape of its length."""
    deep, ordinary = in_pieces(tags, 4), in_pieces(SHAPES[shape](len(tags)), 4)
    return ratio(lambda: stream(deep), lambda: stream(ordinary), rounds=5)


def progress_bar() -> float:
    """Return the cost of rewriting a line 100,000 times, over that of 10,000 times."""
    steps = [f"\r\x1b[32m{step:>6}\x1b[0m of 100000\x1b[K" for step in range(100_000)]
    many, few = (partial(stream, steps[:count], format="text") for count in (100_000, 10_000))
    return ratio(many, few, rounds=3)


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

    def by_jiter(so_far: str) -> object:
        return jiter.from_json(so_far.encode(), partial_mode="trailing-strings")

    ours = {
        "`result.json` for each frame": lambda: stream(large, value),
        "`html()` for each frame": lambda: stream(large),
        "`result.json` for each chunk": lambda: stream(large, value, every=1),
    }
    costs = {
        f"ipystream, {way}, 200 KB": ratio(work, partial(river, large), rounds=5)
        for way, work in ours.items()
    }
    for name, parse in {"jiter": by_jiter, "json-repair": json_repair.loads}.items():
        again = partial(on_prefixes, parse, text, 8)
        costs[f"{name} again for each chunk, 20 KB"] = mean_ratio(again, lambda: river(small))
    return costs


def tables() -> tuple[float, float]:
    """Return the cost of 10,000 rows over that of 1,000, and over the tree's for the same JSON."""
    small, large = (
        in_pieces(
            json.dumps([{"id": n, "name": f"Item {n}", "price": n / 4} for n in range(rows)]), 8
        )
        for rows in (1_000, 10_000)
    )
    as_table = partial(stream, large, blocks, format="table")
    repeated = partial(stream, small, blocks, format="table")
    return (
        10 * ratio(as_table, lambda: [repeated() for _ in range(10)], rounds=5),
        ratio(as_table, partial(stream, large, blocks, format="json"), rounds=5),
    )


def xml_peer() -> float:
    """Return the cost of `StreamingXMLRepair` as a multiple of xenon's."""
    chunks = in_pieces(SHAPES["xml"](LARGE), 8)

    def repair(repairer: Any) -> None:
        for chunk in chunks:
            list(repairer.feed(chunk))
        list(repairer.finalize())

    return ratio(
        lambda: repair(StreamingXMLRepair()),
        lambda: repair(xenon.StreamingXMLRepair(trust=xenon.TrustLevel.TRUSTED)),
    )


def cost_by_size() -> dict[str, list[tuple[int, float]]]:
    """Return the plot's curves: CPU by size, in bare renders of 20 KB."""
    unit = partial(BARE.render, SHAPES["answer"](SMALL))
    texts = {size: SHAPES["answer"](size) for size in (20_000, 40_000, 100_000, 200_000)}
    return {
        "ipystream": [
            (size, ratio(partial(stream, in_pieces(text, 4)), unit, rounds=5))
            for size, text in texts.items()
        ],
        "rendering again for each frame": [
            (size, mean_ratio(partial(on_prefixes, BARE.render, text, 200), unit))
            for size, text in texts.items()
        ],
    }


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
