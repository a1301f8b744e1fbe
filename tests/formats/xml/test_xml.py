import asyncio

import lxml.html
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from fuzz.xml import check
from ipystream import LimitError, Renderer, StreamingXMLRepair
from ipystream.formats.xml import XmlFormat
from ipystream.model.options import Options
from tests.support.chunks import at_random, chunkings
from tests.support.documents import (
    canonical,
    finished,
    glyphs,
    outcome,
    repair_cases,
    repaired,
    shown,
    started,
)

CASES = repair_cases("xml")
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=30)

WORDS = ["a", " ", "\n", "é", ">x", "]", "=", "/", "&amp;", "&lt;", "&#233;", "&#x1F600;"]
TEXTS = st.lists(st.sampled_from(WORDS), max_size=3).map("".join)
NAMES = st.sampled_from(["a", "b", "A", "br", "n:c", "größe", "x-1.y"])
SECTIONS = st.sampled_from(["<!-- a - <b> -->", "<![CDATA[<a>]]&]]]>", "<?go a?b>?>", "<?go?>"])
ATTRIBUTES = st.dictionaries(NAMES, st.tuples(TEXTS, st.sampled_from("\"'")), max_size=2).map(
    lambda pairs: "".join(f" {key}={q}{value}{q}" for key, (value, q) in pairs.items())
)
CONTENT = st.recursive(
    TEXTS | SECTIONS | st.builds("<{}{} />".format, NAMES, ATTRIBUTES),
    lambda inner: st.builds(
        "<{0}{1}>{2}</{0}\n>".format, NAMES, ATTRIBUTES, st.lists(inner, max_size=3).map("".join)
    ),
    max_leaves=6,
)
DOCUMENTS = st.builds(
    '{}<r xmlns:n="urn:n">{}</r>'.format,
    st.sampled_from(["", '<?xml version="1.0" encoding="utf-8"?>\n', "<!--c--><?p q?>"]),
    CONTENT,
)
JUNK = st.lists(
    st.sampled_from(
        [*"<>/=\"'& \n;:!?-]a\x01", "<a>", "</a>", "<b ", "</b>", "<!--", "<![CDATA[", " xmlns:a="]
    ),
    max_size=25,
).map("".join)


def text_of(xml):
    return etree.fromstring(xml.encode()).xpath("string()")


@pytest.mark.parametrize("title", CASES)
def test_repairs(title):
    text, document, message = CASES[title]
    result = finished(text, format="xml")
    assert result.xml == document
    assert any(message in repair.message for repair in result.repairs)
    assert all(0 <= repair.position <= len(text) for repair in result.repairs)
    assert outcome(at_random(text, 1, 5), format="xml") == outcome([text], format="xml")
    assert repaired(text) == repaired([text])
    assert canonical(repaired(text).xml)


@SEEDED
@given(DOCUMENTS)
def test_well_formed_input_is_unchanged_and_no_frame_is_taken_back(text):
    output = repaired(text)
    assert (canonical(output.xml), output.repairs) == (canonical(text), [])
    renderer, frames = Renderer(format="xml"), []
    for char in text:
        renderer.feed(char)
        frames.append(glyphs(renderer.html()))
    result = renderer.close()
    assert (canonical(result.xml), result.repairs) == (canonical(text), [])
    assert all(glyphs(result.html).startswith(frame) for frame in frames)
    assert result.html == finished(text, format="xml").html


@SEEDED
@given(DOCUMENTS)
def test_every_cut_is_well_formed_and_keeps_its_text(text):
    whole = text_of(text)
    for cut in range(1, len(text)):
        assert whole.startswith(text_of(repaired([text[:cut]]).xml))
        result = finished(text[:cut], format="xml")
        assert whole.startswith(text_of(result.xml))
        assert any("cut short" in repair.message for repair in result.repairs)


@settings(SEEDED, max_examples=150)
@given(JUNK | st.text(max_size=20))
def test_any_text_is_safe_at_any_chunking(text):
    check(text.encode())


def test_text_and_complete_tags_come_out_at_once():
    repair = StreamingXMLRepair()
    chunks = ["<a>He", "llo ]", "<b x=", "1>", "&am", "p;<![CDATA[c", "]]></b>", "1 < ", "</a>"]
    assert ["".join(repair.feed(chunk)) for chunk in chunks] == [
        *("<a>He", "llo ]", "", '<b x="1">', ""),
        *("&amp;<![CDATA[c", "]]></b>", "1 &lt; ", "</a>"),
    ]


def test_a_huge_tag_comes_out_when_it_is_complete():
    repair = StreamingXMLRepair()
    for chunk in ['<a x="', *["ab+/"] * 5_000]:
        assert repair.feed(chunk) == []
    assert len("".join(repair.feed('">'))) == 20_008


def test_work_is_done_without_iterating_and_the_end_stays_available():
    with StreamingXMLRepair() as repair:
        repair.feed("<a><b>x")
    assert repair.closing == "</b></a>"
    assert repair.finalize() == []
    with pytest.raises(ValueError, match="finalized"):
        repair.feed("more")


def test_async_use():
    async def run():
        async with StreamingXMLRepair() as repair:
            pieces = [piece async for piece in repair.feed("<a>x")]
        return "".join(pieces) + repair.closing

    assert asyncio.run(run()) == "<a>x</a>"


def test_raw_input_at_any_chunking():
    text = '\ufeff\r\n<?xml version="1.0" encoding="UTF-16"?>\r\n<a\xa0b="é">x\x00\r\n</a>'
    for chunks in chunkings(text):
        assert (
            repaired(chunks).xml == '<?xml version="1.0" encoding="UTF-8"?>\r\n<a b="é">x\r\n</a>'
        )


def test_chatter_and_surplus_roots_are_set_aside():
    output = repaired("Sure:\n```xml\n<a/>\n```\nAlso <b>x</b>")
    assert output.xml.strip() == "<a/>"
    assert output.aside == "Sure:\n```xml\n```\nAlso <b>x</b>"
    assert any("root=" in repair.message for repair in output.repairs)
    assert repaired("I can't.")[:2] == ("", "I can't.")


def test_root_wraps_from_the_start():
    assert StreamingXMLRepair(root="all").feed("<a>") == ["<all>", "<a>"]
    text = '<?xml version="1.0"?><a/><b>x'
    assert repaired(text, root="all").xml == '<?xml version="1.0"?><all><a/><b>x</b></all>'
    assert repaired("", root="all").xml == "<all/>"


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="root must be an XML name"):
        StreamingXMLRepair(root="a b")
    with pytest.raises(TypeError, match="not NoneType"):
        StreamingXMLRepair().feed(None)


def test_an_external_entity_is_not_read(tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("swordfish")
    text = f'<!DOCTYPE a [<!ENTITY x SYSTEM "{secret.as_uri()}">]><a>&x;</a>'
    assert finished(text).xml == repaired(text).xml == "<a>&amp;x;</a>"


def test_the_layout_is_the_same_whatever_the_input_had():
    compact = '<r a="1"><b>x &amp; y</b><c/><d>\n one\n   two\n</d></r>'
    indented = compact.replace("<b>", "\n\t<b>").replace("<c", "\n\t<c").replace("</r", "\n</r")
    for text in (compact, indented):
        html = finished(text).html
        lines = ['<r a="1">', "  <b>x & y</b>", "  <c/>", "  <d>", "    one", "      two", "  </d>"]
        assert shown(html).splitlines() == [*lines, "</r>"]
        assert html.count("<details") == 2


def test_open_elements_are_pending_and_the_document_is_whole_meanwhile():
    renderer = started("<r><a>1</a><b>gro")
    assert len(lxml.html.fromstring(renderer.html()).find_class("ips-pending")) == 2
    assert renderer.result.xml == "<r><a>1</a><b>gro</b></r>"
    assert "ips-pending" not in renderer.close().html


def test_notes():
    format_ = XmlFormat(Options())
    format_.feed("<a>&")
    assert [note.label for note in format_.notes()] == ["XML incomplete"]
    format_.feed(" x")
    format_.close(cut=False)
    assert [note.label for note in format_.notes()] == ["XML repaired", "XML cut short"]


def test_a_refusal_is_shown_and_gives_no_document():
    result = finished("I can't, as 1 < 2.", format="xml")
    assert shown(result.html) == "I can't, as 1 < 2."
    with pytest.raises(ValueError, match="no XML"):
        _ = result.xml


@pytest.mark.parametrize("name", ["xml", "auto"])
def test_ordinary_variants_change_nothing(name):
    clean = '<r a="1" b="2">\n<c>x</c>\n</r>'
    spaced = clean.replace(" ", "\xa0").replace("</c", "</c\xa0")
    for text in ("\ufeff" + clean, clean.replace("\n", "\r\n"), "\n\n" + clean, spaced):
        assert outcome(text, format=name) == outcome([clean], format=name)


def test_past_the_nesting_limit():
    result = finished("<n><n><n>x</n></n></n>", max_depth=2)
    assert "max_depth=2" in result.html
    assert shown(result.html).endswith("<n>x</n></n></n>")
    with pytest.raises(LimitError, match="max_depth"):
        _ = result.xml


def test_unclosed_siblings_do_not_count_as_nesting():
    result = finished("<list>" + "<item>x" * 300 + "</list>")
    assert result.xml == "<list>" + "<item>x</item>" * 300 + "</list>"


def test_max_depth_can_be_raised_past_what_lxml_reads():
    text = "<n>" * 2_100 + "x" + "</n>" * 2_100
    assert finished(text, format="xml", max_depth=3_000).xml == text
