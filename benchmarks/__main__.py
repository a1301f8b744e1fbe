"""Measure everything in docs/performance.md, and rewrite its figures.

`python -m benchmarks growth websocket` runs only those parts.
"""

import math
import os
import platform
import sys
from importlib.metadata import version

from benchmarks import batches, conversations, cpu, load, segments, tokens, wire
from benchmarks.inputs import SHAPES, SMALL, real_answers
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
        (name, against(cost, 8) if name == "ipystream" else f"{cost:,.0f}")
        for name, cost in cpu.markdown_peers().items()
    ]
    write("markdown", table(["20 KB of answers", "Bare renders (goal: 8)"], rows))
    rows = [(name, f"{cost:,.2f}") for name, cost in cpu.json_peers().items()]
    write("json", table(["JSON in 8-character chunks", "Times jsonriver's cost"], rows))
    ratio = against(cpu.xml_peer(), 1, "{:.2f}")
    write("xml", f"`StreamingXMLRepair` costs {ratio} times what xenon does (goal: 1).")


def parsers() -> None:
    count = against(segments.most_parsers(), 4, "{}")
    write(
        "parsers",
        "Showing a short broken JSON answer, and reading `json`, `rows` and `repairs`, builds at"
        f" most {count} parsers (goal: 4).",
    )


def tags() -> None:
    html = against(cpu.open_tags("<div>" * 9_600, "answer"), 3)
    xml = against(cpu.open_tags("<a>" * 16_000, "xml"), 3)
    write(
        "tags",
        f'`"<div>" * 9600` costs {html} times an answer of that length, and `"<a>" * 16000` {xml}'
        " times ordinary XML (goal: 3 for each).",
    )


def logs() -> None:
    cost = against(cpu.progress_bar(), 12)
    write("logs", f"Rewriting a line 100,000 times costs {cost} times what 10,000 do (goal: 12).")


def tables() -> None:
    growth, beside_tree = cpu.tables()
    write(
        "tables",
        f"10,000 rows cost {against(growth, 12)} times what 1,000 do (goal: 12), and"
        f" {against(beside_tree, 1, '{:.2f}')} times the tree of the same JSON (goal: 1).",
    )


def turns() -> None:
    ways = conversations.WAYS.items()
    rows = [(name, against(conversations.growth(way), 12)) for name, way in ways]
    write("turns", table(["1,000 turns", "Times the cost of 100 (goal: 12)"], rows))


def batch() -> None:
    goals, figures = batches.GOALS, batches.figures()
    rows = [(name, against(figures[name], goal), f"{goal:,}") for name, goal in goals.items()]
    write("batch", table(["`display_map` on 2,000 short answers", "ipystream", "Goal"], rows))


def shading() -> None:
    rows = []
    for case in tokens.CASES:
        figures = tokens.shading(case)
        cost, growth = against(figures["cpu"], 2, "{:.2f}"), against(figures["growth"], 4.8)
        rows.append((case, cost, growth, f"{figures['saved_kb']:,.0f}"))
    header = ["`tokens=True`", "CPU (goal: 2)", "Four times the text", "KB saved at the limit"]
    write("shading", table(header, rows))


def many() -> None:
    goals = (3, 300, 1, 2, 250, 1.2, 12, 12, 12, 12, 0.5, 0.5)
    before, now = load.compared()
    rows = [
        (name, f"{before[name]:,.1f}", against(now[name], goal, "{:,.2f}"), goal)
        for name, goal in zip(now, goals, strict=True)
    ]
    write("many", table(["Work", f"Baseline ({load.BASELINE})", "ipystream", "Goal"], rows))


def audit() -> None:
    verdicts = [f"- {name}: {verdict}." for name, verdict in cpu.frame_audit().items()]
    write("audit", "\n".join(verdicts) or "Not measured, as the real answers were absent.")


def websocket() -> None:
    rows = []
    with wire.lab() as lab:
        for way, answer_goal in (("auto", 300), ("Run All", 300), ("output", 400)):
            waits = {}
            for shape in ("answer",) if way == "Run All" else ("answer", "fence", "json", "xml"):
                runs = wire.measure(lab, way, SHAPES[shape](SMALL), 5, times=3)
                waits[shape] = runs[len(runs) // 2].wait_ms
                sent = against(
                    max(run.kb for run in runs), answer_goal if shape == "answer" else 1000
                )
                slowness = waits[shape] / waits["answer"]
                ratio = against(slowness, 2) if way == "auto" else f"{slowness:.1f}"
                rows.append((f"{shape}, {way}", sent, f"{waits[shape]:.0f}", ratio))
    write("websocket", table(["Shape, view", "KB sent", "ms to finish", "Over `answer`"], rows))


def idioms() -> None:
    names = {"update": "`update(Markdown(text))`", "clear_output": "`clear_output` and `display`"}
    rows = []
    for way, name in names.items():
        with wire.lab() as lab:
            (run,) = wire.measure(lab, way, SHAPES["answer"](SMALL), 5)
        wait = f"{run.wait_ms / 1000:.1f}"
        if math.isinf(run.wait_ms):
            wait = f"not within {wire.PATIENCE_MS // 1000}"
        rows.append((name, f"{run.kb:,.0f}", wait, "yes" if run.tripped else "no"))
    write(
        "idioms", table(["For each chunk", "KB received", "s to finish", "IOPub limit hit"], rows)
    )


def kernel() -> None:
    statements = (
        "import ipystream",
        "from ipystream import display_stream",
        "from ipystream import render; render('**a**').html",
    )
    with wire.lab() as lab:
        (flood,) = wire.measure(lab, "output", SHAPES["answer"](2_000_000), 5)
        package, entry_point, first = (wire.first_use_ms(lab, each) for each in statements)
    limit = "trip" if flood.tripped else "do not trip"
    ending = "never arrives" if math.isinf(flood.wait_ms) else "arrives"
    write(
        "kernel",
        f"- 100,000 chunks a second {limit} the IOPub limit, and the final frame {ending}.\n"
        f"- `import ipystream` takes {against(package, 30)} ms (goal: 30), as the rest waits for"
        f" first use. Importing `display_stream` takes {entry_point:.0f} ms, or {first:.0f} ms with"
        " all that a first Markdown answer loads.",
    )


PARTS = {
    part.__name__: part
    for part in (
        machine,
        many,
        growth,
        peers,
        parsers,
        tags,
        logs,
        tables,
        turns,
        batch,
        shading,
        audit,
        websocket,
        idioms,
        kernel,
    )
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
