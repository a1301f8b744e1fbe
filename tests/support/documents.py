"""What the tests of JSON and XML share."""

import re
from collections import namedtuple
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import lxml.html
from lxml import etree

from ipystream import LimitError, Renderer, StreamingXMLRepair
from ipystream.formats.data import Data
from ipystream.formats.detect import detect
from ipystream.formats.json.parser import JsonParser
from ipystream.formats.markdown.block.parser import BlockParser
from ipystream.formats.segments import Segmenter
from ipystream.formats.xml.parser import XmlParser
from ipystream.model.blocks import to_html
from ipystream.model.options import Options
from ipystream.pipeline.controls import Controls
from tests.support.policy import breaches

CASE = re.compile(r"^== (.*?)\n(.*?)\n--\n(.*?)\n-- (.*?)$", re.MULTILINE | re.DOTALL)

Outcome = namedtuple("Outcome", "json xml repairs html")
TableOutcome = namedtuple("TableOutcome", "rows code repairs notes html")
Repaired = namedtuple("Repaired", "xml aside repairs")


def repair_cases(language):
    """Return the input, the result and the message of each case in a repairs.txt, by title."""
    path = Path(__file__).parents[1] / "formats" / language / "repairs.txt"
    return {title: case for title, *case in CASE.findall(path.read_text(encoding="utf-8"))}


def seeds(language):
    return [text for case in repair_cases(language).values() for text in case[:2]]


def started(text, **options):
    renderer = Renderer(**options)
    renderer.feed(text)
    return renderer


def finished(text, **options):
    return started(text, **options).close()


def shown(html):
    """Return the text of a frame, with its white space."""
    return lxml.html.fromstring(f"<div>{html}</div>").text_content()


def glyphs(html):
    return "".join(shown(html).split())


def canonical(xml):
    """Return a document in a form that can be compared. Raise if it is not well-formed."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)
    root = etree.fromstring(xml.encode(), parser)
    siblings = [*root.itersiblings(preceding=True), root, *root.itersiblings()]
    return [
        (str(node.tag), dict(node.attrib), node.text or "", node.tail or "", len(node))
        for sibling in siblings
        for node in sibling.iter()
    ]


def attempt(result, name):
    """Return `result.json` or `result.xml`, or the message that says why there is none."""
    try:
        value = getattr(result, name)
    except ValueError as error:
        if not (isinstance(error, LimitError) or "holds no" in str(error)):
            raise
        return str(error)
    if name == "xml":
        canonical(value)
    return value


def outcome(chunks, **options):
    """Stream the chunks, reading everything after each, and return all that the end gives."""
    renderer = Renderer(**options)
    for chunk in chunks:
        renderer.feed(chunk)
        renderer.html()
        attempt(renderer.result, "json")
        attempt(renderer.result, "xml")
    end = renderer.close()
    return Outcome(repr(attempt(end, "json")), attempt(end, "xml"), end.repairs, end.html)


def table_outcome(chunks, *, cut=False, **arguments):
    """The same for a format and its `Data`. `rows` is the message, where there are none."""
    options = Options.parse(arguments)
    segmenter, controls = Segmenter(options), Controls()

    def rows(data):
        try:
            return data.rows()
        except ValueError as error:
            if not (isinstance(error, LimitError) or "holds no" in str(error)):
                raise
            return str(error)

    live = Data(segmenter)
    for chunk in [*map(controls.feed, chunks), controls.flush()]:
        segmenter.feed(chunk)
        segmenter.blocks()
        rows(live)
    segmenter.close(cut=cut)
    data, html = Data(segmenter), to_html(segmenter.blocks())
    notes, repairs = [*segmenter.notes(), *data.notes()], list(map(str, data.repairs()))
    return TableOutcome(rows(data), data.code(), repairs, notes, html)


@contextmanager
def parsers_built():
    """Yield a list that gains the class of each JSON, XML or block parser that is made."""
    built = []
    with ExitStack() as patches:
        for kind in (JsonParser, XmlParser, BlockParser):

            def counting(self, *values, _create=kind.__init__, **named):
                built.append(type(self))
                _create(self, *values, **named)

            patches.enter_context(patch.object(kind, "__init__", counting))
        yield built


def repaired(chunks, **options):
    with StreamingXMLRepair(**options) as repair:
        pieces = [piece for chunk in chunks for piece in repair.feed(chunk)]
    return Repaired("".join(pieces) + repair.closing, repair.aside, repair.repairs)


def verdicts(text):
    """Return every format that `format="auto"` could choose, wherever the text is cut."""
    head = text.lstrip()
    early = {detect(head[:size], ended=False) for size in range(min(len(head), 130) + 1)}
    return early - {None} | {detect(head, ended=True)}


def indented(indenter, chunks):
    return "".join(map(indenter.feed, chunks)) + indenter.flush()


def without_space(text):
    return "".join(text.replace("\ufeff", "").split())


def check_any_text(language, indenter, pieces):
    """Assert what holds for every text in both languages, and return the text indented."""
    text = "".join(pieces)
    for name in (language, "text"):  # as "text", the data is searched for
        options = {"format": name, "reasoning": "off", "max_depth": 12}
        whole = outcome([text], **options)
        assert outcome(pieces, **options) == whole
        assert not breaches(whole.html)
    assert len(verdicts(text)) == 1
    laid_out = indented(indenter(), [text])
    assert indented(indenter(), pieces) == laid_out
    assert without_space(laid_out) == without_space(text)
    return laid_out
