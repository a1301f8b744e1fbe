import datetime
import sys

import pydantic
import pytest

from ipystream import LimitError, Renderer, render
from tests.support.documents import attempt, finished, outcome, table_outcome
from tests.support.shared import shared_rows

OF_ROWS = ("left out a set", "left out a line", "left out a row", "row ")


class Item(pydantic.BaseModel, strict=True):
    count: int
    day: datetime.date | None = None


def repairs_of_documents(result):
    """Leave aside what is said of rows."""
    return [each for each in result.repairs if not each.message.startswith(OF_ROWS)]


@pytest.mark.parametrize(
    "text",
    [
        '```json\n{"a": 1}\n```',
        'Like {"a": 0}:\n\n~~~JSON title\n{"a": 1}\n~~~\n\n```json\n{"a": 2}\n```',
        '1. Save it:\n\n   ```json\n   {\n     "a": 1\n   }\n   ```\n2. Run',
        '- ```json\n  {"a": 1}\n  ```',
        '> ```json\n> {\n>   "a": 1\n> }\n> ```',
        '```markdown\nHere:\n\n```json\n{"a": 1}\n```\n```',
        'Quoted:\n````md\n```json\n{"a": 0}\n```\n````\n```json\n{"a": 1}',
        '```python\n{"a": 0}\n```\n```\n{"a": 1}\n```',
        'Here you go: {"a": 1}. See [1].',
        'It is `{"a": 1}`, not [0, 1].',
        '<answer>{"a": 1}</answer>',
    ],
)
def test_json_is_found_in_markdown(text):
    result = finished(text)
    assert (result.json, repairs_of_documents(result)) == ({"a": 1}, [])
    assert outcome(text)[:3] == outcome([text])[:3]


@pytest.mark.parametrize(
    "text",
    [
        "Use <b>this</b>:\n```XML\n<a>1</a>\n```\n```xml\n<c/>\n```",
        "> ```xml\n> <a>1</a>\n> ```",
    ],
)
def test_xml_is_found_in_a_fence(text):
    result = finished(text)
    assert (result.xml, result.repairs) == ("<a>1</a>", [])
    assert outcome(text)[:3] == outcome([text])[:3]


def test_xml_is_found_amid_prose():
    assert finished("A List<T> gives <answer>42</answer>. Bye.").xml == "<answer>42</answer>"
    wrapped = "<answer>\n" + "Prose. " * 30 + "\n</answer>"
    assert finished(wrapped).xml == wrapped


@pytest.mark.parametrize(
    "text",
    [
        "On [0, 1], the set {x: 1} has a[1, 2] and $x_{i}$; see [1].",
        "It prints:\n```\n{'a': 1}\n```\nor `{'a': 1}`.",
        '```js\n{"a": 1}\n```\n```html\n<x><y/></x>\n```',
        "<b>Note</b>: a List<String>, `<x>y</x>`, and\n<your name>",
    ],
)
def test_ordinary_markdown_has_no_data(text):
    result = finished(text)
    assert attempt(result, "json") == "the answer holds no JSON"
    assert attempt(result, "xml") == "the answer holds no XML"
    assert result.repairs == []


def test_real_answers_have_repairs_only_in_their_data():
    for row in shared_rows("answers.jsonl"):
        text = row["text"]
        if not ("```json" in text or text.startswith("<")):
            assert repairs_of_documents(finished(text, format="text")) == [], row["id"]


def test_positions_index_the_answer():
    text = '> Hi\n> ```json\n> {"a": True,\n> "b": 1,}\n> ```\n\n```xml\n<a>x & y</a>\n```'
    assert [text[repair.position :][:2] for repair in finished(text).repairs] == ["Tr", ",}", "& "]


def test_a_fence_gives_its_value_so_far():
    renderer = Renderer()
    renderer.feed('Sure:\n```json\n{"a": [1, "x')
    first = renderer.result.json
    renderer.feed('y"]}\n``')
    assert (first, renderer.result.json) == ({"a": [1, "x"]}, {"a": [1, "xy"]})
    assert renderer.result.repairs == []


def test_the_nesting_limit_holds_in_a_fence():
    with pytest.raises(LimitError):
        _ = finished("```json\n[[[1]]]\n```", max_depth=2).json


def test_parsed_is_the_validated_value():
    result = finished("[{count: 1, day: '2024-01-02'}]", schema=list[Item])
    assert result.parsed == [Item(count=1, day=datetime.date(2024, 1, 2))]


def test_parsed_says_why_there_is_none():
    with pytest.raises(ValueError, match="schema="):
        _ = finished("[1]").parsed
    with pytest.raises(ValueError, match="count"):
        _ = finished('{"count": "x"}', schema=Item).parsed


@pytest.mark.parametrize(
    ("text", "details"),
    [
        ('```json\n[{"count": 1}]\n```', []),
        ('```json\n[{"count": 1}, {}]\n```', ["[1].count: Field required"]),
        ("I can't.", ["the answer holds no JSON"]),
    ],
)
def test_schema_failures_are_noted_with_their_paths(text, details):
    notes = table_outcome([text], format="text", schema=list[Item]).notes
    assert [detail for note in notes for detail in note.details] == details


@pytest.mark.parametrize("schema", [{"type": "object"}, "Item", Renderer])
def test_an_unusable_schema_is_refused(schema):
    with pytest.raises(TypeError, match="schema must be a type"):
        Renderer(schema=schema)


def test_a_missing_pydantic_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic", None)
    with pytest.raises(ImportError, match="needs Pydantic"):
        Renderer(schema=int)


@pytest.mark.parametrize(
    ("before", "element", "after"),
    [
        ("", '<x>\n```json\n{"a": 1}\n```\n</x>', ""),
        ("", "<x>\n```xml\n<y>1</y>\n```\n</x>", ""),
        ("", "<x>```python\npass\n```</x>", ""),
        ("Here:\n", "<x>\n**A**\n~~~c\nf();\n~~~\n```\ng\n```\nB\n</x>", "\nOr:\n```c\nh();\n```"),
        ("It is ", "<x>1</x>", " ```python\npass\n```"),
        ("<x> is a name, in *any* file.\n" * 5 + "```xml\n", "<y>1</y>", "\n```"),
    ],
)
def test_an_element_keeps_the_fences_in_it(before, element, after):
    text = before + element + after

    assert (finished(text).xml, finished(text).repairs) == (element, [])
    assert outcome(text) == outcome([text])


def test_a_string_in_prose_keeps_the_fence_in_it():
    code = "Run\n```python\nprint(1)\n```\n"

    assert finished(f'Here:\n{{"how": "{code}", "n": 2}}').json == {"how": code, "n": 2}


def test_data_on_the_line_of_a_closing_fence_is_found():
    assert render('Run:\n```sh\nls\n``` It gives {"files": 2, "ok": true}').json["files"] == 2
