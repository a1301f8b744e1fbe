"""What is drawn as data is what is returned."""

import json
import random

import lxml.html
import pytest

from ipystream import Renderer, render
from tests.support.documents import attempt, parsers_built, table_outcome

PROSE = ["Here it is:", "## Next", "See [1], and {name}.", "- one\n- two", "That is all, then."]
RECORDS = ['[{"a": N, "b": "x"}]', '{"a": N}\n{"a": 0}', "[\n  {'a': N,},\n  {a: True}\n]"]
RECORDS += ['[{"a": "}", "b": N}]', '{"a": [N, 2],\n"b": "open"']
ELEMENTS = ['<r id="N"><a>1</a></r>', "<r>\n<a>N & co</a>\n<a>open</a>"]
TABLES = ["| a | b |\n|---|---|\n| **N** | x\\_y |\n| 2 | [z] |", "```csv\na,b\nN,2\n```"]
TABLES += ["a | b\n--|--\nN | 2", "> | a |\n> |---|\n> | N |"]
FENCES = ["```python\nx = N\n```", "> ~~~sh\n> ls N\n> ~~~", "1. Run: ```sh\nls N\n```"]
UNFENCED = [
    "import os\nx = os.getcwd(N)",
    "Then:\n\n    x = N",
    "--- a\n+++ b\n@@ -1 +1 @@\n-x\n+N",
]


def answer(seed, *kinds):
    dice = random.Random(seed)
    pieces = [dice.choice(PROSE[:2])]
    for number in range(dice.randint(1, 3)):
        pieces += dice.choice(dice.choice(kinds)).replace("N", str(number + 7)), dice.choice(PROSE)
        pieces[-1] = "Also:" if pieces[-1].startswith("-") and number else pieces[-1]
    return "\n\n".join(pieces[: dice.choice([-1, None])])


def drawn(result):
    page = lxml.html.fromstring(f"<div>{result.html}</div>")
    for extra in page.xpath("//small"):
        extra.drop_tree()
    return page


@pytest.mark.parametrize("seed", range(40))
def test_json_is_what_the_trees_show(seed):
    result = render(answer(seed, RECORDS, RECORDS, FENCES, TABLES))
    text, values = "".join(tree.text_content() for tree in drawn(result).find_class("ips-tree")), []
    while text := text.strip():
        value, end = json.JSONDecoder().raw_decode(text)
        values, text = [*values, value], text[end:]
    expected = values if len(values) > 1 else values[0] if values else "the answer holds no JSON"
    assert attempt(result, "json") == expected, result.text


@pytest.mark.parametrize("seed", range(20))
def test_xml_is_what_a_lone_tree_shows(seed):
    element = ELEMENTS[seed % 2]
    result = render(f"Here:\n{element}\n\nAnd so:\n\n{answer(seed, FENCES, TABLES, RECORDS)}")
    tree = drawn(result).find_class("ips-tree")[0].text_content()
    assert "".join(result.xml.replace("&amp;", "&").split()) == "".join(tree.split()), result.text


@pytest.mark.parametrize("seed", range(60))
def test_rows_are_the_tables_that_are_not_marked_as_left_out(seed):
    result = render(answer(seed, RECORDS[:3], TABLES, TABLES) + "\n\nBye.", format="table")
    rows, is_left_out = [], False
    for node in drawn(result).xpath("//table | //p[@class='ips-apart']"):
        if node.tag == "table" and not is_left_out:
            names = node.xpath(".//th/text()")
            cells = ([td.text_content() for td in tr[1:]] for tr in node.xpath("tbody/tr"))
            rows += [dict(zip(names, each, strict=False)) for each in cells]
        is_left_out = node.tag == "p"
    as_text = [
        {key: cell if isinstance(cell, str) else json.dumps(cell) for key, cell in row.items()}
        for row in result.rows
    ]
    assert as_text == rows, result.text


@pytest.mark.parametrize("kinds", [FENCES, UNFENCED])
@pytest.mark.parametrize("seed", range(20))
def test_code_is_what_shows_as_code(seed, kinds):
    result = render(answer(seed, kinds, kinds, RECORDS, TABLES[:1]))
    blocks = [block.text_content().rstrip("\n") for block in drawn(result).find_class("ips-code")]
    assert [code.rstrip("\n") for code in result.code()] == blocks, result.text


@pytest.mark.parametrize("name", ["auto", "table"])
@pytest.mark.parametrize("seed", range(8))
def test_chunks_do_not_matter(seed, name):
    text = answer(seed, RECORDS, ELEMENTS, TABLES, FENCES, UNFENCED)
    assert table_outcome(text, format=name) == table_outcome([text], format=name)


def test_beside_a_fence_only_fences_and_edits_are_code():
    text = "\n\nNext.\n\n".join([FENCES[0], *UNFENCED])
    assert [code[:5] for code in render(text).code()] == ["x = N", "--- a"]


@pytest.mark.parametrize("name", ["auto", "table"])
@pytest.mark.parametrize("form", ["%s", "Here:\n%s\nDone.", "Here:\n```json\n%s\n```\nDone."])
def test_a_short_broken_answer_takes_four_parsers_at_most(form, name):
    with parsers_built() as built:
        renderer = Renderer(format=name)
        for char in form % "[{\"a\": 1}, {'a': 2,}]":
            renderer.feed(char)
            renderer.html()
        result = renderer.close()
        assert result.json == result.rows == [{"a": 1}, {"a": 2}]
        assert result.repairs
    assert 0 < len(built) <= 4


def test_changing_a_value_in_mid_stream_changes_no_final_one():
    renderer = Renderer(format="table")
    renderer.feed('[{"a": [1]}, ')
    renderer.result.rows[0]["a"].append(9)
    renderer.result.json[0]["a"].append(9)
    renderer.feed('{"a": [2]}]')
    result = renderer.close()
    assert result.json == result.rows == [{"a": [1]}, {"a": [2]}]
