"""Cost is counted as the bytes that are sanitised, and the bytes in blocks that are new."""

import gc
import subprocess
import sys
from itertools import count

import pytest
from markdown_it.parser_inline import ParserInline

from ipystream.formats.markdown import MarkdownFormat
from ipystream.formats.markdown.block import definitions
from ipystream.formats.markdown.block.nodes import Node
from ipystream.formats.markdown.drawing import highlight
from ipystream.model import blocks
from ipystream.model.options import Options
from tests.support.markdown import counted, finished, frames, new_bytes

SHAPES = {
    "list": ("", "- item **N** and more words\n"),
    "loose list": ("", "1. item **N** and more words\n\n"),
    "nested list": ("- a\n", "  - item **N** and more words\n"),
    "item": ("- a\n\n", "  paragraph **N** and more words\n\n"),
    "table": ("| a | b |\n|-|-|\n", "| row **N** | and more words |\n"),
    "raw table": ("<table>\n", "<tr><td>row N</td><td>and more words</td></tr>\n"),
    "fence": ("```python\n", "name_N = 'and more words'\n"),
    "line of code": ("```\n", "word N and more words "),
    "quote": ("", "> line **N** and more words\n"),
    "paragraph": ("", "line **N** and more words\n"),
    "line": ("", "words **N** and more words "),
    "word": ("", "wordN"),
    "code with no fence": ("def f():\n", "    name_N = 'and more words'\n"),
    "bullets": ("", "• item N\n\u2003– and more words\n"),
    "lines that may be code": ("Try:\n", "name = N + N + N + N + N\n"),
    "sources": ("Sources\n\n", "[N]: https://example.org/N\n"),
}


def text_of(shape, size):
    text, unit = SHAPES[shape]
    numbers = count()
    while len(text) < size:
        text += unit.replace("N", str(next(numbers)))
    return text


@pytest.mark.parametrize("shape", SHAPES)
def test_only_the_end_of_a_huge_block_is_redrawn(monkeypatch, shape):
    sanitised = counted(monkeypatch, blocks, "sanitize", 0)
    lexed = counted(monkeypatch, highlight, "_lex", 1)
    text = text_of(shape, 20_000)
    assert max(new_bytes(text)) < 4_000
    assert sum(sanitised) < 10 * len(text)
    assert sum(lexed) < 4 * len(text)


def test_a_line_that_must_be_read_whole_is_drawn_less_often():
    small, large = (sum(new_bytes("# " + "word " * words)) for words in (4_000, 40_000))
    assert large < 12 * small


def test_late_definitions_are_read_once_and_redraw_their_list_once(monkeypatch):
    read = counted(monkeypatch, definitions, "_definition", 0)
    claims = "".join(f"- Claim [{n}]\n" for n in range(200))
    text = claims + "\n" + "".join(f"[{n}]: https://example.org/{n}\n" for n in range(200))
    assert sum(size > 4_000 for size in new_bytes(text)) == 1
    assert sum(read) < 5 * len(text)
    assert finished(text).count("<a ") == 200


def test_a_formula_past_its_limit_is_no_longer_parsed(monkeypatch):
    parsed = counted(monkeypatch, ParserInline, "parse", 1)
    new_bytes("$$\n" + "x_1 + \\frac{a}{b} +\n" * 500)
    short = sum(parsed)
    new_bytes("$$\n" + "x_1 + \\frac{a}{b} +\n" * 1_500)
    assert sum(parsed) == 2 * short


def test_plain_words_show_before_markdown_it_is_loaded():
    code = (
        "import sys, ipystream; ipystream.render('Hello there', format='markdown').html;"
        "assert 'markdown_it' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_blocks_settle_as_they_close_and_stay_the_same_objects():
    markdown = MarkdownFormat(Options())
    markdown.feed("# A\nb\n\n- c\n")
    first = markdown.blocks()
    assert [block.settled for block in first] == [True, True, False]
    assert markdown.blocks() is first
    markdown.close(cut=True)
    assert markdown.blocks()[:2] == first[:2]
    assert all(block.settled for block in markdown.blocks())


def test_a_finished_format_keeps_no_tree():
    def count_nodes():
        gc.collect()
        return sum(isinstance(value, Node) for value in gc.get_objects())

    of_other_streams = count_nodes()
    markdown = MarkdownFormat(Options())
    markdown.feed("- [a] b\n- c")
    markdown.close(cut=False)
    assert markdown.blocks()
    assert count_nodes() == of_other_streams


@pytest.mark.parametrize("unit", ["[[a]", "![[a]", "[a][", "[[a]$ ", "[*[a]"])
def test_brackets_that_never_close_are_not_walked_again_and_again(monkeypatch, unit):
    steps, skip = count(), ParserInline.skipToken
    monkeypatch.setattr(ParserInline, "skipToken", lambda *both: (next(steps), skip(*both)))
    text = "So " + unit * (2_000 // len(unit))
    finished(text)
    assert 0 < next(steps) < 10 * len(text)


def test_an_item_is_not_parsed_again_while_the_next_one_starts(monkeypatch):
    parsed = counted(monkeypatch, ParserInline, "parse", 1)
    html = frames(["- **first** item\n- s", *"econd item\n- third"])[-1]
    assert "<li><strong>first</strong> item</li>" in html
    assert parsed.count(len("**first** item")) == 1
