import json
import re

import lxml.html
import pytest
from markdown_it import MarkdownIt

from ipystream import Reasoning, Renderer, ToolCall, ToolResult, display_stream, render
from ipystream.model.blocks import Block, element, leaf
from ipystream.model.options import Options
from ipystream.model.roles import tag_editor
from ipystream.page import assets, layout, static
from ipystream.page.assets import StyleSheet
from tests.support.chunks import in_pieces
from tests.support.visible import text_of


def page_of(*chunks, end=True):
    renderer = Renderer()
    for chunk in chunks:
        renderer.feed(chunk)
    result = renderer.close() if end else renderer.result
    return lxml.html.fromstring(
        f"<div>{static.bundle(result._frame(), Options())['text/html']}</div>"
    )


def rows_of(page):
    return [row.find("summary").text_content() for row in page.find_class("ips-call")]


def test_a_block_has_the_role_of_its_first_tag():
    blocks = [element('<ol start="3">', []), leaf("<summary>a</summary>"), leaf("a <ol></ol>")]
    assert [block.role for block in blocks] == ["numbered", "heading", None]


def test_what_looks_like_a_tag_inside_an_attribute_is_not_edited():
    edit = tag_editor({"table": lambda tag: tag + "!"})
    for attributes in ('title="<table><table>"', 'href=">" rel="" title="a<table>" dir="ltr"'):
        html = f'=" <a {attributes}>a</a><table>'
        assert edit(html) == html + "!"


def test_a_sheet_keeps_the_rules_variables_and_keyframes_that_are_used():
    sheet = StyleSheet("""
        .ips { --ips-a: red; --ips-b: var(--ips-a); --ips-c: blue; /* why */
          p, .ips-x > a:not(.ips-y) { color: var(--ips-b); }
          @media (hover) { ul { color: var(--ips-c); } } }
        @keyframes ips-x { to { top: 0; } }""")
    assert sheet.rules_for("<p>") == ".ips{--ips-a:red;--ips-b:var(--ips-a);p{color:var(--ips-b)}}"
    with_link = sheet.rules_for('<a class="ips-x">')
    assert ".ips-x>a:not(.ips-y){" in with_link
    assert with_link.endswith("@keyframes ips-x{to{top:0}}")
    assert "--ips-c" in sheet.rules_for(None)


def test_a_short_answer_is_saved_small():
    assert len(json.dumps(render("Yes.")._repr_mimebundle_())) < 1300


@pytest.mark.parametrize(
    "chunks",
    [
        ["Look.\n\n![p](pic.png)\n\n```\na\n\n![p](pic.png)\n```\n\n| a |\n|-|\n| b |"],
        [Reasoning("a\n\n![p](pic.png)"), '{"a": "b\\n\\n![p](pic.png)"}'],
        [ToolCall("a", "f\n\n![p](pic.png)", {}), ToolResult("a", "a\r\r![p](pic.png)\n\n# b")],
    ],
)
def test_model_text_stays_text_in_a_notebook_exported_to_markdown(chunks):
    exporters, nbformat = map(pytest.importorskip, ("nbconvert", "nbformat"))
    bundle = display_stream(chunks, view="none")._repr_mimebundle_()
    cell = nbformat.v4.new_code_cell(outputs=[nbformat.v4.new_output("display_data", bundle)])
    markdown, _ = exporters.MarkdownExporter().from_notebook_node(
        nbformat.v4.new_notebook(cells=[cell])
    )
    html = MarkdownIt().render(markdown)
    assert "<img" not in html
    assert text_of(html) == text_of(bundle["text/html"])


def test_a_running_frame_is_a_whole_busy_page():
    page = page_of(Reasoning("Hmm.\n\n```\nls\n```"), end=False)
    assert page.find("div").get("aria-busy") == "true"
    assert "open" in page.find(".//details").attrib
    assert ".ips-thoughts" in page.findtext("style")
    assert page.find(".//button") is None


def test_each_result_is_in_the_row_of_its_call():
    calls = [ToolCall(city, "weather", {"city": city}) for city in ("Oslo", "Zürich", "Lima")]
    results = [ToolResult("Zürich", "no\nsuch", is_error=True), ToolResult("Oslo", {"c": 4})]
    rows = ['✓ weather city: "Oslo" → c: 4', '✗ weather city: "Zürich" → Failed: no such']
    assert rows_of(page_of(*calls, *results, end=False)) == [*rows, '… weather city: "Lima"']
    assert rows_of(page_of(*calls, *results)) == [*rows, '→ weather city: "Lima"']


@pytest.mark.parametrize(
    ("arguments", "brief"),
    [
        ('{"a": "x\\": \\u00e9", "b": [1]}', 'a: "x": é", b: [1]'),
        ('{"a": "b\\u007fc\\ud800"}', 'a: "b\\u007fc\\ud800"'),
        ('{"a": "cut \\u00', 'a: "cut'),
        ('{"a": {"b": 1}', "a: {b: 1}"),
        ('{"a": "' + "x" * 500, 'a: "' + "x" * 96 + "…"),
    ],
)
def test_arguments_in_brief(arguments, brief):
    assert rows_of(page_of(ToolCall("a", "f", arguments), end=False)) == [f"… f {brief}"]


def test_a_row_is_open_only_while_long_arguments_stream():
    short, long = ToolCall("a", "f", '{"a": "'), ToolCall("a", "", "word " * 50)
    steps = [[short], [short, long], [short, long, ToolCall("a", "", '"}'), ToolResult("a", "ok")]]
    rows = [page_of(*chunks, end=False).find(".//details") for chunks in steps]
    assert ["open" in row.attrib for row in rows] == [False, True, False]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("size", [1, 7, 1000])
def test_code_in_an_argument_is_code_however_it_arrives(size, line_end):
    code = 'if a < 1:\n    print("\\n")\n'
    arguments = json.dumps({"code": code.replace("\n", line_end), "more": ["a", 1]})
    renderer = Renderer()
    for piece in in_pieces(arguments, size):
        renderer.feed(ToolCall("a", "run", piece))
        renderer.html()
    html = renderer.close().html
    assert html == render(ToolCall("a", "run", arguments)).html
    shown = lxml.html.fromstring(html).find_class("language-python")
    assert [block.text_content() for block in shown] == [code]


def test_a_dataframe_that_a_tool_returns_is_a_table_with_no_repairs():
    frame = pytest.importorskip("pandas").DataFrame({"city": ["Oslo", "Lima"], "c": [1.5, None]})
    page = page_of(ToolCall("a", "f", {}), ToolResult("a", frame))
    assert rows_of(page) == ["✓ f → a table of 2 rows"]
    assert [[cell.text for cell in row[1:]] for row in page.iter("tr")] == [
        ["city", "c"],
        ["Oslo", "1.5"],
        ["Lima", "nan"],
    ]
    assert page.find_class("ips-status") == []


def test_a_part_is_laid_out_once_whatever_changes_before_it(monkeypatch):
    laid_out = []
    monkeypatch.setattr(layout, "lay_out", lambda part, _: laid_out.append(part) or [Block("")])
    renderer, page = Renderer(), layout.Layout(Options())
    for event in [*(ToolCall(str(n), "f", {}) for n in range(50)), ToolResult("0", "ok")]:
        renderer.feed(event)
        page.running(renderer.result._frame())
    assert len(laid_out) == 51


def test_no_rule_selects_inside_a_has_which_would_restyle_an_answer_in_each_frame():
    after_has = re.findall(r":has\([^()]*\)+([^,{]*)", assets.style_sheet())
    assert set(after_has) == {"", " + .ips-tex"}
