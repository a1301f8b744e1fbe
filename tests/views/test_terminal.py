import io
import re
import sys

import pytest

from ipystream import (
    Citation,
    Finish,
    Image,
    StreamDisplay,
    Text,
    ToolCall,
    ToolResult,
    display_stream,
)
from ipystream.model.events import Notice
from ipystream.views.plain import PlainView
from ipystream.views.terminal import TerminalView
from tests.support.chunks import in_pieces
from tests.support.fakes import FakeClock, play, start_stream

ANSWER = """<think>Private musing.</think># Plan

Some **bold** [red]words[/red], a [link](https://example.org) and $x^2$.

3. third
4. fourth
   - [x] nested

| Fruit | Crates |
|---|---|
| Plum | 14 |

```python
def f():
    return 1
```
"""


class Terminal(io.StringIO):
    def isatty(self):
        return True

    def screen(self):
        """Return the lines that are left after all cursor movements."""
        lines = [""]
        for piece in re.split(r"(\x1b\[[\d;?]*[A-Za-z]|\n|\r)", self.getvalue()):
            if piece == "\n":
                lines.append("")
            elif piece == "\x1b[1A":
                lines.pop()
            elif piece == "\x1b[2K":
                lines[-1] = ""
            elif not piece.startswith(("\x1b", "\r")):
                lines[-1] += piece
        return [line.rstrip() for line in lines if line.strip()]


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    return Terminal()


def run(terminal, text):
    clock = FakeClock()
    stream = start_stream(lambda options: TerminalView(terminal, options), clock)
    play(stream, clock, in_pieces(text, 5), seconds=3)
    stream.end()


def test_a_terminal_ends_with_each_block_rendered_once(terminal):
    run(terminal, ANSWER)
    assert [" ".join(line.split()) for line in terminal.screen()] == [
        "Thought for a moment",
        "Plan",
        r"Some bold [red]words[/red], a link (https://example.org) and \(x^2\).",
        "3. third",
        "4. fourth",
        "• [x] nested",
        "Fruit Crates",
        "Plum 14",
        "def f():",
        "return 1",
    ]
    assert "\x1b[1mbold" in terminal.getvalue()


def test_a_terminal_shows_every_turn_whole(terminal):
    rules = {"role": "system", "content": "Be brief. " * 30 + "Amen."}
    clock = FakeClock()
    stream = start_stream(lambda options: TerminalView(terminal, options), clock)
    play(stream, clock, [rules, {"role": "user", "content": "**Hi**"}, "Hel", "lo."], seconds=3)
    stream.end()
    words = " ".join(terminal.screen()).split()
    assert words == ["System", *rules["content"].split(), "User", "**Hi**", "Assistant", "Hello."]


def test_json_is_indented(terminal):
    run(terminal, '{"a": [1, {"b": null}]}')
    assert terminal.screen()[:2] == ["  {", '    "a": [']


def test_an_answer_after_a_late_closer_is_not_lost(terminal):
    run(terminal, "One.\n\nTwo.\n\nThree.\n\nFour.\n\nFive.</think>First.\n\nSecond.")
    assert terminal.screen()[-2:] == ["First.", "Second."]


@pytest.mark.parametrize("has_rich", [True, False])
@pytest.mark.parametrize(
    "text", ["a\x1b]0;title\x07\x1b[2Jb &#27;[2J \x9b2J", '["\\u001b[2J\\u009b2J \x9b2J"]']
)
def test_model_text_never_reaches_a_terminal_as_an_escape(terminal, monkeypatch, has_rich, text):
    monkeypatch.setattr(sys, "stdout", terminal)
    if not has_rich:
        monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert display_stream(list(text)).status == "complete"
    assert terminal.screen()
    assert not re.search(r"\x1b\[2J|\x1b\]0|\x9b", terminal.getvalue())


def test_what_the_source_prints_stays_on_screen(terminal, monkeypatch):
    def source():
        yield "Some words"
        print("calling a tool")
        yield " and more"

    monkeypatch.setattr(sys, "stdout", terminal)
    display_stream(source())
    assert (terminal.screen(), sys.stdout) == (["calling a tool", "Some words and more"], terminal)


def test_a_pipe_gets_the_plain_answer_and_remarks_go_to_stderr(capsys):
    display_stream(["<think>hmm</think>**one** ", "two", ToolCall("a", "f", {}), Finish("length")])
    assert capsys.readouterr() == ("**one** two\n", "[f({})]\n[Cut off by the token limit]\n")


def test_a_pipe_says_when_the_display_limit_leaves_parts_out(capsys):
    calls = [ToolCall(str(number), "f", {"text": "x" * 50}) for number in range(50)]
    display_stream(calls, max_display_chars=500)
    assert "max_display_chars" in capsys.readouterr().err


def test_a_narrow_encoding_costs_no_answer(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    display_stream(["é"])
    assert sys.stdout.buffer.getvalue() == b"\\xe9\n"


def test_the_open_end_is_fresh_when_a_block_settles(terminal):
    clock = FakeClock()
    stream = start_stream(lambda options: TerminalView(terminal, options), clock)
    play(stream, clock, ["First", " ends.\n\nSecond.\n\nThird begins"], seconds=1)
    screen = terminal.screen()
    stream.end()
    assert screen == ["First ends.", "Second.", "Third begins", "•••"]


def test_no_cell_of_a_wide_table_or_item_of_a_deep_list_is_lost(terminal):
    names = [f"c{number}" for number in range(30)]
    deep = "".join(f"{'  ' * depth}- {name}\n" for depth, name in enumerate(names[:16]))
    run(terminal, f"|{'|'.join(names)}|\n|{'-|' * 30}\n\n{deep}")
    assert re.findall(r"\w+", " ".join(terminal.screen())) == names + names[:16]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_two_streams_at_once_do_not_mix(terminal, monkeypatch, is_terminal):
    monkeypatch.setattr(sys, "stdout", terminal)
    monkeypatch.setattr(terminal, "isatty", lambda: is_terminal)
    with StreamDisplay() as first, StreamDisplay() as second:
        for _ in range(3):
            first.write("a")
            second.write("b")
    assert "bbb" in terminal.screen()
    assert "".join(terminal.screen()).replace("bbb", "") == "aaa"
    assert sys.stdout is terminal


@pytest.mark.parametrize(
    ("chunks", "remark"),
    [
        ([], "The stream was empty"),
        (["<think>hmm</think>"], "Only thoughts"),
        ([ToolCall("a", "f"), ToolResult("a", "ok")], "f returned ok"),
    ],
)
def test_a_pipe_says_what_it_leaves_out(capsys, chunks, remark):
    display_stream(chunks)
    out, errors = capsys.readouterr()
    assert (out, remark in errors) == ("", True)


PNG = b"\x89PNG\r\n\x1a\n"
AGENT_RUN = [
    Text("Looking.\n\n", speaker="scout"),
    ToolCall("a", "search", {"q": "plums"}, speaker="scout"),
    ToolCall("b", "fetch", {"page": 2}, speaker="scout"),
    ToolResult("b", "timed out", is_error=True),
    ToolResult("a", "ripe"),
    Notice("Handed off to writer", speaker="scout"),
    Text("Plums are ripe.", speaker="writer"),
    Citation("https://example.org/plums", "Plums", speaker="writer", offset=0),
    Image(PNG, "image/png", speaker="writer"),
]
TWO_AT_ONCE = [
    Text(words, speaker=speaker)
    for pair in zip(
        ["a1\n\n", "a2\n\n", "a3 ", "a4"], ["b1\n\n", "b2\n\n", "b3 ", "b4"], strict=True
    )
    for words, speaker in zip(pair, "AB", strict=True)
]


def screen_of(terminal, chunks, *, rich=True):
    def make_view(options):
        return TerminalView(terminal, options) if rich else PlainView(terminal, terminal)

    clock = FakeClock()
    stream = start_stream(make_view, clock)
    play(stream, clock, chunks, seconds=len(chunks))
    stream.end()
    return [" ".join(line.split()) for line in terminal.screen()]


def test_a_terminal_shows_every_kind_of_part_once(terminal):
    assert screen_of(terminal, AGENT_RUN) == [
        "Looking.",
        '✓ search q: "plums" → ripe (3.0 s)',
        "✗ fetch page: 2 → Failed: timed out (1.0 s)",
        "Handed off to writer",
        "Above: scout",
        "writer",
        "Plums are ripe.[1]",
        "[Image]",
        "Sources",
        "1. Plums (https://example.org/plums)",
    ]


def test_plain_text_shows_every_kind_of_part_once(terminal):
    assert screen_of(terminal, AGENT_RUN, rich=False) == [
        "Looking.",
        '[search({"q": "plums"})]',
        '[fetch({"page": 2})]',
        "[fetch failed: timed out]",
        "[search returned ripe]",
        "[Handed off to writer]",
        "[Above: scout]",
        "[writer]",
        "Plums are ripe.",
        "[an image of 8 bytes]",
        "[Sources:",
        "[1] Plums https://example.org/plums]",
    ]


@pytest.mark.parametrize("rich", [True, False])
def test_speakers_at_once_stay_apart_and_are_named(terminal, rich):
    screen = " ".join(screen_of(terminal, TWO_AT_ONCE, rich=rich))
    assert " ".join(re.findall(r"\b[ab]\d|\bB\b", screen)) == "a1 a2 a3 a4 B b1 b2 b3 b4"
    assert re.search(r"\bA\b.*a4", screen)


@pytest.mark.parametrize("rich", [True, False])
def test_a_long_result_is_printed_whole(terminal, rich):
    words = [f"w{number}" for number in range(60)]
    screen = screen_of(
        terminal, [ToolCall("a", "f", {}), ToolResult("a", " ".join(words))], rich=rich
    )
    assert re.findall(r"w\d+", " ".join(screen))[-60:] == words
