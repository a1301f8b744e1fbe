import lxml.html
import pytest

from ipystream import Text, Token, ToolCall, display_stream, redact, render, replay, scrub
from ipystream.recording import without_pauses
from tests.support.policy import breaches
from tests.support.visible import text_of


def panes(scrubber):
    page = lxml.html.fromstring(f"<div>{scrubber._repr_mimebundle_()['text/html']}</div>")
    for ours in page.find_class("ips-footer"):
        ours.drop_tree()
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
    assert list(map(text_of, panes(scrub([])))) == ["", "", "The stream was empty."]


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


@pytest.mark.parametrize("name", ["agent", "team", "thinker"])
def test_the_last_pane_is_the_page_that_a_display_shows(name):
    def outline(html):
        folds = lxml.html.fromstring(f"<div>{html}</div>").iter("details")
        return [(fold.get("class"), fold.get("open")) for fold in folds]

    page = display_stream(without_pauses(name), view="none")._repr_mimebundle_()["text/html"]
    assert outline(panes(scrub(name, start=10_000))[2]) == outline(page) != []


def test_speakers_and_calls_that_alternate_stay_whole():
    events = [Text("Ro", "a"), Text("Too", "b"), Text("ses", "a"), Text(" short", "b")]
    events += [ToolCall("1", "f", '{"a"'), ToolCall("2", "g", "{}"), ToolCall("1", "", ": 1}")]
    written, rendered, _ = panes(scrub(events, start=99))
    texts = [each.text_content() for each in lxml.html.fromstring(written).iter("pre")]
    assert texts == ["Roses", "Too short", 'f {"a": 1}', "g {}"]
    assert "<p>Roses</p>" in rendered


def test_the_first_pane_shades_tokens():
    written = panes(scrub([Token("Sure", 0), Token(" not", -3)], start=2, tokens=True))[0]
    assert [each.text for each in lxml.html.fromstring(written).find_class("ips-doubtful")] == [
        " not"
    ]
