"""Each line that could be data is a row, or is named in `repairs` and marked on the page."""

import json
import random

import lxml.html
import pydantic
import pytest

from ipystream import Finish, ToolCall, ToolResult, display_stream, render
from tests.support.documents import finished, shown, table_outcome

HEADERS = [["id", "name"], ["Town", "River", "Note"], ["Item", "Unit price", "Qty"], ["品名", "数"]]
WORDS = [
    "red",
    "Old Mill",
    "n/a",
    "It was fine.",
    "Who knows?",
    "a, b",
    "丙",
    "well worth the wait",
]
LEADS = ["", "Sure, here it is:\n\n", "Here you go\n", "## Data\n\n", "Okay, I found some.\n\n"]
ENDINGS = [
    "",
    "\nLet me know if you need more, or another format!",
    "\nHope that helps.",
    "\n**Note:** these are guesses, not facts.",
    "\nEnjoy, friend",
    "\nSource: a catalogue, 2024",
    "That is all, I think.",
]
BREAKS = ["\n", "\n\n", "...\n", "\nThe rest:\n\n", "More follow\n", "header", "\n### Part two\n"]


def line_of(form, cells):
    if form == "pipes":
        return f"| {' | '.join(cells)} |\n"
    if form == "bare pipes":
        return " | ".join(cells) + "\n"
    delimiter = form.removesuffix(" ")
    quoted = [f'"{cell}"' if delimiter in cell else cell for cell in cells]
    return form.join(quoted) + "\n"


def answer(seed):
    """Return a table as a model might write it, its rows, and whether it is cut."""
    dice = random.Random(seed)
    names, form = dice.choice(HEADERS), dice.choice([",", ", ", ";", "\t", "pipes", "bare pipes"])
    numeric = [dice.random() < 0.4 for _ in names]
    rows = [
        [
            f"{1000 + number * 10 + column}" if is_number else dice.choice(WORDS)
            for column, is_number in enumerate(numeric)
        ]
        for number in range(dice.randint(2, 7))
    ]
    for number, row in enumerate(rows):
        row[0] = row[0] if numeric[0] else f"Key{number}x"
    header = line_of(form, names)
    if "pipes" in form:
        header += line_of(form, ["---"] * len(names))
    text = header
    for number, row in enumerate(rows):
        if number > 1 and dice.random() < 0.3:
            text += dice.choice(BREAKS).replace("header", dice.choice(["", "\n"]) + header)
        text += line_of(form, row)
    is_cut, is_fenced = dice.random() < 0.2, dice.random() < 0.4
    if is_fenced:
        text = f"```{'markdown' if 'pipes' in form else 'csv'}\n{text}" + "```\n" * (not is_cut)
    text = dice.choice(LEADS) + (text[:-2] if is_cut else text + dice.choice(ENDINGS))
    return text, [dict(zip(names, row, strict=True)) for row in rows], is_cut


def page_of(html):
    return lxml.html.fromstring(f"<div>{html}</div>")


@pytest.mark.parametrize("first_seed", range(0, 300, 100))
def test_every_line_is_accounted_for(first_seed):
    for seed in range(first_seed, first_seed + 100):
        text, written, is_cut = answer(seed)
        chunks = [text, Finish("length" if is_cut else "stop")]
        result = display_stream(chunks, format="table", view="none")
        rows, repairs, page = result.rows, result.repairs, page_of(result.html)
        assert rows[0] == written[0], text
        named = sorted(text.count("\n", 0, repair.position) for repair in repairs)
        other_sets = [each.position for each in repairs if "a set of" in each.message]
        for row in written:
            place = text.index(next(iter(row.values())))
            is_in_other_set = any(start <= place for start in other_sets)
            assert row in rows or text.count("\n", 0, place) in named or is_in_other_set, text
        for number, row in enumerate(rows, 1):
            is_named = any(each.message.startswith(f"row {number}:") for each in repairs)
            assert row in written or is_named or any("left out row" in str(r) for r in repairs), (
                text
            )
        assert bool(page.find_class("ips-repair")) == bool(repairs), text
        marks = "".join(each.text_content() for each in page.find_class("ips-repair"))
        assert marks.count("a set of") == len(other_sets), text
        assert all(each.message in marks for each in repairs if "may be data" in each.message), text


def test_chunks_do_not_matter():
    for seed in range(25):
        text, _, is_cut = answer(seed)
        pieces = [text[at : at + 3] for at in range(0, len(text), 3)]
        options = {"format": "table", "cut": is_cut}
        assert table_outcome(pieces, **options) == table_outcome([text], **options), text


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("ship, built, sank\nVasa,1626,1628\nMars,1563,1564", [["ship", "built", "sank"], 2]),
        ("Ship, Year of the first voyage\nVasa, 1628\nMars, 1564\n", [["Ship"], 2]),
        ("Right, here is your list\nship,built\nVasa,1626", [["ship", "built"], 1]),
        ("\tbuilt\nVasa\t1626\nMars\t1563", [["column_1", "built"], 2]),
        ("```csv\nask\nWhy?\nIs 1,000 a lot?\nWho?\n```", [["ask"], 3]),
        ("```csv\nShips of old\nship,built\nVasa,1626\n```", [["ship", "built"], 1]),
        ("```csv\nSure, here it is:\nship,built\nVasa,1626\n```", [["ship", "built"], 1]),
        ("| Ships |\n| ship | built |\n|--|--|\n| Vasa | 1626 |", [["ship", "built"], 1]),
        ("| | |\n|--|--|\n| Vasa | 1626 |\n| Mars | 1563 |", [["column_1", "column_2"], 2]),
        ("Well, ok\nFine, then\n\n```\nship, its fate\nVasa, It sank.\n```", [["ship"], 1]),
        ("```csv\nship|built\nVasa|1626\n```", [["ship", "built"], 1]),
        ("```csv\n| ship | built |\n|--|--|\n| Vasa | 1626 |\n```", [["ship", "built"], 1]),
        ("Hi,Bo\nBye,Al\n\n| ship |\n|--|\n| Vasa |", [["ship"], 1]),
        ('Hi,Bo\nBye,Al\n\n[{"ship": "Vasa"}]', [["ship"], 1]),
        ("> | ship | built |\n> |--|--|\n> | Vasa | 1626 |", [["ship", "built"], 1]),
    ],
)
def test_the_header_is_found(text, rows):
    names, count = rows
    found = render(text, format="table").rows
    assert (list(found[0])[: len(names)], len(found)) == (names, count)


@pytest.mark.parametrize(
    ("lines", "doubt"),
    [
        ("Vasa,64\nMars,107", "may be a record"),
        ("a,b\nm,kg\n1,2", "may be a second header"),
        ("# made today, by me\nship,built\nVasa,1626", "may be a second header"),
    ],
)
def test_a_doubtful_header_is_named(lines, doubt):
    (repair,) = render(f"```csv\n{lines}\n```").repairs
    assert doubt in repair.message


@pytest.mark.parametrize("name", ["auto", "table"])
@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("**a** and *b*\\_c &amp; d", "a and b_c & d"),
        ("one<br>two", "one\ntwo"),
        ("<ul><li>1</li><li>2</li></ul>", "1\n2"),
        ("[site](https://example.org/a)", "site (https://example.org/a)"),
        ("https://example.org/é", "https://example.org/é"),
        ("$\\frac{1}{2}$ or \\(x_1\\)", "\\frac{1}{2} or x_1"),
        ("10<sup>3</sup>", "10^3"),
        ("`a \\| **b**`", "a | **b**"),
        ("2*3*4 <T>", "2*3*4 <T>"),
    ],
)
def test_a_cell_holds_what_is_shown(name, cell, value):
    assert render(f"| **k** |\n|---|\n| {cell} |", format=name).rows == [{"k": value}]


@pytest.mark.parametrize(
    "form", ['```json\n[{{"{}": 1}}]\n```', "```csv\n{},z\n1,2\n```", "| {} |\n|--|\n| 1 |"]
)
def test_a_second_set_is_named_and_marked_where_it_stands(form):
    text = f"One:\n\n{form.format('a')}\n\nTwo:\n\n{form.format('b')}\n\nBye."
    result = render(text, format="table")
    (repair,) = result.repairs
    assert (next(iter(result.rows[0])), repair.position > text.index("Two")) == ("a", True)
    assert f"Two:⚠ {repair.message}" in shown(result.html)
    assert render(text).repairs == [repair]


@pytest.mark.parametrize(
    "text",
    [
        "| a |\n|--|\n| 1 |\n\nAnd:\n\n| b |\n|--|\n| 2 |",
        '```json\n[{"a": 1}]\n```\n\n```json\n[{"a": 2}, {"a": 3}]\n```',
        '```json\n{"a": 1}\n```\n\n```json\n{"a": 2, "b": 3}\n```',
        "| a |\n|--|\n| 1 |\n| ... |\n| 2 |",
        "| a |\n|--|\n| 1 | 2 |",
        "a | b\n--|--\n1 | 2\n3",
    ],
)
@pytest.mark.parametrize("name", ["auto", "markdown"])
def test_where_no_table_was_asked_for_a_footnote_says_it(text, name):
    result = render(text, format=name)
    (repair,) = result.repairs
    assert page_of(result.html)[-1].text_content() == f"result.rows: {repair.message}"
    thoughts = render(f"<think>\n{text}\n</think>\nDone.", format=name)
    assert (thoughts.text.strip(), "result.rows" in thoughts.html) == ("Done.", False)


def test_a_second_example_of_json_has_no_mark():
    assert "result.rows" not in render('```json\n{"a": 1}\n```\n```json\n{"b": 2}\n```').html


@pytest.mark.parametrize("name", ["auto", "table"])
@pytest.mark.parametrize(
    "form", ["{}\n{}", "{}\n\nOne more:\n```md\n{}\n```", "{1}\n\nAnd:\n\n{0}"]
)
@pytest.mark.parametrize(
    ("table", "line"),
    [("```csv\na,b\nx,1\n```", "y,2"), ("| a | b |\n|-|-|\n| x | 1 |\n```\nz\n```", "| y | 2 |")],
)
def test_a_row_that_stands_outside_its_table_is_accounted_for(name, form, table, line):
    result = render(form.format(table, line), format=name)
    is_named = any(
        line in each.message and each.message in shown(result.html) for each in result.repairs
    )
    assert is_named != ({"a": "y", "b": "2"} in result.rows)


def test_a_header_under_lines_of_its_shape_is_doubted():
    text = "Sure, here:\n\ncity, id\nOslo, Old Mill\n\n> Also\n\nRome, Old Mill\nBern, red\n"
    assert "the header may be a record" in render(text, format="table").repairs[-1].message


def test_a_program_holds_no_rows():
    assert not render("```csv\na,b\nx,1\n```\n```python\ny,2\n```", format="table").repairs


def test_a_row_that_is_cut_after_an_escaped_pipe_is_left_out():
    outcome = table_outcome(["| a |\n|-|\n| 1 |\n| x \\|"], format="table", cut=True)
    assert outcome.rows == [{"a": "1"}]


def test_an_item_that_is_no_record_is_never_dropped_without_a_word():
    result = render('[{"a": 1}, null]')
    assert not result.repairs
    with pytest.raises(ValueError, match="no record in row 2"):
        _ = result.rows


@pytest.mark.parametrize("name", ["auto", "table"])
def test_a_single_dash_is_a_value_below_the_row_of_dashes(name):
    rows = render("| a | b |\n| - | - |\n| - | - |\n| 1 | 2 |", format=name).rows
    assert rows == [{"a": "-", "b": "-"}, {"a": "1", "b": "2"}]


@pytest.mark.parametrize("mark", ["-", ".", "--|"])
def test_a_long_run_of_marks_is_a_value(mark):
    assert render(f"a,b\n1,2\n{mark * 500}x,3", format="table").rows[1]["a"] == f"{mark * 500}x"


def test_json_that_a_fence_replaces_is_named_and_marked():
    result = render('{"a": 1}\n\nOr:\n```json\n{"a": 2}\n```', format="table")
    assert (result.rows, '{"a": 1}' in result.repairs[0].message) == ([{"a": 2}], True)
    assert "⚠ left out the earlier JSON" in result.html


@pytest.mark.parametrize(
    ("text", "last_cells", "message"),
    [
        ("| a | b |\n|-|-|\n| 1 | x\ny |\n| 2 | z |", ["x\ny", "z"], "row 1: runs over"),
        ('```csv\na,b\n1,"x\n2,y\n```', ["y"], "left out row 1: a quote is never closed"),
        ('```csv\na,b\n1,"x "y" z"\n```', ['x y" z"'], "row 1: ',' expected"),
        ("```csv\na,b\n1,2\n\nx,y\n```", ["2"], "left out a line of another table"),
        ("a,b\nx,y\nA,B\nz,w", ["y", "w"], "left out a repeated header"),
        ("| a | b |\n|-|-|\n| 1 | 32", ["32"], "row 1: has no closing pipe"),
        ("a,b\nx,y\n\nz,w\n", ["y", "w"], "row 2: stands apart"),
        ("> | a |\n> |-|\n> | 1 |\n>\n> | 2 |", ["1"], "left out a line that may be data"),
    ],
)
def test_what_is_unclear_is_named_and_marked(text, last_cells, message):
    result = render(text, format="table")
    assert [[*row.values()][-1] for row in result.rows] == last_cells
    assert result.repairs[0].message.startswith(message)
    assert "⚠" in result.html


@pytest.mark.parametrize("name", ["auto", "table"])
@pytest.mark.parametrize("form", ["{0}\n\n{1}", "{1}\n\n{0}"])
def test_a_link_may_be_defined_outside_its_table(name, form):
    text = form.format("| k |\n|---|\n| [site][1] |", "[1]: https://example.org")
    result = display_stream(list(text), format=name, view="none")
    assert result.rows == [{"k": "site (https://example.org)"}]
    assert page_of(result.html).xpath("//td/a/text()") == ["site"]


def test_rows_are_numbered_as_in_repairs():
    result = render("a,b\n1,2\na,b\n3\n4,5,6\n", format="table")
    page = page_of(result.html)
    marked = page.xpath("//tr[.//small]/td[1]/text()")
    assert marked == ["2", "3"]
    assert [each.message[:5] for each in result.repairs] == ["left ", "row 2", "row 3"]
    assert [each.text for each in page.find_class("ips-lead")] == [
        "a line left out",
        "row 2",
        "row 3",
    ]


@pytest.mark.parametrize(
    "text",
    ['k,v\n1,"a ""b"""\n', "> | k | v |\n> |-|-|\n> | 1 | *a* |", '- ```csv\n  k;v\n  1; "a"'],
)
def test_each_cell_has_its_span(text):
    ((segment, record),) = finished(text, format="table")._transcript.answer().data().records()
    cells = [
        text[segment.locate(start) : segment.locate(end)] for start, end in record.spans.values()
    ]
    assert cells[0] == "1"
    assert cells[1] in ('a ""b""', "*a*", "a")


class Item(pydantic.BaseModel):
    name: str
    price: float


class Order(pydantic.BaseModel):
    id: int
    items: list[Item]


ITEMS = [{"name": "tea", "price": 2.0}]
ORDERS = [{"id": 1, "items": ITEMS}, {"id": "x", "items": ITEMS}, {"id": 3, "items": []}]


@pytest.mark.parametrize(
    "text", [json.dumps(ORDERS), "\n".join(map(json.dumps, ORDERS)), json.dumps({"all": ORDERS})]
)
def test_a_record_may_have_a_list_among_its_fields(text):
    outcome = table_outcome([text], format="table", schema=Order)
    assert outcome.rows == [ORDERS[0], ORDERS[2]]
    assert [detail[:10] for detail in outcome.notes[-1].details] == ["row 2: id:"]


def test_a_spare_cell_fails_a_schema():
    result = render("name,price\ntea,2\nlaptop,1,200\n", schema=list[Item])
    assert result.rows == ITEMS
    assert result.repairs[0].message == "left out row 2: 3 cells where the header has 2"


def test_a_comma_in_a_value_fails_a_schema_though_the_last_cell_is_empty():
    text = "name,price,note\nlaptop,1,200,\ntea,2,,\n"
    assert render(text, schema=list[Item]).rows == ITEMS


def test_a_row_that_fails_is_named_in_any_format():
    result = render(json.dumps([*ITEMS, {"name": "x"}]), schema=Item)
    assert result.rows == ITEMS
    assert result.repairs[0].message == "left out row 2: price: Field required"


@pytest.mark.parametrize("text", ['[{"name": "tea", "price": "%s"}]', "name,price\ntea,%s"])
def test_a_schema_that_describes_no_record_checks_all_the_rows(text):
    options = {"format": "table", "schema": list[Item] | Item}
    assert render(text % 2, **options).rows
    with pytest.raises(ValueError, match="price"):
        _ = render(text % "free", **options).rows


@pytest.mark.parametrize(
    ("text", "schema"),
    [('{"name": "a", "price": 32', Item), ('```json\n["a", "b', list[str]), ("32", int)],
)
def test_parsed_refuses_a_value_that_was_cut(text, schema):
    result = display_stream([text, Finish("length")], schema=schema, view="none")
    assert result.json
    with pytest.raises(ValueError, match="cut short"):
        _ = result.parsed


def test_parsed_refuses_the_last_snapshot_of_a_stream_that_was_cut():
    chunks = [Item(name="a", price=3), Finish("length")]
    with pytest.raises(ValueError, match="cut short"):
        _ = display_stream(chunks, snapshots=True, view="none").parsed


def test_parsed_takes_a_whole_value_before_a_cut():
    chunks = ['```json\n{"name": "a", "price": 32}\n```\nThis is', Finish("length")]
    assert display_stream(chunks, schema=Item, view="none").parsed.price == 32


@pytest.mark.parametrize("other", [None, 0.5, 2**70, -1, "x"])
@pytest.mark.parametrize("number", [2**53 + 1, 2**63 + 1])
def test_to_pandas_changes_no_value(number, other):
    pytest.importorskip("pandas")
    column = render(json.dumps([{"n": number}, {"n": other}])).to_pandas()["n"]
    assert str(column[0]) == str(number)
    assert column.isna()[1] if other is None else column[1] == other


@pytest.mark.parametrize("index", [[2020, 2021], [1, 0], ["p", "q"]])
def test_a_tools_frame_keeps_its_index(index):
    frame = pytest.importorskip("pandas").DataFrame({"sales": [5, 6]}, index=index)
    result = display_stream([ToolCall("1", "f", {}), ToolResult("1", frame)], view="none")
    assert page_of(result.html).xpath("//tbody/tr/td[2]/text()") == list(map(str, index))
