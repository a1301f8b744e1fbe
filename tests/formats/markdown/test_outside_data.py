"""The specification's examples, real answers, and the checkers that lie beside the checkout."""

import importlib
import re
from pathlib import Path

import lxml.html
import pytest

from tests.support.chunks import at_random
from tests.support.markdown import finished, frames
from tests.support.shared import shared_path, shared_rows

# Written for these tests, in the manners of several model families.
STYLES = sorted((Path(__file__).parent / "styles").glob("*.md"))
BLOCK_TAG = re.compile(r"\n*(</?(?:p|li|[uo]l|blockquote|h\d|hr|pre|t[a-z]+)\b[^>]*>)\n*")
RAW_HTML = re.compile(r"<(?:!|\?|/?[A-Za-z][A-Za-z0-9-]*(?:\s|/?>|$))")
OTHER_SCHEME = re.compile(r'href="(?!https?:|mailto:)[a-z][a-z0-9+.-]*:', re.IGNORECASE)


@pytest.fixture
def checker(monkeypatch):
    monkeypatch.syspath_prepend(shared_path("frame_audit.py").parent)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    return importlib.import_module


def comparable(html):
    """Leave out colours, the attributes that we add, and line ends between blocks."""
    page = lxml.html.fromstring(f"<div>{html}</div>")
    for span in page.findall(".//span"):
        span.drop_tag()
    for node in page.iter():
        kept = ("href", "title", "start", "align", "checked", "class" * (node.tag == "code"))
        attributes = sorted(item for item in node.attrib.items() if item[0] in kept)
        node.attrib.clear()
        node.attrib.update(dict(attributes))
    text = lxml.html.tostring(page, encoding="unicode")
    return BLOCK_TAG.sub(r"\1", text.replace("\n</code></pre>", "¶</code></pre>"))


def is_promised(example):
    """Raw HTML, images and other schemes follow the policy instead of the specification."""
    source, html = example["markdown"], example["html"]
    passes_html = any(tag in html for tag in RAW_HTML.findall(source))
    return not (passes_html or "<img" in html or OTHER_SCHEME.search(html))


def test_gfm_is_exact_on_the_specification():
    examples = list(filter(is_promised, shared_rows("spec-examples.jsonl")))
    wrong = [
        example["id"]
        for example in examples
        if comparable(finished(example["markdown"], dialect="gfm")) != comparable(example["html"])
    ]
    assert wrong == []
    assert len(examples) > 550


@pytest.mark.parametrize("dialect", ["chat", "gfm"])
def test_the_specifications_examples_stream_to_their_one_shot_html(dialect):
    for seed, example in enumerate(shared_rows("spec-examples.jsonl")):
        text = example["markdown"]
        assert frames(at_random(text, seed), dialect=dialect)[-1] == finished(text, dialect=dialect)


def test_real_answers_stream_to_their_one_shot_html():
    answers = shared_rows("answers.jsonl") + shared_rows("plain-answers.jsonl")[::3]
    for seed, answer in enumerate(answers):
        chunks = at_random(answer["text"], seed, longest=1_500)
        assert frames(chunks)[-1] == finished(answer["text"]), answer["id"]


def test_the_frame_audit_holds_on_a_sample(checker):
    frame_audit = checker("frame_audit")
    audit = frame_audit.Audit()
    for answer in shared_rows("answers.jsonl")[::50]:
        audit.add(answer["id"], answer["text"], frame_audit.ipystream_frames, 4)
    assert audit.holds(), audit.examples


@pytest.mark.parametrize("path", STYLES, ids=lambda path: path.stem)
def test_no_frame_is_broken_by_character(checker, path):
    frame_audit = checker("frame_audit")
    audit = frame_audit.Audit()
    audit.add(path.stem, path.read_text(encoding="utf-8"), frame_audit.ipystream_frames, 1)
    assert audit.examples == []


@pytest.mark.parametrize(("name", "step"), [("wide-answers.jsonl", 4), ("plain-answers.jsonl", 2)])
def test_the_line_audit_holds_on_a_sample(checker, name, step):
    audit = checker("line_audit").Audit(plain=name.startswith("plain"))
    for answer in shared_rows(name)[::step]:
        audit.add(answer["id"], answer["text"])
    assert audit.holds(), audit.examples


@pytest.mark.parametrize("name", ["cases.jsonl", "more-cases.jsonl"])
def test_the_reported_faults_are_absent(checker, name):
    cases = [case for case in shared_rows(name) if case["kind"] == "markdown"]
    assert {checker("run_cases").first_fault(case) for case in cases} == {None}
