"""Cost is counted as the bytes that are sanitised, and the bytes in blocks that are new."""

import gc
from itertools import count

import pytest
from markdown_it.parser_inline import ParserInline

from ipystream.formats.markdown import MarkdownFormat
from ipystream.formats.markdown.block.nodes import Node
from ipystream.formats.markdown.drawing import highlight
from ipystream.model import blocks
from ipystream.model.options import Options
from tests.support.chunks import in_pieces
from tests.support.markdown import finished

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
}


def text_of(shape, size):
    text, unit = SHAPES[shape]
    numbers = count()
    while len(text) < size:
        text += unit.replace("N", str(next(numbers)))
    return text


def walk(block, seen):
    """Return the size of what is new in a block, and note it as seen."""
    if id(block) in seen:
        return 0
    seen[id(block)] = block
    return len(block.start) + sum(walk(child, seen) for child in block.children)


def stream(text):
    """Return the new bytes in each frame."""
    markdown, seen, sizes = MarkdownFormat(Options()), {}, []
    for piece in in_pieces(text, 200):
        markdown.feed(piece)
        sizes.append(sum(walk(block, seen) for block in markdown.blocks()))
    markdown.close(cut=False)
    return [*sizes, sum(walk(block, seen) for block in markdown.blocks())]


def counted(monkeypatch, module, name, position):
    """Return a list that gets the length of one argument in each call of a function."""
    lengths, function = [], getattr(module, name)

    def counting(*arguments, **keywords):
        lengths.append(len(arguments[position]))
        return function(*arguments, **keywords)

    monkeypatch.setattr(module, name, counting)
    return lengths


@pytest.mark.parametrize("shape", SHAPES)
def test_only_the_end_of_a_huge_block_is_redrawn(monkeypatch, shape):
    sanitised = counted(monkeypatch, blocks, "sanitize", 0)
    lexed = counted(monkeypatch, highlight, "_lex", 1)
    text = text_of(shape, 20_000)
    assert max(stream(text)) < 4_000
    assert sum(sanitised) < 10 * len(text)
    assert sum(lexed) < 4 * len(text)


def test_a_line_that_must_be_read_whole_is_drawn_less_often():
    small, large = (sum(stream("# " + "word " * words)) for words in (4_000, 40_000))
    assert large < 12 * small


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
