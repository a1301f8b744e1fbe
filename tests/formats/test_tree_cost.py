"""JSON and XML cost what they are long, counted in characters read and bytes sanitised."""

import json
import re

import pytest

from ipystream.formats.document import Backlog
from ipystream.formats.segments import Segmenter
from ipystream.model import blocks
from ipystream.model.options import Options
from tests.support.chunks import in_pieces
from tests.support.documents import attempt, finished

SHAPES = {
    "records": ("json", '{"a": [', '{"id": 12, "tags": ["x", "y"]}, '),
    "flat array": ("json", "[", "12345, "),
    "string": ("json", '{"a": "', "some words\\n"),
    "digits": ("json", "[", "1"),
    "comment": ("json", "[/*", "words "),
    "blank lines": ("json", '["a"', "\n"),
    "prose": ("json", "", "No [value] here. "),
    "fenced records": ("auto", "```json\n[", '{"id": 12, "tags": ["x", "y"]},\n'),
    "records after prose": ("auto", "Here:\n[", '{"id": 12, "tags": ["x", "y"]}, '),
    "rows": ("table", '{"a": [', '{"id": 12, "tags": ["x", "y"]}, '),
    "one long cell": ("table", '[{"a": "', "some words\\n"),
    "CSV rows": ("table", "id,name\n", "12,some words\n"),
    "one long CSV cell": ("table", 'id,name\n1,"', 'some ""words\n'),
    "elements": ("xml", "<r>", '<item id="1"><name>x</name></item>'),
    "text": ("xml", "<r>", "some words\n"),
    "CDATA": ("xml", "<r><![CDATA[", "a < b "),
    "attributes": ("xml", "<r ", 'a=">" '),
    "past the limit": ("xml", "", "<div>"),
}
STUCK = ["*a ", "![", "$", "> ", "[", "<div>", "\\sqrt{", "\n", "1", 'a="1" ', "a", '"', '<a b="']


@pytest.fixture
def work(monkeypatch):
    counts = {"sanitised": 0, "read": 0}
    sanitize, take = blocks.sanitize, Backlog.take

    def counted(name, text):
        counts[name] += len(text)
        return text

    monkeypatch.setattr(
        blocks, "sanitize", lambda html, **kw: counted("sanitised", sanitize(html, **kw))
    )
    monkeypatch.setattr(Backlog, "take", lambda self: counted("read", take(self)))
    return counts


def drawn(name, text):
    format_ = Segmenter(Options(format=name))
    for piece in in_pieces(text, 200):
        format_.feed(piece)
        format_.blocks()
    format_.close(cut=False)
    return format_.blocks()


@pytest.mark.parametrize("shape", SHAPES)
def test_work_grows_with_the_length(shape, work):
    name, lead, unit = SHAPES[shape]
    totals = []
    for size in (10_000, 40_000):
        work.update(sanitised=0, read=0)
        text = lead + unit * (size // len(unit))
        html = blocks.to_html(drawn(name, text))
        totals.append(dict(work))
    assert all(totals[1][kind] <= 5 * totals[0][kind] for kind in work), totals
    assert html == finished(text, format=name).html


def test_a_value_that_nobody_draws_makes_no_html(work):
    assert finished('{"a": [1]}').json == {"a": [1]}
    assert finished("<r><a/></r>").xml == "<r><a/></r>"
    assert work["sanitised"] == 0


def test_a_value_drawn_whole_is_lean_and_in_small_leaves():
    text = json.dumps([{"id": n, "name": "some words"} for n in range(1_000)])
    format_ = Segmenter(Options(format="json"))
    format_.feed(text)
    stack = list(format_.blocks())
    tree, folds = re.subn("<span title=[^>]{1,70}></span>", "", blocks.to_html(stack))
    assert (len(tree) < 7 * len(text), folds) == (True, 1_001)
    while stack:
        block = stack.pop()
        stack += block.children
        assert len(block.start) < 8_000


@pytest.mark.parametrize("unit", STUCK)
@pytest.mark.parametrize(("name", "lead"), [("json", '{"a": '), ("xml", "<r>")])
def test_a_stuck_model_gives_a_value_or_the_limit(name, lead, unit):
    text = lead + unit * (4_000 // len(unit))
    result = finished(text, format=name)
    assert "holds no" not in str(attempt(result, name))
    assert len(result.html) < 60 * len(text)
