"""What the trees of JSON and XML say beside the data."""

import lxml.html
import pydantic
import pytest

from tests.support.documents import finished, shown, table_outcome


class Item(pydantic.BaseModel):
    name: str
    count: int


@pytest.mark.parametrize(
    ("text", "gists"),
    [
        (
            '[{"id": 7, "b": [1, 2], "c": {"d": "<x>"}}]',
            [" ... 1 item ]", " id: 7, ... 3 keys }", " 1, ... 2 items ]", ' d: "<x>" }'],
        ),
        ('["' + "long " * 2_000 + '", 2]', [' "' + "long " * 7 + "long..., ... 2 items ]"]),
        ("<r><t>A</t><u/><v>one\ntwo</v></r>", [" t: A, ... 3 elements </r>", " one two </v>"]),
    ],
    ids=["json", "long", "xml"],
)
def test_a_fold_says_what_it_holds(text, gists):
    assert lxml.html.fromstring(finished(text).html).xpath("//summary/span/@title") == gists


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ('{"a": 1 "b": 2}', '"a": 1, ⚠ added a missing comma'),
        ('{"a": 1, "b": True, "c": 3}', "\"b\": true, ⚠ read 'True' as true"),
        ('{"a": 1, b: [2]}', "\"b\": [ ⚠ quoted the key 'b'"),
        ('{"a": [1, 2,], "c": 3}', "2 ⚠ removed a trailing comma"),
        ('{"a": [{"b": "cu', '"b": "cu" ⚠ cut short'),
        ("<r><a>1</a><b>x & y</b><c/></r>", "<b>x & y</b> ⚠ escaped a bare &"),
        ("<r><a>1</a><bee>2</be><c/></r>", "<bee>2</bee> ⚠ read '</be>' as '</bee>'"),
        ("<r><a>1</a><b>cu", "<b>cu</b> ⚠ cut short"),
    ],
)
def test_a_repair_is_marked_on_its_line(text, marked):
    lines = shown(finished(text).html).splitlines()
    assert [line.strip() for line in lines if "⚠" in line] == [marked]


def test_one_cut_gives_one_note():
    text = '{"name": "Ada", "cou'
    notes = table_outcome([text], schema=Item).notes
    assert [(note.label, note.details) for note in notes] == [("JSON cut short", ())]
    # Where the stream was stopped, its own note says so.
    assert table_outcome([text], schema=Item, cut=True).notes == []
    (note,) = table_outcome([f'[{{"name": "Bo"}}, {text}'], schema=list[Item], cut=True).notes
    assert note.details == ["row 1: count: Field required"]
