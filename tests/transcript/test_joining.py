import pytest

from ipystream import Reasoning, Renderer, ToolCall, ToolResult
from ipystream.model import blocks
from ipystream.page import joining
from ipystream.transcript.part import Part
from tests.support.chunks import in_pieces
from tests.support.shapes import SHAPES


def agent_steps(count):
    for n in range(count):
        yield from (Reasoning("Let me look."), "One moment.")
        yield from (ToolCall(str(n), "f", '{"a": '), ToolCall(str(n), "", "1}"))
        yield ToolResult(str(n), "found")


@pytest.fixture
def work(monkeypatch):
    """Counts the characters that are walked to be joined, and the sections that are asked for."""
    counts = {"walked": 0, "sections": 0}
    section, html_of = Part.frame, blocks.Block.html

    def counted_html(block):
        html = html_of(block)
        counts["walked"] += len(html)
        return html

    def counted_section(part):
        counts["sections"] += 1
        return section(part)

    monkeypatch.setattr(blocks.Block, "html", counted_html)
    monkeypatch.setattr(Part, "frame", counted_section)
    return counts


@pytest.mark.parametrize("shape", SHAPES)
def test_each_frame_is_all_of_its_blocks_but_walks_only_the_new_ones(shape, work):
    renderer = Renderer()
    for piece in in_pieces(SHAPES[shape](20_000), 200):
        renderer.feed(piece)
        html = renderer.html()
        (section,) = renderer.result._frame().parts[:1]
        whole = blocks.to_html(section.blocks)
        assert whole in html if shape == "reasoning" else whole == html
    assert 0 < work["walked"] < 8 * len(html)


def test_finished_parts_cost_later_frames_nothing(work):
    renderer = Renderer()
    for event in agent_steps(100):
        renderer.feed(event)
        html = renderer.html()
    assert html == renderer.close().html
    assert work["walked"] < 3 * len(html)
    assert work["sections"] < 1000


def test_a_cache_that_failed_starts_afresh():
    cache, items = joining.PrefixCache(lambda item: [1 / item]), [1, 2, 4]
    cache.pieces(items)
    with pytest.raises(ZeroDivisionError):
        cache.pieces([1, 5, 0])
    assert cache.pieces(items) == [1, 0.5, 0.25]
