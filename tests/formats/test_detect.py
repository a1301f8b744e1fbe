import pytest

from ipystream.formats.detect import detect
from tests.support.documents import finished, started, verdicts

MARKDOWN = [
    *("", "Hello", "42", '"Quoted," she said', '```json\n{"a": 1}\n```'),
    *("[1] Smith wrote", "[1][2] Smith", "[1]: https://example.org", "[^1] note", "[link](x)"),
    *(
        '["Title"](x)',
        "[ ] todo",
        "[x] done",
        "[1, 2] are the roots",
        "[[wiki]] link",
        "[true story]",
    ),
    *(
        "{name} is",
        "{{name}}",
        "{x | x > 0}",
        "{x: x > 0} is",
        '{"a", "b"} is a set',
        "{} is empty",
    ),
    *("<b>Note</b>: x", "<details><summary>x", "<table><tr><td>1", "<p>Hi</p>", "<br>Hi", "<3 you"),
    *(
        '<div align="center">\n# Hi',
        '<a href="x">y</a>',
        "<https://example.org>",
        "<me@example.org>",
    ),
    *(
        "<!-- note -->\n# Hi",
        "<T> is generic",
        "<ref>x</ref> says",
        "<answer>**Yes**</answer>",
        "<result>It is $x^2$.</result>\n",
        "<answer>\n" + "**Prose.** " * 20,
    ),
]
JSON = [
    *(
        '{"a": 1}',
        "{}",
        "[]",
        "[1]",
        "[1, 2]\nDone.",
        '["a", "b"]',
        '[{"a": 1}] is it',
        "[[1], [2]]",
    ),
    *("{'a': 1}", "{a: 1}", "{\n  a: b\n}", '{ // c\n"a": 1}', "{“a”: 1}", '{"a}b": 1}', '{"ke'),
    *("[\n  1,\n", '["' + "long " * 40, "[-1.5e3, null, True]"),
]
XML = [
    *(
        '<?xml version="1.0"?>',
        "<root><a>",
        "<a><b>1</b></a>",
        '<note id="1">x',
        "<x/>",
        "<ns:a>\n<b>",
    ),
    *("<answer>42</answer>", "<name>Ann</name><age>3</age>", "<table><row>1", "<!-- c --><doc><x>"),
    *("<!DOCTYPE note>", "<größe>1</größe>", "<summary>x</summary><score>"),
    *("<a1>**x**</a1>\n<a2>y</a2>", "<htmlish><x>", "<cost>$5 or $6</cost>"),
]
HTML = ["<!DOCTYPE html>\n<html>", "<!doctype HTML>", '<html lang="en"><head>', "<html>"]


@pytest.mark.parametrize(
    ("name", "texts"), [("markdown", MARKDOWN), ("json", JSON), ("xml", XML), ("html", HTML)]
)
def test_the_verdict_is_right_wherever_the_text_is_cut(name, texts):
    assert {text: verdicts(text) for text in texts} == {text: {name} for text in texts}


@pytest.mark.parametrize(
    "head", ["H", "#", "`", "[li", "{name}", "<b>N", '{"a":', "<r><a>", "<?xml"]
)
def test_the_verdict_is_early(head):
    assert detect(head, ended=False)


@pytest.mark.parametrize("unit", ["[", "[ ", "{ ", "[1,", "<", "<a ", "<!--", "<p>", "<x> "])
def test_the_look_ahead_is_bounded(unit):
    assert detect((unit * 120)[:120], ended=False)


def test_nothing_shows_until_the_verdict_and_nothing_is_lost():
    renderer = started("\n\n[1")
    assert renderer.html() == ""
    renderer.feed("] Smith")
    assert renderer.close().html == finished("\n\n[1] Smith", format="markdown").html
