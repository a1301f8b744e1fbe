"""Measure everything in docs/performance.md, and rewrite its figures.

`python -m benchmarks growth wire` runs only those parts.
"""

import os
import platform
import sys
from importlib.metadata import version
from typing import Any

from benchmarks import cpu, wire
from benchmarks.inputs import LARGE, SHAPES, SMALL, real_answers
from benchmarks.report import against, plot, table, write


def machine() -> None:
    packages = ("jupyterlab", "ipykernel", "markdown-it-py", "jsonriver", "elemental-xenon")
    answers = "real answers" if real_answers() else "scripted, as the real ones were absent"
    write(
        "machine",
        f"Measured on {os.cpu_count()} {platform.machine()} cores with {platform.system()}, Python"
        f" {platform.python_version()}, {', '.join(f'{p} {version(p)}' for p in packages)}."
        f" The shape `answer` is {answers}.",
    )


def growth() -> None:
    goals = {"blocks": 12, "html": 12, "peak": 12, "held_mb": 30}
    figures = {shape: cpu.growth(shape) for shape in SHAPES}
    rows = [
        (shape, *(against(row[name], goal) for name, goal in goals.items()))
        for shape, row in figures.items()
    ]
    header = ["Shape", "CPU, blocks", "CPU, `html()`", "Peak memory", "MB held by a finished 1 MB"]
    write("growth", table(header, rows))
    plot(cpu.cost_by_size())


def peers() -> None:
    rows = [
        (name, against(cost, 10) if name == "ipystream" else f"{cost:,.0f}")
        for name, cost in cpu.markdown_peers().items()
    ]
    write("markdown", table(["20 KB of answers", "Bare renders (goal: 10)"], rows))
    rows = [(name, f"{cost:,.2f}") for name, cost in cpu.json_peers().items()]
    write("json", table(["JSON in 8-character chunks", "Times jsonriver's cost"], rows))
    ratio = against(cpu.xml_peer(), 1, "{:.2f}")
    write("xml", f"`StreamingXMLRepair` costs {ratio} times what xenon does (goal: 1).")


def audit() -> None:
    verdicts = [f"- {name}: {verdict}." for name, verdict in cpu.frame_audit().items()]
    write("audit", "\n".join(verdicts) or "Not measured, as the real answers were absent.")


def _wait(figures: dict[str, Any], goal: float) -> str:
    wait = figures["wait_ms"]
    return "never finished" if wait is None else against(wait, goal, "{:,.0f}")


def websocket() -> None:
    rows = []
    with wire.lab() as lab:
        for shape, make in SHAPES.items():
            for way, answer_goal in (("output", 400), ("widget", 200)):
                small = wire.measure(lab, way, make(SMALL), 5)
                large = wire.measure(lab, way, make(LARGE), 10)
                goal = answer_goal if shape == "answer" else 1000
                sizes = against(small["kb"], goal, "{:,.0f}"), against(large["kb"], 5000, "{:,.0f}")
                outputs = against(large["outputs"], 49, "{}")
                rows.append((f"{shape}, {way}", sizes[0], _wait(small, 100), sizes[1], outputs))
    header = ["Shape, view", "20 KB: KB sent", "ms to finish", "200 KB: KB sent", "outputs"]
    write("websocket", table(header, rows))


def profile() -> None:
    rows = []
    with wire.lab() as lab:
        for shape, way in (("answer", "placed"), ("table", "output"), ("json", "output")):
            figures = wire.measure(lab, way, SHAPES[shape](SMALL), 5)
            times = figures["kernel_ms"], figures["wait_ms"] - figures["kernel_ms"]
            rows.append((f"{shape}, {way}", *(f"{n:,.0f}" for n in (figures["kb"], *times))))
    header = ["20 KB: shape, view", "KB sent", "ms in the kernel", "ms in the server and browser"]
    write("profile", table(header, rows))


def idioms() -> None:
    names = {"update": "`update(Markdown(text))`", "clear_output": "`clear_output` and `display`"}
    rows = []
    with wire.lab() as lab:
        for way, name in names.items():
            figures = wire.measure(lab, way, SHAPES["answer"](SMALL), 5)
            tripped = "yes" if figures["tripped"] else "no"
            rows.append((name, f"{figures['kb']:,.0f}", _wait(figures, float("inf")), tripped))
    write("idioms", table(["For each chunk", "KB sent", "ms to finish", "IOPub limit hit"], rows))


def kernel() -> None:
    with wire.lab() as lab:
        flood = wire.measure(lab, "output", SHAPES["answer"](2_000_000), 5)
        imports = wire.import_ms(lab)
    limit = "trip" if flood["tripped"] else "do not trip"
    ending = "never arrives" if flood["wait_ms"] is None else "arrives"
    lines = [
        f"- 100,000 chunks a second {limit} the IOPub limit, and the final frame {ending}.",
        *(
            f"- `{code}` takes {against(ms, 30, '{:.0f}')} ms (goal: 30)."
            for code, ms in imports.items()
        ),
    ]
    write("kernel", "\n".join(lines))


PARTS = {
    part.__name__: part
    for part in (machine, growth, peers, audit, websocket, profile, idioms, kernel)
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
