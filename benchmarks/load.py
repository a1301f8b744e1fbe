"""Many streams, long agent runs, saved notebooks, and the time that imports take."""

import asyncio
import json
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

from IPython.core.interactiveshell import InteractiveShell

from benchmarks.inputs import SHAPES
from benchmarks.timing import ratio, seconds
from ipystream import (
    Reasoning,
    Renderer,
    StreamDisplay,
    ToolCall,
    ToolResult,
    display_stream,
)
from tests.support.chunks import in_pieces
from tests.support.shared import ROOT

TIMED = """
import time, IPython.core.interactiveshell as shells
shells.InteractiveShell.instance().display_pub.publish = lambda *_, **__: None
start = time.process_time()
{statement}
print(1000 * (time.process_time() - start))
"""
FIRST_ANSWER = "from ipystream import display_stream; display_stream([{!r}], view='output')"
FIRST_USES = {
    "`import ipystream`": "import ipystream",
    "Importing and showing a word": FIRST_ANSWER.format("Hello"),
    "Importing and showing bold text": FIRST_ANSWER.format("Hello **there**"),
}


@contextmanager
def notebook() -> Iterator[list[int]]:
    """Collect the size of every output and update."""
    sizes: list[int] = []
    publisher = InteractiveShell.instance().display_pub
    with patch.object(publisher, "publish", lambda data, *_, **__: sizes.append(size_of(data))):
        yield sizes


def size_of(bundle: dict[str, str]) -> int:
    return len(json.dumps(bundle))


def gathered(streams: int, size: int) -> dict[str, float]:
    """Stream that many answers at once, over 5 s."""
    chunks = in_pieces(SHAPES["answer"](20_000)[:size], 5)

    async def source():
        for chunk in chunks:
            await asyncio.sleep(5 / len(chunks))
            yield chunk

    async def gather() -> None:
        await asyncio.gather(*(display_stream(source(), view="output") for _ in range(streams)))

    starts = patch.object(
        threading.Thread, "start", autospec=True, side_effect=threading.Thread.start
    )
    with notebook() as sizes, starts as start:
        began = time.monotonic()
        asyncio.run(gather())
        rate = len(sizes) / (time.monotonic() - began)
    return {"mb": sum(sizes) / 1e6, "rate": rate, "threads": start.call_count}


def saved_kb(answers: list[str]) -> float:
    """Return the size of the outputs that the answers leave, each in a cell of its own."""
    outputs = {}
    shell = InteractiveShell.instance()

    def keep(data, *_, transient, **__):
        outputs[transient["display_id"]] = size_of(data)

    with patch.object(shell.display_pub, "publish", keep):
        for answer in answers:
            shell.execution_count += 1
            display_stream([answer], view="output")
    return sum(outputs.values()) / 1000


def frame_after_tools() -> float:
    now = [0.0]

    def frames(out: StreamDisplay) -> None:
        for _ in range(20):
            now[0] += 100  # so that each chunk is due a frame
            out.write("word ")

    def cost(tools: int) -> float:
        InteractiveShell.instance().execution_count += 1  # a cell of its own
        with StreamDisplay(view="output") as out:
            for number in map(str, range(tools)):
                out.write(ToolCall(number, "f", {}))
                out.write(ToolResult(number, "ok"))
            frames(out)
            return statistics.median(seconds(partial(frames, out)) for _ in range(5))

    with notebook(), patch("ipystream.display.scheduler.Clock.now", lambda *_: now[0]):
        return statistics.median(cost(2_000) / cost(200) for _ in range(3))


def growth(
    make: Callable[[int], list[object]],
) -> float:
    """Return the cost of `make(10)` over that of `make(1)`, with a frame every 50 chunks."""

    def run(chunks: list[object], times: int) -> None:
        for _ in range(times):
            renderer = Renderer()
            for number, chunk in enumerate(chunks, 1):
                renderer.feed(chunk)
                if number % 50 == 0:
                    renderer.html()
            assert renderer.close().html

    return 10 * ratio(partial(run, make(10), 1), partial(run, make(1), 10), rounds=5)


def late_links(scale: int) -> list[object]:
    numbers = range(100 * scale)
    claims = "".join(f"Claim {n} is so [{n}].\n\n" for n in numbers)
    return in_pieces(claims + "".join(f"[{n}]: https://example.org/{n}\n" for n in numbers), 4)


def unclosed_formula(scale: int) -> list[object]:
    return in_pieces("$$\n" + "x + y = z and so on\n" * 250 * scale, 4)


def thoughts(scale: int) -> list[object]:
    return [Reasoning(piece) for piece in in_pieces("Let me think again.\n\n" * 950 * scale, 4)]


def open_calls(scale: int) -> list[object]:
    return [ToolCall(str(n), "f", piece) for n in range(300 * scale) for piece in ('{"a"', ": 1}")]


def first_use_ms(statement: str) -> float:
    """Return the statement's median CPU time in fresh processes that have imported IPython."""
    command = [sys.executable, "-c", TIMED.format(statement=statement)]
    return statistics.median(float(subprocess.check_output(command, cwd=ROOT)) for _ in range(5))


def figures() -> dict[str, float]:
    many = gathered(64, 1_250)
    text = SHAPES["answer"](40_000)
    return {
        "32 streams at once as outputs, 40 KB of text in all: MB sent": gathered(32, 1_250)["mb"],
        "64 streams at once: messages a second": many["rate"],
        "64 streams at once: threads started": many["threads"],
        'The saved output for "Yes.": KB': saved_kb(["Yes."]),
        "100 saved answers, 22 KB of text in all: KB": saved_kb(in_pieces(text[:22_000], 220)),
        "A frame after 2,000 finished tool calls, over one after 200": frame_after_tools(),
        "Ten times the open tool calls": growth(open_calls),
        "Ten times the late link definitions": growth(late_links),
        "Ten times the text after an unclosed `$$`": growth(unclosed_formula),
        "Ten times the thoughts, in short paragraphs": growth(thoughts),
    }
