"""Every kind of event, through the fixture that version 2 was first written as."""

import math
from dataclasses import astuple, replace
from pathlib import Path

from ipystream import display_stream, record, replay
from ipystream.model import events
from ipystream.model.values import DataFrameRows

FIXTURE = Path(__file__).parent / "fixtures" / "version-2.jsonl"
PNG = events.Image(b"\x89PNG\r\n\x1a\n", "image/png")
EVENTS = [
    events.Usage("scripted-1", 3, 4, 1),
    events.Text("Look it up.", "planner"),
    events.Relabel("reasoning", "planner"),
    events.Unshown("<call/>", "planner"),
    events.ToolCall("a", "tides", {"port": "Brest"}, "planner"),
    events.ToolCall("b", "chart", "{}", "planner"),
    events.ToolCall("c", "wind", "", "planner"),
    events.ToolCall("d", "web_search", {}, "planner"),
    events.Unlisted("d", "planner"),
    events.Finish("tool_calls", "planner"),
    events.ToolResult("a", DataFrameRows([{"hour": 6}])),
    events.ToolResult("b", PNG),
    events.ToolResult("c", "offline", True, "planner"),
    events.Notice("Handed off to writer", "info", "planner"),
    events.Reasoning("Be brief.", "writer"),
    events.Text("Low", "writer"),
    events.Retract("writer"),
    events.Text("High at 6. Go.", "writer"),
    events.Citation("https://example.org/tides", "Tides", "06:00", "writer", offset=4),
    events.Citation(title="Almanac", offset=None),
    PNG,
    events.HistoryItem({"role": "assistant", "content": "High at 6. Go."}),
    events.Finish(),
]


def described(items):
    return [(type(item), astuple(item), type(getattr(item, "content", None))) for item in items]


def test_the_fixture_and_a_new_recording_both_hold_every_field(tmp_path):
    assert described(replay(FIXTURE, math.inf)) == described(EVENTS)
    list(record(EVENTS, tmp_path / "new.jsonl"))
    # A result is now stored under the speaker of its call.
    named = [replace(e, speaker="planner") if type(e) is events.ToolResult else e for e in EVENTS]
    assert described(replay(tmp_path / "new.jsonl", math.inf)) == described(named)


def test_the_fixture_plays():
    result = display_stream(replay(FIXTURE, math.inf), view="none")
    assert result.speakers == {"planner": "<call/>", "writer": "High at 6. Go."}
    assert [call.result for call in result.tool_calls] == [[{"hour": 6}], PNG, "offline"]
    assert (result.reasoning, result.status, result.images) == ("Look it up.", "complete", [PNG])
