import dataclasses
import json
from typing import Annotated

import lxml.html
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzz.table import CHECKS, SEEDS
from tests.support.documents import finished, shown, started, table_outcome

ROWS = [{"name": "Ada", "price": 3.5}, {"name": "Bo", "price": 325.0}]
TEXT_ROWS = [{"id": "007", "name": "Ada"}, {"id": "8", "name": "Bo"}]
ARRAY = json.dumps(ROWS)
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


class Item(pydantic.BaseModel):
    name: str
    price: float


class Basket(pydantic.BaseModel):
    items: list[Item]


class Stock(pydantic.BaseModel, strict=True):
    note: str
    count: int | None
    shelf: int = 1


@dataclasses.dataclass
class Plain:
    name: str


def table(text, **options):
    """Return the outcome, which must not depend on the chunks."""
    options = {"format": "table", **options}
    whole = table_outcome([text], **options)
    assert table_outcome(text, **options) == whole
    return whole


def cells(html):
    page = lxml.html.fromstring(f"<div>{html}</div>")
    rows = [[cell for cell in row if cell.get("class") != "ips-row"] for row in page.iter("tr")]
    return [[cell.text_content() for cell in row] for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        ARRAY,
        LINES,
        json.dumps({"title": "Shop", "data": {"items": ROWS}, "tags": ["x"]}),
        f"Sure, here they are:\n\n{ARRAY}\n\nAnything else?",
        f"Sure, here they are: {ARRAY}",
        f"Sure:\n{LINES}Anything else?",
        f"Sure:\n```json\n{ARRAY}\n```\nAnything else?",
    ],
)
def test_json_records_are_rows(text):
    outcome = table(text)
    assert outcome.rows == ROWS == table(text, format="auto").rows
    assert cells(outcome.html) == [["name", "price"], ["Ada", "3.5"], ["Bo", "325.0"]]
    for words in ("2 rows", "Sure", "Anything else?", "Shop", '["x"]'):
        assert (words in shown(outcome.html)) == (words in text or words == "2 rows")


@pytest.mark.parametrize(
    "records",
    [
        [{"a": 1}],
        [{"a": 1, "tags": []}],
        [{"a": [{"x": 1}], "b": [{"y": 2}]}],
        [{"a": [{"x": 1}]}, {"a": [{"x": 2}]}],
        [{"a": []}, {"a": [1]}],
    ],
)
def test_an_object_that_is_no_mere_wrapper_is_a_record(records):
    outcome = table("\n".join(map(json.dumps, records)))
    assert outcome.rows == records
    assert len(cells(outcome.html)) == len(records) + 1


@pytest.mark.parametrize("text", ["", "I can't, sorry.", "[]", '{"items": []}', "[1, 2]", "a,b\n"])
def test_no_records(text):
    assert table(text).rows.startswith("the answer holds no records")


@pytest.mark.parametrize(
    "text",
    [
        "Sorry, no data\nTry again, please.",
        'The film "Up," you say, has balloons\n\nIt has 10,000 of them',
        "Total: $13,258\nRest: $1,000",
        "f(a,b) is odd\ng(a,b) is even",
        "Rain falls, soft on the roof\nWind turns, cold at the door\nNight comes, slow to leave",
        "Lights flicker, oh so pretty,  \nClothes, a style, ",
    ],
)
def test_prose_with_commas_is_no_csv(text):
    outcome = table(text)
    assert (outcome.rows, "<table" in outcome.html) == ("the answer holds no records", False)


def test_prose_does_not_wait_for_its_line_to_end():
    assert "the list" in started("Sure! Here is the list ", format="table").html()


def test_a_row_fills_in_and_a_new_key_adds_a_column():
    renderer = started('[{"a": 1}, {"a": 2, "b": "gro', format="table")
    assert cells(renderer.html()) == [["a", "b"], ["1", ""], ["2", "gro"]]
    assert shown(renderer.html()).endswith("1 row")
    renderer.feed('ws", "c": {"id": 7, "x": 1.10}}]')
    html = renderer.close().html
    assert [len(row) for row in cells(html)] == [3, 3, 3]
    assert "<summary>{ id: 7, ... 2 keys }</summary>" in html


@pytest.mark.parametrize(
    ("schema", "is_table"),
    [
        (list[Item], True),
        (Basket, True),
        (pydantic.RootModel[list[Item]], True),
        (pydantic.TypeAdapter(tuple[Plain, ...]), True),
        (Annotated[list[Item | Plain], pydantic.Field(min_length=1)], True),
        (list[dict[str, object]], True),
        (Item, False),
        (list[int], False),
        (dict[str, Item], False),
    ],
)
def test_auto_draws_a_table_for_a_schema_of_records(schema, is_table):
    assert ("<table" in finished(ARRAY, schema=schema).html) == is_table


@pytest.mark.parametrize(("schema", "form"), [(list[Item], "{}"), (Basket, '{{"items": {}}}')])
def test_a_bad_row_costs_only_itself(schema, form):
    text = form.format(json.dumps([ROWS[0], {"name": "X", "price": "free"}, {"price": 1}, ROWS[1]]))
    outcome = table(text, format="auto", schema=schema)
    assert outcome.rows == ROWS
    assert [repair[:22] for repair in outcome.repairs] == [
        "left out row 2: price:",
        "left out row 3: name: ",
    ]
    cell, empty = lxml.html.fromstring(outcome.html).find_class("ips-invalid")
    assert (cell.text_content(), empty.text_content()) == ("free", "")
    assert cells(outcome.html)[2][-1].startswith("⚠ price: Input should be a valid number")
    assert cells(outcome.html)[3][-1] == "⚠ name: Field required"
    assert "4 rows, 2 left out" in outcome.html
    with pytest.raises(ValueError, match="price"):
        _ = finished(text, schema=schema).parsed


@pytest.mark.parametrize(
    "text",
    [
        ARRAY[: ARRAY.index("325") + 2],
        LINES[: LINES.index("325") + 2],
        "Here:\n```json\n" + ARRAY[: ARRAY.index("325") + 2],
        "name,price\nAda,3.5\nBo,32",
        "Here:\n```csv\nname,price\nAda,3.5\nBo,32",
        "| name | price |\n|-|-|\n| Ada | 3.5 |\n| Bo | 32",
    ],
)
def test_a_cut_record_is_shown_and_left_out(text):
    outcome = table(text, schema=list[Item], cut=True)
    assert outcome.rows == ROWS[:1]
    assert cells(outcome.html)[-1][:2] == ["Bo", "32"]
    assert any("cut short: left out row 2" in repair for repair in outcome.repairs)
    assert "⚠ cut short" in outcome.html or text.startswith("|")
    assert not [note for note in outcome.notes if note.level == "error" or "cut" in note.label]


@pytest.mark.parametrize(
    "text",
    [
        "id,name\n007,Ada\n8,Bo",
        "id;name\n007;Ada\n8;Bo\n",
        "id\tname\n007\tAda\n8\tBo\n",
        '\ufeff"id","name"\r\n\r\n"007","Ada"\r\n,\r\n8,Bo\r\n\r\n',
        "id, name\n007, Ada\n8, Bo",
        "id  ,name\n007 ,Ada \n8   ,Bo",
        "id,name,\n007,Ada,\n8,Bo,",
        "Sure, here you go\n\nid,name\n007,Ada\n8,Bo\n\nTell me, is that **all**?",
        "Staff,\nid,name\n007,Ada\n8,Bo\nThat is the whole list.",
        "```CSV\nStaff list\n\nid;name\n007;Ada\n8;Bo\n```",
        "- Here:\n  ```tsv\n  id\tname\n  007\tAda\n  8\tBo\n  ```",
        '| id | name |\n|--|--|\n| `007` | **Ada** |\n| 8 | Bo |\n\nLike {"a": 1}.',
    ],
)
def test_text_records_are_rows(text):
    outcome = table(text)
    assert (outcome.rows, outcome.repairs) == (TEXT_ROWS, [])
    assert cells(outcome.html) == [["id", "name"], ["007", "Ada"], ["8", "Bo"]]
    for words in ("Sure, here", "is that", "Staff", "whole list"):
        assert (words in shown(outcome.html)) == (words in text)


@pytest.mark.parametrize("name", ["auto", "markdown", "text"])
def test_rows_need_no_table_format(name):
    for text in ("```csv\nid,name\n007,Ada\n8,Bo\n```", "id|name\n-|-\n007|Ada\n8|Bo"):
        assert table(text, format=name).rows == TEXT_ROWS


def test_quoted_line_ends_repeated_names_and_one_column():
    assert table('a,a,\n"x\n\n""y""",2').rows == [{"a": 'x\n\n"y"', "a_2": "2"}]
    assert table("name\nAda\nBo").rows == [{"name": "Ada"}, {"name": "Bo"}]


def test_a_row_of_the_wrong_length_is_marked_and_loses_no_cell():
    outcome = table("a,b\n1,2,3\n4\n5,6")
    assert outcome.rows == [
        {"a": "1", "b": "2", "column_3": "3"},
        {"a": "4", "b": None},
        {"a": "5", "b": "6"},
    ]
    assert outcome.repairs[0] == "row 1: 3 cells where the header has 2 (at 4)"
    assert outcome.html.count("⚠") == len(outcome.repairs) == 2


def test_a_schema_types_the_cells_of_csv():
    outcome = table("note,count,shelf\n,,\nx,,\n,2,3\ny,many,1", schema=list[Stock])
    assert outcome.rows == [
        {"note": "x", "count": None, "shelf": 1},
        {"note": "", "count": 2, "shelf": 3},
    ]
    assert outcome.notes[0].details[0].startswith("row 3: count: Input should be a valid integer")


def test_limits():
    outcome = table_outcome([json.dumps(ROWS * 5)], format="table", max_table_cells=6)
    assert (len(outcome.rows), len(cells(outcome.html))) == (10, 4)
    assert "max_table_cells=6" in outcome.html
    wide = {f"k{number}": number for number in range(150)}
    outcome = table_outcome([json.dumps(wide)], format="table")
    assert (outcome.rows, len(cells(outcome.html)[1])) == ([wide], 101)
    assert '"k149": 149' in outcome.html
    assert "max_depth" in table('[{"a": [[1]]}]', max_depth=3).rows


@pytest.mark.parametrize("seed", SEEDS)
def test_the_fuzz_targets_seeds(seed):
    for check in CHECKS:
        check(seed)


@settings(derandomize=True, deadline=None, database=None, max_examples=50)
@given(
    st.lists(
        st.sampled_from(
            [*'{}[],;"\n\n\t |1a.', '"k": ', '{"a": [{', "a,b\n", "```", "```csv\n", "<r>", "</r>"]
        ),
        max_size=20,
    )
)
def test_any_text_is_safe_at_any_chunking(parts):
    for check in CHECKS:
        check("".join(parts))


@pytest.mark.parametrize(
    ("label", "body"),
    [
        ("", "id,name\n007,Ada\n8,Bo"),
        ("text", 'id, name\n007,"Ada"\n8, Bo'),
        ("", json.dumps(TEXT_ROWS)),
    ],
)
def test_records_in_a_fence_that_does_not_name_them_are_a_table(label, body):
    outcome = table(f"Here:\n```{label}\n{body}\n```\nDone.")

    assert outcome.rows == TEXT_ROWS
    assert cells(outcome.html) == [["id", "name"], ["007", "Ada"], ["8", "Bo"]]


@pytest.mark.parametrize("code", ["f(a,b)\ng(c,d)", "a,b = 1,2\nc,d = 3,4", "x", ""])
def test_code_in_such_a_fence_stays_code(code):
    assert cells(table(f"```\n{code}\n```").html) == []


@pytest.mark.parametrize("header", ["No.,Name", "Name,Qty.", "Sales ($1000s),Year"])
def test_a_name_may_have_a_full_stop_or_a_sum(header):
    names = header.split(",")

    assert table(f"{header}\nA,B\n").rows == [dict(zip(names, "AB", strict=True))]


def test_no_row_stands_in_for_a_header_that_is_not_known_for_one():
    assert table("P(x|y),n=\nlow,few\nhigh,many\n").rows == "the answer holds no records"
