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
from benchmarks.report import figure_table, plot, rounded, table, write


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
    figures = {shape: cpu.growth(shape) for shape in SHAPES}
    rows = [
        (shape, *(f"{row[name]:.1f}" for name in ("blocks", "html", "peak", "held_mb")))
        for shape, row in figures.items()
    ]
    header = ["Shape", "CPU, blocks", "CPU, `html()`", "Peak memory", "MB held by 200 KB"]
    write("growth", table(header, rows))


def curve() -> None:
    plot(cpu.cost_by_size())
    caption = "CPU by size of the answer, for ipystream and for rendering again in each frame"
    write("curve", f"![{caption}](media/growth.png)")


def markdown() -> None:
    write("markdown", figure_table(["20 KB of answers", "Bare renders"], cpu.markdown_peers()))


def json() -> None:
    header = ["JSON in 8-character chunks", "Times jsonriver's cost"]
    write("json", figure_table(header, cpu.json_peers()))


def xml() -> None:
    write("xml", f"`StreamingXMLRepair` costs {cpu.xml_peer():.2f} times what xenon does.")


def parsers() -> None:
    write(
        "parsers",
        "Showing a short broken JSON answer, and reading `json`, `rows` and `repairs`, builds at"
        f" most {segments.most_parsers()} parsers.",
    )


def tags() -> None:
    html, xml = cpu.open_tags("<div>" * 9_600, "answer"), cpu.open_tags("<a>" * 16_000, "xml")
    write(
        "tags",
        f'`"<div>" * 9600` costs {html:.1f} times an answer of that length, and `"<a>" * 16000`'
        f" {xml:.1f} times ordinary XML.",
    )


def logs() -> None:
    cost = cpu.progress_bar()
    write("logs", f"Rewriting a log's line 100,000 times costs {cost:.1f} times what 10,000 do.")


def tables() -> None:
    growth, beside_tree = cpu.tables()
    write(
        "tables",
        f"A table of 10,000 rows costs {growth:.1f} times one of 1,000, and {beside_tree:.2f} times"
        " the tree of the same JSON.",
    )


def turns() -> None:
    figures = {name: conversations.growth(way) for name, way in conversations.WAYS.items()}
    write("turns", figure_table(["1,000 turns", "Times the cost of 100"], figures))


def batch() -> None:
    header = ["`display_map` on 2,000 short answers", "Cost"]
    write("batch", figure_table(header, batches.figures()))


def shading() -> None:
    rows = []
    for case in tokens.CASES:
        figures = tokens.shading(case)
        rows.append((case, *(rounded(figures[name]) for name in ("cpu", "growth", "saved_kb"))))
    header = ["`tokens=True`", "CPU", "Four times the text", "KB saved at the limit"]
    write("shading", table(header, rows))


def many() -> None:
    write("many", figure_table(["Work", "Cost"], load.figures()))


def imports() -> None:
    figures = {name: load.first_use_ms(code) for name, code in load.FIRST_USES.items()}
    write("imports", figure_table(["In a fresh IPython", "ms of CPU"], figures))


def audit() -> None:
    verdicts = [f"- {name}: {verdict}." for name, verdict in cpu.frame_audit().items()]
    write("audit", "\n".join(verdicts) or "Not measured, as the real answers were absent.")


def websocket() -> None:
    rows = []
    with wire.lab() as lab:
        for way in ("auto", "Run All", "output"):
            for shape in ("answer",) if way == "Run All" else ("answer", "fence", "json", "xml"):
                runs = wire.measure(lab, way, SHAPES[shape](SMALL), 5, times=3)
                sent = max(run.kb for run in runs)
                rows.append((f"{shape}, {way}", f"{sent:,.0f}", f"{runs[1].wait_ms:.0f}"))
    write("websocket", table(["Shape, view", "KB sent", "ms to finish"], rows))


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


def flood() -> None:
    with wire.lab() as lab:
        (run,) = wire.measure(lab, "output", SHAPES["answer"](2_000_000), 5)
    limit = "trip" if run.tripped else "do not trip"
    ending = "never arrives" if math.isinf(run.wait_ms) else "arrives"
    write(
        "flood", f"100,000 chunks a second {limit} the IOPub limit, and the final frame {ending}."
    )


PARTS = {
    part.__name__: part
    for part in (
        *(machine, audit, markdown, json, xml),
        *(growth, curve, tables, logs, tags, parsers, turns, shading),
        *(many, batch, imports, websocket, flood, idioms),
    )
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
