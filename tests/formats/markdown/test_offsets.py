import pytest

from ipystream.formats.markdown.block.nodes import Container, Table
from ipystream.formats.markdown.block.reader import Reader
from ipystream.model.options import Options

TEXTS = [
    "# Title #\n\nSetext\n===\n\n> quoted\n> - item\n>\tmore\n\n---\nend",
    "- a\n\n  ```py\n  x = 1\n\n  y = 2```\n\nRun: ```sh ls\npwd\n``` And more words.",
    "Run this: ```python\nx\n```\n\n    indented\n\n    more\n",
    "Above\n| a | b |\n|---|---|\n| 1 | 2 |\n",
    "See [a].\n\n[b]: https://b.org\n[a]: https://a.org\nrest of it\n",
    "<table><tr><td>a</td><td>a</td></tr></table>\n",
    "Code:\n\nx = 1\ny = 2\nimport os\n\nDone, and all is well.\n",
    "----------\nname    size    kind\na       1       x\nb       2       y\n",
    "> " + "word " * 400 + "\n> next\n",
]


def leaves(node):
    for child in node.items:
        yield from leaves(child) if isinstance(child, Container) else [child]


@pytest.mark.parametrize("size", [1, 10_000])
@pytest.mark.parametrize("text", TEXTS)
def test_each_piece_of_a_leaf_knows_where_it_is_in_the_source(text, size):
    reader = Reader(Options())
    for start in range(0, len(text), size):
        reader.feed(text[start : start + size])
    reader.finish()
    done = 0
    for leaf in leaves(reader.parser.document):
        for piece in [leaf.header, *leaf.items] if isinstance(leaf, Table) else leaf.items:
            if words := piece.strip():
                start = piece.offset + piece.index(words)
                assert text.startswith(words, start)
                assert start >= max(done, leaf.offset)
                done = start + len(words)
    assert done
