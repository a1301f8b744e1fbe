import base64
import json
import re
import sys
from types import SimpleNamespace

import lxml.html
import pytest

from ipystream import Renderer
from ipystream.formats.data import Data
from ipystream.formats.segments import Segmenter
from ipystream.model.options import Options
from tests.support.documents import finished, shown, started, table_outcome

SVG = '<svg xmlns="http://www.w3.org/2000/svg"><image href="http://example.org/a.png"/></svg>'
PNG = b"\x89PNG\r\n\x1a\nrest"
DOT = "```dot\na -> b\n```\n"


def images(html):
    """Return the media type and the bytes of each image."""
    found = re.findall(r'<img src="data:([^;]+);base64,([^"]+)"', html)
    return [(media_type, base64.b64decode(data)) for media_type, data in found]


def test_a_function_is_called_once_when_its_fence_has_closed():
    calls = []
    renderer = Renderer(fences={"Dot": lambda source: calls.append(source) or "<b>drawn</b>"})
    for char in "- [x][later]\n  ```DOT\n  a -> b\n  ``":
        renderer.feed(char)
        renderer.html()
    assert (calls, "a -> b" in shown(renderer.html())) == ([], True)
    for char in "`\n- tight\n\n- loose\n\ntext\n\n[later]: http://example.org\n":
        renderer.feed(char)
        renderer.html()
    assert "<b>drawn</b>" in renderer.close().html
    assert calls == ["a -> b\n"]


def test_values_and_cut_fences_call_no_function():
    calls = []
    fences = {"dot": calls.append, "json": calls.append}
    text = DOT + "```json\n[1]\n```"
    segmenter = Segmenter(Options.parse({"fences": fences}))
    segmenter.feed(text)
    segmenter.close(cut=False)
    assert Data(segmenter).json() == [1]
    assert "a -" in shown(table_outcome(["```dot\na -"], fences=fences, cut=True).html)
    assert calls == []


@pytest.mark.parametrize(
    ("drawn", "image"),
    [
        (SimpleNamespace(_repr_svg_=lambda: SVG), ("image/svg+xml", SVG.encode())),
        (SimpleNamespace(_repr_svg_=lambda: None, _repr_png_=lambda: PNG), ("image/png", PNG)),
        (
            SimpleNamespace(_repr_png_=lambda: (base64.b64encode(PNG).decode(), {})),
            ("image/png", PNG),
        ),
        (SimpleNamespace(_repr_mimebundle_=lambda **_: {"image/png": PNG}), ("image/png", PNG)),
        (SimpleNamespace(_repr_html_=lambda: f"<p>{SVG}</p>"), ("image/svg+xml", SVG.encode())),
        (SVG, ("image/svg+xml", SVG.encode())),
    ],
)
def test_pictures_show_only_as_data_images(drawn, image):
    html = finished(DOT, fences={"dot": lambda _: drawn}).html
    assert images(html) == [image]
    assert "<svg" not in html
    assert "example.org" not in html


def test_what_a_function_returns_is_sanitised_and_the_source_stays():
    bad = '</div><i onclick="x()">ok</i><script>x()</script><img src="http://example.org/a.png">'
    html = finished(DOT, fences={"dot": lambda _: bad}).html
    assert html.startswith('<div class="ips-figure" tabindex="0"><i>ok</i></div><details class')
    assert lxml.html.fromstring(html).find_class("ips-code")[0].text_content() == "a -> b\n"


@pytest.mark.parametrize(
    ("function", "cause"),
    [(int, "invalid literal"), (lambda _: None, "the function returned NoneType")],
)
def test_a_failure_leaves_the_code_and_a_note(function, cause):
    assert shown(finished(DOT, fences={"dot": function}).html).startswith(
        f"a -> b\nNot drawn: {cause}"
    )


def test_mermaid_draws_when_it_closes():
    pytest.importorskip("merman")
    renderer = started("```mermaid\nflowchart LR\n  Seed --> Tree\n")
    assert not images(renderer.html())
    renderer.feed("```\n")
    ((media_type, svg),) = images(renderer.html())
    assert (media_type, b"Tree" in svg, b'width="100%"' in svg[:200]) == (
        "image/svg+xml",
        True,
        False,
    )
    assert "Not drawn: Diagram parse error" in finished("```mermaid\nflowchart LR\nA[x\n```").html


def test_an_oversized_diagram_or_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "merman", None)
    assert "longer than 10,000" in finished("```mermaid\n" + "a --> b\n" * 2_000 + "```").html
    assert "[mermaid]" in finished("```mermaid\ngraph TD\n```").html


def test_gfm_draws_only_the_users_fences():
    text = "```csv\na,b\n```\n```mermaid\ngraph TD\n```\n" + DOT
    html = finished(text, dialect="gfm", fences={"dot": str.upper}).html
    assert ("<table" in html, "Not drawn" in html, images(html)) == (False, False, [])
    assert "A -&gt; B" in html


@pytest.mark.parametrize("indent", [None, 2])
def test_a_long_json_fence_is_a_tree_with_its_source(indent):
    source = json.dumps([{"id": number} for number in range(200)], indent=indent) + "\n"
    text = f"```json\n{source}```\nDone."
    html = table_outcome(text[at : at + 97] for at in range(0, len(text), 97)).html
    assert html == finished(text).html
    page = lxml.html.fromstring(html)
    assert json.loads(page.find_class("ips-tree")[0].text_content()) == json.loads(source)
    assert page.find_class("ips-code")[0].text_content() == source
    assert "ips-tree" not in finished('```json\n[{"id": 1}]\n```').html


@pytest.mark.parametrize(
    "text",
    [
        "See: ```csv\na,b\n1,2\n```\nDone.",
        "```csv\na,b\n1,2```\nDone.",
        "```csv\na,b\n1,2  \n``` That is all.",
        "1. Data:\n   ```csv\na,b\n1,2\n   ```",
        '```json [{"a": "1", "b": "2"}] ```\nDone.',
    ],
)
def test_a_misplaced_fence_has_the_rows_that_it_shows(text):
    whole = table_outcome([text], format="table")
    assert (whole.rows, whole.repairs) == ([{"a": "1", "b": "2"}], [])
    assert table_outcome(text, format="table") == whole


def test_code_gives_the_sources():
    text = "```py\na = 1\n```\n> ~~~Python title\n> b\n> ~~~\n\n```\n```\n```made-up\n c"
    data = finished(text)
    assert data.code() == ["a = 1\n", "b\n", "", " c"]
    assert data.code("python") == ["a = 1\n", "b\n"]
    assert data.code("Made-Up") == [" c"]
    assert data.code("rust") == []
    with pytest.raises(TypeError, match="not int"):
        data.code(3)


@pytest.mark.parametrize("around", ["{0}{1}", "<p>A</p>{0} and {1}.", "{0}{1} after"])
def test_each_outermost_svg_is_one_image(around):
    nested = SVG.replace("</svg>", "<svg><g/></svg><svg/><text>b</text></svg>")
    html = finished(DOT, fences={"dot": lambda _: around.format(nested, SVG)}).html

    assert [data.decode() for _, data in images(html)] == [nested, SVG]


def test_long_json_folds_in_a_fence_with_no_label_too():
    records = json.dumps([{"n": number} for number in range(300)], indent=1)
    labelled, bare = (finished(f"See:\n```{label}\n{records}\n```").html for label in ("json", ""))

    assert bare == labelled.replace(' class="language-json"', "")
