"""`adapter=`, `snapshots=True`, and dicts as a table's records."""

import io
import json
import random
from dataclasses import dataclass

import pydantic
import pytest

from fuzz.snapshots import SEEDS, check
from ipystream import (
    Finish,
    Reasoning,
    Renderer,
    Text,
    ToolCall,
    display_stream,
    last_result,
    redact,
)
from ipystream.model.events import Retract
from ipystream.pipeline.snapshots import Snapshots
from ipystream.transport.body import Raw
from tests.support import wire


@dataclass
class Token:
    kind: str
    value: object = None


class Trip(pydantic.BaseModel):
    city: str | None = None
    nights: int = 1
    stops: list[str] = []


def show(chunks, **options):
    return display_stream(iter(chunks), view="none", **options)


def test_an_adapter_may_give_nothing_text_an_event_a_known_chunk_or_a_list():
    made = [None, "a", Reasoning("r"), wire.chat_chunk("stop", content="b"), ["c", None, Text("d")]]
    result = show([Token("any", each) for each in made], adapter=lambda token: token.value)
    assert (result.text, result.reasoning, result.status) == ("a\n\nb\n\ncd", "r", "complete")


def test_an_adapter_sees_every_chunk_first_and_as_it_was_given():
    seen = []
    chunks = ["data", b": x", wire.chat_chunk(content="lost"), ({"a": 1}, "pair")]
    assert show(chunks, adapter=seen.append).text == ""
    assert seen == chunks


def test_a_raw_stream_that_the_adapter_hands_back_is_still_read():
    wire.assert_told(show(wire.events_on_the_wire("chat", "tools"), adapter=lambda chunk: chunk))


def test_an_adapter_gets_the_messages_of_an_http_body():
    body = [Raw(b'data: {"tok', "events"), Raw(b'en": "Hi"}\n\ndata: {"token": "!"}\n\n')]
    assert show(body, adapter=lambda message: message["token"]).text == "Hi!"


@pytest.mark.parametrize(
    ("adapter", "message"),
    [(lambda _: 7, "adapter= gave a chunk of type int"), (len, "has no len")],
)
def test_a_faulty_adapter_ends_the_stream_with_the_cause(adapter, message):
    with pytest.raises(TypeError, match=message):
        show([Token("a")], adapter=adapter)
    assert last_result().status == "failed"


@pytest.mark.parametrize("api", wire.STREAMS)
@pytest.mark.parametrize("unknown", [{"type": "token", "text": "x"}, Token("x")], ids=str)
def test_a_second_stream_of_an_unknown_shape_never_vanishes(api, unknown):
    with pytest.raises(TypeError, match=r"(dict|Token) with the \w+ \['(type|kind)'.*adapter="):
        show([*wire.STREAMS[api]("stop"), unknown])
    assert (last_result().text, last_result().status) == ("".join(wire.ANSWER), "failed")


def test_a_renderer_goes_on_after_a_chunk_that_it_refused():
    renderer = Renderer()
    with pytest.raises(TypeError):
        renderer.feed(Token("x"))
    renderer.feed("Fine")
    assert renderer.close().status == "complete"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_bytes_are_refused_with_advice(encoding):
    data = "\ufeffCafé".encode(encoding)
    for source in (io.BytesIO(data), [bytes([byte]) for byte in data]):
        with pytest.raises(ValueError, match='as text, with encoding="utf-16"'):
            display_stream(source, view="none")
        assert "C" not in last_result().text


@pytest.mark.parametrize("comment", [":ok\n\n", ":keep-alive\r\n", ":ok"])
def test_sse_may_open_with_a_bare_comment(comment):
    wire.assert_told(show([*comment, *wire.events_on_the_wire("chat", "tools")]))


def test_text_that_opens_with_a_colon_is_not_held():
    renderer = Renderer()
    renderer.feed(b":smile: Hi")
    assert renderer.result.text == ":smile: Hi"


def test_text_snapshots_show_once():
    result = show(["", "Br", "Bring **da", "Bring **da", "Bring **dark**"], snapshots=True)
    assert (result.text, result.raw) == ("Bring **dark**",) * 2


def test_a_snapshot_may_correct_text_and_thoughts():
    chunks = ["<think>Hm</think>Too", "<think>Hmm</think>Two 12", "<think>Hmm</think>Two 1234"]
    result = show(chunks, snapshots=True, filters=[redact("1234", mask="#")])
    assert (result.reasoning, result.text, result.raw) == ("Hmm", "Two #", chunks[-1])
    assert "Too" not in result.html


def test_corrections_do_not_count_towards_the_limit():
    assert show([Reasoning(f"{n} left") for n in range(99)], snapshots=True, max_chars=20).reasoning
    assert show([f"{n} left" for n in range(99)], snapshots=True, max_chars=20).text == "98 left"


@pytest.mark.parametrize("second", ["It is 4.", "Checking.It is 4."])
def test_text_before_a_tool_call_stays(second):
    chunks = ["Check", "Checking.", ToolCall("1", "f", {}), Finish("tool_calls"), second]
    assert show(chunks, snapshots=True).text == "Checking.\n\nIt is 4."


@pytest.mark.parametrize(
    "chunks", [["I", ToolCall("1", "f", {}), "It works"], ["It works", Finish(), "It works"]]
)
def test_snapshots_that_start_afresh_lose_nothing(chunks):
    assert show(chunks, snapshots=True).text == f"{chunks[0]}\n\nIt works"


def test_models_give_the_last_model_and_need_no_correction():
    trips = [Trip(), Trip(city="Os"), Trip(city="Oslo"), Trip(city="Oslo", nights=3, stops=["a"])]
    result = show(trips, snapshots=True)
    assert (result.parsed, result.json, result.repairs) == (trips[-1], trips[-1].model_dump(), [])
    snapshots = Snapshots()
    assert Retract() not in [event for trip in trips for event in snapshots.read(trip)]


def test_any_series_of_values_ends_as_the_last_one():
    rng = random.Random(3)

    def value(depth):
        if depth == 0 or rng.random() < 0.3:
            return rng.choice([None, "", 'a"', "a\\", "é\n", 1, 12, 1.5, True])
        items = [value(depth - 1) for _ in range(rng.randrange(3))]
        return items if rng.random() < 0.5 else dict(zip(["error", "choices"], items, strict=False))

    for _ in range(100):
        series = [{"a": value(3), "error": value(1)} for _ in range(4)]
        result = show(series, snapshots=True)
        assert (json.loads(result.text), result.json) == (series[-1],) * 2


def test_dicts_and_models_are_a_tables_records():
    result = show([{"error": "none", "city": "Rome"}, Trip(city="Oslo")], format="table")
    assert result.rows == [{"error": "none", "city": "Rome"}, Trip(city="Oslo").model_dump()]


def test_a_clients_chunks_are_no_records():
    assert show([wire.chat_chunk("stop", content="a,b\n1,2")], format="table").rows == [
        {"a": "1", "b": "2"}
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_corrected_snapshots_end_as_the_last_one_alone(seed):
    check(seed.encode())


@pytest.mark.parametrize("first", [{"a": 1}, 1.5, None, [[], {}], list(range(200))])
@pytest.mark.parametrize("text", ["a<think>b", "a</think>b", "a<|im_end|>b", "<tool_call>"])
def test_a_marker_in_a_string_is_data_whatever_its_array_starts_with(first, text):
    renderer = Renderer()
    renderer.feed(json.dumps([first, text]))
    assert renderer.close().json == [first, text]
