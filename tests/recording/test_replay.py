import asyncio
import json
import math
from pathlib import Path
from types import SimpleNamespace

import pytest

from ipystream import Finish, Reasoning, ToolCall, ToolResult, display_stream, replay
from ipystream.hosts import jupyter
from ipystream.model.events import Usage
from ipystream.recording import player, without_pauses
from scripts import make_recordings

# Never edit this file: it stands for the recordings that people have kept.
VERSION_1 = Path(__file__).parent / "fixtures" / "version-1.jsonl"
DATA = VERSION_1.read_bytes()
CHUNKS = [
    Usage(model="scripted-1", input_tokens=3),
    Reasoning("Look it up."),
    ToolCall("a", "forecast", '{"city": '),
    ToolCall("a", "", '"Zürich"}'),
    Finish("tool_calls"),
    ToolResult("a", {"high": 21}),
    "It is ",
    "21 °C",
    Finish("length"),
]


@pytest.fixture
def play(tmp_path):
    def chunks_of(data, name="a.jsonl"):
        (tmp_path / name).write_bytes(data)
        return list(replay(str(tmp_path / name), speed=math.inf))

    return chunks_of


@pytest.fixture
def clock(monkeypatch):
    fake = SimpleNamespace(now=0.0, monotonic=lambda: fake.now)
    fake.sleep = lambda seconds: setattr(fake, "now", fake.now + seconds)
    monkeypatch.setattr(player, "time", fake)
    return fake


def test_version_1_plays_both_ways_and_more_than_once():
    source = replay(VERSION_1, speed=math.inf)

    async def gather():
        return [chunk async for chunk in source]

    assert list(source) == asyncio.run(gather()) == list(source) == CHUNKS


def test_an_asynchronous_replay_is_awaited():
    async def show():
        return await display_stream(replay(VERSION_1, 1000, asynchronous=True), view="none")

    assert asyncio.run(show()).status == "truncated"


def test_timing_follows_the_speed_and_absorbs_slow_frames(clock):
    times = []
    for _ in replay(VERSION_1, speed=2):
        times.append(clock.now)
        clock.now += 0.0625

    assert (times[1], times[5], times[7]) == (0.125, 1.0, 1.25)


def test_a_text_plays_at_its_rate_in_token_like_chunks(clock):
    chunks = list(replay("Streaming **works**,\n  你好 😀", rate=4))

    assert chunks == ["Stream", "ing", " **", "works", "**", ",", "\n  ", "你好", " 😀"]
    assert clock.now == 2


def test_nothing_waits_when_nobody_watches(clock, monkeypatch):
    assert list(without_pauses(replay(VERSION_1, asynchronous=True))) == CHUNKS
    monkeypatch.setattr(jupyter, "is_unattended", lambda: True)

    assert list(replay(VERSION_1)) == CHUNKS
    assert clock.now == 0


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf" + DATA,
        DATA.replace(b"\n", b"\r\n"),
        b"\n" + DATA.replace(b"\n", b"\n \n"),
        DATA.rstrip(),
        DATA.decode().encode("utf-16"),
        DATA.replace(b'"t":', b'"later_field": 1, "t":'),
    ],
    ids=["bom", "crlf", "blank lines", "no last line end", "utf-16", "unknown fields"],
)
def test_ordinary_variants_change_nothing(play, data):
    assert play(data) == CHUNKS


def test_a_cut_last_line_loses_only_that_line_and_shows_as_a_cut(play):
    start = DATA.index(b'{"t": 2.5')
    for end in range(start, DATA.index(b"\n", start)):
        assert play(DATA[:end]) == [*CHUNKS[:7], Finish(None)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"version": 1', b'"version": 99', "line 1: this recording has version 99"),
        (b'"version": 1', b'"version": "1"', "line 1: the version must be"),
        (b'"format"', b'"form"', "line 1: a recording starts with a header"),
        (DATA, b"\n", "line 1: the file is empty"),
        (b'it up."}', b"it", "line 3: the line is damaged"),
        (b"it up", b"\xff", "line 3: the line is damaged"),
        (b'"complete"}', b'"compl', "line 11: the line is damaged"),
        (b'"complete"', b'"over"', 'line 11: "status" must be'),
        (b"0.25", b"NaN", 'line 3: "t" must be'),
        (b'"reasoning"', b'"musing"', 'line 3: "type" must be one of'),
        (b'"Look it up."', b"7", 'line 3: "text" cannot be int'),
        (b', "text": "It is "', b"", 'line 8: a "text" line needs "text"'),
    ],
    ids=range(12),
)
def test_damage_is_reported_with_its_file_and_line(play, old, new, message):
    with pytest.raises(ValueError, match=rf"a\.jsonl, {message}"):
        play(DATA.replace(old, new))


@pytest.mark.parametrize(
    "path", ["tuor", "runs/a", "a.jsnol", "my run.jsonl", "/no such/run", "é.json", Path("a b")]
)
def test_a_mistyped_path_or_name_is_never_played_as_text(path):
    with pytest.raises(FileNotFoundError, match=r"tour.*text="):
        replay(path)


@pytest.mark.parametrize(
    "text", ["", "Hi!", "Open a.txt", "/* a */", "a\nb.jsonl", "你好", "x" * 9999]
)
def test_a_text_is_played_as_it_is(text):
    assert "".join(replay(text, math.inf)) == text


def test_a_word_and_a_text_file_can_be_played_too(play):
    assert list(replay(text="tour")) == ["tour"]
    assert play(b"# Hi", "answer.md") == ["#", " Hi"]
    assert play(DATA, "renamed.txt") == CHUNKS


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({}, TypeError),
        ({"path": 42}, TypeError),
        ({"path": "tour", "text": "a"}, TypeError),
        ({"path": "tour", "speed": 0}, ValueError),
        ({"path": "tour", "speed": math.nan}, ValueError),
        ({"text": "a", "rate": "fast"}, ValueError),
    ],
)
def test_bad_arguments(arguments, error):
    with pytest.raises(error):
        replay(**arguments)


def test_each_shipped_recording_says_whether_it_is_real():
    files = {name: player.SHIPPED / f"{name}.jsonl" for name in player.shipped_names()}
    headers = {name: json.loads(file.read_bytes().splitlines()[0]) for name, file in files.items()}

    assert {name: (header["origin"], header["model"]) for name, header in headers.items()} == {
        **dict.fromkeys(make_recordings.SCRIPTS, ("scripted", None)),
        **dict.fromkeys(["moons", "smollm2"], ("real", make_recordings.REAL_MODEL)),
    }


def test_the_shipped_recordings_show_what_they_are_for():
    def show(name):
        return display_stream(replay(name, math.inf), view="none")

    assert show("tour").text == make_recordings.TOUR
    assert show("recipe").json == make_recordings.RECIPE
    assert "Salt &amp; pepper" in show("catalog").xml
    assert [call.arguments["city"] for call in show("agent").tool_calls] == ["Lisbon", "Edinburgh"]
    assert show("thinker").text.startswith("The ball costs")
    assert show("smollm2").raw.endswith("<|im_end|>")
    assert "".join(token.text for token in show("moons").tokens) == show("moons").text
    assert all(each["moons"] < 0.25 for each in show("moons").probabilities["planets"])


def test_the_tours_figures_are_right():
    for rate in (4, 7):
        ten, twenty = (1000 * (1 + rate / 100) ** years for years in (10, 20))
        doubling = math.log(2, 1 + rate / 100)
        assert f"{rate}% | ${ten:,.0f} | ${twenty:,.0f} | {doubling:.1f}" in make_recordings.TOUR
