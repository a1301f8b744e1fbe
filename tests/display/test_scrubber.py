import lxml.html
import pytest

from ipystream import redact, render, replay, scrub
from tests.support.policy import breaches
from tests.support.visible import text_of


def panes(scrubber):
    page = lxml.html.fromstring(f"<div>{scrubber._repr_mimebundle_()['text/html']}</div>")
    return [lxml.html.tostring(pane, encoding="unicode") for pane in page.find_class("ips-pane")]


def test_the_panes_follow_the_slider_both_ways():
    scrubber = scrub(["Some **bo", "ld**", " <b"], start=1)
    first = panes(scrubber)
    assert list(map(text_of, first)) == ["Some **bo", "Some **bo", "Some bo"]
    scrubber.slider.value = 3
    assert render("Some **bold** <b").html in panes(scrubber)[2]
    scrubber.slider.value = 1
    assert panes(scrubber) == first


def test_every_pane_is_filtered_and_harmless():
    text = "Key 1234-5678 <img src=x onerror=f()> ![a](https://example.org/a) [b](javascript:f())"
    scrubber = scrub(text, filters=[redact(r"\d{4}-\d{4}")])
    for position in range(scrubber.slider.max + 1):
        scrubber.slider.value = position
        html = "".join(panes(scrubber))
        assert (breaches(html), "123" in html) == ([], False)


def test_a_replay_is_read_without_waiting(monkeypatch):
    monkeypatch.setattr("time.sleep", pytest.fail)
    assert "Compound interest" in panes(scrub(replay("tour"), start=10_000))[2]


def test_an_empty_source_has_empty_panes():
    assert list(map(text_of, panes(scrub([])))) == ["", "", ""]


def test_a_failure_is_the_last_frame():
    def source():
        yield "Half **bo"
        raise OSError("gone")

    assert text_of(panes(scrub(source(), start=1))[2]) == "Half bo OSError: gone"


def test_an_endless_source_ends_at_the_limit():
    scrubber = scrub(iter(lambda: "word ", None), start=99, max_chars=50)
    assert (scrubber.slider.max, "max_chars=50" in panes(scrubber)[2]) == (10, True)


def test_a_recordings_name_plays_it_and_every_pane_has_the_tool_calls():
    assert ["get_forecast" in pane for pane in panes(scrub("agent", start=10_000))] == [True] * 3
