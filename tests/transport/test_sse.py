"""Raw SSE and NDJSON, and text that only looks like them."""

import json
import random

import pytest

from fuzz.sse import check
from ipystream import display_stream, last_result, render
from ipystream.model.errors import ProviderError
from ipystream.transport import sse
from ipystream.transport.body import Raw
from tests.support import wire
from tests.support.chunks import in_pieces, stream

CUTS = {
    "whole": lambda text: [text],
    "characters": list,
    "bytes": lambda text: in_pieces(text.encode(), 1),
    "lines without ends": lambda text: text.encode().splitlines(),
    "decoded lines without ends": lambda text: [
        line.decode() for line in text.encode().splitlines()
    ],
}
VARIANTS = {
    "plain": str,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "no space": lambda text: text.replace("data: ", "data:"),
    "no last line end": str.rstrip,
    "comments": lambda text: text.replace("data: ", ": still here\nid: 7\nretry: 10\ndata: "),
}


def body(api, ending="tools"):
    return "".join(wire.events_on_the_wire(api, ending))


def show(chunks):
    return display_stream(iter(chunks), view="none")


@pytest.mark.parametrize("api", wire.STREAMS)
@pytest.mark.parametrize("cut", CUTS)
def test_a_raw_stream_is_recognised_however_it_is_cut(api, cut):
    wire.assert_told(show(CUTS[cut](body(api))))


@pytest.mark.parametrize("api", ["chat", "ollama"])
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("cut", ["whole", "bytes", "lines without ends"])
def test_ordinary_variants_change_nothing(api, variant, cut):
    wire.assert_told(show(CUTS[cut](VARIANTS[variant](body(api)))))


def test_a_renderer_takes_raw_bytes_too():
    wire.assert_told(stream(in_pieces(body("anthropic").encode(), 99))[1])


def test_data_may_span_lines():
    texts = (json.dumps(chunk, indent=1) for chunk in wire.chat("tools"))

    wire.assert_told(show("data: " + text.replace("\n", "\ndata: ") + "\n\n" for text in texts))


def test_geminis_streamed_array():
    text = "[" + "\n,\r\n".join(json.dumps(c, indent=2) for c in wire.gemini("tools")) + "\n]"

    wire.assert_told(show([Raw(text[:3], "json"), *map(Raw, in_pieces(text[3:], 5))]))


@pytest.mark.parametrize("rest", ["", "da", 'data: {"choices": [{"del', "data: [DONE]\n\n"])
def test_a_body_that_ends_early_is_truncated(rest):
    wire.assert_told(show([body("chat", "eof") + rest]), "eof", None)


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ('data: {"error": "Too many"}\n\ndata: [DONE]\n\n', "Too many"),
        ("event: error\ndata: Too many\n\n", "Too many"),
        ('event: error\ndata: {"message": "Too many"}\n\n', "Too many"),
        ('{\n  "error": {\n    "message": "Too many"\n  }\n}\n', "Too many"),
        ('data: {"choices": [{"delta": \n\ndata: [DONE]\n\n', "not valid JSON"),
        ('data: {"choices": "cut\n\n', "not valid JSON"),
        ('data: {"a":' + "[" * 200_000 + "]" * 200_000 + "}\n\n", "not valid JSON"),
    ],
    ids=range(7),
)
def test_an_error_or_damage_raises_and_keeps_what_arrived(rest, message):
    with pytest.raises(ProviderError, match=message):
        show([body("chat", "eof") + rest])

    assert last_result().text == "".join(wire.ANSWER)


def test_an_event_that_never_ends_meets_a_limit(monkeypatch):
    monkeypatch.setattr(sse, "LONGEST_MESSAGE", 1000)

    with pytest.raises(ProviderError, match="past 1,000 characters"):
        show([body("chat", "eof"), 'data: {"a": "', *["x" * 100] * 20])


def test_declared_events_of_no_known_provider_are_shown_as_text():
    text = 'data: one\ndata: two\n\nevent: ping\ndata: x\n\ndata:  three\n\ndata: {"n": 4}\n\n'

    assert show([Raw(text, "events")]).raw == 'one\ntwo three{"n": 4}\n'


def test_plain_text_that_is_declared_as_events_keeps_its_white_space():
    assert show([Raw("\n", "events"), Raw("One\n\n  two")]).raw == "\nOne\n\n  two"


def test_white_space_that_keeps_a_request_alive_changes_nothing():
    wire.assert_told(show([Raw(" \n" * 999, "json"), Raw(json.dumps(wire.chat_whole()))]))


@pytest.mark.parametrize(
    "text",
    [
        "data: 1, 2, 3\n\ndata: 4",
        'data: {"name": "Ada"}\n\n',
        "id: 7\nname: Ada\n",
        ": and so on",
        "d",
        '{"error": "no such city"}',
        '{"id": "q1", "choices": [{"text": "A"}]}',
        '{"model": "Civic", "response": "good"}',
        '{"message": {"role": "user", "content": "Hi"}}',
        json.dumps(wire.chat_whole(), indent=2),
    ],
)
@pytest.mark.parametrize("cut", ["characters", "bytes"])
def test_text_that_looks_like_a_raw_stream_stays_text(text, cut):
    result = show(CUTS[cut](text))

    assert (result.raw, result.html, result.status) == (text, render(text).html, "complete")


@pytest.mark.parametrize(
    "start", ['{"na', '{"id": 7', '{"id": "a", "n', '{"response"', "date", "{\n"]
)
def test_an_answer_is_not_held_once_it_differs_from_every_provider(start):
    frames, _ = stream(in_pieces(start.encode(), 1), format="text")

    assert frames[-1] == stream([start], format="text")[0][-1]


def test_random_bodies_decode_the_same_however_they_are_cut():
    rng = random.Random(5)
    for _ in range(300):
        check(bytes(rng.choices([*range(32), *b'\n\n{}"'], k=8)))


@pytest.mark.parametrize("cut", ["whole", "characters", "bytes"])
@pytest.mark.parametrize("between", [": ping", ":", ': a "quote} {', "id: 7\nevent: x\nretry: 1"])
def test_other_lines_may_stand_between_the_data_lines_of_an_event(cut, between):
    split = body("chat").replace(' "choices"', f'\n{between}\ndata: "choices"')

    assert split != body("chat")
    wire.assert_told(show(CUTS[cut](split)))
