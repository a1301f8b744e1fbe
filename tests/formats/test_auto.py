"""Data that starts a line amid Markdown."""

import lxml.html
import pytest

from tests.support.documents import finished, outcome, shown, table_outcome


def layout(text):
    """Return the kind of each top-level block, which must not depend on the chunks."""
    whole = outcome([text])
    assert outcome(text) == whole
    page = lxml.html.fromstring(f"<div>{whole.html}</div>")
    return [block.get("class", block.tag).split()[0] for block in page]


@pytest.mark.parametrize(
    "data",
    [
        '{"a": 1}',
        '[\n  {"a": 1},\n\n  {"a": 2}\n]',
        '{"a": 1}\n{"a": 2}',
        '<?xml version="1.0"?>\n<list>\n<item>1</item>\n</list>',
        '<script-file lang="py">\nif a:\n\n    b()\n\n# done\n</script-file>',
        '{"never": "closed",\n',
        "<list><item>never closed</item>\n",
    ],
)
def test_data_after_prose_is_a_tree_and_markdown_goes_on_after_it(data):
    assert layout(f"**Sure**, here it is:\n{data}\n# Next") == ["p", "ips-tree", "h1"]


@pytest.mark.parametrize(
    "text",
    [
        "See:\n[1] Smith\n[1, 2]\n{name} is\n<your name>\n<b>x</b>",
        'Code:\n```\n{"a": 1}\n<r><x/></r>\n```',
        'Form:\n<input type="text">\n<details>\n{"a": 1}\n</details>',
        'Maths:\n$$\n{"a": 1}\n$$',
    ],
)
def test_other_brackets_stay_markdown(text):
    assert "ips-tree" not in layout(text)
    assert finished(text).html == finished(text, format="markdown").html


def test_its_repairs_are_noted_once():
    result = table_outcome(["One:\n<a1><b1>x & y</b1></a1>\nTwo:\n<a1><b1>&</b1></a1>"])
    assert [(note.label, note.details) for note in result.notes] == [
        ("XML repaired", ["escaped a bare &"])
    ]


@pytest.mark.parametrize("lead", ["", "Here:\n"])
def test_an_html_page_is_code(lead):
    page = "<!DOCTYPE html>\n<html>\n  <body><br>a & b</body>\n</html>\n"
    assert layout(f"{lead}{page}Open it.")[-2:] == ["ips-code", "p"]
    assert page in shown(finished(lead + page).html)


def test_a_short_answer_in_a_tag_is_prose_and_still_a_document():
    result = finished("<answer>**Yes**</answer>")
    assert "<strong>Yes</strong>" in result.html
    assert result.xml == "<answer>**Yes**</answer>"


@pytest.mark.parametrize(
    ("text", "is_tree"),
    [
        ('Here it is: {\n  "a": 1\n}\nBye.', True),
        ('Here it is: <shelf>\n  <book id="1">A</book>\n</shelf>', True),
        ("Here it is: [" + '{"a": 1}, ' * 25 + "{}]", True),
        ("Here it is:\n<name>Ada</name>\n<age>36</age>", True),
        ("Here it is:\n<name>Ada</name>\nBye.", False),
        ('Send this: {"a": 1} and wait.', False),
        ('Use `body: {\n"a": 1}` there.', False),
        ('```js\nbody: {\n"a": 1}\n```', False),
    ],
)
def test_data_after_a_colon_is_a_tree_unless_it_is_part_of_the_sentence(text, is_tree):
    assert ('class="ips-tree' in finished(text).html) == is_tree
    assert outcome(text) == outcome([text])
