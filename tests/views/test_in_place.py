"""What the view in JupyterLab sends, and so what a save would keep at each moment."""

import gc
import json
import re
import weakref
import zlib
from base64 import b64decode

import pytest

from ipystream import Image
from ipystream.views import in_place
from tests.support.chunks import in_pieces
from tests.support.fakes import FakeCell, FakeClock, play, start_stream
from tests.support.shapes import SHAPES
from tests.support.visible import text_of


class Lab(FakeCell):
    def __init__(self):
        super().__init__()
        self.clock, self.patches = FakeClock(), []

    def add(self, bundle):
        return str(super().add(bundle))

    def update(self, index, bundle):
        super().update(int(index), bundle)
        if bundle["text/html"].startswith("<ips-patch"):
            self.patches.append(unpacked(bundle["text/html"]))

    def start(self):
        return start_stream(in_place.InPlaceView, self.clock)


def unpacked(html):
    return json.loads(zlib.decompress(b64decode(re.search('data="(.*?)"', html)[1])))


@pytest.fixture
def lab(monkeypatch):
    lab = Lab()
    monkeypatch.setattr(in_place, "cell_outputs", lambda: lab)
    monkeypatch.setattr(in_place, "monotonic", lab.clock.now)
    monkeypatch.setattr(in_place._Carrier, "shared", {})
    monkeypatch.setattr(in_place.jupyter, "watch_displays", lambda hook: True)
    monkeypatch.setattr(in_place.jupyter, "has_collaboration", lambda: False)
    return lab


@pytest.mark.parametrize(
    "opening",
    [[], [Image(b"GIF89a" + bytes(900_000), "image/gif")], ["|a|b|\n|-|-|\n" + "|1|2|\n" * 900]],
    ids=["alone", "after an image", "after much markup"],
)
def test_the_copy_is_never_more_than_a_few_seconds_or_a_tenth_behind(lab, opening):
    stream = lab.start()
    play(stream, lab.clock, [*opening, "\n\n"], seconds=3)
    before = sum(len(chunk) for chunk in opening if isinstance(chunk, str)) / len("word ")
    for step in range(1, 121):
        play(stream, lab.clock, ["word " * 10], seconds=0.5)
        missing = 10 * step - lab.html.count("word")
        assert missing <= max(10 * 7, 10 + (before + 10 * step) / 10)
        assert "Unfinished" in lab.html


def test_the_copy_catches_up_with_a_source_that_has_stalled(lab):
    play(lab.start(), lab.clock, ["one ", "two ", "three "], seconds=1.8)
    lab.clock.advance(4)
    assert text_of(lab.html).startswith("one two three")
    assert "<script" not in lab.html


def test_the_copy_has_all_of_the_code_and_none_of_its_colours(lab):
    play(lab.start(), lab.clock, ["```python\n", "if a < 1: b = '<i>'\n"], seconds=1)
    lab.clock.advance(4)
    assert "if a < 1: b = '<i>'" in text_of(lab.html)
    assert '<span class="ips-k">' not in lab.html


def test_the_copy_holds_the_page_for_a_script_that_has_missed_a_patch(lab):
    stream = lab.start()
    play(stream, lab.clock, ["Some **words**."], seconds=2)
    assert unpacked(lab.outputs[0]["text/html"]) == stream.view.snapshot()


def test_the_finished_answer_is_saved_once_with_no_script(lab):
    stream = lab.start()
    play(stream, lab.clock, ["word "] * 20, seconds=5)
    stream.end()
    assert text_of(lab.html).split() == ["word"] * 20
    assert not re.search("<script|<ips-|aria-busy", lab.html)


@pytest.mark.parametrize("shape", ["answer", "json"])
def test_however_slow_a_stream_is_its_copies_add_up_to_a_few_times_its_size(lab, shape):
    """Copies a tenth apart add up to 11 pages. One every few seconds would make 100."""
    stream = lab.start()
    play(stream, lab.clock, in_pieces(SHAPES[shape](10_000), 50), seconds=600)
    stream.end()
    *copies, finished = (size for index, size in lab.sends if index == 0)
    assert sum(copies) < 20 * finished


def test_a_large_image_is_in_one_patch_and_in_no_copy(lab):
    stream = lab.start()
    play(stream, lab.clock, [Image(b"GIF89a" + bytes(9000), "image/gif"), *["word "] * 20], 9)
    assert "<img" not in lab.html
    stream.end()
    assert "<img" in lab.html
    assert sum("<img" in str(patch) for patch in lab.patches) == 1


def test_a_silent_stream_has_a_heartbeat_that_slows(lab):
    lab.start().write("So far")
    lab.clock.advance(600)
    assert 20 < lab.patches.count(None) < 35


def test_the_streams_of_a_cell_share_a_carrier_and_a_script_until_it_is_cleared(lab):
    first, second = lab.start(), lab.start()
    assert (len(lab.outputs), lab.html.count("<script")) == (3, 1)
    first.end()
    assert "<ips-patch" in lab.html
    second.end()
    assert "<ips-patch" not in lab.html
    in_place._forget_cleared_carrier({"msg_type": "clear_output"})
    lab.start().end()
    assert len(lab.outputs) == 5


def test_nothing_keeps_the_page_of_a_stream_that_has_ended(lab):
    stream = lab.start()
    view = weakref.ref(stream.view)
    stream.end()
    del stream
    gc.collect()
    assert view() is None
