"""Code is lexed once where it can be, and gets the colours that one pass over it would give."""

import pytest

from ipystream.formats.markdown.drawing import highlight
from ipystream.formats.markdown.drawing.code import Code
from ipystream.model.annotations import UNANNOTATED
from ipystream.model.blocks import leaf, to_html
from tests.support.chunks import in_pieces
from tests.support.markdown import counted

CLOSED = {
    "statements": ("python", "def f(x):\n    return x + 1  # it's one more\n\nprint(f(2))\n"),
    "docstring": ("python", 'def f():\n    """One.\n\nif not code\n    """\n    return 1\n'),
    "formatted string": ("python", "s = f'''{\n1 + 2\n} if\n'''\nimport os\n"),
    "comment": ("js", "/* if\nreturn 1 / 2\n*/\nlet a = 1 /* b */\nlet c\n"),
    "comment after a comment": ("java", "/* a\n*/ int b; /*\nclass C {}\n*/\nint d;\n"),
    "template": ("ts", "const a = `if ${\n1\n} else`\nlet b\n"),
    "raw string": ("go", "var a = `\nfunc f()\n`\nvar b = 1\n"),
    "keys": ("json", '{\n  "a": 1,\n  "b": [\n    "c"\n  ]\n}\n'),
}
IN_DOUBT = {
    "string over lines": ("sql", "SELECT 'a\nFROM b\n' FROM c;\nDROP TABLE d;\n"),
    "escaped line end": ("python", "a = 'b \\\nimport c'\nimport d\n"),
    "heredoc": ("php", "$a = <<<END\nreturn 1;\nEND;\necho $a;\n"),
    "page around PHP": ("php", "echo 1; ?>\n<p>if\nreturn</p>\n<?php echo 2;\n"),
    "opener in a string": ("js", 'let a = "src/*"\nlet b = 1\n'),
    "comment with no end": ("js", "let a\n/* if\nreturn 1\n"),
    "very long line": ("python", "import a\nb = [" + "1, " * 200 + "2]\nimport c\n"),
    "nesting": ("css", "a {\n  left: 4px;\n}\n"),
}


def streamed(language, text, size):
    code = Code(language, UNANNOTATED)
    for piece in in_pieces(text, size):
        code.extend([piece])
        code.preview("")
    return to_html(code.finish(""))


@pytest.mark.parametrize("size", [1, 7, 10_000])
@pytest.mark.parametrize("case", [*CLOSED, *IN_DOUBT])
def test_colours_are_those_of_one_pass(case, size):
    language, text = (CLOSED | IN_DOUBT)[case]
    rows = [row for line in text.splitlines(keepends=True) for row in in_pieces(line, 500)]
    painted = highlight.paint(highlight.find_lexer(language), rows)
    expected = leaf("".join(highlight.rows_html(painted, 0, UNANNOTATED)))
    assert "<span" in expected.start
    assert streamed(language, text, size) == expected.start


@pytest.mark.parametrize("case", CLOSED)
def test_whole_lines_are_lexed_once(monkeypatch, case):
    language, text = CLOSED[case]
    lexed = counted(monkeypatch, highlight, "_lex", 1)
    streamed(language, text * 400, len(text))
    assert sum(lexed) == len(text) * 400
