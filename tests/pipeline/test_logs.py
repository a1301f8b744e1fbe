"""Logs, as `format="text"` and as a tool's result."""

import io
import math
from contextlib import redirect_stdout

import lxml.html
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ipystream import Renderer, ToolCall, ToolResult, display_stream, record, redact, replay
from ipystream.model.frame import Frame, PartFrame
from ipystream.views.plain import PlainView

KEY = "sk-proj-" + "Fake1234" * 5
RED, RESET = "\x1b[31m", "\x1b[0m"


def streamed(chunks, **options):
    renderer = Renderer(format="text", **options)
    for chunk in chunks:
        renderer.feed(chunk)
        assert "Fake1234" not in renderer.html()
    return renderer.close()


def shown(result):
    return lxml.html.fromstring(f"<div>{result.html}</div>").text_content()


def styles(result):
    spans = lxml.html.fromstring(result.html).find_class("ips-log")
    return [(span.text, span.get("class").replace("ips-", "")[4:]) for span in spans]


@pytest.mark.parametrize(
    ("log", "text"),
    [
        ("loss 0.123456\r\x1b[2Kloss 0.9", "loss 0.9"),
        ("loss 0.123456\rloss 0.9\x1b[0K\r\nend\r", "loss 0.9\nend"),
        ("loading...\rok", "okading..."),
        ("abcd\b\b\x1b[1K!", "  !d"),
        ("ab\x1b[2Kc", "  c"),
        ("loss 0.123456\x1b[2K\x1b[Gloss 0.9", "loss 0.9"),
        ("loss 0.123456\x1b[1Gloss 0.9\x1b[K", "loss 0.9"),
        ("50%\r\x1b[02Kok", "ok"),
        ("one\n\b\bt\bTwo_\b", "one\nTwo_"),
        ("a\x1b[5Ab\x1b[2J\x1b]8;;https://example.org\x07c\x9b", "abc"),
        ("x" * 1200 + "\r" + "y" * 1100 + "\nz", "y" * 1100 + "x" * 100 + "\nz"),
        ("x" * 10_002 + "\ry", "x" * 10_000 + "yx"),
    ],
    ids=range(12),
)
def test_the_page_and_the_result_hold_what_a_terminal_would(log, text):
    for result in streamed([log]), streamed([log[:-30], *log[-30:]]):
        assert (shown(result), result.text) == (text, text)
    run = display_stream([ToolCall("1", "sh", {}), ToolResult("1", log)], view="none")
    assert run.tool_calls[0].result == text
    assert shown(run).endswith(text)


@pytest.mark.parametrize(
    ("code", "classes"),
    [
        ("1;31", "red bold"),
        ("92;44;4", "green on-blue underlined"),
        ("38;5;21;1", "blue bold"),
        ("38;2;0;200;200", "cyan"),
        ("38:2::200:0:200;48;5;240", "magenta on-grey"),
        ("8;30;40", "grey on-grey"),
        ("1;31;22;58;5;4", "red"),
    ],
)
def test_colours_come_from_the_palette(code, classes):
    result = streamed(f"a\x1b[{code}mb<\x1b[mc")
    assert (styles(result), result.text) == ([("b<", classes)], "ab<c")


@pytest.mark.parametrize(
    "log",
    [
        f"{RED}{KEY[:7]}{RESET}\x1b[K{KEY[7:]}",
        f"{KEY[:5]}X\b{KEY[5:]}",
        "".join(f"_\b{each}" for each in KEY),
        f"{KEY}\rs\x1b[K{KEY[1:]}",
    ],
)
def test_redact_sees_through_codes(log, tmp_path):
    path, filters = tmp_path / "log.jsonl", [redact()]
    for chunks in [log + " end"], log + " end":
        result = streamed(
            record(iter(chunks), path, filters=filters, overwrite=True), filters=filters
        )
        assert result.text.endswith("edacted› end")
        assert " end" not in dict(styles(result))


def test_a_key_stays_masked_when_its_start_is_overwritten():
    assert streamed([f"{KEY}\rok"], filters=[redact()]).text == "okedacted›"


def test_a_pattern_does_not_match_inside_a_code():
    result = streamed(f"{RED}pin 42{RESET}", filters=[redact(r"\d+", mask="#")])
    assert styles(result) == [("pin #", "red")]


def test_a_filter_of_ones_own_gets_words_without_codes():
    result = streamed([f"se{RED}\x1b[Kcret"], filters=[lambda text: text.replace("secret", "#")])
    assert (result.text, styles(result)) == ("#", [])


def test_a_progress_bar_stays_one_line_past_the_display_limit():
    bar = [f"\r{RED}{step}%{RESET} done" for step in range(500)]
    result = streamed(["start\n", *bar], max_display_chars=100)
    assert (shown(result), styles(result)) == ("start\n499% done", [("499%", "red")])


def test_a_pipe_gets_a_rewritten_line_whole_and_no_codes():
    view = PlainView(out := io.StringIO(), io.StringIO())
    part = PartFrame("text", finished=False, read_text=lambda: text)
    for text in "loss 0.123", "loss 0.9", "loss 0.98765", "loss 0.5\nend":  # noqa: B007
        view.draw(Frame([part]))
    assert out.getvalue() == "loss 0.123\nloss 0.5\nend"
    with redirect_stdout(io.StringIO()) as printed:
        display_stream([f"{RED}a\bb"], format="text", view="terminal")
    assert printed.getvalue() == "b\n"


def test_a_filtered_cache_keeps_the_colours_and_the_last_line(tmp_path):
    options = {"format": "text", "filters": [redact()], "view": "none", "cache": tmp_path / "log"}
    first, again = (display_stream(lambda: [RED, "long one", "\rx\x1b[K"], **options) for _ in "12")
    assert styles(first) == styles(again) == [("x", "red")]
    assert display_stream(replay(tmp_path / "log", speed=math.inf), format="text").text == "x"


PIECES = st.sampled_from([*"ab \n\r\b", "\x1b[K", "\x1b[1K", "\x1b[2K", RED, RESET, "x" * 700])


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(PIECES, max_size=14), st.booleans())
def test_chunking_never_matters(pieces, is_filtered):
    options = {"filters": [redact("ab")] * is_filtered}
    whole, cut = streamed(["." + "".join(pieces)], **options), streamed([".", *pieces], **options)
    assert whole.text == cut.text
    assert whole.html == cut.html or not whole.text.strip()
