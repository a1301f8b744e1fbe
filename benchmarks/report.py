"""Writes figures into the marked places of docs/performance.md, and draws its plot."""

import re
from collections.abc import Iterable, Mapping, Sequence

from tests.support.shared import ROOT

PAGE = ROOT / "docs/performance.md"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, rule, *rows])


def rounded(figure: float) -> str:
    """Format a figure with three significant digits, or as a whole number if it has more."""
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"


def figure_table(header: Sequence[str], figures: Mapping[str, float]) -> str:
    return table(header, [(name, rounded(figure)) for name, figure in figures.items()])


def write(name: str, text: str) -> None:
    print(text, end="\n\n", flush=True)
    place = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    page, count = place.subn(
        lambda marks: f"{marks[1]}\n{text}\n\n{marks[2]}", PAGE.read_text(encoding="utf-8")
    )
    if count != 1:
        raise LookupError(f"{PAGE.name} has no one place for {name!r}")
    PAGE.write_text(page, encoding="utf-8")


def plot(curves: Mapping[str, Sequence[tuple[int, float]]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, points in curves.items():
        sizes = [size // 1000 for size, _ in points]
        axes.loglog(sizes, [cost for _, cost in points], marker="o", label=name)
        axes.set_xticks(sizes, map(str, sizes))
    axes.set(xlabel="Size of the answer, KB", ylabel="CPU, in bare renders of 20 KB")
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(ROOT / "docs/media/growth.png", dpi=130)
