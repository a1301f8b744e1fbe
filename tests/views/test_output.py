import re

import lxml.html
import pytest

from ipystream import Finish, Image, Reasoning, ToolCall
from ipystream.model.options import Options
from ipystream.page import static
from ipystream.views.output import OutputView
from tests.support.chunks import in_pieces
from tests.support.fakes import FakeClock, play, start_stream
from tests.support.shapes import SHAPES
from tests.support.visible import text_of


def run(chunks, seconds, *, end=True, **options):
    clock = FakeClock()
    stream = start_stream(OutputView, clock, **options)
    play(stream, clock, chunks, seconds)
    if end:
        stream.end()
    return stream.result


def without_handlers(html):
    return re.sub(' onclick="[^"]*"', "", html)


def joined(cell):
    """Return the outputs' HTML as `static.body` would, but for which buttons share a handler."""
    wrapper = re.compile(r'(?:<style>.*</style>)?<div class="ips[ -][^>]*>(.*)</div>')
    return without_handlers("".join(wrapper.fullmatch(o["text/html"])[1] for o in cell.outputs))


def one_shot(result):
    return without_handlers(static.body(result._frame(), Options(), announce=True))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("size", "seconds", "budget"), [(20_000, 5, 1e6), (200_000, 10, 5e6)])
def test_any_shape_ends_whole_within_its_budget(cell, shape, size, seconds, budget):
    result = run(in_pieces(SHAPES[shape](size), 40), seconds)
    assert joined(cell) == one_shot(result)
    assert cell.sent < budget
    assert len(cell.outputs) < 50


def test_a_frozen_output_is_not_sent_again(cell):
    run(in_pieces(SHAPES["answer"](5000), 20), 5)
    *order, emptied_sheet = (index for index, _ in cell.sends)
    assert emptied_sheet == 0
    assert order == sorted(order)
    assert len(cell.outputs) > 3
    assert cell.html.count("display:flow-root") == 1


def test_slow_streams_in_one_cell_stay_below_the_outputs_that_jupyterlab_shows(cell):
    for _ in range(5):
        run(in_pieces(SHAPES["answer"](10_000), 20), 600)
    assert len(cell.outputs) < 50


@pytest.mark.parametrize("ending", ["\n\n[site]: https://example.org\n", "</think>The answer."])
def test_what_reaches_back_is_put_right_in_frozen_outputs(cell, ending):
    text = "See [the site][site].\n\n" + SHAPES["answer"](3000) + ending + "\n\nMore." * 50
    result = run(in_pieces(text, 20), 10)
    assert joined(cell) == one_shot(result)


def test_a_late_link_reaches_a_frozen_output_while_the_stream_runs(cell):
    cited = "See [the site][site].\n\n" + SHAPES["answer"](3000)
    text = cited + "\n\n[site]: https://late.example\n" + "\n\nMore." * 50
    run([ToolCall("a", "an_earlier_part", {}), *in_pieces(text, 20)], 10, end=False)
    frozen = "".join(output["text/html"] for output in cell.outputs[:-1])
    assert '<a href="https://late.example"' in frozen


def test_a_huge_open_list_shows_its_end_with_the_right_numbers(cell):
    run([f"{n}. item number {n} of many\n" for n in range(1, 2001)] + [""] * 400, 12, end=False)
    shown = lxml.html.fromstring(cell.outputs[-1]["text/html"]).find(".//ol")
    assert f"number {shown.get('start')} " in shown[0].text_content()
    assert "number 2000" in shown[-1].text_content()
    assert len(shown) < 1000
    assert "returns when it is complete" in cell.html


def test_a_huge_open_table_keeps_its_header(cell):
    run(in_pieces(SHAPES["table"](60_000), 100), 5, end=False)
    assert len(cell.outputs[-1]["text/html"]) < 30_000
    assert "<thead" in cell.outputs[-1]["text/html"]


def test_thoughts_are_open_while_they_stream_and_then_fold(cell):
    run([Reasoning("hmm")], 1, end=False)
    assert 'class="ips-thoughts" open' in cell.html
    cell.outputs.clear()
    run([Reasoning("hmm"), "Yes"], 8)
    assert '<details class="ips-thoughts"><summary>Thought for 4 s' in cell.html


def test_thoughts_can_stay_open_or_hidden(cell):
    run([Reasoning("hmm"), "Yes"], 1, reasoning="hide")
    assert text_of(cell.html) == "Yes"
    run([Reasoning("hmm"), "Yes"], 1, reasoning="open")
    assert 'class="ips-thoughts" open' in cell.html


def test_names_and_reasons_from_the_model_stay_text(cell):
    evil = '"><iframe onerror=alert(1)>'
    run([evil, ToolCall("a", evil, {evil: evil}), Finish(evil)], 1, model=evil, stats=True)
    page = lxml.html.fromstring(f"<div>{cell.html}</div>")
    assert page.xpath("//iframe | //*[@onerror]") == []
    assert text_of(cell.html).count("onerror=alert(1)>") == 8


def test_a_link_title_cannot_pose_as_a_code_block(cell):
    run(["[a](https://example.org '<pre class=\"ips-code\"> b')"], 1)
    assert len(lxml.html.fromstring(f"<div>{cell.html}</div>").xpath("//button")) == 1


def test_many_short_streams_in_one_cell_stay_below_them_too(cell):
    for _ in range(35):
        run(["One.\n\n", "Two.\n\n", "Three.\n\n", "Four."], 1)
    assert len(cell.outputs) < 50


def overlapping(count, chunks):
    clock = FakeClock()
    streams = [start_stream(OutputView, clock) for _ in range(count)]
    for chunk in chunks:
        for number, stream in enumerate(streams):
            stream.write(chunk.format(number))
        clock.advance(0.5)
    for stream in streams:
        stream.end()


def test_answers_that_overlap_are_not_mixed_and_share_a_style_sheet(cell, monkeypatch):
    styled, update = [], cell.update
    monkeypatch.setattr(
        cell, "update", lambda at, b: (styled.append("<style" in b["text/html"]), update(at, b))
    )
    overlapping(8, ["Answer {} goes on and on and on and on and on.\n\n"] * 40)
    numbers = re.findall(r"Answer (\d)", text_of(cell.html))
    assert (len(numbers), numbers) == (320, sorted(numbers))
    assert sum(styled) < 2 * 8


def test_a_loop_of_long_answers_leaves_room_in_its_cell(cell):
    for _ in range(14):
        run(in_pieces(SHAPES["answer"](1500), 20), 10)
    assert len(cell.outputs) < 35


@pytest.mark.parametrize("is_alone", [True, False])
def test_an_image_is_sent_once(cell, is_alone):
    image = Image(b"\x89PNG\r\n\x1a\n" + bytes(300_000), "image/png")
    clock = FakeClock()
    streams = [start_stream(OutputView, clock) for _ in range(1 if is_alone else 2)]
    play(streams[0], clock, ["Here:", image, *["word "] * 50], 20)
    assert ("<img" in cell.html, "An image will show" in cell.html) == (is_alone, not is_alone)
    streams[0].end()
    assert cell.html.count("<img") == 1
    assert cell.sent < 500_000


def test_a_call_that_gets_no_result_does_not_keep_later_text_from_freezing(cell):
    run([ToolCall("a", "f", {}), *in_pieces(SHAPES["answer"](20_000), 40)], 5, end=False)
    assert len(cell.outputs[-1]["text/html"]) < 20_000


@pytest.mark.parametrize("shape", ["json", "xml", "reasoning", "fence", "table"])
def test_any_crop_says_so(cell, shape):
    run(in_pieces(SHAPES[shape](60_000)[:-100], 1000), 5, end=False)
    assert "Only the end of this block is shown" in cell.outputs[-1]["text/html"]
