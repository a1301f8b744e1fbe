"""Markdown: no crash, no breach in any frame, and an end that frames do not change."""

import re

from fuzz.support import pieces_of, text_of
from ipystream.formats.markdown import MarkdownFormat
from ipystream.formats.markdown.flush import find_safe_flush_point
from ipystream.model.blocks import to_html
from ipystream.model.options import Options
from ipystream.pipeline.controls import printable
from tests.support.policy import breaches

SEEDS = [
    "# A *b* **c** ~~d~~ `e`\n\n1. f\n  - [x] g\n\n   h\n> [!NOTE]\n> i\n***\nj\n===\n",
    "| a | $|b|$ |\n|:-|-:|\n| `c|d` | e<br>f<ul><li>g</li></ul> |\n",
    '[a](http://b.c "d") ![e](https://f.g/h) [ijk][l] [^m] <http://n.o> www.p.q\n\n[l]: http://r.s\n',
    "$a$ \\(\\frac{b}{c}\\)\n$$\n- d\n\n$$\n\\begin{aligned}e&=f\\end{aligned} $5 &amp;\n[^m]: g\n",
    '```markdown\na\n```json\n{"b":[1]}\n```\n```\n\n~~~xml\n<a><b/></a>\n~~~\n\n    c\n',
    "<details open><summary>a</summary>\n\n<table><tr><td colspan=2>b</table>\n</details>\n",
    '<b>a</b> <a href="http://b.c">d</a> <img src="http://e.f/g"> <script>\n\nשלום **中。**文\n',
    'Try:\n\n----------\n# a\ndef f(x):\n    """\n    b\n    """\n----------\nSo it is.\n',
    "# a\nn = 1\n\nprint(n)\nkey:\n  b: c\n────────\n/* d */\nint e() {\n}\npip install f\n",
    "a/\n├── b\n\n  *\n ***\n\nc    d\ne    f\n",
    "1. g\n • h\n\u2003\u2003– i\n\u2003j.k();\n- > 3\n4.\n",
    "a: ```sh b\nc```\n- d\n  ```\ne\n  ``` F g\n```math\nh\n```\n** i ** \\boxed{j} **K\n",
    "__init__.py C:\\a\\.b \\\\cd e/*.f g**h\n<table><caption>i</caption><col><!-- j --><tr>\n",
    "![a](data:image/gif;base64,R0lGODlhAQABAAAAACw=) `![b](data:;base64,AA)` \ufdd00\ufdd1\n",
]
_DATA_IMAGE = re.compile(r'<img src="data:image/[a-z+]+;base64,[\w+/=]+" alt="[^"]*">')
_OPTIONS = (
    Options(),
    Options(dialect="gfm"),
    Options(hold_blocks=True),
    Options(max_depth=2, max_formula_chars=5, max_highlight_chars=9, max_table_cells=4),
)


def check(data: bytes) -> None:
    text = printable(text_of(data).replace("\r", "\n"))
    options, cut = _OPTIONS[len(data) % len(_OPTIONS)], len(data) % 3 == 0
    assert 0 <= find_safe_flush_point(text) <= len(text)
    assert finished(pieces_of(text), options, cut) == finished([text], options, cut)


def finished(pieces: list[str], options: Options, cut: bool) -> str:
    markdown = MarkdownFormat(options)
    for number, piece in enumerate(pieces):
        if number:
            _assert_safe(markdown)
        markdown.feed(piece)
    markdown.close(cut=cut)
    return _assert_safe(markdown)


def _assert_safe(markdown: MarkdownFormat) -> str:
    html = to_html(markdown.blocks())
    assert not breaches(_DATA_IMAGE.sub("", html)), html
    return html
