import subprocess
import sys

import lxml.html
import pytest

from tests.support.chunks import in_pieces
from tests.support.markdown import finished, frames
from tests.support.policy import breaches


def text_in(html):
    return lxml.html.fromstring(f"<div>{html}</div>").text_content()


@pytest.mark.parametrize(
    ("option", "source", "plain"),
    [
        ("max_depth", "> > > > > deep", "> deep"),
        ("max_depth", "- - - - - deep", "- deep"),
        ("max_depth", "<div>" * 5 + "deep", "<div>deep"),
        ("max_depth", "*a _b *c _d *deep* d_ c* b_ a*", "*deep*"),
        ("max_depth", "$x^{{{{{y}}}}}$", "x^{{{{{y}}}}}"),
        ("max_formula_chars", "$a + b + c$", "a + b + c"),
        ("max_highlight_chars", "```python\nimport os\n```", "import os"),
        ("max_table_cells", "|a|b|\n|-|-|\n|c|d|\n|e|f|", "|e|f|"),
        ("max_table_cells", "|a|b|c|d|e|\n|-|\n|f|", "|a|b|c|d|e|\n|f|"),
    ],
)
def test_past_a_limit_the_part_is_plain_text_with_a_remark(option, source, plain):
    html = finished(source, **{option: 4})
    assert plain in text_in(html)
    assert f"({option}=4)" in html
    assert frames(source, **{option: 4})[-1] == html
    assert "ips-limit" not in finished(source)


def test_a_formula_may_be_longer_than_a_part_of_a_paragraph():
    assert finished("So $$" + "x_1 + " * 800 + "y$$ holds.").count("<math") == 1
    assert "max_formula_chars=5,000" in finished("So $$" + "x_1 + " * 3_000 + "y$$ holds.")


def test_a_formula_past_the_limit_keeps_its_marks_up_to_its_closer():
    text = "$$\n" + "a *b* \\\\\n" * 400 + "$$ and *c*"
    html = finished(text, max_formula_chars=50)
    assert html.count("a *b* \\\\") == 400
    assert html.endswith("$$ and <em>c</em></p>")
    assert frames(in_pieces(text, 99), max_formula_chars=50)[-1] == html


@pytest.mark.parametrize("opener", ["> ", "- ", "<div>"])
def test_no_depth_is_too_deep_for_python(opener):
    depth = sys.getrecursionlimit() + 100
    html = frames([opener * depth + "deep", "er"], max_depth=10**9)[-1]
    assert "deeper" in html
    assert "ips-limit" not in html


@pytest.mark.parametrize(
    ("start", "unit"),
    [
        *(("", unit) for unit in ("*a ", "![", "$", "$a ", "> ", "[", "[a](", "<div>", "<b>")),
        *(("", unit) for unit in ("\\sqrt{", "1", "a", "`", "| a ", "\\(")),
        ("$$", "\\sqrt{"),
        ("```c\n", "\n"),
        ("<div ", 'a="b" '),
    ],
)
def test_a_stuck_model_loses_nothing(start, unit):
    text = start + unit * (3_000 // len(unit)) + "end"
    html = frames(in_pieces(text, 700))[-1]
    assert html == finished(text)
    assert "end" in html
    assert breaches(html) == []


def test_math_core_neither_crashes_nor_hangs_on_a_small_stack():
    script = r"""
import threading
from ipystream import Renderer

def run():
    units = (r"\sqrt{", r"\sqrt", r"\frac{1}{", r"\left(", "{", "(", r"\langle ", "(x^)", "x^{")
    units += (r"\binom x", r"(\frac{x})", r"\sqrt[3]", r"\displaystyle x", r"\overbrace{x}^")
    for unit in (*units, r"\bigl]", r"\pmod\ddot"):
        for count in (8, 24, 60, 400):
            renderer = Renderer(format="markdown", max_depth=10**9, max_formula_chars=10**9)
            renderer.feed(f"$${unit * count} x$$")
            assert 'class="math' in renderer.close().html
    print("done")

threading.stack_size(256 * 1024)
threading.Thread(target=run).start()
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert run.stdout == "done\n", run.stderr


@pytest.mark.parametrize(
    "text",
    [
        f"[a]: https://example.org/{'a' * 3_000}\n\n{'[a] ' * 300}",
        f"[a]: https://example.org '{'a' * 3_000}'\n\n{'[a] ' * 300}",
        "|a" * 300 + "|\n" + "|-" * 300 + "|\n" + "|\n" * 100,
    ],
    ids=["address", "title", "short rows"],
)
def test_a_short_text_cannot_make_huge_html(text):
    html = finished(text)
    assert len(html) < 20 * len(text)
    assert text_in(html).count("a") == text.count("a")


@pytest.mark.parametrize("count", [10, 1000])
def test_raw_html_ends_where_it_is_too_deep(count):
    html = finished("<div>" * count + "**as typed**\n\n- **bold**", max_depth=3)

    assert html.startswith("<div>" * 3 + "</div>" * 3)
    assert html.count("&lt;div&gt;") == count - 3
    assert "**as typed**" in html
    assert html.endswith("<li><strong>bold</strong></li></ul>")
